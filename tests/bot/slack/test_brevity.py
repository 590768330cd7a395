"""How much is posted, and what the card alone tells."""

import re
from itertools import count

from tests.bot.conftest import only
from tests.conftest import AGENTS
from tests.fakes.block_kit import nodes, words
from tests.fakes.documents import long_text
from tests.fakes.loopback import until
from tests.fakes.model import default_reply, evenly_split, turn

pytestmark = only("socket")
QUESTION = "Postgres or DynamoDB for billing?"


def with_points(call):
    if call.kind != "turn":
        return None
    said = default_reply(call)
    return said | {"point": said["argument"], "argument": f"At length, by {call.agent}: {said['argument']}"}


async def test_a_clear_question_takes_eight_messages_and_details_has_the_rest(bot, slack, model):
    model.script = with_points
    await bot.start()
    await bot.decide(f"{QUESTION} --classroom decision", None)
    await slack.says("waits for a decision")
    assert len(slack.messages) == 8 and len({message.get("username") for message in slack.thread()}) == 6
    assert all(text in words(slack.card) for text in ("Postgres (3 of 3 blind ballots: clear)", "Approve it"))
    assert not slack.saying("At length") and not slack.saying("Failover")
    await slack.click("Details", slack.card)
    assert all(text in words(slack.views[-1]) for text in ("At length, by Skeptic", "Failover takes a minute"))


async def test_a_contested_question_takes_fourteen_however_long_it_runs(bot, slack, model, configure):
    def script(call):
        if call.kind == "summary":
            return default_reply(call)
        return (
            turn(f"{call.agent} counts {next(numbers)} more users.", crux="How many?") if call.kind == "turn" else None
        )

    numbers, model.script = count(), evenly_split(script)
    configure(agents=[*AGENTS, {"name": "Di", "role": "Checks.", "tools": ["python"]}], max_rounds=6, budget={"usd": 9})
    await bot.start()
    await bot.decide(QUESTION, None)
    await slack.says("waits for a decision")
    assert len((await bot.state()).turns) == 24 and len(slack.messages) == 14 and slack.saying("Summary after round 2")
    assert "16 more turns are under Details" in words(slack.card)


async def test_an_agent_with_nothing_new_posts_nothing(bot, slack, model):
    second = {"Ada": {"move": "pass"}, "Bo": turn("Bo measured 100 writes per second.")}
    model.script = lambda call: second.get(call.agent) if (call.kind, call.round) == ("turn", 2) else None
    await bot.start()
    await bot.decide(QUESTION, None)
    assert sorted(m["username"] for m in slack.thread() if m.get("username") in ("Ada", "Bo", "Cy")) == [
        "Ada",
        "Bo",
        "Cy",
        "Cy",
    ]
    assert not slack.saying("passes") and len((await bot.state()).turns) == 5


async def test_a_quiet_channel_still_gets_the_moderators_questions(bot, slack):
    await bot.start()
    await slack.command("use test --quiet")
    await bot.decide(QUESTION, None)
    assert slack.saying("How many invoices a day?") and not slack.saying("Ada measured")


async def test_status_counts_the_sessions_that_it_does_not_list(bot, slack, model):
    model.hold(lambda call: True)
    await bot.start()
    for _ in range(12):
        await slack.command(QUESTION)
    assert "and 2 more" in await slack.command("status")


async def test_a_superseded_decisions_card_says_so(bot, slack):
    await bot.start()
    first = await bot.decide(QUESTION)
    await bot.decide(QUESTION)
    await slack.click("Replace it")
    await until(lambda: "Superseded" in words(first))
    assert (
        slack.card["ts"].replace(".", "") in str(first)
        and "✅" not in words(first)
        and "Superseded" not in words(slack.card)
    )


async def test_a_chinese_debate_shows_no_english_frame(bot, slack, model, configure):
    def script(call):
        said = {
            "options": ["周五", "周一"],
            "questions": ["谁值班？"],
            "position": "周一" if call.agent == "丙" else "周五",
        }
        said |= {"argument": f"第 {call.round} 轮的理由有 {ord(call.agent[0])} 条。", "confidence": 0.7, "cites": [1]}
        said |= {"option": "周五", "recommendation": "周五发布。", "would_overturn": "无人值班", "goal": "查值班表"}
        said |= {key: ["有人值班"] for key in ("reasons", "risks", "assumptions", "next_steps", "agreed", "disputed")}
        return "Answer: 周五" if call.kind == "ballot" else None if call.kind in ("route", "rephrasing") else said

    model.script, slack.users["UANN"]["real_name"] = script, "安"
    configure(agents=[{"name": name, "role": "辩论。"} for name in "甲乙丙"], max_rounds=3, stop_early=False)
    await bot.start()
    await slack.command("")
    await slack.submit(
        text="周五发布还是周一发布？", files=[slack.file("值班", long_text("周五有人值班")), slack.file("空", b" ")]
    )
    stale = await slack.offers("批准")
    await slack.click("退回", stale)
    await slack.submit(text="再想想")
    await until(lambda: len(slack.saying("后续步骤")) == 2)
    await slack.click("批准", stale)
    await slack.whispered("UANN", "已经退回")
    await slack.click("详情", slack.card)
    shown = [node["text"] for node in nodes([slack.messages, slack.views[1:]]) if isinstance(node.get("text"), str)]
    shown = re.sub(rf"“.*?”|{(await bot.state()).id}|/homeroom export", "", " ".join(shown))
    # The model's and the classroom's names.
    assert set(re.findall("[A-Za-z]{2,}", shown)) == {"small", "test", "UTC"}


async def test_a_figure_or_a_source_in_a_turns_point_is_checked_like_the_rest(bot, slack, model):
    said = turn("We must weigh the cost against the gain.", point="Postgres costs $1.25 a day [7].")
    model.script = lambda call: said if call.kind == "turn" and call.agent == "Ada" else None
    await bot.start()
    await bot.decide("Postgres or DynamoDB for billing?", None)
    shown = words(slack.saying("Postgres costs")[0])
    assert "Estimates, in no evidence: $1.25" in shown and "[7]" not in shown
