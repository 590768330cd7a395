"""The pages in real Chromium."""

import shutil

import pytest
from playwright.async_api import async_playwright, expect

from tests.bot.conftest import only
from tests.conftest import AGENTS, SHOP
from tests.fakes.loopback import until
from tests.fakes.model import ballot, calling, turn

pytestmark = [only("none"), pytest.mark.external]
expect.set_options(timeout=30_000)


@pytest.fixture
async def page(bot):
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, faults = await (await browser.new_context()).new_page(), []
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
    await page.get_by_role("textbox", name="Question").fill("Postgres or DynamoDB for billing?")
    await page.get_by_label("Budget").fill("0.5")
    await expect(page.locator("#cost")).to_contain_text("At most: 100,000 tokens")
    await press(page, "Start")
    await until(lambda: bot.homeroom.live._watched_until)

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


@pytest.fixture
def opened(bot, api, page):
    """Sign in, and open a session that waits."""

    async def open_one(question="Postgres or DynamoDB for billing?"):
        await bot.start()
        session_id = (await api.ask(question))["id"]
        await page.goto(bot.access.sign_in_link(bot.address))
        await page.goto(f"{bot.address}/sessions/{session_id}")
        return session_id

    return open_one


async def test_twenty_tabs_all_follow_and_what_is_typed_outlives_updates_refusals_and_reloads(bot, api, page, opened):
    session_id = await opened()
    tabs = [await page.context.new_page() for _ in range(19)]
    for tab in tabs:
        await tab.goto(page.url)
    await page.get_by_label("Note").fill("Half a note")
    await page.get_by_label("Reply").fill("Half a steer")
    await api("POST", f"/api/sessions/{session_id}/replies", json={"text": "From elsewhere"})
    for tab in (page, *tabs):
        await expect(tab.locator(".person")).to_contain_text("From elsewhere")
    await page.reload()
    await press(page, "Approve")
    await expect(page.get_by_role("alert")).to_contain_text("A note goes with")
    decision = {"request": (await api.at_rest(session_id))["waiting_for"][0]["request"], "outcome": "approved"}
    await api("POST", f"/api/sessions/{session_id}/decisions", json=decision)
    await expect(page.locator("#standing")).to_contain_text("Approved")
    await press(page, "Send")
    await expect(page.locator("#reply .problem")).to_contain_text("has ended")
    await expect(page.get_by_label("Note")).to_have_value("Half a note")
    await expect(page.get_by_label("Reply")).to_have_value("Half a steer")


async def test_a_double_click_launches_replies_and_forks_once_and_a_fork_is_told_apart(bot, api, page, opened):
    await opened("ÜBER or not?")
    await page.get_by_label("Reply").fill("Once")
    await page.get_by_role("button", name="Send", exact=True).dblclick()
    await expect(page.get_by_label("Reply")).to_have_value("")
    await page.reload()
    await expect(page.locator(".person")).to_have_count(1)
    await page.get_by_role("link", name="Open").nth(1).click()
    await page.get_by_text("Fork from this turn").click()
    await page.get_by_label("An instruction").fill("Assume a billion rows")
    await page.get_by_role("button", name="Fork").dblclick()
    await expect(page.get_by_text("Forked here")).to_be_visible()
    await page.goto(f"{bot.address}/new")
    await page.get_by_role("textbox", name="Question").fill("Tea or coffee?")
    await page.get_by_role("button", name="Start").dblclick()
    await page.wait_for_url("**/sessions/*")
    await page.goto(f"{bot.address}/?q=über")
    await expect(page.locator(".list li")).to_contain_text(["turn: Assume a billion rows", "ÜBER"])
    assert len((await api("GET", "/api/sessions"))["items"]) == 3


async def test_a_finished_session_opens_on_its_answer_and_fits_a_phone(bot, page, model, opened):
    table = "|" + " Heading |" * 9 + "\n|" + " --- |" * 9 + "\n|" + " Something |" * 9
    model.script = lambda call: turn(f"Look:\n\n{table}") if call.kind == "turn" else None
    await page.set_viewport_size({"width": 360, "height": 700})
    here = f"/sessions/{await opened()}"
    await page.get_by_text("Approve with conditions").click()
    await page.get_by_label("Owner").fill("Ben")
    await press(page, "Approve")
    await expect(page.locator("#answer")).to_contain_text("Owner: Ben")
    await expect(page.get_by_text("Verdict: Postgres")).to_be_in_viewport()
    await page.get_by_text("Look back, reopen or dissent").click()
    await press(page, "It held")
    await expect(page.locator(".outcome")).to_contain_text("It held")
    for path in (
        here,
        f"{here}/pictures",
        "/",
        "/decisions",
        "/overview",
        "/audit",
        "/classrooms/edit?name=brief",
        "/new",
    ):
        await page.goto(bot.address + path)
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360, path


async def test_a_call_is_approved_beside_its_arguments_and_reject_asks_first(bot, page, model, configure, shop, opened):
    configure(mode="pipeline", tools=SHOP, agents=[AGENTS[0] | {"tools": ["refund"]}])
    model.script = lambda call: calling(("refund", {"order": 4711})) if call.offered and not call.results else None
    asked = []
    page.on("dialog", lambda dialog: asked.append(dialog.message))
    await opened()
    await expect(page.locator("form.decision")).to_contain_text("4711")
    await press(page, "Approve")
    await expect(page.locator("form.decision")).to_contain_text("The verdict")
    await press(page, "Reject")
    await expect(page.locator("#answer .outcome.rejected")).to_contain_text("Rejected")
    assert asked == ["Reject this? It cannot be undone."] and not await page.locator(".badge.finished").count()


async def test_errors_are_pages_and_signing_out_ends_the_sign_in(bot, page, opened):
    session_id = await opened()
    for path in (
        "/nowhere",
        "/sessions/none",
        "/sessions",
        f"/sessions/{session_id}/turns/x",
        "/api/classrooms/none/yaml",
    ):
        await page.goto(bot.address + path)
        await expect(page.get_by_role("heading", name="That did not work")).to_be_visible()
    await press(page, "Sign out")
    await expect(page.get_by_text("You are signed out")).to_be_visible()
    assert (await page.goto(f"{bot.address}/audit")).status == 401


async def test_the_editor_gives_the_same_yaml_back_and_names_what_must_go(bot, api, page, opened):
    await opened()
    agents = [
        AGENTS[0] | {"temperature": 0.1},
        AGENTS[1] | {"after": [], "approval": True},
        AGENTS[2] | {"output": {"type": "object"}},
    ]
    await api("PUT", "/api/classrooms/steps", json={"mode": "pipeline", "agents": agents, "instructions": "One\n\nTwo"})
    before = await api("GET", "/api/classrooms/steps/yaml")
    for removes in (False, True):
        await page.goto(f"{bot.address}/classrooms/edit?name=steps")
        for key in ("name", "role") * removes:
            await page.locator(f'[name="1.{key}"]').fill("")
        await press(page, "Save")
        await expect(page.get_by_role("alert") if removes else page.get_by_text("Import YAML")).to_be_visible()
        assert await api("GET", "/api/classrooms/steps/yaml") == before
    await expect(page.get_by_role("alert")).to_contain_text("Cy waited for Bo")
    await press(page, "Save anyway")
    await page.wait_for_url("**/classrooms")
    assert [agent["after"] for agent in (await api("GET", "/api/classrooms/steps"))["definition"]["agents"]] == [
        None,
        [],
    ]
