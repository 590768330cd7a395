"""What every prompt is put together from."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from orchestration.log.state import Note
from orchestration.models.messages import Message
from orchestration.text import words

_QUOTER = json.JSONEncoder(ensure_ascii=False)


@dataclass(frozen=True)
class Owned:
    """A line that quotes a reply, a file or a memory. When its owner is erased, so is the stored line."""

    text: str
    owner: str


Line = str | Owned
# A paragraph. An empty one is left out.
Part = Line | Sequence[Line] | None


def lines_of(part: Part) -> list[Line]:
    return [line for line in ([part] if isinstance(part, Line) else part or []) if line]


def text_of(part: Part) -> str:
    if isinstance(part, str):
        return part
    return "\n".join(line if isinstance(line, str) else line.text for line in lines_of(part))


def two_messages(system: Sequence[Part], user: Sequence[Part]) -> list[Message]:
    """One of each role: some providers refuse two of a role in a row."""
    return [
        {"role": "system", "content": paragraphs(*system), "owners": _owners(system)},
        {"role": "user", "content": paragraphs(*user), "owners": _owners(user)},
    ]


def paragraphs(*parts: Part) -> str:
    return "\n\n".join(filter(None, map(text_of, parts)))


def _owners(parts: Sequence[Part]) -> dict[str, str]:
    owned = (line for part in parts if not isinstance(part, str) for line in lines_of(part) if isinstance(line, Owned))
    return {text: line.owner for line in owned for text in line.text.split("\n")}


def section(title: str, lines: Iterable[Line]) -> list[Line]:
    body = list(lines)
    return [title, *body] if body else []


def quote(text: str) -> str:
    # On one line and in quotes, a turn cannot pose as a person's note or as the moderator.
    # A local model's server would take <|im_end|> for the end of the message, so that is escaped too.
    return _QUOTER.encode(text).replace("<|", "<\\u007c")


def quoting(lead: str, note: Note) -> Owned:
    """The one way in which a person's words enter a prompt."""
    return Owned(f"{lead} {quote(note.text)}", note.id)


def language_of(question: str) -> str:
    if words.is_chinese(question):
        return "请用中文写所有内容（JSON 的键名不变）。"
    return "Write in the language of the question."
