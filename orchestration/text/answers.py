"""The one reader of answers, for the count and for `eval`. In doubt two answers differ."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain

from orchestration.text import figures, words
from orchestration.text.options import last_sentence, listed_under_heading, match_option, same_option

LONGEST = 200
_MARKER = re.compile(r"(?i)(?:\banswer|答案)[*_ ]*[:：]")
_CLOSING_WORDS = re.compile(r"(?i)\bthe (?:final |correct )?answer is (?!not\b)(.+)$")
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}")
_LEAD = re.compile(r"(?i)^(?:the |my )?(?:(?:best|correct|right|final) )?(?:answer|option|choice) is:? |^答案是")
_TAIL = re.compile(
    r"(?i) is the (?:best|correct|right)(?: (?:answer|option|choice))?$"
    r"|(?:(?<=^yes)|(?<=^no)), (?:it|he|she|they|we|there)"
    r" (?:is|are|was|were|does|do|did|can|will|should)(?: not|n't)?$"
)
_NONE_OF_THEM = re.compile(r"(?i)(?:none|neither)(?: (?:one|option|of (?:the above|them|these|the options)))?")
_ECHO = re.compile(r"(?i)(.+?) (is|are|was|were|for) (?:the )?(.+)")
_ASKS_WHICH = re.compile(r"(?i)\b(?:who|which|what)\b")


def last_line(reply: str) -> str | None:
    """What a reply that reasons first gives after "Answer:", or else in a box or as its closing words."""
    _, *marked = _MARKER.split(reply)
    # Lines such as "$$" and "The best option is:" may come between.
    lines = (bare(line) for part in marked[-1:] for line in part.splitlines() if not line.rstrip("* ").endswith(":"))
    others = map(bare, [*_BOXED.findall(reply)[-1:], *_CLOSING_WORDS.findall(reply.strip())])
    return next(filter(words.has_words, chain(lines, others)), None)


def bare(said: str) -> str:
    """Without markup, and without words such as "the answer is"."""
    said = re.sub(r"\\text\{([^{}]*)\}", r"\1", _BOXED.sub(r"\1", said))
    said = re.sub(r"^\$(.+)\$$|^\\\((.+)\\\)$", r"\1\2", said.strip().strip("*`\"'“” ").rstrip(".。*"))
    return words.clip(_TAIL.sub("", _LEAD.sub("", said)).replace("\\$", "$").strip("*`\"'“” "), LONGEST)


def without_echo(answer: str, question: str) -> str:
    """To "Who is youngest?", "Cy is the youngest" says no more than "Cy"."""
    asked, found = last_sentence(question), _ECHO.fullmatch(answer)
    # Where two things are asked, the echo says which one is answered.
    if not found or listed_under_heading(question) or "and" in words.tokens(asked):
        return answer
    repeats = f" {' '.join(words.tokens(found[3]))} " in f" {' '.join(words.tokens(asked))} "
    return found[1] if repeats and (found[2].lower() == "for" or _ASKS_WHICH.search(asked)) else answer


def count(said: Iterable[str], options: Sequence[str] = (), *, a_figure: bool = False) -> dict[str, list[str]]:
    """The answers that are one, under their option or their first wording. The most given come first.

    With `a_figure`, the question asks for one, so a sentence stands for the only figure that it holds.
    """
    groups: dict[str, list[str]] = {}
    for answer in said:
        # It must agree with all of a group: "60" is "60 minutes" or "60 hours", but does not make them one.
        alike = (name for name, group in groups.items() if all(same(answer, each, a_figure=a_figure) for each in group))
        option = match_option(answer, options)
        if option and any(_only_the_option_joins(answer, each, option) for each in groups.get(option, [])):
            option = None
        groups.setdefault(option or next(alike, answer), []).append(answer)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def _only_the_option_joins(one: str, other: str, option: str) -> bool:
    """Both "AWS Cassandra" and "Apache Cassandra" can be "Cassandra", but not in one count."""
    return same(one, option) and same(other, option) and not same(one, other)


@lru_cache(maxsize=1024)
def same(one: str, other: str, *, a_figure: bool = False) -> bool:
    if _NONE_OF_THEM.fullmatch(one) and _NONE_OF_THEM.fullmatch(other):
        return True
    first, second = (figure(each, in_a_sentence=a_figure) for each in (one, other))
    return first.agrees(second) if first and second else same_option(one, [other]) is not None


def figure(answer: str, *, in_a_sentence: bool) -> figures.Figure | None:
    return figures.alone("0" if in_a_sentence and _NONE_OF_THEM.fullmatch(answer) else answer) or (
        figures.only_one_in(answer) if in_a_sentence and not words.negations(answer) else None
    )
