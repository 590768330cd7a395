"""Reading the values in a model's reply, forgivingly."""

import re
from typing import Any

from orchestration.text import words
from orchestration.text.replies import without_leading_reasoning

Fields = dict[str, Any]

PHRASE_CHARACTERS = 80
NOTHING = re.compile(r"\W*(?:none|null|n/?a|nothing|无|没有|暂无)?\W*", re.IGNORECASE)
_WORDED_CONFIDENCE = {"low": 0.3, "medium": 0.6, "high": 0.85, "低": 0.3, "中": 0.6, "高": 0.85}


def text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, dict | list):
        return " ".join(map(text, value.values() if isinstance(value, dict) else value)).strip()
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return words.clean(without_leading_reasoning(str(value)))


def line(value: Any) -> str:
    return words.one_line(text(value))


def phrase(value: Any) -> str:
    """Without the dress of a label. What is inside it stays, as in 2**10, __init__ or SELECT *."""
    said = text(value).strip(" \"'“”").rstrip(".。")
    if said.replace(" ", "").isalnum() or not said:
        return words.clip(said, PHRASE_CHARACTERS)
    for dress in (r"\*\*\b(.+?)(?<! )\*\*(?![\w(])", r"`([^`]+)`", r"^\*([^*]+)\*$", r"^_([^_]+)_$"):
        said = re.sub(rf"(?<![\w)]){dress}", r"\1", said)
    return words.clip(said.replace("\\_", "_").strip(" \"'“”").rstrip(".。"), PHRASE_CHARACTERS)


def unescaped(value: Any) -> str:
    return re.sub(r"\\(?=\W|_)|\*\*|`", "", text(value))


def items(value: Any, most: int) -> list[str]:
    """By itself "None" stands for an empty list. Among others it is an item, such as an option."""
    lines = list(dict.fromkeys(filter(words.has_words, map(line, value if isinstance(value, list) else [value]))))
    return [] if all(map(NOTHING.fullmatch, lines)) else lines[:most]


def records(value: Any) -> list[Fields]:
    listed = value if isinstance(value, list) else [value]
    return [{str(key).lower(): each[key] for key in each} for each in listed if isinstance(each, dict)]


def yes(value: Any) -> bool:
    return line(value).lower().rstrip(".。") in ("yes", "true", "是")


def name_among(value: Any, names: list[str]) -> str | None:
    """The one name that the value holds, however it is dressed up."""
    if not value or value in names:
        return value or None
    spaced = {name.replace("_", " "): name for name in names}
    found = words.names_in(unescaped(value).replace("_", " "), list(spaced))
    return spaced[found[0]] if len(found) == 1 else None


def confidence(value: Any) -> float | None:
    said = line(value).lower()
    if not (number := re.search(r"\d*\.?\d+", said)):
        return _WORDED_CONFIDENCE.get(said)
    amount = float(number[0])
    scale = 100 if "%" in said or amount > 10 else 10 if amount > 1 else 1
    return min(amount / scale, 1)
