"""How many tokens a text is, without the model's tokenizer."""

import re
import string

_LETTERS = re.compile("[A-Za-z]{1,5}")
# No character is estimated at more.
MOST_TOKENS_A_CHARACTER = 2


def estimate_tokens(text: str) -> int:
    """On the high side: a token for five letters or for one digit or sign, and 1.5 for a Chinese character."""
    rest, runs = _LETTERS.subn("", text)
    rest = rest.replace(" ", "")
    return runs + (len(rest) * 3 + len(rest.encode())) // 4


_CONSONANT = "[b-df-hj-np-tv-xz]"
# A common syllable, with the space before it, is a token or less in every vocabulary.
_SYLLABLE = re.compile(rf" ?(?:[A-Z]|{_CONSONANT}{{0,2}})[aeiouy]{_CONSONANT}?| (?=[A-Za-z])")
_CHEAPER_THAN_ITS_BYTES = re.compile("[\u0430-\u044f\u3040-\u30ff\u4e00-\u9fff]")


def most_tokens(text: str) -> int:
    """A ceiling: a token for each syllable, one or two for a letter of a common script, and one for any other byte."""
    rest, syllables = _SYLLABLE.subn("", text)
    ceiling = syllables + len(rest.encode()) - len(_CHEAPER_THAN_ITS_BYTES.findall(rest))
    return min(ceiling * 11 // 10, len(text.encode()))


# Tokenizers split text into about these pieces first, and make one token or more of each.
_PIECE = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{1,3}|[^\w\s]*[^\W\d\u3040-\u30ff\u3400-\u9fff]+|\d{1,3}|[^\w\s]+")


def is_more_than(tokens: int, text: str) -> bool:
    """In any vocabulary."""
    # Most texts are cleared by a quick count of the bytes that can end a piece.
    breaks = len(text.encode(errors="replace").translate(None, string.ascii_letters.encode()))
    return tokens < breaks and tokens < len(_PIECE.findall(text)) * 9 // 10
