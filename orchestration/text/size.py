"""How many tokens a text is, without the model's tokenizer."""

import re

_WORD = re.compile("[A-Za-z]+")


def estimate_tokens(text: str) -> int:
    """On the high side: a token for five letters or for one digit or sign, and 1.5 for a Chinese character."""
    words = _WORD.findall(text)
    rest = _WORD.sub("", text).replace(" ", "")
    return sum((len(word) + 4) // 5 for word in words) + (len(rest) * 3 + len(rest.encode())) // 4
