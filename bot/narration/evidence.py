"""Evidence and estimates in words. Code copies what is quoted, so a quote cannot be invented."""

import re
from collections import Counter
from collections.abc import Callable

from bot.narration.markdown import bullets, linked, literal
from orchestration.files.formats.indexing import terms
from orchestration.files.formats.splitting import sentences
from orchestration.log import evidence
from orchestration.log.evidence import Item
from orchestration.log.state import State
from orchestration.text.language import tr
from orchestration.text.words import clip, day, one_line

# Where a surface can show an item's source, if anywhere.
Link = Callable[[Item], str | None]

QUOTE_CHARACTERS, MOST_ESTIMATES = 220, 6


def no_link(_: Item) -> None:
    return None


def cited(state: State, numbers: list[int], link: Link, said: str) -> list[str]:
    """A line of Markdown for each, with the words that are nearest to what was `said`. A briefing is only named."""
    numbers_of: dict[str, list[int]] = {}
    for item in evidence.cited(state, numbers):
        words = "" if item.kind == "briefing" else _nearest(item.text, f"{said} {state.start.question}")
        line = tr("From {source}", source=source(item, state, link)) + (literal(f": “{words}”") if words else "")
        numbers_of.setdefault(line, []).append(item.number)
    return [literal("".join(f"[{number}]" for number in own)) + f" {line}" for line, own in numbers_of.items()]


def source(item: Item, state: State, link: Link) -> str:
    """With its place, and its date unless that is the session's own."""
    remark = day(item.at) if item.at and day(item.at) != day(state.updated_at) else ""
    if item.has_expired(state.updated_at):
        remark = tr("⚠️ expired on {day}", day=day(item.expires_at or 0))
    return linked(", ".join(filter(None, [item.source, item.place])), link(item)) + (remark and f" ({remark})")


def doubted(state: State, numbers: list[int], link: Link) -> str:
    return bullets(tr("This has expired. Does it still hold? Reply if you know."), cited(state, numbers, link, ""))


def _nearest(text: str, said: str) -> str:
    if len(text) <= QUOTE_CHARACTERS:
        return one_line(text)
    # By their stems, roughly. A word that many of the sentences have tells none of them apart.
    stems = {sentence: _stems(sentence) for sentence in sentences(text)}
    uses, wanted = Counter(stem for each in stems.values() for stem in each), _stems(said)
    return clip(
        max(stems, key=lambda each: sum(len(stem) / uses[stem] for stem in stems[each] & wanted)), QUOTE_CHARACTERS
    )


def _stems(text: str) -> set[str]:
    return {word[:6] for word in re.findall(r"\w{4,}|\d+|[^\x00-\x7f]{2}", terms(text))}


def estimates(figures: list[str]) -> str:
    """Plain text."""
    more = tr(" and {number} more", number=len(figures) - MOST_ESTIMATES) if len(figures) > MOST_ESTIMATES else ""
    return (
        tr("Estimates, in no evidence: {figures}{more}", figures=" · ".join(figures[:MOST_ESTIMATES]), more=more)
        if figures
        else ""
    )
