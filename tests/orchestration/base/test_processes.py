import asyncio
import os
import signal
import threading

from orchestration.base import processes


async def test_one_that_has_just_exited_is_left_for_asyncio_to_reap(monkeypatch, caplog):
    waitpid, released = os.waitpid, threading.Event()

    def late(pid, options):
        """Holds back asyncio's watcher, which is the one that blocks."""
        if not options:
            released.wait(60)
        return waitpid(pid, options)

    monkeypatch.setattr(os, "waitpid", late)
    process = await asyncio.create_subprocess_exec("true")
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    asyncio.get_running_loop().call_soon(released.set)
    await processes.end(process)
    assert process.returncode == 0 and not caplog.records


async def test_one_that_still_runs_is_killed():
    await processes.end(process := await asyncio.create_subprocess_exec("sleep", "600"))
    assert process.returncode == -signal.SIGKILL
