"""Homeroom's own words in the language of the question at hand, through gettext.

English is the source, and each other language is a file in `locales/`. Prompts are not translated.
"""

import gettext
import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from importlib.resources import files

from orchestration.text.words import is_chinese

ENGLISH = "en"
spoken: ContextVar[str] = ContextVar("spoken", default=ENGLISH)


@lru_cache(maxsize=1024)
def language_in(text: str) -> str:
    return "zh" if is_chinese(text) else ENGLISH


@contextmanager
def speaking(language: str) -> Iterator[None]:
    token = spoken.set(language)
    try:
        yield
    finally:
        spoken.reset(token)


def tr(message: str, /, **values: object) -> str:
    """With its {placeholders} filled in."""
    translated = _catalog(spoken.get()).gettext(message) if message else ""
    return translated.format(**values) if values else translated


def tr_count(one: str, many: str, number: int, /, **values: object) -> str:
    """The number fills {n}."""
    return _catalog(spoken.get()).ngettext(one, many, number).format(n=f"{number:,}", **values)


def marked(message: str) -> str:
    """For a constant, which is given to `tr` when it is shown."""
    return message


@cache
def _catalog(language: str) -> gettext.NullTranslations:
    if language == ENGLISH:
        return gettext.NullTranslations()
    import polib

    source = (files(__package__) / "locales" / f"{language}.po").read_text(encoding="utf-8")
    return gettext.GNUTranslations(io.BytesIO(polib.pofile(source).to_binary()))
