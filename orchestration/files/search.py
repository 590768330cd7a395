"""Finding the passages that bear on a question, without embedding the whole file.

A shortlist of sentences is drawn up from the question's own words, from a model's rephrasings, and from those words
of the file that are near the question in meaning. The shortlist alone is embedded, and that ranks it.
"""

import asyncio
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import NamedTuple, Protocol

import numpy as np

from orchestration.files.formats.indexing import SENTENCES_A_PASSAGE, terms
from orchestration.files.formats.splitting import sentences
from orchestration.files.store import as_excerpt
from orchestration.log.events import Excerpt
from storage import files, word_index
from storage.database import Database, Transaction

MOST_TERMS = 60
# Each way's share of the shortlist.
BY_MEANING, BY_WORDS, ODD, REPEATS = 0.48, 0.27, 0.18, 0.07
# An exact name or number means little to an embedding, so the best matches by words are always kept.
KEPT_BY_WORDS = 2
REPHRASINGS_WEIGHT, VARIETY = 0.3, 0.4
# Reciprocal rank fusion's constant: the higher, the less one list's first place counts.
FUSION = 10


class Embedder(Protocol):
    # Changes whenever its vectors would.
    name: str

    async def __call__(self, texts: list[str]) -> list[list[float]] | None:
        """None if the model cannot be reached."""


class Candidate(NamedTuple):
    sentence: str
    excerpt: Excerpt


