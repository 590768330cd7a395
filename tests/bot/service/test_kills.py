"""The real `serve` process, killed with SIGKILL."""

import asyncio
import random
import re
import sqlite3
from contextlib import closing

from tests.bot.conftest import only
from tests.fakes.block_kit import words
from tests.fakes.loopback import until
from tests.fakes.slack_api import Fault


async def test_kills_at_every_stage_lose_and_double_nothing(restart, slack, model, configure):
    configure(max_rounds=3, stop_early=False)
    slack.echo_posts = False
    jitter = random.Random(7)

    async def slow(call):
        await asyncio.sleep(jitter.uniform(0, 0.1))

    model.script = slow
    await restart()
    await slack.command("Postgres or DynamoDB?")
    slack.faults.append(hang := Fault("chat.postMessage", "hang", lambda post: "measured 100" in post["text"]))
    await restart()  # Just after the command's acknowledgement.
    await until(lambda: hang not in slack.faults)
    await slack.reply("Mind the audit")
    await restart()  # With a post that has landed but was never confirmed, and just after a reply.
    await until(lambda: model.of("turn", round=3))
    await restart()  # With calls in flight.
    waiting = dict(await slack.says("waits for a decision"))
    await slack.click("Approve", waiting)
    await restart()  # Just after a click.
    await slack.card_says("Approved by Ann")

    turns = [re.search(r"(\w+) measured (\d)", words(m)).groups() for m in slack.thread() if "% sure" in words(m)]
    assert sorted(turns) == [(name, number) for name in ("Ada", "Bo", "Cy") for number in "123"]
    assert [number for _, number in turns] == list("111222333")
    posted = [m["metadata"]["event_payload"]["key"] for m in slack.messages if "metadata" in m]
    assert len(posted) == len(set(posted)) and len(slack.cards) == 1
    assert len([m for m in slack.thread() if "Verdict:" in words(m)]) == 1
    assert model.of("verdict")[-1].prompt.count("Mind the audit") == 1


@only("socket")
async def test_serve_and_ask_share_a_database_and_keep_to_their_own_sessions(restart, slack, model, spawn, cli):
    release = model.hold(lambda call: call.kind == "turn")
    asking = await spawn("ask", "In the terminal?", "--json")
    await until(lambda: len(model.of("turn")) == 3)
    serving = await restart()
    code, _, err = await cli("serve", "--port", "0")
    assert code == 2 and "Another `homeroom serve`" in err
    await slack.command("In Slack?")
    await until(lambda: len(model.of("turn")) >= 6)
    release.set()
    await asking.communicate()
    await slack.card_says("Waiting for a decision")
    assert len(model.of("turn")) == 12 and not slack.saying("In the terminal?")

    code, _, _ = await cli("resume", slack.card["metadata"]["event_payload"]["session"], "--yes")
    await slack.card_says("Approved by")
    serving.terminate()
    assert b"Traceback" not in (await serving.communicate())[1]


def sql(statement):
    with closing(sqlite3.connect("homeroom.db", timeout=30)) as database, database:
        return database.execute(statement).fetchall()


@only("socket")
async def test_a_kill_during_compaction_or_a_digest_loses_and_doubles_nothing(restart, slack, model, configure):
    configure(max_rounds=1)
    slack.echo_posts = False
    await restart()
    for question in ("Postgres or DynamoDB for billing?", "Postgres or DynamoDB for search?"):
        await slack.command(question)
        await until(lambda question=question: slack.cards and question in words(slack.card))
        await slack.card_says("Waiting for a decision")
        await slack.click("Approve", slack.card)
        await slack.card_says("Approved by")
    await slack.command("digest daily 9:00")

    sql("UPDATE schedules SET next_at = next_at - 86400")
    slack.faults.append(hang := Fault("chat.postMessage", "hang", lambda post: "Digest" in post["text"]))
    model.on_embed = lambda texts: asyncio.Event().wait()
    model.embedded.clear()
    await restart()
    await until(lambda: hang not in slack.faults and model.embedded)

    sql("UPDATE memories SET week = '2020-W01'")
    model.on_embed = None
    rolling = model.hold(lambda call: call.kind == "roll_up")
    await restart()  # With the digest landed but unconfirmed, and an embedding in flight.
    await until(lambda: model.of("roll_up"))
    await restart()  # With a roll-up in flight.
    rolling.set()
    await until(lambda: sql("SELECT count(*) FROM memories WHERE embedder != ''") == [(3,)])
    await until(lambda: sql("SELECT done FROM notices") == [(1,)])
    assert sql("SELECT outcome FROM memories WHERE kind = 'session'") == [("approved",)] * 2
    assert len(slack.saying("Digest since")) == 1
