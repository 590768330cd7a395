"""Real `homeroom` processes, forked from one that has imported the code. That saves seconds at each start."""

import multiprocessing
import os
import sys

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    ["bot.service.server", "orchestration.models.endpoint", "storage.queue", "procrastinate.worker", "prompt_toolkit"]
)


def command(arguments, variables, folder, streams):
    """The body of such a process. `streams` are the files of its stdin, stdout and stderr."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR), number)
    sys.stdin = os.fdopen(0, encoding="utf-8")
    from bot.cli.main import app

    app(arguments, prog_name="homeroom")
