"""Errors meant for people."""

from collections.abc import Iterable
from difflib import get_close_matches


class Refusal(Exception):
    """Something asked of Homeroom cannot be done. The message names the cause and the fix, and is shown as it is."""


class NotFound(Refusal):
    pass


def suggest(name: str, known: Iterable[str]) -> str:
    """The fix for an unknown name: the nearest known one, or else all of them."""
    names = {candidate.casefold(): candidate for candidate in known}
    if nearest := get_close_matches(name.casefold(), names, n=1):
        return f"Did you mean “{names[nearest[0]]}”?"
    return f"Choose from: {', '.join(names.values())}."


def first_cause(error: BaseException) -> BaseException:
    """From however many task groups it has passed through."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
