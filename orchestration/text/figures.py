"""Figures in text: whether an answer is one, and which of a text's are in no evidence."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from orchestration.text import words

_SCALES = {"k": 3, "thousand": 3, "千": 3, "万": 4, "million": 6, "亿": 8, "bn": 9, "billion": 9}
# Alone, "5m" could be metres or minutes. Of money, it is millions.
_MONEY_SCALES = {"m": 6, "b": 9}
_CURRENCIES = {"$": "dollar", "€": "euro", "£": "pound", "¥": "元"}
_UNITS = {"usd": "dollar", "美元": "dollar", "eur": "euro", "percent": "%", "mph": "mile per hour"}
_FIGURE = (
    r"(?P<sign>(?<![\w.])-)?(?P<currency>[$€£¥] ?)?(?P<minus>(?<=[$€£¥])-)?"
    r"(?<![A-Za-z\d_.])(?P<digits>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?)"
    r"(?P<scale> ?(?:(?i:k|thousand|million|bn|billion)\b|[千万亿])|(?(currency)(?i:[mb])\b|(?!)))?"
)
_IN_TEXT = re.compile(rf"{_FIGURE}(?P<unit> ?%|[x×](?![\w]))?")
_ALONE = re.compile(rf"(?:about |approximately |around |~|大?约)?{_FIGURE} ?(?P<unit>[^\d,;:()+*=<>.，]*)")
# What may stand before an equals sign: a sum, or one name such as x.
_WORKING = re.compile(r"^(?:(?:[-\d\s.,+*/×÷x()$€£¥%^]+|\s*[a-z]+\s*)[=≈])+")
_WORKING_AFTER = re.compile(r"(?<=\d) \([\d\s.,$€£¥%]+(?:[-+*/×÷x][\d\s.,$€£¥%]+)+\)$")
_FRACTION = re.compile(r"(\d{1,3})/(\d{1,3})")
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SUM = re.compile(r"[$€£¥]?[\d.,]+(?: ?[-+*/×÷x] ?[$€£¥]?[\d.,]+)+ ?=")
_CHANGES_THE_VALUE = re.compile(r"\b(?:not|or|less|more)\b|^(?:m|b|pi)$|[π√²³!]")
_BOUND = re.compile(r"\b(?:at (?:least|most)|(?:more|less|fewer) than|up to|over|under)\b|[<>≤≥]|!=|至少|最多")
_MEASURE = re.compile(r"\s*(second|minute|hour|day|week|month|year|cent|mile|meter|metre|inch|gram|pound)(?:e?s)?\b")
_AFTER_A_NAME = re.compile(r"(?:[^.!?\n] [A-Z][\w+#.]*|(?i:\bround|\bturn|\bstep|\boption)) $|[\[#]$")


@dataclass(frozen=True)
class Figure:
    value: Decimal
    unit: tuple[str, ...] = ()

    def agrees(self, other: "Figure") -> bool:
        """A unit may be left out or cut short, as in "20", "20 cups" and "20 cups of feed"."""
        shared = min(len(self.unit), len(other.unit))
        return self.value == other.value and self.unit[:shared] == other.unit[:shared]


def alone(text: str) -> Figure | None:
    """The figure that the whole text is, or that a sum in it comes to."""
    found = _ALONE.fullmatch(_in_digits(_WORKING.sub("", _WORKING_AFTER.sub("", _tidy(text))).strip().rstrip(".。")))
    if not found or len(found["unit"].split()) > 4 or _CHANGES_THE_VALUE.search(found["unit"]):
        return None
    named = [_CURRENCIES.get((found["currency"] or "").strip(), ""), *found["unit"].replace("/", " per ").split()]
    unit = " ".join(_UNITS.get(word, word).removesuffix("s") or word for word in named if word)
    return Figure(_value(found), tuple(dict.fromkeys(unit.split())))


def only_one_in(text: str) -> Figure | None:
    """Unless it is a bound, as in "at least 5". It keeps a unit that would change it, as in "5 hours"."""
    text = _SUM.sub(" ", _tidy(text))
    found = {_value(each): text[each.end() :] for each in _IN_TEXT.finditer(text)}
    if len(found) != 1 or _BOUND.search(text):
        return None
    value, after = found.popitem()
    if re.match(r"[a-zπ]", after):
        return None
    return Figure(value, measure.groups() if (measure := _MEASURE.match(after)) else ())


def unfounded(text: str, known: Iterable[str]) -> list[str]:
    """As they are written. A bare digit, a version after a name and a reference such as [2] are not figures."""
    stated = {
        found[0].strip(): abs(_value(found))
        for found in _IN_TEXT.finditer(text)
        if (found["currency"] or found["scale"] or found["unit"])
        or (len(found["digits"]) > 1 and not _AFTER_A_NAME.search(text[max(found.start() - 40, 0) : found.start()]))
    }
    if not stated:
        return []
    founded = {abs(_value(found)) for each in known for found in _IN_TEXT.finditer(each)}
    return [written for written, value in stated.items() if value not in founded]


def _in_digits(text: str) -> str:
    """Only where that is the whole text: "one database" and "24/7" are no figures."""
    if (fraction := _FRACTION.fullmatch(text)) and int(fraction[1]) < int(fraction[2]):
        return str(Decimal(fraction[1]) / Decimal(fraction[2]))
    return str(_NUMBER_WORDS.index(text)) if text in _NUMBER_WORDS else text


def _tidy(text: str) -> str:
    return words.fold_case(text).replace("−", "-").replace("\\", "")


def _value(found: re.Match[str]) -> Decimal:
    power = (_SCALES | _MONEY_SCALES).get((found["scale"] or "").strip().lower(), 0)
    sign = "-" if found["sign"] or found["minus"] else ""
    return Decimal(f"{sign}{found['digits'].replace(',', '')}e{power}")
