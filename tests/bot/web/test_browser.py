"""The pages in real Chromium."""

import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.bot.conftest import only
from tests.conftest import SHOP
from tests.fakes.loopback import until
from tests.fakes.model import ballot, turn

pytestmark = [only("none"), pytest.mark.external]
expect.set_options(timeout=30_000)


@pytest.fixture
async def page(bot):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, faults = await browser.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(bot.address) or faults.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
        await browser.close()
    assert not faults


async def press(page, name):
    await page.get_by_role("button", name=name, exact=True).first.click()


async def test_launch_watch_interrupt_steer_approve_and_fork(bot, page, model):
    framing = model.hold(lambda call: call.kind == "frame")
    await bot.start()
    await page.goto(bot.access.sign_in_link(bot.address))
    await page.get_by_role("link", name="Ask", exact=True).click()
    await page.get_by_role("textbox", name="Question").fill("计费用 Postgres 还是 DynamoDB？")
    await page.get_by_label("Budget").fill("0.5")
    await expect(page.locator("#cost")).to_contain_text("At most: 100,000 tokens")
    await press(page, "Start")
    await until(lambda: bot.homeroom.live._watchers)

    model.streaming.clear()
    framing.set()
    await expect(page.locator(".draft").filter(has_text="Ada measured 100")).to_be_visible()
    await press(page, "Interrupt")
    await expect(page.get_by_text("Paused by Operator")).to_be_visible()
    await expect(page.locator(".draft")).to_have_count(0)
    model.streaming.set()
    await page.get_by_label("Reply").fill("Mind the audit")
    await press(page, "Send")
    await expect(page.locator(".person")).to_contain_text("Mind the audit")
    await press(page, "Resume")
    await expect(page.get_by_text("Verdict: Postgres")).to_be_visible()
    await expect(page.locator(".member").filter(has_text="measured")).to_have_count(6)
    await press(page, "Approve")
    await expect(page.locator("#standing")).to_contain_text("Approved by Operator: Postgres")

    await page.locator(".member").filter(has_text="measured").first.get_by_role("link", name="Open").click()
    await expect(page.locator("pre").filter(has_text='Operator: "Mind the audit"')).to_be_visible()
    swayed = {"turn": turn("Scale wins here.", "DynamoDB", 0.9), "ballot": ballot("DynamoDB")}
    model.script = lambda call: swayed.get(call.kind)
    await page.get_by_text("Fork from this turn").click()
    await page.get_by_label("An instruction").fill("Assume a billion rows")
    await press(page, "Fork")
    await expect(page.get_by_text("Verdict: DynamoDB")).to_be_visible()
    await page.get_by_role("link", name="Compare").click()
    await expect(page.locator(".sides .text > h2:first-child")).to_contain_text(["Postgres", "DynamoDB"])


async def test_make_a_classroom_tick_a_tool_and_try_its_agent(bot, page, model, configure, shop):
    configure(tools=SHOP)
    await bot.start()
    await page.goto(bot.access.sign_in_link(bot.address))
    await page.goto(f"{bot.address}/classrooms/edit")
    await page.get_by_label("Name, one word").fill("shop")
    await page.locator('[name="0.name"]').fill("Clerk")
    await page.locator('[name="0.tools"][value="stock"]').check()
    await press(page, "Save")
    await expect(page.get_by_role("alert")).to_contain_text("Agent 1, role")
    await page.locator('[name="0.role"]').fill("Knows the stock.")
    await press(page, "Save")
    await press(page, "Try Clerk")
    await page.get_by_label("Reply").fill("Any tea?")
    await press(page, "Send")
    await expect(page.locator(".member")).to_contain_text("Clerk answers directly.")
    assert model.calls[0].offered == ["stock"]
