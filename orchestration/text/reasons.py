"""Telling a choice from the reason that is given with it. In doubt the wording stays whole."""

import re
from collections.abc import Sequence

# A name of one or two words, perhaps after a verb of choosing. A longer clause may need its "because".
_PICK = r"(?:use|choose|pick|adopt|go with) "
_NAME = r"(?!(?:it|we|they|i|not?) )[^\s,，(（]+(?: (?!just |only |not )[^\s,(]+)??"
_BECAUSE = r"(?:because(?! of)|since (?:it|we|they|there)(?:'s| is| are| has| have))\b"
_WITH_A_REASON = [
    re.compile(rf"(?i)((?:{_PICK})?{_NAME}),? \(?{_BECAUSE}(.+?)\)?\.?"),
    # Only after such a verb: "Pay them for their time" gives no reason.
    re.compile(rf"(?i)({_PICK}{_NAME}) (?:for its|due to|because of) (.+)"),
    re.compile(r"([^,，(（]+)[,，(（] ?因为(.+?)）?"),
]
# What follows may then take the choice back, or add a second: "…, is out" and "… and DynamoDB for events".
_GOES_ON = re.compile(r"[;；，)）]|,(?! and it )|\b(?:but|plus|for its)\b|\b(?:and|with) (?:use |[A-Z])|但")
_ADDED = re.compile(r"\b(?:and|with) (\w+)")
_CAUSE = re.compile(r"(?i)\b(?:why|reasons?|caus\w+|explain\w*|went wrong|happened)\b|为什么|为何|原因")


def choice_in(wording: str, options: Sequence[str]) -> str:
    """Of "Use Redis because it is fast", the first two words."""
    found = _split(wording)
    if not found or _GOES_ON.search(found[2]):
        return wording
    names = {word for option in options for word in _name_of(option).lower().split()}
    return wording if names.intersection(_ADDED.findall(found[2])) else found[1]


def _split(wording: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(wording) for pattern in _WITH_A_REASON)), None)


def _name_of(option: str) -> str:
    return found[1] if (found := _split(option)) else option


def are_asked_for(question: str) -> bool:
    return _CAUSE.search(question) is not None
