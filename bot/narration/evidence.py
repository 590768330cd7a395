"""Evidence and estimates in words. Code copies what is quoted, so a quote cannot be invented."""

from collections.abc import Callable

from bot.narration.markdown import linked, literal
from orchestration.log import evidence
from orchestration.log.evidence import Item
from orchestration.log.state import State
from orchestration.text.words import clip

# Where a surface can show an item's source, if anywhere.
Link = Callable[[Item], str | None]

QUOTE_CHARACTERS, MOST_ESTIMATES = 160, 6


def no_link(_: Item) -> None:
    return None


def cited(state: State, numbers: list[int], link: Link) -> list[str]:
    """A line of Markdown for each. A briefing is private, so it is only named."""
    numbers_of: dict[str, list[int]] = {}
    for item in evidence.cited(state, numbers):
        words = "" if item.kind == "briefing" else clip(item.text, QUOTE_CHARACTERS)
        address = link(item)
        source = linked(item.source, address) if address else literal(item.source)
        line = f"From {source}" + (literal(f": “{words}”") if words else "")
        numbers_of.setdefault(line, []).append(item.number)
    return [literal("".join(f"[{number}]" for number in own)) + f" {line}" for line, own in numbers_of.items()]


def estimates(figures: list[str]) -> str:
    """Plain text."""
    more = f" and {len(figures) - MOST_ESTIMATES} more" if len(figures) > MOST_ESTIMATES else ""
    return f"Estimates, in no evidence: {' · '.join(figures[:MOST_ESTIMATES])}{more}" if figures else ""
