"""What a contribution carries for the others: its confidence, the evidence that it cites, and its claims."""

import re
import time
from functools import cache

from orchestration.log import evidence
from orchestration.log.events import Contribution
from orchestration.log.state import State
from orchestration.log.verdict import Claim, Conclusion
from orchestration.log.whiteboard import key_of
from orchestration.prompts import forms, values
from orchestration.prompts.forms import Field
from orchestration.prompts.values import PHRASE_CHARACTERS, Fields
from orchestration.text.words import clip

MOST_CLAIMS, MOST_CITED = 3, 5
_COPIED_LABEL = re.compile(r" ?\[(?:(?:fact|expired), [^\]]*|[^\]]{1,40}'s (?:opinion|estimate))\]?")

CONFIDENCE = Field(
    "confidence", "a number from 0 to 1 for how sure you are. Keep it out of your text", forms.CONFIDENCE
)


def citing(state: State, what: str = "you rely on", up_to: int | None = None) -> Field | None:
    """Nothing, while there is no evidence to cite. What agents have brought counts only up to a seq."""
    listed = [
        item.number
        for item in evidence.pooled(state)
        if item.kind not in ("tool", "briefing") or item.seq <= (up_to or state.seq)
    ]
    asks = f"the numbers in brackets of the evidence that {what}, or none"
    return Field("cites", asks, forms.numbers_among(listed, MOST_CITED)) if listed else None


@cache
def claiming() -> list[Field]:
    key = 'for a figure or choice that others must share, its short name on the whiteboard, else ""'
    hours = forms.bounded_by({"type": "number"}, {"enum": [0, 1, 24, 168]}, _hours)
    claim = [
        Field("text", "one sentence", forms.SENTENCE),
        Field("key", key, forms.text(30, read=_something)),
        Field("expires_hours", "how long it holds, or 0 for good", hours),
    ]
    return [
        Field(
            "affects", "what your conclusion bears on, in a few words", forms.text(PHRASE_CHARACTERS, read=_something)
        ),
        Field("claims", f"up to {MOST_CLAIMS} things that you rely on", forms.records("claim", *claim, most=1)),
    ]


def read(reply: Fields, state: State, author: str, reads_to: int | None = None) -> Fields:
    """`state` is the one that the prompt showed, so a write is checked against what its author really saw."""
    versions = {key: entry.version for key, entry in state.board.entries(reads_to).items()}
    claims: dict[str, Claim] = {}
    for each in reply.get("claims", [])[:MOST_CLAIMS]:
        text, key = clip(without_labels(each["text"]), forms.SENTENCE_CHARACTERS), key_of(each["key"])
        expires_at = time.time() + each["expires_hours"] * 3600 if each["expires_hours"] else None
        if text:
            claims[key or text] = Claim(
                text=text, author=author, key=key, base=versions.get(key, 0), expires_at=expires_at
            )
    said = {"confidence": reply["confidence"], "affects": reply.get("affects", ""), "cites": reply.get("cites", [])}
    return said | {"claims": list(claims.values())}


def conclusion(state: State, said: Contribution, title: str, text: str) -> Conclusion:
    shared = said.model_dump(include={"agent", "confidence", "affects", "claims"})
    return Conclusion(
        **shared,
        title=title,
        text=text,
        sources=list(dict.fromkeys(item.source for item in evidence.cited(state, said.cites))),
    )


def without_labels(text: str) -> str:
    """A model may copy the label that a claim has in its prompt."""
    return _COPIED_LABEL.sub("", text) or text


def _something(value: object) -> str:
    said = clip(values.line(value), 2 * PHRASE_CHARACTERS)
    return "" if values.NOTHING.fullmatch(said) else said


def _hours(value: object) -> float:
    said = values.line(value)
    return float(said) if re.fullmatch(r"\d{1,5}(?:\.\d+)?", said) else 0
