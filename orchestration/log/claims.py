"""Claims keep their mark and their source, whoever repeats them and however the talk is summed up."""

import json
import time
from collections.abc import Iterable, Sequence

from orchestration.log.verdict import Claim
from orchestration.text.novelty import echoes

_MARKS = {"fact": "fact", "guess": "guess", "to_confirm": "to confirm"}


def has_expired(claim: Claim) -> bool:
    return claim.expires_at is not None and claim.expires_at <= time.time()


def label(claim: Claim) -> str:
    parts = ["expired, to confirm" if has_expired(claim) else _MARKS[claim.mark], f"by {claim.author}"]
    return ", ".join([*parts, *([f"source: {claim.source}"] if claim.source else [])])


def for_prompt(claim: Claim) -> str:
    return json.dumps(f"{claim.text} [{label(claim)}]", ensure_ascii=False)


def inherit(claim: Claim, earlier: Sequence[Claim]) -> Claim:
    """Repeating a guess does not make it a fact."""
    first = next((old for old in earlier if not has_expired(old) and echoes(claim.text, old.text)), None)
    if first is None or claim.checked or (first.mark == "fact" and claim.mark != "fact"):
        return claim
    return first.model_copy(update={"text": claim.text, "key": claim.key, "base": claim.base})


def marked(sentence: str, claims: Iterable[Claim]) -> str:
    """The sentence, with the mark of a claim that it rests on."""
    source = next((claim for claim in claims if echoes(sentence, claim.text) or echoes(claim.text, sentence)), None)
    return f"{sentence} [{label(source)}]" if source and f"by {source.author}" not in sentence else sentence
