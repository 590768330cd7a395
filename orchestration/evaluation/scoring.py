"""The one extractor, and the statistics."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal

from orchestration.text import words

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?", re.ASCII)
_LETTER = re.compile(r"[(\[]([a-z])[)\]]|^(?:option |answer:? )?([a-z])(?:[.):]|$)")
_LISTED = re.compile(r"^\s*\(?([a-z])[.)] +(.+)$", re.MULTILINE)
_Z = 1.96


def extract(said: str | None, known: str, question: str = "") -> str | None:
    """What was answered, in the form that the known answer has: a number, an option's letter, or words."""
    text, like = _tidy(said or ""), _tidy(known)
    if _NUMBER.fullmatch(like):
        numbers = _NUMBER.findall(text)
        return f"{Decimal(numbers[-1].replace(',', '')).normalize():f}" if numbers else None
    if _LETTER.fullmatch(like):
        letters = {first or second for first, second in _LETTER.findall(text)} or _options_meant(text, question)
        return letters.pop() if len(letters) == 1 else None
    return " ".join(words.tokens(text)) or None


def _options_meant(text: str, question: str) -> set[str]:
    """The letters of the listed options that the text quotes, or is a part of."""

    def spaced(phrase: str) -> str:
        return f" {' '.join(words.tokens(phrase))} "

    listed = {letter: spaced(option) for letter, option in _LISTED.findall(question.lower())}
    return {letter for letter, option in listed.items() if option in spaced(text) or spaced(text) in option}


def plurality(answers: Iterable[str | None]) -> str | None:
    """A tie goes to the one given first."""
    return next((answer for answer, _ in Counter(filter(None, answers)).most_common(1)), None)


def interval(right: int, total: int) -> tuple[float, float]:
    """Wilson's 95% interval of a share."""
    centre = (right + _Z**2 / 2) / (total + _Z**2)
    half = _Z * math.sqrt(right * (total - right) / total + _Z**2 / 4) / (total + _Z**2)
    return max(centre - half, 0), min(centre + half, 1)


def paired_difference(these: Sequence[bool], those: Sequence[bool]) -> tuple[float, float, float]:
    """The difference in accuracy on the same questions, with Bonett and Price's 95% interval.

    Unlike a bootstrap, it does not shrink to nothing when a small sample has no disagreement.
    """
    pairs, total = Counter(zip(these, those, strict=True)), len(these)
    wins, losses = ((pairs[pair] + 1) / (total + 2) for pair in ((True, False), (False, True)))
    half = _Z * math.sqrt((wins + losses - (wins - losses) ** 2) / (total + 2))
    return (sum(these) - sum(those)) / total, max(wins - losses - half, -1), min(wins - losses + half, 1)


def _tidy(text: str) -> str:
    # A worked answer gives its result after ####.
    return re.sub(r"[$€£¥%*]", "", words.fold_case(text.rpartition("####")[2])).replace("−", "-").strip().rstrip(".")
