"""Taking a request apart for storing, and putting it together again exactly."""

import hashlib
import json
import re
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

from pydantic_core import to_json

from storage import traces
from storage.database import Transaction

ERASED_LINE, WITHHELD_LINE = "[erased]", "[withheld]"
# A stored line starts with one of these.
_PARAMETERS, _MESSAGE, _TEXT = "P", "M", "T"
# The second of two line breaks. Parts are joined by one.
_PARAGRAPH_END = re.compile(r"\n(?<=\n\n)")
_LONG_LINE = 300


@dataclass(frozen=True)
class Exchange:
    parameters: dict[str, Any]
    messages: list[dict[str, Any]]
    reply: str
    reasoning: str


def keeper(
    session_id: str, body: dict[str, Any], owned: Mapping[str, str], read_at: float
) -> Callable[[Transaction, str], None]:
    """Stores the request under a call's id. `owned` has the owner of each line that can be erased."""
    lines = [_PARAMETERS + _json({key: value for key, value in body.items() if key != "messages"})]
    for message in body["messages"]:
        header, content = {key: message[key] for key in message if key != "content"}, message["content"]
        if "reasoning_content" in header:  # It is kept with the call that wrote it, where it can be erased.
            header["reasoning_content"] = "[as in the reply that made these calls]"
        if isinstance(content, list):  # The images themselves are kept as files.
            header, content = header | {"images": len(content) - 1}, content[-1]["text"]
        lines += [_MESSAGE + _json(header), *(_TEXT + part for part in _cut_up(content or "", owned))]
    owners = {line: owned.get(line[1:]) if line[0] == _TEXT else None for line in lines}
    ids = {
        line: hashlib.blake2b(f"{session_id}{owners[line]}{line}".encode(), digest_size=8).digest() for line in owners
    }
    parts: list[dict[str, object]] = [
        {
            "id": int.from_bytes(digest, signed=True),
            "session_id": session_id,
            "owner": owners[line],
            "text": line,
        }
        for line, digest in ids.items()
    ]
    prompt = _compressed(b"".join(ids[line] for line in lines))

    def keep(transaction: Transaction, call_id: str) -> None:
        traces.save(transaction, call_id, prompt, parts, read_at)

    return keep


def _cut_up(content: str, owned: Mapping[str, str]) -> Iterator[str]:
    """Into paragraphs and lists. A line stands alone if it can be erased, or is long enough to be worth sharing."""

    def kind(line: str) -> Literal["alone", "item", "prose"]:
        return "alone" if len(line) > _LONG_LINE or line in owned else "item" if line.startswith("- ") else "prose"

    for paragraph in _PARAGRAPH_END.split(content) if content else ():
        for how, group in groupby(paragraph.split("\n"), kind):
            lines = list(group)
            yield from lines if how == "alone" else ["\n".join(lines)]


def load(transaction: Transaction, call_id: str, withheld: Callable[[str], bool]) -> Exchange | None:
    """`withheld` is asked about each line's owner."""
    if not (trace := traces.get(transaction, call_id)):
        return None
    ids = [part for (part,) in struct.iter_unpack(">q", zlib.decompress(trace.prompt))]
    texts = {
        part: _TEXT + WITHHELD_LINE if owner and withheld(owner) else text
        for part, owner, text in traces.texts(transaction, set(ids))
    }
    first, *lines = (texts[part] or _TEXT + ERASED_LINE for part in ids)
    messages: list[tuple[dict[str, Any], list[str]]] = []
    for line in lines:
        if line[0] == _MESSAGE:
            messages.append((json.loads(line[1:]), []))
        else:
            messages[-1][1].append(line[1:])
    whole = [header | {"content": "\n".join(content) if content else None} for header, content in messages]
    return Exchange(json.loads(first[1:]), whole, _unpacked(trace.reply), _unpacked(trace.reasoning))


def reasoning(transaction: Transaction, call_ids: Iterable[str]) -> dict[str, str]:
    """By call. It is empty for one that has been erased."""
    found = {call_id: traces.get(transaction, call_id) for call_id in call_ids}
    return {call_id: _unpacked(trace.reasoning) if trace else "" for call_id, trace in found.items()}


def packed(text: str) -> bytes:
    return _compressed(text.encode(errors="replace")) if text else b""


def _compressed(data: bytes) -> bytes:
    """With small tables: clearing the usual ones takes longer than compressing a reply."""
    packer = zlib.compressobj(wbits=12, memLevel=4)
    return packer.compress(data) + packer.flush()


def _unpacked(stored: bytes) -> str:
    return zlib.decompress(stored).decode() if stored else ""


def _json(value: object) -> str:
    return to_json(value).decode()
