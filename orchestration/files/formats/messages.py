"""Messages from a chat, such as a thread. The way in that fetched them hands them over as JSON."""

import json
from dataclasses import asdict, dataclass

from orchestration.files.formats.content import Content, Passage
from orchestration.files.formats.splitting import extent, split
from orchestration.text.language import tr

SUFFIX = ".messages.json"
# Passages are numbered from their message's place, so that editing one message renumbers no other's.
NUMBERS_A_MESSAGE = 1000
# Of a long thread, agents always get the first message, the last ones, and those around the one that was pointed at.
LAST, AROUND = 3, 1


@dataclass
class Message:
    id: str
    who: str
    at: float
    link: str | None
    # Empty once it has been deleted.
    text: str
    pointed_at: bool = False
    edited_at: float = 0


def packed(messages: list[Message]) -> bytes:
    return json.dumps([*map(asdict, messages)]).encode()


def unpacked(data: bytes) -> list[Message]:
    return [Message(**fields) for fields in json.loads(data)]


def read(_: str, data: bytes) -> Content:
    messages, passages = unpacked(data), dict[int, Passage]()
    pointed = [place for place, message in enumerate(messages, start=1) if message.pointed_at]
    for place, message in enumerate(messages, start=1):
        always = place == 1 or place > len(messages) - LAST or any(abs(place - each) <= AROUND for each in pointed)
        about = tr("{span}, which was pointed at", span="{}") if message.pointed_at and len(messages) > 1 else "{}"
        for part, passage in enumerate(
            split(((place, line) for line in message.text.split("\n")), "message", place=about)
        ):
            pinned = always and part < (16 if message.pointed_at else 1)
            text = f"{message.who}: {passage.text}"
            passages[place * NUMBERS_A_MESSAGE + part] = Passage(
                passage.place, place, text, pinned, message.at, message.link
            )
    return Content(extent(len(messages), "message"), passages)
