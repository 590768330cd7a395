"""Deciding whether two wordings name one option. In doubt they differ: merging would invent agreement."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile

from orchestration.text import figures, reasons, words

_PADDING = frozenset(
    {"the", "a", "an", "use", "using", "choose", "pick", "prefer", "go", "with", "for", "option", "i", "we", "should"}
)
# A maker's name may be left off a product's, but two makers' products are two.
_MAKERS = {"amazon": "aws", "aws": "aws", "apache": "apache"}
_CHINESE_PADDING = re.compile("^我?们?(?:应该|建议)?(?:选择|选用|使用|采用|支持|选|用)|(?:方案|数据库)$")
# Endings that people add to a product's name or leave off it: Postgres(QL), Dynamo(DB), Node(.js).
_OPTIONAL_ENDING = re.compile(r"(?<=[a-z]{4})(?:ql|db|js)$")
_QUALIFIER = re.compile(r"[(，（]|,(?!\d)|\s(?:on|for|with|in)\s")
_REMARK = re.compile(r"[(:;，（：；]|,(?!\d)|\s[-–—]\s|\s(?:because|since)\s|因为")
# "Postgres, not DynamoDB", and "Postgres (DynamoDB is overkill)".
_REJECTS = re.compile(
    r"(?P<choice>.+?)(?:,? \(?(?:not|over|rather than|instead of) (?P<not>[^()]+)\)?"
    r"| \((?P<is>[^()]+?) (?:is|would be) (?:too |overkill|unnecessary|not needed|ruled out)[^()]*\))"
)
_PRAISES = re.compile(r"(.+?) (?:is|seems|provides|offers) (?:the|a) (?:best|good|safest|most (?:suitable|viable))\b")
_NAME = r"[A-Za-z][A-Za-z0-9+#.-]*(?<!\.)"
_OR = r"(?:\bor\b|\bvs\b\.?|\bversus\b|还是)"
_FIGURE = re.compile(r"\bhow (?:many|much|long|old|far)\b|\bcalculate\b|多少|多久", re.IGNORECASE)
_WANTS_IDEAS = re.compile(r"(?i)\b(?:what|how|why|ideas?|suggest\w*|ways|list|brainstorm|names)\b|哪些|如何|怎")
_LISTED = re.compile(
    rf"(?:[^A-Za-z]*|Should (?:we|I) (?:use|pick|choose) )({_NAME}(?:\s*[,、，]\s*{_NAME})*,?\s*{_OR}\s*{_NAME})"
    r"(?:\s*[?？]|\s*$|\s(?:for|as|in|on|to)\s)"
)
_LIST_HEADING = re.compile(
    r"(?im)(?:^|(?<=[?？.。]))[ \t*_]*(?:options|choices|选项)[*_]*[:：][*_ \t]*\r?$"
    r"|^#+ (?:considered )?options:?[ \t]*\r?$"
)
# A letter stays with its option, since people answer by it.
_LETTERED = re.compile(r"\(?([A-Za-z])[.)]\s+(.+)")
_LIST_ITEM = re.compile(rf"(?:[-*•◦]|\(?\d[.)])\s+(.+)|({_LETTERED.pattern})")
MOST_LISTED = 10


def match_option(position: str, options: Sequence[str]) -> str | None:
    """The one option that `position` names: in other words, with a remark added, or without the option's own."""
    if position in options:
        return same_option(position, options)
    # "(B) Rome" goes by "B" and by "Rome".
    lettered = [found for found in map(_LETTERED.fullmatch, options) if found and same_option(position, found.groups())]
    if lettered:
        return lettered[0][0] if len(lettered) == 1 else None
    # A reason may well hold a negation or name the rival: "Postgres, because Redis does not keep jobs".
    if same := same_option(position, options) or same_option(reasons.choice_in(position, options), options):
        return same
    if told_apart := _by_what_differs(position, options):
        return told_apart
    if figures.alone(position):  # Its comma starts no remark: "70,000" is not "70".
        return None
    if rejects := _REJECTS.fullmatch(position):
        rejected = same_option(rejects["not"] or rejects["is"], options)
        if rejected and (chosen := same_option(rejects["choice"], options)) != rejected:
            return chosen
    if len([option for option in options if _is_within(option, position)]) > 1:
        return None  # "Postgres, with DynamoDB for events" is a third way.
    if praised := _PRAISES.match(position.replace("**", "")):
        return match_option(praised[1], options)
    initialled = [option for option in options if len(position) > 2 and position == _initials(option)]
    if len(initialled) == 1:
        return initialled[0]
    choice, *remark = _REMARK.split(position, maxsplit=1)
    if remark:  # "Postgres, because of joins" is for Postgres; "Postgres, no way" is not.
        contradicted = words.negations(remark[0]) and not words.negations(choice)
        return None if contradicted else same_option(choice, options)
    # "Postgres" is short for "Postgres on RDS", but "Kafka" is not short for "Drop Kafka".
    longer = [option for option in options if same_option(choice, _QUALIFIER.split(option, maxsplit=1)[:1])]
    return longer[0] if len(longer) == 1 else None


