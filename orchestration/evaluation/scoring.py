"""Marking answers, with the reader that counts ballots."""

import re
from collections.abc import Sequence

from orchestration.evaluation.cases import Case
from orchestration.text import answers, figures, options

_LETTER = re.compile(r"[(\[]?([A-Za-z])[)\]]?")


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
