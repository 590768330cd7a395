"""What a claim is called. Code decides that, from the evidence that it holds, and never a model."""

import json
import time
from collections.abc import Sequence

from orchestration.log.verdict import Claim
from orchestration.text import figures
from orchestration.text.language import ENGLISH, speaking, tr
from orchestration.text.novelty import echoes


def has_expired(claim: Claim) -> bool:
    return claim.expires_at is not None and claim.expires_at <= time.time()


def label(claim: Claim) -> str:
    if has_expired(claim):
        return tr("expired, by {author}", author=claim.author)
    if claim.checked:
        return tr("fact, from {source}", source=claim.source)
    return (
        tr("{author}'s estimate", author=claim.author)
        if claim.mark == "estimate"
        else tr("{author}'s opinion", author=claim.author)
    )


def for_prompt(claim: Claim) -> str:
    with speaking(ENGLISH):
        return json.dumps(f"{claim.text} [{label(claim)}]", ensure_ascii=False)


def judged(claim: Claim, evidence: Sequence[tuple[str, str]]) -> Claim:
    """`evidence` is each source with its words. A fact says what one of them does, in much the same words."""
    if source := next((source for source, text in evidence if echoes(claim.text, text)), None):
        return claim.model_copy(update={"mark": "fact", "source": source, "checked": True})
    estimated = figures.unfounded(claim.text, (text for _, text in evidence))
    return claim.model_copy(update={"mark": "estimate" if estimated else "opinion", "source": "", "checked": False})
