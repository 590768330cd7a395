"""How many tokens a text is, without the model's tokenizer."""

import re

_LETTERS = re.compile("[A-Za-z]{1,5}")
# No character is estimated at more.
MOST_TOKENS_A_CHARACTER = 2


def estimate_tokens(text: str) -> int:
    """On the high side: a token for five letters or for one digit or sign, and 1.5 for a Chinese character."""
    rest, runs = _LETTERS.subn("", text)
    rest = rest.replace(" ", "")
    return runs + (len(rest) * 3 + len(rest.encode())) // 4
