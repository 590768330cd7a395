"""What every contribution carries for the others: its confidence, what it affects, and its claims."""

import re
import time

from orchestration.state import State
from orchestration.tasks import fields, shapes
from orchestration.tasks.fields import Fields
from orchestration.tasks.shapes import Schema
from orchestration.text.words import clip
from orchestration.verdict import Claim, Mark
from orchestration.whiteboard import key_of

MOST_CLAIMS = 3
_COPIED_LABEL = re.compile(r" ?\[(?:fact|guess|to confirm|expired), [^\]]*\]?")


def instructions(state: State) -> list[str]:
    claims = (
        f'- "claims": up to {MOST_CLAIMS} things that you rely on, each {{"text": one sentence, '
        '"mark": "fact", "guess" or "to_confirm", "source": where you have it from'
    )
    if state.classroom.has_whiteboard:
        claims += (
            ', "key": for a figure or choice that others must share, its short name on the whiteboard, else "", '
            '"expires_hours": how long it holds, or 0 for good'
        )
    return [
        '- "confidence": a number from 0 to 1 for how sure you are. Keep it out of your text',
        '- "affects": what your conclusion bears on, in a few words',
        claims + "}",
    ]


def schema(state: State, bounded: bool) -> dict[str, Schema]:
    mark = shapes.one_of(["guess", "fact", "to_confirm"])
    claim = {"text": shapes.sentence(bounded), "mark": mark, "source": shapes.phrase(bounded)}
    if state.classroom.has_whiteboard:
        hours = {"type": "number"} | ({"enum": [0, 1, 24, 168]} if bounded else {})
        claim |= {"key": shapes.text(30, bounded), "expires_hours": hours}
    listed = shapes.listing(shapes.record("claim", **claim), 1, bounded)
    return {"confidence": shapes.confidence(bounded), "affects": shapes.phrase(bounded), "claims": listed}


def read(reply: Fields, state: State, author: str, reads_to: int) -> Fields:
    """`state` is the one that the prompt showed, so a write is checked against what its author really saw."""
    versions = {key: entry.version for key, entry in state.board.entries(reads_to).items()}
    claims: dict[str, Claim] = {}
    for each in fields.records(reply.get("claims"))[:MOST_CLAIMS]:
        if not (text := clip(without_labels(fields.line(each.get("text"))), shapes.SENTENCE_CHARACTERS)):
            continue
        key = key_of(_something(each.get("key"))) if state.classroom.has_whiteboard else ""
        source = _something(each.get("source"))
        hours = re.fullmatch(r"\d{1,5}(?:\.\d+)?", fields.line(each.get("expires_hours")))
        claims[key or text] = Claim(
            text=text,
            mark=_mark(fields.line(each.get("mark")).lower(), source),
            source=source,
            author=author,
            key=key,
            base=versions.get(key, 0),
            expires_at=time.time() + float(hours[0]) * 3600 if hours and float(hours[0]) else None,
        )
    sure = fields.confidence(reply.get("confidence"))
    return {"confidence": sure, "affects": _something(reply.get("affects")), "claims": list(claims.values())}


def without_labels(text: str) -> str:
    """A model may copy the mark that a claim has in its prompt."""
    return _COPIED_LABEL.sub("", text) or text


def _something(value: object) -> str:
    said = clip(fields.line(value), 2 * shapes.PHRASE_CHARACTERS)
    return "" if fields.NOTHING.fullmatch(said) else said


def _mark(said: str, source: str) -> Mark:
    """A fact needs a source."""
    return "guess" if said == "guess" else "fact" if said == "fact" and source else "to_confirm"
