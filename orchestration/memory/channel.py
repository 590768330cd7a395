"""Finding what a channel remembers, by meaning. Every read names the channel, so nothing crosses to another."""

import asyncio
from functools import partial
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from orchestration import events
from orchestration.budgets.ledger import OverBudget, Payer
from orchestration.definitions import Definition
from orchestration.errors import Refusal
from orchestration.memory import compaction, summaries
from orchestration.memory.in_session import quote
from orchestration.models.catalog import Model
from orchestration.models.door import Door
from orchestration.models.errors import ProviderError
from orchestration.sessions import Sessions
from orchestration.state import State
from orchestration.text.words import clip
from storage import memories
from storage.database import Database
from storage.tables import MemoryRow

# A debate waits no longer than this for its memories, as when the embedding model is still downloading.
RECALL_SECONDS = 30
EMBED_BATCH = 16
# Of a text's start. Chinese can take a token for each, and the local model reads 512 at most.
EMBEDDED_CHARACTERS = 450


class MemoryOptions(Definition):
    embeddings: str | None = None
    recall: Annotated[int, Field(ge=0, le=10)] = 3
    min_similarity: Annotated[float, Field(ge=0, le=1)] = 0.3
    retention_days: Annotated[int, Field(ge=1, le=36_500)] | None = None


class ChannelMemory:
    def __init__(self, database: Database, sessions: Sessions, door: Door, options: MemoryOptions) -> None:
        self.options = options
        self._database = database
        self._sessions = sessions
        self._door = door

    async def search(self, channel: str, text: str, most: int, payer: Payer) -> list[MemoryRow]:
        """The nearest memories, best first. Raises ProviderError or OverBudget."""
        # What was decided a moment ago is found too, without waiting for the scheduled job.
        await compaction.remember_sessions(self._database, self._sessions, channel)
        if not most or not await self._database.read(partial(memories.has_any, channel=channel)):
            return []
        await self.embed_all(channel)
        model = self._embedder()
        (query,) = await self._embed(model, [text], payer)
        rows = await self._database.read(partial(memories.vectors, channel=channel, embedder=_name(model)))
        nearest = await asyncio.to_thread(_nearest, rows, query, most, self.options.min_similarity)
        return await self.get(channel, nearest)

    async def get(self, channel: str, ids: list[str]) -> list[MemoryRow]:
        return await self._database.read(partial(memories.get, channel=channel, ids=ids)) if ids else []

    async def recall_for(self, state: State, payer: Payer) -> events.Recalled:
        channel, follows = state.start.channel or "", state.start.follows
        found, error = [], None
        try:
            async with asyncio.timeout(RECALL_SECONDS):
                found = await self.search(channel, state.start.question, self.options.recall, payer)
        except (ProviderError, OverBudget, TimeoutError) as failure:
            error = str(failure) or "The embedding model is not ready yet."
        given = [*await self.get(channel, [follows] if follows else []), *found]
        decisions = dict.fromkeys(memory.id for memory in given if summaries.status_of(memory) == "approved")
        ids = [memory.id for memory in found if memory.id != follows]
        return events.Recalled(memories=ids, decisions=list(decisions), error=error)

    async def background(self, state: State) -> str:
        """What a session's prompts say of earlier ones. It is read anew each time, so what is forgotten is gone."""
        channel, parts = state.start.channel or "", []
        if recalled := await self.get(channel, state.recalled.memories if state.recalled else []):
            heading = "From this channel's memory. If you go against a decision, say so and why:"
            parts.append("\n".join([heading, *map(summaries.for_prompt, recalled)]))
        if follows := state.start.follows:
            try:
                earlier = (await self._sessions.get(follows)).state
            except Refusal:  # Forgotten.
                return "\n\n".join(parts)
            memory = summaries.memory_of(earlier)
            memory.superseded_by = next((row.superseded_by for row in await self.get(channel, [follows])), None)
            said = (f"{note.by.name} said there: {quote(note.text)}" for note in earlier.notes[: -summaries.MOST_NOTES])
            parts.append("\n".join(["This follows up an earlier session:", summaries.for_prompt(memory), *said]))
        return "\n\n".join(parts)

    async def embed_all(self, channel: str | None = None) -> None:
        """The memories that are new, changed, or embedded by another model."""
        while await self._embed_batch(channel) == EMBED_BATCH:
            continue

    async def _embed_batch(self, channel: str | None) -> int:
        model = self._embedder()
        find = partial(memories.unembedded, embedder=_name(model), limit=EMBED_BATCH, channel=channel)
        if not (rows := await self._database.read(find)):
            return 0
        # A question and its answer are embedded apart, since a search may resemble either.
        texts = [
            text for row in rows for text in (row.title, f"{row.decision or ''} {row.summary}".strip() or row.title)
        ]
        vectors = await self._embed(model, texts, Payer("embed", "memory"))
        for row, pair in zip(rows, vectors.reshape(len(rows), -1), strict=True):
            packed = np.round(pair * _scale(pair)).astype(np.int8).tobytes()
            await self._database.write(partial(memories.set_vectors, memory=row, embedder=_name(model), packed=packed))
        return len(rows)

    def _embedder(self) -> Model:
        return self._door.catalog.embedder(self.options.embeddings)

    async def _embed(self, model: Model, texts: list[str], payer: Payer) -> NDArray[np.float32]:
        clipped = [clip(text, EMBEDDED_CHARACTERS) for text in texts]
        return np.array(await self._door.embed(model, clipped, payer), np.float32)


def _name(model: Model) -> str:
    """Changes whenever the vectors would."""
    return f"{model.id} {model.entry.extra or ''}".strip()


def _scale(vector: NDArray[np.float32]) -> float:
    # A byte for each number ranks as well as four, and a large channel is read four times as fast.
    return 127 / max(float(np.abs(vector).max()), 1e-9)


def _nearest(rows: list[tuple[str, bytes]], query: NDArray[np.float32], most: int, least: float) -> list[str]:
    rows = [row for row in rows if len(row[1]) == 2 * len(query)]
    stored = np.frombuffer(b"".join(packed for _, packed in rows), np.int8).reshape(-1, len(query)).astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", stored, stored)) * np.linalg.norm(query)
    scores = (stored @ query / np.maximum(lengths, 1e-9)).reshape(-1, 2).max(axis=1)
    return [rows[index][0] for index in np.argsort(-scores)[:most] if scores[index] >= least]
