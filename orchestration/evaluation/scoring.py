"""Marking answers, with the reader that counts ballots, and the statistics."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from orchestration.evaluation.cases import Case
from orchestration.text import answers, figures, options

_LETTER = re.compile(r"[(\[]?([A-Za-z])[)\]]?")
_Z = 1.96


def plurality(said: Sequence[str], case: Case) -> str | None:
    """The answer most given. A tie goes to the one given first."""
    given = (answers.without_echo(answer, case.question) for answer in map(answers.bare, said) if answer)
    return next(iter(answers.count(given, _options(case), a_figure=_is_a_figure(case))), None)


def is_right(answer: str | None, case: Case) -> bool:
    known = options.match_option(case.answer, _options(case)) or answers.without_echo(case.answer, case.question)
    if answer and (letter := _LETTER.fullmatch(known)):  # The question's options are not on lines of their own.
        named = {found.lower() for found in re.findall(r"[(\[]([A-Za-z])[)\]]", answer)} or {answer.lower()}
        return named == {letter[1].lower()}
    return answer is not None and answers.same(answer, known, a_figure=_is_a_figure(case))


def _options(case: Case) -> list[str]:
    return options.listed_under_heading(case.question) or options.lettered_lines(case.question)


def _is_a_figure(case: Case) -> bool:
    return figures.alone(case.answer) is not None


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
