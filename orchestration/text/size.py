"""How many tokens a text is, without the model's tokenizer."""

import re
from functools import lru_cache

_WORD = re.compile("[A-Za-z]+")


def estimate_tokens(text: str) -> int:
    """On the high side: a token for five letters or for one digit or sign, and 1.5 for a Chinese character."""
    return sum(map(_in_line, text.split("\n"))) + text.count("\n")


# Nearly every line of a prompt has been in the one before.
@lru_cache(maxsize=2048)
def _in_line(text: str) -> int:
    words = _WORD.findall(text)
    rest = _WORD.sub("", text).replace(" ", "")
    return sum((len(word) + 4) // 5 for word in words) + (len(rest) * 3 + len(rest.encode())) // 4
