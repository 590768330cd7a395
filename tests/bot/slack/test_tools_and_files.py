import io
import json
import shutil

import pytest
from aiohttp import web
from PIL import Image

from tests.bot.conftest import only
from tests.conftest import AGENTS, SHOP
from tests.fakes.block_kit import controls, nodes, words
from tests.fakes.loopback import serve, until
from tests.fakes.model import calling, default_reply, work
from tests.fakes.slack_api import Fault

pytestmark = only("socket")

SALES = "\ufeffcategory;amount\r\ntea;1,5\r\ntea;2,5\r\n米;9\r\n".encode()
MEANS = """
import csv, statistics
import matplotlib.pyplot as plt
rows = list(csv.DictReader(open("sales.csv", encoding="utf-8-sig"), delimiter=";"))
amounts = lambda name: [float(row["amount"].replace(",", ".")) for row in rows if row["category"] == name]
means = {row["category"]: statistics.mean(amounts(row["category"])) for row in rows}
plt.bar(range(len(means)), means.values())
plt.savefig("means.png")
print(means)
"""


@pytest.fixture
def refunding(configure, model, shop):
    def script(*calls):
        configure(mode="pipeline", agents=[AGENTS[0] | {"tools": ["refund"]}], tools=SHOP)
        model.script = lambda call: None if call.results else calling(*(("refund", given) for given in calls))

    return script


@pytest.mark.parametrize("reason", ["``` <!here> \u202e\u200b *x* 退款", "long \n`" * 2000])
async def test_the_card_shows_the_exact_whole_arguments(bot, slack, shop, refunding, reason):
    refunding({"order": 1, "reason": reason})
    await bot.start()
    await slack.command("Refund order 1")
    hold = await slack.offers("Approve")
    code = [node for node in nodes(slack.thread()) if node.get("type") == "rich_text_preformatted"]
    shown = "".join(part["text"] for node in code for part in node["elements"])
    assert json.loads(shown) == {"order": 1, "reason": reason} and "\u202e" not in shown
    await slack.click("Approve", hold)
    await slack.whispered("UANN", "only an admin")
    await slack.click("Approve", hold, user="UADMIN")
    await slack.says("🔧 Ran: refund")
    assert shop() == ["1"] and slack.saying("Order 1 is refunded") and slack.notified == ["UANN"]


async def test_kills_around_an_approved_call_never_run_it_twice(restart, slack, shop, refunding, folder):
    refunding({"order": 1}, {"order": 2})
    await restart()
    await slack.command("Refund them")
    first, second = [dict(await slack.says(f'"order": {order}')) for order in (1, 2)]
    await restart()  # While both wait.
    await slack.click("Approve", first, user="UADMIN")
    await slack.says("Order 1 is refunded")
    (folder / "hang").touch()
    await slack.click("Approve", second, user="UADMIN")
    await until(lambda: len(shop()) == 2)
    await restart()  # In mid-call.
    (folder / "hang").unlink()
    unknown = await slack.says("The outcome of refund is unknown")
    await slack.click("Approve", second, user="UADMIN")
    await slack.click("It went through", unknown, user="UADMIN")
    await restart()
    await slack.card_says("Verdict")
    assert shop() == ["1", "2"]


async def test_a_copy_has_no_tools(bot, slack, refunding):
    refunding()
    await bot.start()
    await slack.command("edit test")
    await slack.submit()
    assert (await bot.homeroom.directory()).classrooms["test-copy"].agents[0].tools == ()


@pytest.mark.skipif(not shutil.which("bwrap"), reason="matplotlib needs bubblewrap")
async def test_the_analysis_classroom_turns_a_csv_into_means_a_chart_and_a_conclusion(bot, slack, model):
    def script(call):
        if call.agent != "Engineer":
            return None
        return work(call.results[0], conclusion="Rice leads.") if call.results else calling(("python", {"code": MEANS}))

    model.script = script
    slack.faults.append(Fault("files.completeUploadExternal", "lost"))
    await bot.start()
    await slack.command("--classroom analysis")
    await slack.submit(text="Mean per category?", files=[slack.file("sales.csv", SALES)])
    verdict = await slack.says("Draft 1 passed review")
    assert slack.saying("{'tea': 2.0, '米': 9.0}") and "means.png" in words(verdict) and "Rice leads." in words(verdict)
    (chart,) = slack.uploads
    assert chart["data"].startswith(b"\x89PNG") and chart["thread_ts"] == slack.card["ts"]
    assert 'category,amount\\ntea,\\"1,5' in model.calls[0].prompt and "statistics.mean" in model.of("review")[0].prompt


