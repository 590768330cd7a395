"""What every prompt is put together with."""

import json
from collections.abc import Iterable, Sequence

from orchestration.models.messages import Message
from orchestration.text import words

_QUOTER = json.JSONEncoder(ensure_ascii=False)


def two_messages(system: list[str], user: Sequence[str | None]) -> list[Message]:
    """One of each role: some providers refuse two of a role in a row."""
    return [
        {"role": "system", "content": "\n\n".join(filter(None, system))},
        {"role": "user", "content": "\n\n".join(filter(None, user))},
    ]


def language_of(question: str) -> str:
    return (
        "请用中文写所有内容（JSON 的键名不变）。"
        if words.is_chinese(question)
        else "Write in the language of the question."
    )


def quote(text: str) -> str:
    # On one line and in quotes, a turn cannot pose as a person's note or as the moderator.
    return _QUOTER.encode(text)


def section(title: str, lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    return f"{title}\n{body}" if body else ""
