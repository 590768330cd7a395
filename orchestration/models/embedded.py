"""The embedded runtime: a llama.cpp server on loopback for each local model, started when first needed."""

import asyncio
import json
import secrets
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from orchestration.models import weights
from orchestration.models.catalog import Model
from orchestration.models.errors import ProviderError
from orchestration.text import words

CONTEXT_WINDOW = 16384


@dataclass(frozen=True)
class Server:
    address: str
    key: str
    process: asyncio.subprocess.Process


class Embedded:
    def __init__(self, cache: Path, announce: Callable[[str], None]) -> None:
        self._cache = cache
        self._announce = announce
        self._files: dict[str, Path] = {}
        self._servers: dict[str, Server] = {}
        self._lock = asyncio.Lock()

    def label(self, model: Model) -> str:
        return Path(self._files.get(model.id, model.id)).stem

    def is_starter(self, model: Model) -> bool:
        return self._files.get(model.id) == self._cache / weights.STARTER_FILE

    async def server(self, model: Model) -> Server:
        async with self._lock:
            if model.id not in self._files:
                self._files[model.id] = await weights.fetch(model.id, self._cache, self._announce)
            server = self._servers.get(model.id)
            if server is None or server.process.returncode is not None:
                context = model.entry.context_window or CONTEXT_WINDOW
                server = self._servers[model.id] = await _start(self._files[model.id], context)
            return server

    async def close(self) -> None:
        for server in self._servers.values():
            if server.process.returncode is None:
                server.process.kill()
            await server.process.communicate()


async def _start(file: Path, context: int) -> Server:
    """Run the server in a process of its own, since llama.cpp aborts on a damaged file."""
    key = secrets.token_urlsafe(32)
    with tempfile.TemporaryFile() as errors:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", str(Path(__file__).with_name("llama_server.py"))),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=errors,
            start_new_session=True,  # Ctrl-C is for Homeroom to handle.
        )
        assert process.stdin and process.stdout
        process.stdin.write(json.dumps({"file": str(file), "key": key, "context": context}).encode() + b"\n")
        async for line in process.stdout:
            if line.startswith(b"http://"):
                return Server(f"{line.decode().strip()}/v1", key, process)
        await process.communicate()
        errors.seek(0)
        said = words.clip(words.clean(errors.read().decode(errors="replace")), 200)
    raise ProviderError(f"{file.name} could not be loaded. Check that it is a whole GGUF chat model. llama.cpp: {said}")
