import asyncio
import json
import os
import shutil
import sys
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

import psycopg
import pytest
import time_machine
from hypothesis import settings as hypothesis_settings
from sqlmodel import SQLModel

from bot.app.settings import Settings
from bot.app.wiring import open_homeroom
from orchestration.models import door
from tests import forked
from tests.fakes.loopback import until
from tests.fakes.model import KEY, FakeModel
from tests.fakes.slack import FakeSlack
from tests.postgres import running_postgres

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
hypothesis_settings.load_profile("seeded")
# Hypothesis also draws on the constants of whichever of our modules are imported, which varies from run to run.
mock.patch("hypothesis.internal.conjecture.providers.is_local_module_file", lambda _: False).start()

AGENTS = [{"name": name, "role": f"Argues as {name}."} for name in ("Ada", "Bo", "Cy")]
SHOP = {"refund": {"function": "shop:refund"}, "stock": {"function": "shop:stock", "safe": True}}
FREE = {"input": 0, "output": 0}


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="Give every test a PostgreSQL database, not SQLite.")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if config.getoption("postgres") and item.get_closest_marker("sqlite"):
            item.add_marker(pytest.mark.skip("It looks at the SQLite file."))


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, request):
    """Each test runs in its own folder, out of reach of the developer's keys and database."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "SLACK_", "HOMEROOM_", "OTEL_"))]:
        monkeypatch.delenv(name)
    url = f"sqlite:///{tmp_path}/homeroom.db"
    if request.config.getoption("postgres") or request.node.get_closest_marker("postgres"):
        url = request.getfixturevalue("postgres").new_database()
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("HOMEROOM_DATABASE_URL", url)
    monkeypatch.setattr(door, "FIRST_RETRY_SECONDS", 0.001)
    return tmp_path


@pytest.fixture
async def model(monkeypatch):
    fake = FakeModel()
    await fake.start()
    for name, value in {"OPENAI_BASE_URL": fake.url, "OPENAI_API_KEY": KEY, "HOMEROOM_MODEL": "small"}.items():
        monkeypatch.setenv(name, value)
    yield fake
    await fake.stop()
    assert not fake.violations


@pytest.fixture
async def slack(monkeypatch):
    fake = FakeSlack()
    await fake.start()
    monkeypatch.setenv("SLACK_API_URL", fake.url)
    yield fake
    await fake.stop()
    assert not fake.violations


@pytest.fixture
def configure():
    """Write a config whose default classroom, `test`, has Ada, Bo and Cy and the given keys."""

    def write(
        *,
        models=None,
        slack=None,
        memory=None,
        budgets=None,
        admins=(),
        others=None,
        tools=None,
        sandbox=None,
        fetch_links=False,
        **classroom,
    ):
        rounds = {} if classroom.get("mode") == "pipeline" else {"max_rounds": 2}
        # Unless a test says otherwise, a debate has both its rounds, though its count is clear after the first.
        rounds |= {} if classroom.keys() & {"mode", "max_rounds"} else {"stop_early": False}
        config = {
            "default_classroom": "test",
            "models": {"vectors": {"model": "vectors", "retries": 0, "price": FREE}, **(models or {})},
            "memory": {"embeddings": "vectors", **(memory or {})},
            "budgets": budgets or {},
            "admins": admins,
            "fetch_links": fetch_links,
            "tools": tools or {},
            "sandbox": sandbox or {},
            "slack": {"posts_per_second": 1000, **(slack or {})},
            "classrooms": {"test": {"agents": AGENTS, **rounds, **classroom}, **(others or {})},
        }
        Path("homeroom.yaml").write_text(json.dumps(config, ensure_ascii=False), encoding="utf-8")

    write()
    return write


@pytest.fixture
def clock():
    """`clock("2027-03-14 08:00")` sets the time, in UTC, and `clock(days=1)` moves it on. It keeps ticking."""
    with time_machine.travel(datetime(2027, 2, 1, 12, tzinfo=UTC)) as traveller:

        def move(moment=None, **span):
            if moment:
                traveller.move_to(datetime.fromisoformat(moment).replace(tzinfo=UTC))
            else:
                traveller.shift(timedelta(**span))

        yield move


@pytest.fixture
def shop(folder, monkeypatch):
    """A module of tools beside the config. Returns the refunds that have really been made."""
    shutil.copy(Path(__file__).parent / "fakes/shop.py", folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return lambda: (folder / "refunds").read_text().splitlines() if (folder / "refunds").exists() else []


@pytest.fixture
def stored(folder):
    """Every byte that the database keeps on disk; on PostgreSQL, in its tables."""

    def tables():
        with psycopg.connect(url) as connection:
            return repr([connection.execute(f"TABLE {name}").fetchall() for name in SQLModel.metadata.tables]).encode()

    if (url := os.environ["HOMEROOM_DATABASE_URL"]).startswith("postgresql"):
        return tables
    return lambda: b"".join(file.read_bytes() for file in folder.glob("homeroom.db*") if file.is_file())


@pytest.fixture
async def open_app():
    """Open Homeroom on the test's settings, as another process would each time."""
    async with AsyncExitStack() as stack:
        yield lambda announce=print: stack.enter_async_context(open_homeroom(Settings.load(), announce))


@pytest.fixture
async def spawn():
    """Start the real `homeroom` command."""
    processes = []

    async def start(*arguments, **streams):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE) | streams
        command = Path(sys.executable).with_name("homeroom")
        processes.append(await asyncio.create_subprocess_exec(command, *arguments, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        if process.returncode is None:
            process.kill()
        await process.communicate()


@pytest.fixture
def cli(monkeypatch, tmp_path_factory):
    """Run `homeroom` to its end. Returns the exit code, stdout and stderr."""
    monkeypatch.setenv("COLUMNS", "200")

    async def run(*arguments, typed=""):
        place = tmp_path_factory.mktemp("streams")
        streams = [place / name for name in ("in", "out", "err")]
        for file, text in zip(streams, (typed, "", ""), strict=True):
            file.write_text(text, encoding="utf-8")
        given = ([*map(str, arguments)], dict(os.environ), Path.cwd(), streams)
        process = forked.FORKS.Process(target=forked.command, args=given)
        await asyncio.to_thread(process.start)
        try:
            await until(lambda: not process.is_alive(), 600)
        finally:
            process.kill()
        out, err = (file.read_bytes().decode() for file in streams[1:])
        assert "Traceback" not in err, err
        return process.exitcode, out, err

    return run
