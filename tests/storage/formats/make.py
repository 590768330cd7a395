"""Write the fixture of a new stored format. A released format's fixture is never written again.

uv run python -m tests.storage.formats.make NUMBER
"""

import asyncio
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from bot.app.settings import Settings
from bot.cli import copies
from bot.service import jobs
from orchestration.log import events
from orchestration.people import owning
from orchestration.people.offers import HOMEROOM
from storage import batches, classrooms
from storage.tables import BatchRow, ClassroomRow
from tests.bot.conftest import Bot
from tests.conftest import AGENTS, FREE, SHOP
from tests.fakes.loopback import until
from tests.fakes.model import KEY, FakeModel, calling
from tests.fakes.slack import FakeSlack
from tests.fakes.slack_api import APP_TOKEN, BOT_TOKEN
from tests.storage.formats.contents import contents

HERE = Path(__file__).parent
CONFIG = {
    "default_classroom": "test",
    "models": {"vectors": {"model": "vectors", "price": FREE}},
    "memory": {"embeddings": "vectors"},
    "slack": {"posts_per_second": 1000},
    "tools": SHOP,
    "classrooms": {
        "test": {"agents": AGENTS, "max_rounds": 2, "stop_early": False},
        "refunds": {"mode": "pipeline", "agents": [AGENTS[0] | {"tools": ["refund"]}]},
        "lead": {"mode": "coordinator", "agents": AGENTS},
        "edit": {"mode": "review", "agents": AGENTS[:2]},
        "outer": {"mode": "pipeline", "agents": [{"name": "Panel", "role": "Debates.", "classroom": "test"}]},
    },
}


async def use(bot, slack, model):
    model.script = lambda call: calling(("refund", {"order": 1})) if call.offered and not call.results else None
    await slack.command("use test")
    await slack.command("digest daily 9:00")
    own = ClassroomRow(name="own", owner="UANN", version=1, definition={"agents": AGENTS})
    await bot.homeroom.database.write(lambda transaction: classrooms.save(transaction, own))
    await slack.command("计费用 Postgres 还是 DynamoDB？")
    await slack.click("请团队投票")
    await slack.click("投给：Postgres", user="UBEN")
    await slack.choose("附条件批准…")
    await slack.submit(text="Only on RDS", owner="UBEN")
    await owning.look_back(
        await bot.homeroom.sessions.get((await bot.state()).id), HOMEROOM, "held", "Fine", admin=True
    )
    await slack.says("Fine")
    await bot.decide("Plan the launch --classroom lead")
    await bot.decide("Write the notice --classroom edit", "Reject")
    await slack.command("Refund order 1 --classroom refunds")
    await slack.click("Approve", dict(await slack.says('"order": 1')), user="UADMIN")
    await slack.card_says("Waiting for a decision")
    await slack.command("Which queue should we run? --classroom outer")
    await until(lambda: len(slack.saying("waits for a decision")) == 4)
    await slack.command("digest now")
    await slack.says("Digest")
    await jobs.remember(bot.homeroom)
    await jobs.measure(bot.homeroom)
    left = BatchRow(key="left over", session_id="forgotten", model="gone", seq=1, file_id="file-1")
    await bot.homeroom.database.write(lambda transaction: batches.add(transaction, left))
    model.hold(lambda call: call.kind == "turn" and call.round == 2)
    await slack.command("Postgres or DynamoDB for search?")
    await until(lambda: model.in_flight == 3)
    await slack.reply("Mind the audit", subtype="file_share", files=[slack.file("load.csv", b"day,writes\n1,900\n")])
    await slack.delete(await slack.reply("Said by mistake"))

    async def file_is_read():
        return (await bot.state()).logged(events.Attached)

    await until(file_is_read)


async def main(number):
    slack, model = FakeSlack(), FakeModel()
    await slack.start()
    await model.start()
    Path("homeroom.yaml").write_text(json.dumps(CONFIG))
    shutil.copy(HERE.parents[1] / "fakes/shop.py", ".")
    os.environ.update(SLACK_API_URL=slack.url, SLACK_BOT_TOKEN=BOT_TOKEN, SLACK_APP_TOKEN=APP_TOKEN)
    os.environ.update(OPENAI_BASE_URL=model.url, OPENAI_API_KEY=KEY, HOMEROOM_MODEL="small")
    os.environ.update(HOMEROOM_DATABASE_URL="sqlite:///homeroom.db", HOMEROOM_CONFIG="homeroom.yaml")
    await (bot := Bot(slack, "socket")).start()
    await use(bot, slack, model)
    await bot.stop()
    await slack.stop()
    await model.stop()
    await copies.backup(Settings.load(), HERE / f"{number}.db")
    expected = json.dumps(await contents("sqlite:///homeroom.db"), ensure_ascii=False, separators=(",", ":"))
    (HERE / f"{number}.json").write_text(expected + "\n", encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        asyncio.run(main(sys.argv[1]))
