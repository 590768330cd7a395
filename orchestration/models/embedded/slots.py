"""Sharing the embedded server's slots, in which it writes several replies at once.

On a processor, reading a prompt costs as much as writing the reply. A round's prompts share most of their text, but
llama.cpp would read it anew in each slot. So prompts are read one at a time, and a slot starts from a copy of the last.
"""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from os.path import commonprefix
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from orchestration.models.catalog import Model
from orchestration.models.errors import ProviderError
from orchestration.text.size import estimate_tokens

if TYPE_CHECKING:
    from orchestration.models.endpoint import Endpoint

Body = dict[str, Any]

_COPY = "prompt"


def slot_count(window: int) -> int:
    """Enough for a usual round, and more in a window that has room for their calls."""
    return min(max(window // 4096, 4), 16)


@dataclass
class _Slot:
    number: int
    # The prompt that it has read.
    prompt: str = ""
    # The tokens of the context window that its call may fill; 0 while it is free.
    claim: int = 0


class Slots:
    def __init__(self, window: int, folder: Path) -> None:
        """All slots share one `window`. The server keeps its copies in `folder`."""
        self._window = window
        self._folder = folder
        self._slots = [_Slot(number) for number in range(slot_count(window))]
        self._reading = asyncio.Lock()
        self._freed = asyncio.Event()
        self._waiting = 0
        # The prompt of which there is a copy.
        self._copied = ""

    @asynccontextmanager
    async def take(self, endpoint: "Endpoint", model: Model, body: Body, timeout: float) -> AsyncIterator[Body]:
        """Yields the request, addressed to a slot that has read its prompt."""
        prompt = "\n".join(str(message["content"]) for message in body["messages"])
        tools = json.dumps(body.get("tools", ""))
        claim, slot = min(estimate_tokens(prompt + tools) + body["max_tokens"], self._window), None
        try:
            async with self._turn_to_read():
                slot = await self._free_slot(prompt, claim)
                async with endpoint.calling(model, timeout):
                    await self._read(endpoint, model, slot, prompt, body)
            yield body | {"id_slot": slot.number}
        finally:
            if slot:
                slot.claim = 0
                self._freed.set()

    @asynccontextmanager
    async def _turn_to_read(self) -> AsyncIterator[None]:
        self._waiting += 1
        try:
            async with self._reading:
                yield
        finally:
            self._waiting -= 1
            if not self._waiting:  # The copy holds people's words, so it does not stay on disk.
                self._copied = ""
                (self._folder / _COPY).unlink(missing_ok=True)

    async def _free_slot(self, prompt: str, claim: int) -> _Slot:
        """The one that has read most of this prompt. If the window overflowed, every call in it would fail."""
        while all(slot.claim for slot in self._slots) or claim + sum(s.claim for s in self._slots) > self._window:
            self._freed.clear()
            await self._freed.wait()
        slot = max((slot for slot in self._slots if not slot.claim), key=lambda slot: _shared(slot.prompt, prompt))
        slot.claim = claim
        return slot

    async def _read(self, endpoint: "Endpoint", model: Model, slot: _Slot, prompt: str, body: Body) -> None:
        async def act(on: _Slot, action: str) -> bool:
            with suppress(ProviderError):  # Then the prompt is read from its start.
                async with endpoint.calling(model, None):
                    address = endpoint.beside(f"/slots/{on.number}?action={action}")
                    return bool(await endpoint.post(address, to_json({"filename": _COPY})))
            return False

        if _shared(self._copied, prompt) > _shared(slot.prompt, prompt):
            # What idle slots remember takes up the window too, and a copy does not push it out.
            for idle in [other for other in self._slots if other.prompt and not other.claim]:
                idle.prompt = ""
                await act(idle, "erase")
            await act(slot, "restore")
        slot.prompt = prompt
        unstreamed = {key: value for key, value in body.items() if not key.startswith("stream")}
        await endpoint.post("/chat/completions", to_json(unstreamed | {"id_slot": slot.number, "max_tokens": 1}))
        if self._waiting > 1:
            self._copied = prompt if await act(slot, "save") else ""


def _shared(one: str, other: str) -> int:
    return len(commonprefix([one, other]))  # noqa: RUF071  (Texts, not paths.)
