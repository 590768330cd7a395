"""Finding what a channel remembers, by meaning. Every read names the channel, so nothing crosses to another."""

import asyncio
import unicodedata
from functools import partial
from typing import Annotated

from pydantic import Field

from orchestration import events
from orchestration.budgets.ledger import OverBudget, Payer
from orchestration.definitions import Definition
from orchestration.errors import Refusal
from orchestration.memory import compaction, summaries, vectors
from orchestration.memory.in_session import quote
from orchestration.models.catalog import MULTILINGUAL, Model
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
EMBED_BATCH = 8
# Of a text's start. Chinese can take a token for each, and the local model reads 512 at most.
EMBEDDED_CHARACTERS = 480
# Each model has its own scale: with the local one, unrelated questions are about 0.55 alike.
LOCAL_MIN_SIMILARITY, HOSTED_MIN_SIMILARITY = 0.62, 0.3
# From 0 at the least similarity to 1: people are asked to supersede only a decision that is this near.
SAME_TOPIC = 0.2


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

    async def search(self, channel: str, text: str, most: int, payer: Payer) -> list[MemoryRow]:
        """The nearest memories, best first. Raises ProviderError or OverBudget."""
        return await self.get(channel, list(await self._nearness(channel, text, most, payer)))

    async def _nearness(self, channel: str, text: str, most: int, payer: Payer) -> dict[str, float]:
        # What was decided a moment ago is found too, without waiting for the scheduled job.
        await compaction.remember_sessions(self._database, self._sessions, channel)
        if not most or not await self._database.read(partial(memories.has_any, channel=channel)):
            return {}
        await self.embed_all(channel)
        model, least = self._embedder(), self.options.min_similarity
        if least is None:
            least = LOCAL_MIN_SIMILARITY if model.id == MULTILINGUAL else HOSTED_MIN_SIMILARITY
        read = self._database.read(partial(memories.vectors, channel=channel, embedder=_name(model)))
        (query,), rows = await asyncio.gather(self._embed(model, [text], payer), read)
        nearest = await asyncio.to_thread(vectors.nearest, rows, query, most)
        return {memory_id: (score - least) / (1 - least) for memory_id, score in nearest if score >= least}

    async def get(self, channel: str, ids: list[str]) -> list[MemoryRow]:
        return await self._database.read(partial(memories.get, channel=channel, ids=ids)) if ids else []

    async def recall_for(self, state: State, payer: Payer) -> events.Recalled:
        channel, follows = state.start.channel or "", state.start.follows
        found, error = {}, None
        try:
            async with asyncio.timeout(RECALL_SECONDS):
                found = await self._nearness(channel, state.start.question, self.options.recall, payer)
        except (ProviderError, OverBudget, TimeoutError) as failure:
            error = str(failure) or "The embedding model is not ready yet."
        rivals = [*([follows] if follows else []), *(earlier for earlier in found if found[earlier] >= SAME_TOPIC)]
        decisions = {row.id: None for row in await self.get(channel, rivals) if summaries.status_of(row) == "approved"}
        return events.Recalled(
            memories=[each for each in found if each != follows], decisions=[*decisions], error=error
        )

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
        embedded = await self._embed(model, [*map(summaries.gist, rows)], Payer("embed", "memory"))
        for row, packed in zip(rows, map(vectors.pack, embedded), strict=True):
            await self._database.write(partial(memories.set_vector, memory=row, embedder=_name(model), packed=packed))
        return len(rows)

    def _embedder(self) -> Model:
        return self._door.catalog.embedder(self.options.embeddings)

    async def _embed(self, model: Model, texts: list[str], payer: Payer) -> list[list[float]]:
        # Normalised first, as the tokenizer will, which can make many characters of one.
        clipped = [clip(unicodedata.normalize("NFKC", text), EMBEDDED_CHARACTERS) for text in texts]
        return await self._door.embed(model, clipped, payer)


def _name(model: Model) -> str:
    """Changes whenever the vectors would."""
    return f"{model.id} {model.entry.extra or ''}".strip()