async def test_files_in_the_thread_are_read_or_refused_aloud_and_erased_with_their_reply(bot, slack, model, stored):
    await bot.start()
    await bot.decide("Postgres or DynamoDB?", None)
    outside = {"id": "F9", "name": "doc", "url_private": f"{model.url}/doc"}
    by_id = {"id": slack.file("x", b"Shared from afar")["id"], "name": "far.txt"}
    files = [slack.file("notes.md", b"Zanzibar"), slack.file("old.doc", b"old"), outside, by_id]
    reply = await slack.reply("Ada, see these", subtype="file_share", files=files)
    await slack.says("Ada answers directly")
    assert all(
        slack.saying(said) for said in ("have notes.md", "old.doc is a kind of file", "doc is kept outside Slack")
    )
    assert "Zanzibar" in model.of("answer")[0].prompt and "from afar" in model.of("answer")[0].prompt
    await slack.delete(reply)
    assert b"Zanzibar" not in stored()

    slack.scopes.remove("files:read")
    await slack.reply("", subtype="file_share", files=[slack.file("a.txt", b"Text")])
    await slack.says("lacks the scope files:read")


async def test_a_files_redirect_is_followed_within_slack_alone(bot, slack, model):
    async def served_outside(_):
        return web.Response(text="Not Slack's")

    def redirected(name, onward):
        file = slack.file(name, b"")
        return file | {"url_private": f"{file['url_private']}?onward={onward}"}

    await bot.start()
    await bot.decide("Postgres or DynamoDB?", None)
    (app := web.Application()).router.add_get("/", served_outside)
    runner, outside = await serve(app)
    files = [redirected("moved.md", slack.file("x", b"Zanzibar")["id"]), redirected("away.md", outside)]
    await slack.reply("Ada, see these", subtype="file_share", files=files)
    await slack.says("Ada answers directly")
    await runner.cleanup()
    assert "Zanzibar" in model.of("answer")[0].prompt and slack.saying("Slack did not hand over away.md")


async def test_an_image_goes_only_to_models_that_see(bot, slack, model, configure):
    agents = [AGENTS[0] | {"model": "eyes"}, AGENTS[1]]
    configure(agents=agents, max_rounds=1, models={"eyes": {"model": "eyes", "vision": True}})
    Image.effect_noise((900, 900), 90).save(image := io.BytesIO(), "PNG")
    await bot.start()
    await slack.command("")
    await slack.submit(text="Which design?", files=[slack.file("plan.png", image.getvalue())])
    await slack.says("Verdict")
    assert all(("image_url" in str(call.body)) == (call.body["model"] == "eyes") for call in model.calls)
    assert "image_url" in str(model.of("turn", "Ada")[0].body)
    assert {call.body["model"] for call in model.of("ballot")} == {"eyes"}
    assert slack.saying("Bo cannot see it")


async def test_the_verdict_links_to_the_thread_and_the_file_that_it_rests_on(bot, slack, model):
    model.script = lambda call: default_reply(call) | {"cites": [1, 2]} if call.kind == "verdict" else None
    await bot.start()
    slack.messages.append(root := {"channel": "C1", "ts": slack.stamp(), "user": "UBEN", "text": "Invoices are slow"})
    await slack.shortcut(root)
    await slack.submit(text="What should we do?", files=[file := slack.file("load.txt", b"40 writes a second")])
    await slack.says("Rests on")
    (verdict,) = map(str, slack.saying("Rests on"))
    assert file["url_private"] in verdict and f"/archives/C1/p{root['ts'].replace('.', '')}" in verdict


async def test_the_shortcut_starts_a_session_with_a_thread_as_context(bot, slack, model):
    await bot.start()
    slack.messages.append(root := {"channel": "C1", "ts": slack.stamp(), "user": "UBEN", "text": "Invoices are slow"})
    for text in ("// Not for them", "See <https://example.com/x>"):
        last = await slack.reply(text, to=root)
    await slack.shortcut(last)
    await slack.submit(text="What should we do?")
    await until(lambda: slack.cards and "Approve" in controls(slack.card))
    prompt = model.of("turn")[0].prompt
    assert "Ben: Invoices are slow" in prompt and "Ann: See https://example.com/x" in prompt and "Not for" not in prompt
    assert "has asked Homeroom about this" in words(slack.thread(root)[-1])