def _initials(option: str) -> str:
    """GKE, of "Google Kubernetes Engine"."""
    return "".join(word[0] for word in option.split() if word[0].isupper())


def _by_what_differs(position: str, options: Sequence[str]) -> str | None:
    """Among "Build it on Postgres" and "Build it on DynamoDB", each goes by its last word."""
    worded = [option.split() for option in options]
    shared = sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, zip(*worded, strict=False)))
    if len(options) < 2 or not shared:
        return None
    endings = {" ".join(each[shared:]): option for each, option in zip(worded, options, strict=True) if each[shared:]}
    return endings.get(same_option(position, list(endings)) or "")


def same_option(wording: str, options: Sequence[str]) -> str | None:
    """The option that differs from `wording` only in case, markup, padding, a name's ending or a figure's form."""
    exact = (option for option in options if words.fold_case(option) == words.fold_case(wording))
    if found := next(exact, None):
        return found
    alike = [option for option in options if _is_alike(wording, option)]
    return alike[0] if alike and all(_is_alike(alike[0], other) for other in alike[1:]) else None


def named_in(question: str) -> list[str]:
    """The alternatives of a question that opens by listing them: "Postgres or DynamoDB for billing?"."""
    if not (listed := _LISTED.match(question)):
        return []
    names = re.split(rf"\s*(?:,?\s*{_OR}|[,、，])\s*", listed[1])
    # "Ship or not?" has one name, and a second "or" means a second question.
    plain = len(re.findall(_OR, question)) == 1 and not any(map(words.negations, names))
    # Proper names only: "Ideas or suggestions for the offsite?" lists no alternatives.
    return distinct(names) if plain and not any(name.islower() for name in names) else []


def listed_under_heading(question: str) -> list[str]:
    """The items of a question's one "Options:" list, each on a line of its own."""
    _, *lists = _LIST_HEADING.split(question)
    lines = [line.strip() for line in lists[0].splitlines() if line.strip()] if len(lists) == 1 else []
    found = [_LIST_ITEM.fullmatch(line) for line in lines]
    items = [item[1] or item[2] for item in takewhile(bool, found) if item]
    # Items after a line of prose mean that the list has a shape that this does not know.
    return items if 2 <= len(items) == sum(map(bool, found)) <= MOST_LISTED else []


def lettered_lines(question: str) -> list[str]:
    return [line for line in map(str.strip, question.splitlines()) if _LETTERED.fullmatch(line)]


def last_sentence(question: str) -> str:
    """What is asked, after any that give the background."""
    return [question, *words.sentences(question)][-1]


def is_either_or(question: str) -> bool:
    """As in "Order pizza or go out?", and not in "What should we cook or order?"."""
    asked = last_sentence(question)
    return bool(re.search(_OR, asked)) and not _WANTS_IDEAS.search(asked)


@lru_cache(maxsize=256)
def asks_for_a_figure(question: str) -> bool:
    """And lists none to choose from."""
    asked = last_sentence(question)
    return _FIGURE.search(asked) is not None and not re.search(_OR, asked)


def mentioned(name: str, options: Sequence[str]) -> bool:
    return any(_is_within(name, option) for option in options)


def distinct(wordings: Sequence[str]) -> list[str]:
    kept: list[str] = []
    for wording in wordings:
        if not same_option(wording, kept):
            kept.append(wording)
    return kept


def without_reasons(offered: Sequence[str], question: str) -> list[str]:
    """One choice that is listed with two reasons would split its vote. But the reasons may be what is asked for."""
    choices = distinct([reasons.choice_in(each, offered) for each in offered])
    return choices if len(choices) > 1 and not reasons.are_asked_for(question) else distinct(offered)


def _is_alike(one: str, other: str) -> bool:
    first, second = figures.alone(one), figures.alone(other)
    if first and second:
        return first.agrees(second)
    makers = {_MAKERS[token] for text in (one, other) for token in words.tokens(text)[:-1] if token in _MAKERS}
    return len(makers) <= 1 and bool(_sequence(one)) and _sequence(one) == _sequence(other)


def _is_within(short: str, long: str) -> bool:
    """Order counts: "from Slack to Teams" is not within "from Teams to Slack"."""
    wanted, remaining = _sequence(short), iter(_sequence(long))
    return bool(wanted) and all(part in remaining for part in wanted)


def _sequence(text: str) -> list[str]:
    tokens = words.tokens(re.sub(r"(?i)(?<=[a-z]{4})[ ._](?=(?:db|js)\b)", "", text))
    # Padding is dropped only before the name: in "Plan A" and "Use Go" the last word is the name.
    kept = [token for token in tokens[:-1] if token not in _PADDING and token not in _MAKERS] + tokens[-1:]
    parts = [
        _CHINESE_PADDING.sub("", token) if words.is_unspaced(token) else _OPTIONAL_ENDING.sub("", token)
        for token in kept
    ]
    return [part for part in parts if part]
