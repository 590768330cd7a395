"""Splitting and tidying text."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import groupby

HAN = "\u3400-\u9fff"
# Scripts written without spaces between words: Chinese, Japanese kana, Thai.
UNSPACED = f"{HAN}\u3040-\u30ff\u0e00-\u0e7f"

# A number keeps its sign, bound or currency: +5% is not -5%.
_NUMBER = r"(?:(?<![A-Za-z0-9])[-+−]|[<>≤≥]=? ?)?[$€£¥]?\d+(?:[.,]\d+)*"
_TOKEN = re.compile(rf"[{UNSPACED}]+|{_NUMBER}|[^\W\d_{UNSPACED}]+(?:'[a-z]+)?[+#]*")
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|(?<=[。！？；])|\n+")
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|neither|nor|without|avoid|against)\b|n't\b|[不没无未非别勿否]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069\ufeff]")


def clean(text: str) -> str:
    """Text without what could drive a terminal, reverse a line or break an encoder."""
    return _UNPRINTABLE.sub("", text).strip()


def one_line(text: str) -> str:
    return " ".join(text.split())


def clip(text: str, length: int) -> str:
    text = one_line(text)
    if len(text) <= length:
        return text
    return re.sub(r"\s+\S{0,20}$", "", text[: length - 1]) + "…"


def fold_case(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def tokens(text: str) -> list[str]:
    """Words, numbers, and whole runs of unspaced script."""
    return _TOKEN.findall(fold_case(text))


def has_words(text: str) -> bool:
    return _TOKEN.search(text) is not None


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def negations(text: str) -> int:
    return len(_NEGATION.findall(fold_case(text)))


def is_unspaced(token: str) -> bool:
    return re.match(f"[{UNSPACED}]", token) is not None


def is_chinese(text: str) -> bool:
    """Product names in Latin letters do not make a Chinese question English, nor one quoted term the reverse."""
    if re.search("[\u3040-\u30ff]", text):
        return False
    characters = len(re.findall(f"[{HAN}]", text))
    return characters > 0 and characters >= len(re.findall("[A-Za-z]+", text))


def is_marked_aside(text: str) -> bool:
    return text.lstrip().startswith(("//", "／／"))


def without_names(text: str, names: list[str], instead: str) -> str:
    """Only as they are spelt, since a name may be an ordinary word too."""
    letter = rf"[^\W_{UNSPACED}]"
    listed = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?<!{letter})(?:[Tt]he )?(?:{listed})(?!{letter})", lambda _: instead, text)


def names_in(text: str, names: list[str]) -> list[str]:
    """The names that occur in the text as whole words. "Senior Engineer" does not also name "Engineer"."""
    rest, found = fold_case(text), set()
    letter = rf"[^\W_{UNSPACED}]"
    for name in sorted(names, key=len, reverse=True):
        folded = fold_case(name)
        if folded not in rest:
            continue
        before = "" if is_unspaced(folded[0]) else f"(?<!{letter})"
        after = "" if is_unspaced(folded[-1]) else f"(?!{letter})"
        rest, count = re.subn(before + re.escape(folded) + after, " ", rest)
        if count:
            found.add(name)
    return [name for name in names if name in found]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ranges(numbers: Iterable[int]) -> str:
    """Such as "2, 5–7"."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda each: each[1] - each[0]))
    return clip(", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs), 100)


def day(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d}"


def safe_name(name: str) -> str:
    """A name that is one plain file in any folder."""
    return re.sub(r"[^\w .,()+=@#&'-]", "_", name).strip(" .").encode()[-180:].decode(errors="ignore") or "file"
