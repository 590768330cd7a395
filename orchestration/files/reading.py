"""Reading a file in a process of its own, so that a bomb or a crash in a parser costs only that file."""

import pickle
import subprocess
import sys
import threading
import time
from collections.abc import AsyncIterable
from contextlib import suppress
from pathlib import PurePath

import psutil

from orchestration.base import limits
from orchestration.base.errors import Refusal
from orchestration.files.formats.content import Content
from orchestration.text.language import spoken, tr

MOST_SECONDS, MOST_MEMORY = 40, 1024**3
WATCH_SECONDS = 0.02
_READERS_AT_ONCE = threading.Semaphore(2)


def check_size(name: str, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise Refusal(
            tr(
                "{name} is over the limit of {most} MB. Attach the part that matters.",
                name=name,
                most=limits.FILE_BYTES >> 20,
            )
        )


async def downloaded(name: str, chunks: AsyncIterable[bytes]) -> bytes:
    """It is refused as soon as it passes the limit."""
    data = bytearray()
    async for chunk in chunks:
        data += chunk
        check_size(name, len(data))
    return bytes(data)


def read(name: str, data: bytes, *, suffix: str | None = None) -> Content:
    """It blocks, and raises Refusal. `suffix` says how to read what has no file's name, such as a web page."""
    check_size(name, len(data))
    job = pickle.dumps((name, suffix or PurePath(name).suffix.lower(), data, spoken.get()))
    # With -P, a module of the user's in the working folder cannot stand in for one of ours.
    command = [sys.executable, "-P", "-m", "orchestration.files.formats"]
    with (
        _READERS_AT_ONCE,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as reader,
    ):
        threading.Thread(target=_kill_past_the_limits, args=[reader], daemon=True).start()
        answer, _ = reader.communicate(job)
    if reader.returncode:
        raise Refusal(
            tr(
                "{name} could not be read within {seconds} s and {memory} GB of memory. Export it "
                "again, or attach the part that matters.",
                name=name,
                seconds=MOST_SECONDS,
                memory=MOST_MEMORY >> 30,
            )
        )
    content: Content | Refusal = pickle.loads(answer)
    if isinstance(content, Refusal):
        raise content
    return content


def _kill_past_the_limits(reader: subprocess.Popen[bytes]) -> None:
    """Watched from outside, since only Linux enforces a process's own limit on memory."""
    deadline = time.monotonic() + MOST_SECONDS
    with suppress(psutil.Error):
        watched = psutil.Process(reader.pid)
        while reader.returncode is None:
            if time.monotonic() > deadline or watched.memory_info().rss > MOST_MEMORY:
                reader.kill()
            time.sleep(WATCH_SECONDS)
