"""What every contribution carries for the others: its confidence, what it affects, and its claims."""

import re
import time
from functools import cache

from orchestration.log.state import State
from orchestration.log.verdict import Claim, Mark
from orchestration.log.whiteboard import key_of
from orchestration.prompts import forms, values
from orchestration.prompts.forms import Field
from orchestration.prompts.values import PHRASE_CHARACTERS, Fields
from orchestration.text.words import clip

MOST_CLAIMS = 3
_COPIED_LABEL = re.compile(r" ?\[(?:fact|guess|to confirm|expired), [^\]]*\]?")


@cache
def fields(*, whiteboard: bool = True) -> list[Field]:
    label = forms.text(PHRASE_CHARACTERS, read=_something)
    mark = forms.one_of(["guess", "fact", "to_confirm"], lambda value: values.line(value).lower())
    claim = [
        Field("text", "one sentence", forms.SENTENCE),
        Field("mark", '"fact", "guess" or "to_confirm"', mark),
        Field("source", "where you have it from", label),
    ]
    if whiteboard:
        key = 'for a figure or choice that others must share, its short name on the whiteboard, else ""'
        hours = forms.bounded_by({"type": "number"}, {"enum": [0, 1, 24, 168]}, _hours)
        claim += [
            Field("key", key, forms.text(30, read=_something)),
            Field("expires_hours", "how long it holds, or 0 for good", hours),
        ]
    return [
        Field("confidence", "a number from 0 to 1 for how sure you are. Keep it out of your text", forms.CONFIDENCE),
        Field("affects", "what your conclusion bears on, in a few words", label),
        Field("claims", f"up to {MOST_CLAIMS} things that you rely on", forms.records("claim", *claim, most=1)),
    ]


def read(reply: Fields, state: State, author: str, reads_to: int | None = None) -> Fields:
    """`state` is the one that the prompt showed, so a write is checked against what its author really saw."""
    versions = {key: entry.version for key, entry in state.board.entries(reads_to).items()}
    claims: dict[str, Claim] = {}
    for each in reply["claims"][:MOST_CLAIMS]:
        text = clip(without_labels(each["text"]), forms.SENTENCE_CHARACTERS)
        key, hours = key_of(each.get("key", "")), each.get("expires_hours")
        if text:
            claims[key or text] = Claim(
                text=text,
                mark=_mark(each["mark"], each["source"]),
                source=each["source"],
                author=author,
                key=key,
                base=versions.get(key, 0),
                expires_at=time.time() + hours * 3600 if hours else None,
            )
    return {"confidence": reply["confidence"], "affects": reply["affects"], "claims": list(claims.values())}


def without_labels(text: str) -> str:
    """A model may copy the mark that a claim has in its prompt."""
    return _COPIED_LABEL.sub("", text) or text


def _something(value: object) -> str:
    said = clip(values.line(value), 2 * PHRASE_CHARACTERS)
    return "" if values.NOTHING.fullmatch(said) else said


def _hours(value: object) -> float:
    said = values.line(value)
    return float(said) if re.fullmatch(r"\d{1,5}(?:\.\d+)?", said) else 0


def _mark(said: str, source: str) -> Mark:
    """A fact needs a source."""
    return "guess" if said == "guess" else "fact" if said == "fact" and source else "to_confirm"
