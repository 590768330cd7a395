"""Every stored format opens whole, goes on, and can be backed up and moved."""

import json
import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory

from orchestration.log import team
from orchestration.reports import decision_log
from storage import log, migrations
from storage.database import FORMAT, Database
from storage.decisions import Filter
from tests.orchestration.conftest import attend, rest
from tests.storage.formats.contents import contents

FIXTURES = sorted((Path(__file__).parent / "formats").glob("*.db"))

pytestmark = pytest.mark.sqlite


def holds(found, expected):
    """A later version may add keys, and nothing else."""
    if isinstance(expected, dict):
        return all(key in found and holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


@pytest.fixture(params=FIXTURES, ids=lambda file: file.stem)
def expected(request, folder):
    shutil.copy(request.param, folder / "homeroom.db")
    return json.loads(request.param.with_suffix(".json").read_text(encoding="utf-8"))


async def test_it_opens_whole(expected):
    found = await contents("sqlite:///homeroom.db")
    assert holds(found["sessions"], expected["sessions"]) and found["rows"].items() >= expected["rows"].items()
    assert all(expected["rows"].values())


async def test_every_stored_value_of_an_event_is_read(expected, open_app):
    with closing(sqlite3.connect("homeroom.db")) as connection:
        rows = connection.execute("SELECT session_id, seq, payload FROM events").fetchall()
    homeroom = await open_app()
    for session_id, seq, payload in rows:
        event = (await homeroom.sessions.get(session_id)).events[seq - 1]
        assert holds(event.payload.model_dump(mode="json"), json.loads(payload))


async def test_its_running_session_goes_on(expected, model, configure, open_app):
    homeroom = await open_app()
    (running,) = (name for name, session in expected["sessions"].items() if session["status"] == "running")
    task = attend(homeroom, session := await homeroom.sessions.get(running))
    state = await rest(session)
    task.cancel()
    assert len(state.turns) == 6 and state.verdict.count.votes == {"Postgres": 3}
    assert all(text in model.of("turn")[0].prompt for text in ("Mind the audit", "day,writes"))


async def test_a_backup_is_whole_and_overwrites_nothing(expected, cli, folder):
    assert (await cli("backup", "my backup?.db"))[0] == 0
    assert await contents(Database.url_of(folder / "my backup?.db")) == await contents("sqlite:///homeroom.db")
    assert (folder / "my backup?.db").stat().st_mode & 0o077 == 0 and not list(folder.glob(".homeroom-*"))
    code, _, err = await cli("backup", "my backup?.db")
    assert code == 2 and "exists" in err


async def test_a_missing_database_is_not_backed_up_as_an_empty_one(cli, folder):
    code, _, err = await cli("backup", "backup.db")
    assert code == 2 and "There is no database" in err and not list(folder.iterdir())


async def test_a_database_in_use_is_not_moved_and_a_worker_needs_postgresql(cli, model, open_app):
    async with (await open_app()).database.lock("serve"):
        code, _, err = await cli("move", "sqlite:///new.db")
    assert code == 2 and "Stop it first" in err
    code, _, err = await cli("move", "postgressql://host/new")
    assert code == 2 and "`move`'s URL must be like" in err
    code, _, err = await cli("worker")
    assert code == 2 and "needs PostgreSQL" in err


@pytest.mark.external
async def test_it_moves_to_postgresql_once_and_is_backed_up_from_there(expected, cli, postgres, monkeypatch):
    whole, url = await contents("sqlite:///homeroom.db"), postgres.new_database()
    code, out, _ = await cli("move", url)
    assert code == 0 and f"Copied {len(whole['sessions'])} sessions" in out
    code, _, err = await cli("move", url)
    assert code == 2 and "is not empty" in err
    assert await contents(url) == whole
    monkeypatch.setenv("HOMEROOM_DATABASE_URL", url)
    assert (await cli("backup", "back.db"))[0] == 0
    assert await contents("sqlite:///back.db") == whole


async def test_its_approved_verdicts_are_in_the_log_of_decisions(expected, open_app):
    homeroom = await open_app()
    states = [(await homeroom.sessions.get(session_id)).state for session_id in expected["sessions"]]
    approved = {
        state.id: (team.decision_words(state), team.approvers(state)) for state in states if team.approvals(state)
    }
    logged, _ = await decision_log.search(homeroom.database, Filter(["ANN"]), None, None)
    assert {each.id: (each.decision, each.approvers) for each in logged} == approved != {}
    assert all(each.link for each in logged)
    found = await homeroom.database.read(
        partial(log.search, words=["POSTGRES", "计费"], where={}, before=None, limit=9)
    )
    assert [row.mode for row in found] == ["debate"]


def test_the_format_is_that_of_the_newest_migration_and_has_a_fixture():
    assert ScriptDirectory(Path(migrations.__file__).parent).get_current_head() == FORMAT == FIXTURES[-1].stem
