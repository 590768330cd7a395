"""Each mode, from the command to the decision."""

from tests.bot.conftest import only
from tests.conftest import AGENTS
from tests.fakes.block_kit import controls, words
from tests.fakes.loopback import until
from tests.fakes.model import work

pytestmark = only("socket")

ADA, BO, CY = AGENTS


def speakers(slack, card=None):
    return [message["username"] for message in slack.thread(card) if "username" in message]


async def test_a_pipeline_with_a_stage_to_approve(bot, slack, configure):
    configure(mode="pipeline", agents=[ADA | {"approval": True}, BO], approvers=["UBEN"])
    await bot.start()
    await slack.command("Write the plan")
    hold = dict(await slack.says("“Ada” waits for approval"))
    await slack.card_says("0 of 2 stages")
    await slack.click("Approve", hold)
    await slack.whispered("UANN", "Only the approvers")
    await bot.start()
    await slack.click("Approve", hold, user="UBEN")
    await slack.card_says("Verdict: 2 of 2 stages done")
    await slack.click("Approve", hold, user="UBEN")
    await slack.whispered("UBEN", "already approved by Ben")
    await slack.click("Approve", slack.card, user="UBEN")
    await until(lambda: not any(map(controls, slack.messages)))
    assert speakers(slack) == ["Ada", "Bo", "Moderator"] and len(slack.saying("All of Bo's work")) == 1


async def test_quiet_shows_what_is_to_be_approved(bot, slack, configure):
    configure(mode="pipeline", agents=[ADA, BO | {"approval": True}, CY])
    await bot.start()
    await slack.command("use test --quiet")
    await slack.command("Write the plan")
    await slack.click("Approve")
    await slack.says("All of Cy's work")
    assert slack.saying("All of Bo's work") and not slack.saying("All of Ada's work")


async def test_a_coordinator_with_a_weak_result(bot, slack, model, configure):
    configure(mode="coordinator", read_back=True)
    model.script = lambda call: (
        work("Perhaps.", 0.4, sources=["A hunch"]) if (call.kind, call.agent) == ("work", "Bo") else None
    )
    await bot.start()
    await slack.command("Plan the move")
    await slack.says("T3: Part T3 · Cy, after T1")
    await slack.click("Approve", await slack.says("Its confidence is 40%, under 70%"))
    verdict = await slack.says("The parts, joined.")
    assert "Ann let “T2: Part T2” through" in words(verdict) and not slack.saying("A hunch")


async def test_a_review(bot, slack, model, configure):
    configure(mode="review")
    reject = {"comment": "Vague.", "decision": "reject", "changes": ["Give the date"]}
    model.script = lambda call: reject if (call.agent, call.round) == ("Bo", 1) else None
    await bot.start()
    await bot.decide("Announce the move")
    assert "Draft 2 passed review" in words(slack.card) and slack.saying("Reject. Vague.")


async def test_a_debate_that_gives_the_floor_to_the_team(bot, slack, model, configure):
    configure(order="chosen")
    model.script = lambda call: {"next": "the team", "question": "How many rows?"} if call.kind == "floor" else None
    await bot.start()
    await slack.command("Postgres or DynamoDB?")
    await slack.card_says("Waiting for the team's answer")
    assert slack.saying("To the team: How many rows?") and slack.notified == ["UANN"]
    await slack.reply("Nine million")
    await slack.card_says("Waiting for a decision")


async def test_auto_says_on_the_card_what_it_chose_and_why(bot, slack, model):
    profile = {"field": "databases", "risk": "high", "why": "It is hard to undo.", "choice": "architecture"}
    model.script = lambda call: profile if call.kind == "profile" else None
    await bot.start()
    card = await bot.decide("Postgres or DynamoDB? --classroom auto --rounds 1")
    assert "Chose architecture. It is hard to undo. (databases, high risk)" in words(card)
    assert "Operator" in speakers(slack) and len(slack.cards) == 1


async def test_a_three_chapter_report_under_one_editor(bot, slack, model, configure):
    chapters = {"Choice": "debate", "Plan": "coordinator", "Costs": "pipeline"}
    members = [
        {"name": name, "classroom": mode, "role": f"Writes the chapter {name}.", "after": []}
        for name, mode in chapters.items()
    ]
    configure(
        mode="pipeline",
        agents=[*members, {"name": "Editor", "role": "Joins the chapters.", "after": list(chapters)}],
        others={mode: {"mode": mode, "agents": AGENTS} for mode in chapters.values()},
    )
    release = model.hold(lambda call: call.kind in ("turn", "work"))
    await bot.start()
    await slack.command("A report on moving billing")
    await until(lambda: model.in_flight == 6)
    parent, *children = slack.cards
    await slack.click("Interrupt", parent)
    await until(lambda: all("Paused" in words(card) for card in slack.cards) and not model.in_flight)
    await bot.start()
    release.set()
    await slack.click("Resume", parent)
    await until(lambda: "Verdict: 4 of 4 stages done" in words(parent))

    editor = model.of("work", "Editor")[0].prompt
    assert all(part in editor for part in ("Run billing on one managed", "The parts, joined.", "All of Cy's work"))
    assert "All of Ada's work" not in editor and sorted(speakers(slack, parent)[:3]) == sorted(chapters)
    assert len(slack.cards) == 4 and all("in a larger session" in words(card) for card in children)
    assert sum("its own thread" in words(message) for message in slack.thread(parent)) == 3
    assert slack.notified == ["UANN"]
    await slack.command("digest now")
    assert words(await slack.says("Digest since")).count("Writes the chapter") == 0


async def test_chat_with_one_agent(bot, slack, model):
    await bot.start()
    assert "Did you mean “Skeptic”" in await slack.command("chat Sceptic")
    await slack.command("chat with skeptic")
    await slack.card_says("Reply to talk")
    for number, text in enumerate(("First thought?", "And then?"), start=1):
        await slack.reply(text)
        await until(lambda number=number: speakers(slack) == ["Skeptic"] * number)
    assert len(model.calls) == 2 and "Skeptic answers directly" in model.calls[1].prompt
    assert list(controls(slack.card)) == ["Stop"]
