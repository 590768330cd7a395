"""Real `serve` and `worker` processes on one PostgreSQL."""

import asyncio
import re
import signal
import time

import psycopg
import pytest

from bot.app.settings import Settings
from tests.bot.conftest import only
from tests.fakes.block_kit import words
from tests.fakes.loopback import until

pytestmark = [pytest.mark.external, pytest.mark.postgres, only("socket")]


def sql(statement):
    with psycopg.connect(Settings.load().database_url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@pytest.fixture
def start(slack, model, transport, configure, spawn):
    """Returns once the process takes jobs."""

    async def one(role):
        workers, sockets = "SELECT coalesce(max(id), 0) FROM homeroom_queue.procrastinate_workers", len(slack.sockets)
        process = await spawn(role, *(["--port", "0"] if role == "serve" else []))
        while not (found := re.search(rb"(?:Listening|Working) on (\S+)", line := await process.stderr.readline())):
            assert line, f"{role} did not start"
        one.count += 1
        await until(lambda: sql(workers)[0][0] >= one.count and (role == "worker" or len(slack.sockets) > sockets))
        process.address = found[1].decode()
        return process

    one.count = 0
    return one


async def busy_worker(start, slack, model):
    """A worker with round 1 in flight, and a `serve` that has none of that session."""
    first = await start("serve")
    release = model.hold(lambda call: call.kind == "turn")
    await slack.command("Postgres or DynamoDB?")
    await until(lambda: len(model.of("turn")) == 3)
    worker = await start("worker")
    first.terminate()
    assert await first.wait() == 0
    await until(lambda: len(model.of("turn")) == 6)
    await start("serve")
    return worker, release


def turns(slack):
    return [re.search(r"(\w+) measured (\d)", words(m)).groups() for m in slack.thread() if "% sure" in words(m)]


async def test_a_dead_workers_session_goes_on(start, slack, model):
    worker, release = await busy_worker(start, slack, model)
    worker.kill()
    await until(lambda: len(model.of("turn")) == 9)
    release.set()
    await slack.card_says("Waiting for a decision")
    assert len(set(turns(slack))) == len(turns(slack)) == 6


async def test_a_frozen_worker_adds_nothing_when_it_thaws_and_works_again(start, slack, model):
    worker, release = await busy_worker(start, slack, model)
    worker.send_signal(signal.SIGSTOP)
    await until(lambda: len(model.of("turn")) == 9)
    second_round = model.hold(lambda call: call.round == 2)
    release.set()
    await until(lambda: model.of("turn", round=2))
    worker.send_signal(signal.SIGCONT)
    await until(lambda: sql("SELECT max(id) FROM homeroom_queue.procrastinate_workers") == [(4,)])
    second_round.set()
    await slack.card_says("Waiting for a decision")
    assert len(model.of("turn", round=2)) == 3 and len(set(turns(slack))) == len(turns(slack)) == 6


async def test_an_interrupt_in_one_process_cancels_the_calls_in_another(start, slack, model):
    await busy_worker(start, slack, model)
    await slack.click("Interrupt")
    await until(lambda: all(call.cancelled for call in model.of("turn")))
    await slack.offers("Resume")
    assert len(model.of("turn")) == 6


async def test_pace_and_digest_slots_are_shared(start, slack, configure):
    configure(max_rounds=1, slack={"posts_per_second": 5})
    await start("serve"), await start("worker"), await start("worker")
    posted = []
    slack.on_posted = lambda message: posted.append(time.monotonic())
    await asyncio.gather(*(slack.command(f"Postgres or DynamoDB for part {n}?") for n in range(6)))
    await until(lambda: len(slack.saying("waits for a decision")) == 6)
    # A slow machine only makes this longer. Three are a burst, and two more allow for a late first post.
    assert posted[-1] - posted[0] >= (len(posted) - 5) / 5

    await slack.command("digest daily 9:00")
    sql("UPDATE schedules SET next_at = next_at - 86400")
    await asyncio.gather(start("worker"), start("serve"))  # Each looks for what is due as it starts.
    await until(lambda: sql("SELECT done FROM notices") == [(True,)])
    assert len(slack.saying("Digest since")) == 1


async def test_every_serve_accepts_the_same_token(start, slack, folder, monkeypatch):
    await start("serve")
    token = next(folder.glob("homeroom/*.token")).read_text()
    monkeypatch.setenv("XDG_DATA_HOME", str(folder / "another machine"))
    other = await start("serve")
    async with slack.http.get(f"{other.address}/api/sessions", headers={"Authorization": f"Bearer {token}"}) as answer:
        assert answer.status == 200


async def test_a_terminal_keeps_its_session_until_it_dies(start, slack, model, spawn, cli):
    release = model.hold(lambda call: call.kind == "turn")
    asking = await spawn("ask", "In the terminal?", "--json")
    await until(lambda: len(model.of("turn")) == 3)
    sql("UPDATE sessions SET served = true")  # As acting on it in the web view does.
    await start("worker")
    await until(lambda: sql("SELECT last_value > 8 FROM homeroom_queue.procrastinate_jobs_id_seq") == [(True,)])
    assert len(model.of("turn")) == 3 and "Cut off" not in (await cli("sessions"))[1]
    asking.kill()
    release.set()
    await until(lambda: sql("SELECT status FROM sessions") == [("waiting",)])


async def test_a_worker_stops_while_the_database_is_down(start, slack, model, postgres):
    worker, _ = await busy_worker(start, slack, model)
    postgres.crash()
    try:
        worker.terminate()
        await asyncio.wait_for(worker.communicate(), 60)
    finally:
        postgres.start()
    assert worker.returncode == 0
    await until(lambda: len(model.of("turn")) == 9)
