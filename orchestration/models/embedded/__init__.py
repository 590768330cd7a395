"""The embedded runtime: a llama.cpp server on loopback for each local model, started when first needed."""

import asyncio
import json
import secrets
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from orchestration.base import processes
from orchestration.base.background import in_background
from orchestration.models.catalog import Model
from orchestration.models.embedded import builtin
from orchestration.models.embedded.slots import Slots, slot_count
from orchestration.models.errors import ProviderError
from orchestration.text import words


@dataclass(frozen=True)
class Server:
    address: str
    key: str
    process: asyncio.subprocess.Process
    slots: Slots
    folder: Path


class Embedded:
    def __init__(self, cache: Path, announce: Callable[[str], None]) -> None:
        self._cache = cache
        self._announce = announce
        self._files: dict[str, Path] = {}
        self._servers: dict[str, Server] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def label(self, model: Model) -> str:
        return Path(self._files.get(model.id, model.id)).stem

    def is_starter(self, model: Model) -> bool:
        return self._files.get(model.id) == self._cache / builtin.STARTER.file

    def width(self, model: Model) -> int:
        """How many calls it takes at once."""
        return 1 if model.embeds else min(slot_count(model.context_window), model.entry.max_in_flight)

    def sampling(self, model: Model) -> dict[str, float]:
        return builtin.sampling(self._files[model.id].name, thinking=model.reasons) if model.embedded else {}

    async def server(self, model: Model) -> Server:
        # Shielded, so that an interrupted turn leaves neither half a download nor an orphan process.
        return await asyncio.shield(self._ensure(model))

    async def _ensure(self, model: Model) -> Server:
        async with self._locks[model.id]:
            if model.id not in self._files:
                from orchestration.models.embedded import weights  # Most runs use a provider, and never need it.

                self._files[model.id] = await in_background(partial(weights.find, model, self._cache, self._announce))
            server = self._servers.get(model.id)
            if server is None or server.process.returncode is not None:
                server = self._servers[model.id] = await _start(self._files[model.id], model)
            return server

    async def close(self) -> None:
        for server in self._servers.values():
            await processes.end(server.process)
            shutil.rmtree(server.folder, ignore_errors=True)


async def _start(file: Path, model: Model) -> Server:
    """Run the server in a process of its own, since llama.cpp aborts on a damaged file."""
    key, folder = secrets.token_urlsafe(32), Path(tempfile.mkdtemp(prefix="homeroom-"))
    with tempfile.TemporaryFile() as errors:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", str(Path(__file__).with_name("llama_server.py"))),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=errors,
            start_new_session=True,  # Ctrl-C is for Homeroom to handle.
        )
        assert process.stdin and process.stdout
        settings = {"file": str(file), "key": key, "context": model.context_window, "embeds": model.embeds}
        settings |= {"slots": slot_count(model.context_window), "folder": str(folder)}
        process.stdin.write(json.dumps(settings).encode() + b"\n")
        async for line in process.stdout:
            if line.startswith(b"http://"):
                return Server(f"{line.decode().strip()}/v1", key, process, Slots(model.context_window, folder), folder)
        await process.communicate()
        folder.rmdir()
        errors.seek(0)
        said = words.clip(words.clean(errors.read().decode(errors="replace")), 200)
    raise ProviderError(f"{file.name} could not be loaded. Check that it is a whole GGUF model. llama.cpp: {said}")
