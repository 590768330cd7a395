"""Real `serve` and `worker` processes."""

import os
import signal
from functools import partial

from bot.cli import shell
from bot.service import server
from bot.service.worker import worker
from bot.slack.client.outbox import Outbox
from bot.slack.client.timing import Timing
from tests.forked import FORKS

# Slack's waits are shortened. Those of a takeover are not.
TIMING = Timing(request=3, settle=0.3, first_retry=0.1, edit=0.02, catch_up=0.2, socket_grace=1, tick=1)


class Process:
    def __init__(self, role, folder, variables, broken):
        self.role = role
        self._start = partial(FORKS.Process, target=_main, args=(role, folder, variables, broken), daemon=True)
        self._process = None

    @property
    def pid(self):
        return self._process.pid

    @property
    def alive(self):
        return self._process is not None and self._process.is_alive()

    @property
    def exit_code(self):
        return self._process and self._process.exitcode

    def terminate(self):
        self._process.terminate()

    def start(self):
        self._process = self._start()
        self._process.start()

    def kill(self):
        if self.alive:
            self._process.kill()
            self._process.join()

    def freeze(self):
        os.kill(self.pid, signal.SIGSTOP)

    def thaw(self):
        os.kill(self.pid, signal.SIGCONT)


def _main(role, folder, variables, broken):
    os.chdir(folder)
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "SLACK_", "HOMEROOM_", "OTEL_"))]:
        del os.environ[name]
    os.environ.update(variables)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(os.open("log", os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    if broken:  # After a lost reply it posts again, blind to both ways of learning that the post arrived.
        Outbox._look_for = Outbox.saw_own_post = _nothing
    shell.become_a_service()
    try:
        shell.run(lambda app: server.serve(app, TIMING, "127.0.0.1", 0) if role == "serve" else worker(app, TIMING))
    except shell.typer.Exit as stopped:
        os._exit(stopped.exit_code)


async def _nothing(*_):
    return None
