"""Finding what a channel remembers, by meaning. Every read names the channel, so nothing crosses to another."""

import asyncio
import unicodedata
from contextlib import suppress
from functools import partial
from typing import Annotated

from pydantic import Field

from orchestration.base.definitions import Definition
from orchestration.base.errors import Refusal
from orchestration.log import events
from orchestration.log.state import State
from orchestration.memory import compaction, follow_ups, prompts, summaries, vectors
from orchestration.models.catalog import MULTILINGUAL, Model
from orchestration.models.door import Door
from orchestration.models.errors import ProviderError
from orchestration.models.ledger import OverBudget, Payer
from orchestration.prompts.parts import Line
from orchestration.sessions.store import Sessions
from orchestration.text.words import clip
from storage import memories
from storage.database import Database
from storage.tables import MemoryRow

# A debate waits no longer than this for its memories, as when the embedding model is still downloading.
RECALL_SECONDS = 30
EMBED_BATCH = 8
# Of a text's start. Chinese can take a token for each, and the local model reads 512 at most.
EMBEDDED_CHARACTERS = 480
# Each model has its own scale: with the local one, unrelated questions are about 0.55 alike.
LOCAL_MIN_SIMILARITY, HOSTED_MIN_SIMILARITY = 0.68, 0.4
# Added to that. A person who searches types few words and can skip a miss; a question to people must be worth asking.
SEARCH_MARGIN, RIVAL_MARGIN = -0.15, 0.05
MOST_RIVALS = 5


class MemoryOptions(Definition):
    embeddings: str | None = None
    recall: Annotated[int, Field(ge=0, le=10)] = 3
    min_similarity: Annotated[float, Field(ge=0, lt=1)] | None = None
    retention_days: Annotated[int, Field(ge=1, le=36_500)] | None = None


class ChannelMemory:
    def __init__(self, database: Database, sessions: Sessions, door: Door, options: MemoryOptions) -> None:
        self.options = options
        self._database = database
        self._sessions = sessions
        self._door = door

    async def search(
        self, channel: str, text: str, most: int, payer: Payer, margin: float = 0, besides: str = ""
    ) -> list[MemoryRow]:
        """The nearest memories, best first. Raises ProviderError or OverBudget."""
        # What was decided a moment ago is found too, without waiting for the scheduled job.
        await compaction.remember_sessions(self._database, self._sessions, channel)
        if not most or not await self._database.read(partial(memories.has_any, channel=channel, besides=besides)):
            return []
        await self.embed_all(channel)
        model, least = self._embedder(), self.options.min_similarity
        if least is None:
            least = LOCAL_MIN_SIMILARITY if model.id == MULTILINGUAL else HOSTED_MIN_SIMILARITY
        read = self._database.read(partial(memories.vectors, channel=channel, embedder=_name(model)))
        (query,), rows = await asyncio.gather(self._embed(model, [text], payer), read)
        nearest = await asyncio.to_thread(vectors.nearest, rows, query, most)
        return await self.get(channel, [memory_id for memory_id, score in nearest if score >= least + margin])

    async def get(self, channel: str, ids: list[str]) -> list[MemoryRow]:
        return await self._database.read(partial(memories.get, channel=channel, ids=ids)) if ids else []

    async def recall(self, state: State, payer: Payer) -> events.Recalled:
        channel, follows = state.start.channel or "", state.start.follows
        found, error = [], None
        try:
            async with asyncio.timeout(RECALL_SECONDS):
                found = await self.search(channel, state.start.question, self.options.recall, payer)
        except (ProviderError, OverBudget, TimeoutError) as failure:
            error = str(failure) or "The embedding model is not ready yet."
        dates = {row.id: row.decided_at or row.at for row in found if row.id != follows}
        return events.Recalled(memories=list(dates), dates=dates, error=error)

    async def rivals_of(self, state: State) -> events.Compared:
        """Looked for at the approval, since another session may have been decided while this one waited."""
        channel, follows = state.start.channel or "", state.start.follows
        near = [follows] if follows else []
        try:
            async with asyncio.timeout(RECALL_SECONDS):
                payer = Payer("compare", "memory", channel)
                found = await self.search(channel, state.start.question, MOST_RIVALS, payer, RIVAL_MARGIN, state.id)
            near += [row.id for row in found if row.id != follows]
        except (ProviderError, OverBudget, TimeoutError):
            near += [row.id for row in await self.recalled_for(state, channel)]
        standing = [row for row in await self.get(channel, near) if summaries.status_of(row) == "approved"]
        return events.Compared(rivals=[row.id for row in standing if (row.decided_at or 0) < (state.ended_at or 0)])

    async def background(self, state: State) -> list[list[Line]]:
        """What a session's prompts say of earlier ones: whole, and then without the summaries.

        It is read anew each time, so what is forgotten is gone.
        """
        start = state.start
        channel = start.channel or (start.origin and start.origin.channel) or ""
        recalled, followed, said = await self.recalled_for(state, channel), [], []
        with suppress(Refusal):  # Forgotten.
            if start.follows:
                earlier = (await self._sessions.get(start.follows)).state
                if not earlier.is_short_answer:
                    followed, said = [summaries.memory_of(earlier)], list(earlier.notes[: -summaries.MOST_NOTES])
                    for stored in await self.get(channel, [start.follows]):
                        followed[0].superseded_by = stored.superseded_by
        backgrounds = [prompts.background(recalled, followed, said, whole=whole) for whole in (True, False)]
        if not (chain := await follow_ups.earlier(self._sessions, state)):
            return backgrounds
        if not state.is_short_answer and not chain[-1].short_answer:
            return backgrounds
        fuller = (follow_ups.lines(chain, with_evidence=each) for each in (True, False))
        return [*([*backgrounds[0], *lines] for lines in fuller), *backgrounds]

    async def recalled_for(self, state: State, channel: str) -> list[MemoryRow]:
        recalled = state.last(events.Recalled)
        return await self.get(channel, recalled.memories if recalled else [])

    async def embed_all(self, channel: str | None = None) -> None:
        """The memories that are new, changed, or embedded by another model."""
        while await self._embed_batch(channel) == EMBED_BATCH:
            continue

    async def _embed_batch(self, channel: str | None) -> int:
        model = self._embedder()
        find = partial(memories.unembedded, embedder=_name(model), limit=EMBED_BATCH, channel=channel)
        if not (rows := await self._database.read(find)):
            return 0
        embedded = await self._embed(model, [*map(summaries.gist, rows)], Payer("embed", "memory"))
        for row, packed in zip(rows, map(vectors.pack, embedded), strict=True):
            await self._database.write(partial(memories.set_vector, memory=row, embedder=_name(model), packed=packed))
        return len(rows)

    async def embed(self, texts: list[str], payer: Payer) -> list[list[float]]:
        """For any search by meaning. Raises ProviderError or OverBudget."""
        return await self._embed(self._embedder(), texts, payer)

    @property
    def embedder_name(self) -> str:
        return _name(self._embedder())

    def _embedder(self) -> Model:
        return self._door.catalog.embedder(self.options.embeddings)

    async def _embed(self, model: Model, texts: list[str], payer: Payer) -> list[list[float]]:
        # Normalised first, as the tokenizer will, which can make many characters of one.
        clipped = [clip(unicodedata.normalize("NFKC", text), EMBEDDED_CHARACTERS) for text in texts]
        return await self._door.embed(model, clipped, payer)


def _name(model: Model) -> str:
    """Changes whenever the vectors would."""
    return f"{model.id} {model.entry.extra or ''}".strip()