@dataclass(frozen=True)
class Search:
    database: Database
    embed: Embedder
    # How many sentences are embedded, and how many passages are found.
    shortlist: int
    most: int

    async def best(self, file_ids: Sequence[str], question: str, rephrasings: Sequence[str] = ()) -> list[Excerpt]:
        """Only the files named are looked at."""
        queries = [question, *rephrasings]
        embedded = await self.embed(queries)
        meanings = _unit(np.array(embedded, np.float32)) if embedded else None
        lists = [await self._candidates(each, queries, meanings) for each in file_ids]
        ranked = candidates = [each for row in zip_longest(*lists) for each in row if each][: self.shortlist]
        is_a_choice = len({each.excerpt for each in candidates}) > self.most
        if (
            meanings is not None
            and is_a_choice
            and (vectors := await self.embed([each.sentence for each in candidates]))
        ):
            nearest = _nearest_and_varied(_unit(np.array(vectors, np.float32)), meanings)
            ranked = [*candidates[: min(KEPT_BY_WORDS, self.most // 3)], *(candidates[index] for index in nearest)]
        return list(dict.fromkeys(each.excerpt for each in ranked))[: self.most]

    async def _candidates(self, file_id: str, queries: list[str], meanings: np.ndarray | None) -> list[Candidate]:
        wanted = [list(dict.fromkeys(re.findall(r"[^\W_]+", terms(query))))[:MOST_TERMS] for query in queries]

        def look_up(transaction: Transaction) -> word_index.Hits | None:
            index = files.renditions(transaction, file_id, "index").get("")
            return word_index.search(index, [*filter(None, wanted)], self.shortlist) if index else None

        if not (hits := await self.database.read(look_up)):  # It has been deleted.
            return []
        near: list[int] = []
        # The sentences of a short file all fit on the shortlist.
        if meanings is not None and hits.sentences > self.shortlist and hits.vocabulary:
            vectors = await self._word_vectors(file_id, list(hits.vocabulary))
            if vectors is not None:
                each_way = [meanings[0], *([meanings[1:].mean(axis=0)] if meanings[1:].size else [])]
                ranked = [await asyncio.to_thread(_by_near_words, hits, vectors, each) for each in each_way]
                near = _fused([keys[: self.shortlist] for keys in ranked])
        return await self.database.read(partial(_load, file_id=file_id, keys=_mixed(hits, near)[: self.shortlist]))

    async def _word_vectors(self, file_id: str, words: list[str]) -> np.ndarray | None:
        """They are kept with the file, a byte for each number, and so serve its later searches."""
        kept = await self.database.read(partial(files.renditions, file_id=file_id, kind="vectors"))
        name = f"{self.embed.name} {zlib.crc32(' '.join(words).encode())}"
        if not (packed := kept.get(name)):
            if not (embedded := await self.embed(words)):
                return None
            packed = await asyncio.to_thread(_packed, embedded)
            await self.database.write(
                partial(files.add_rendition, file_id=file_id, kind="vectors", name=name, data=packed)
            )
        return _unit(np.frombuffer(packed, np.int8).reshape(len(words), -1).astype(np.float32))


def _packed(embedded: list[list[float]]) -> bytes:
    """Less what all words have in common, which would otherwise outweigh what each means."""
    vectors = np.stack([np.array(each, np.float32) for each in embedded])
    vectors = _unit(vectors) - _unit(vectors).mean(axis=0)
    return bytes(np.round(vectors * 127 / max(np.abs(vectors).max(), 1e-9)).astype(np.int8))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9))


def _nearest_and_varied(vectors: np.ndarray, meanings: np.ndarray) -> list[int]:
    """Each next one is near the question, and unlike those before it, or boilerplate would fill the evidence."""
    cosines, alike = np.einsum("ik,jk->ij", vectors, meanings), np.einsum("ik,jk->ij", vectors, vectors)
    nearness = (1 - REPHRASINGS_WEIGHT) * cosines[:, 0] + REPHRASINGS_WEIGHT * cosines.max(axis=1)
    chosen = [int(nearness.argmax())]
    while len(chosen) < len(vectors):
        scores = nearness - VARIETY * alike[chosen].max(axis=0)
        scores[chosen] = -np.inf
        chosen.append(int(scores.argmax()))
    return chosen


def _by_near_words(hits: word_index.Hits, vectors: np.ndarray, meaning: np.ndarray) -> list[int]:
    """A sentence scores by how near each of its words is to the question, and a rare word counts for more."""
    nearness = np.einsum("ij,j->i", vectors, meaning)
    uses = [np.frombuffer(keys, word_index.KEY) for keys in hits.vocabulary.values()]
    counts = np.array([len(each) for each in uses])
    weights = (nearness - nearness.mean()) * np.log(hits.sentences / counts)
    keys, sentence_of = np.unique(np.concatenate(uses), return_inverse=True)
    scores = np.bincount(sentence_of, np.repeat(weights, counts)) / np.sqrt(np.bincount(sentence_of) + 4)
    return list(keys[np.argsort(-scores)].tolist())


def _mixed(hits: word_index.Hits, near: list[int]) -> list[int]:
    """The best by words come first. The rest are spread evenly, so that each way keeps its share of any length."""
    by_words, repeats = _fused(hits.firsts), _fused(hits.repeats)
    leading = [*repeats[: hits.repeats_lead], *(key for keys in hits.firsts[:1] for key in keys[:1]), *by_words[:1]]
    shares = ((near, BY_MEANING), (by_words, BY_WORDS), (hits.odd, ODD), (repeats[:10], REPEATS))
    spread = sorted(((place + 0.5) / share, key) for keys, share in shares for place, key in enumerate(keys))
    return list(dict.fromkeys([*leading, *(key for _, key in spread), *hits.any]))


def _fused(rankings: list[list[int]]) -> list[int]:
    scores: Counter[int] = Counter()
    for ranking in rankings:
        scores.update({key: round(10**6 / (FUSION + place)) for place, key in enumerate(ranking)})
    return [key for key, _ in scores.most_common()]


def _load(transaction: Transaction, file_id: str, keys: list[int]) -> list[Candidate]:
    places = [divmod(key, SENTENCES_A_PASSAGE) for key in keys]
    rows = {row.number: row for row in files.passages(transaction, file_id, {number for number, _ in places})}
    found = ((rows[number], place) for number, place in places if number in rows)
    return [
        Candidate("".join(sentences(row.text)[at : at + 1]) or row.text, as_excerpt(file_id, row.number, row))
        for row, at in found
    ]
