"""A real PostgreSQL server of the run's own, on a free loopback port."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

# The server refuses to run as root.
OWNER = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


class PostgresServer:
    def __init__(self, folder):
        self._folder, self._numbers = folder, itertools.count()
        # Debian keeps the server's programs off the PATH.
        found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
        assert found, "These tests need PostgreSQL's server programs. Install them, and put pg_ctl on the PATH."
        self._pg_ctl = found
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._control("initdb", "-o", "--username homeroom --auth trust --encoding UTF8 --locale C --no-sync")

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync=off -c max_connections=200"
        self._control("start", "-o", options, "-l", self._folder / "log")

    def crash(self):
        self._control("stop", "-m", "immediate", check=False)

    def new_database(self, options="LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"):
        """By default it sorts text as a language does, like most servers."""
        name = f"homeroom{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE template0 {options}")
        return self._url(name)

    def refuse_writes(self):
        """As on a full disk, until it is restarted."""
        first = int((self._folder / "data/postmaster.pid").read_text().split()[0])
        for pid in [first, *Path(f"/proc/{first}/task/{first}/children").read_text().split()]:
            subprocess.run(["prlimit", f"--pid={pid}", "--fsize=0:"], user=OWNER, capture_output=True)

    def _url(self, database):
        return f"postgresql://homeroom@127.0.0.1:{self.port}/{database}"

    def _control(self, *arguments, check=True):
        command = [self._pg_ctl, "--silent", "-D", self._folder / "data", *arguments]
        subprocess.run(command, user=OWNER, cwd=self._folder, check=check, capture_output=not check)


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory() as folder:
        if OWNER:
            shutil.chown(folder, OWNER)
        server = PostgresServer(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.crash()
