"""Redraws the README's picture of the web view, from a scripted debate: python -m tests.web_picture"""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path

from playwright.async_api import async_playwright

from bot.app.ask import Ask
from tests.bot.conftest import Bot
from tests.fakes.loopback import until
from tests.fakes.model import KEY, FakeModel
from tests.fakes.slack import FakeSlack
from tests.picture import run_every_round, scripted

TARGET = Path(__file__).parents[1] / "docs/web.png"


async def main():
    run_every_round()
    model, slack = FakeModel(), FakeSlack()
    await model.start()
    await slack.start()
    database = "sqlite:///picture.db"
    os.environ.update(
        OPENAI_BASE_URL=model.url, OPENAI_API_KEY=KEY, HOMEROOM_MODEL="scripted", HOMEROOM_DATABASE_URL=database
    )
    model.script = scripted
    await (bot := Bot(slack, "none")).start()
    session = await bot.app.state.operator.launch(
        Ask("Postgres or DynamoDB for our billing service?", rounds=2), [], None
    )
    await until(lambda: session.state.approvals.request)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page(viewport={"width": 1200, "height": 860})
        await page.goto(bot.access.sign_in_link(bot.address))
        await page.goto(f"{bot.address}/sessions/{session.id}")
        await page.evaluate("scrollTo(0, 0)")
        await page.screenshot(path=TARGET)
    for running in (bot, slack, model):
        await running.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        asyncio.run(main())
