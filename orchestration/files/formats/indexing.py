"""The words by which a file's sentences are found."""

import re
from collections import Counter
from collections.abc import Mapping

from orchestration.files.formats.content import Passage
from orchestration.files.formats.splitting import sentences
from orchestration.text.words import UNSPACED, fold_case
from storage import word_index

SENTENCES_A_PASSAGE = 100
# The sentences with the most words that are rare in their file are tried for any question: an error in a log, or a
# remark in a table, often shares no word with it.
MOST_ODD, RARE = 24, 2
# So many words of a file are embedded at most, without any that is in more than this share of its sentences.
MOST_WORDS, COMMON_SHARE = 4000, 0.01
_WORD = re.compile(rf"[{UNSPACED}]{{2}}|\b[^\W\d_]{{3,20}}\b")
_ENDING = re.compile(r"(?<=[a-z]{4})(?:ations?|ings?|ions?|e[sd]?|ly|s)$")
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_WITH_A_DIGIT = re.compile(r"\b[^\W\d]*+\d\w*")


def terms(text: str) -> str:
    """A script without spaces is cut into overlapping pairs of characters."""
    if text.isascii():
        return text.lower()

    def pairs(run: re.Match[str]) -> str:
        return f" {' '.join(run[0][start : start + 2] for start in range(max(len(run[0]) - 1, 1)))} "

    return _UNSPACED_RUN.sub(pairs, fold_case(text))


def index(passages: Mapping[int, Passage]) -> bytes:
    """Sentences that differ from an earlier one only in their numbers are kept apart, or they would fill every list."""
    firsts: dict[str, tuple[int, str]] = {}
    repeats: list[tuple[int, str]] = []
    for number, passage in passages.items():
        for place, sentence in enumerate(sentences(passage.text)[:SENTENCES_A_PASSAGE]):
            entry = (number * SENTENCES_A_PASSAGE + place, terms(sentence))
            if firsts.setdefault(_WITH_A_DIGIT.sub("0", entry[1]), entry) is not entry:
                repeats.append(entry)
    words = {key: set(_WORD.findall(shape)) for shape, (key, _) in firsts.items()}
    uses = Counter(word for each in words.values() for word in each)
    rare = {word for word, times in uses.items() if times <= RARE}
    odd = sorted(words, key=lambda key: -len(words[key] & rare))[:MOST_ODD]
    return word_index.build(firsts.values(), repeats, odd, _vocabulary(words, uses))


def _vocabulary(words: Mapping[int, set[str]], uses: Counter[str]) -> dict[str, list[int]]:
    """The words to embed, each with its sentences. The commonest form of a word stands for the others."""
    common, forms = max(30, len(words) * COMMON_SHARE), dict[str, str]()
    standing_for = {}
    for word in sorted(uses, key=lambda word: (-uses[word], word)):
        stem = _ENDING.sub("", word)
        if uses[word] <= common and (stem in forms or len(forms) < MOST_WORDS):
            standing_for[word] = forms.setdefault(stem, word)
    vocabulary: dict[str, list[int]] = {form: [] for form in forms.values()}
    for key, each in words.items():
        for form in {standing_for[word] for word in each if word in standing_for}:
            vocabulary[form].append(key)
    return vocabulary
