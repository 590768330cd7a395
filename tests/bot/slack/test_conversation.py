"""Mentions and direct messages, and fitting the effort to what is asked."""

from functools import partial

import pytest

from bot.service import jobs
from bot.slack.inbound import replies
from orchestration.log import events
from storage import threads
from tests.bot.conftest import only
from tests.conftest import AGENTS
from tests.fakes.block_kit import buttons, controls, words
from tests.fakes.loopback import until
from tests.fakes.model import default_reply
from tests.fakes.slack_api import Fault

pytestmark = only("socket")
ANSWER = "In short, forty-two."
FAULTS = {
    "Ada": [{"fault": "The typo in step two confuses.", "fix": "Reword it.", "severity": "low", "quote": "made up"}],
    "Bo": [
        {"fault": "There is no rollback path.", "fix": "Rehearse one.", "severity": "high", "quote": "drop the table"}
    ],
    "Cy": [{"fault": "No rollback path exists.", "fix": "Add one.", "severity": "medium", "quote": ""}],
}


@pytest.fixture(autouse=True)
def routes(model):
    """By a word in the request."""

    def script(call):
        request = call.prompt.rpartition("The request")[2]
        if call.kind == "route":
            kinds = {"What": "inform", "Review": "review", "migrate?": "unclear"}
            return {"kind": next((kind for word, kind in kinds.items() if word in request), "decide")}
        if call.kind == "inspection":
            return {"findings": FAULTS[call.agent]}
        return default_reply(call) | {"groups": [{"same": [1, 2, 3]}]} if call.kind == "findings" else None

    model.script = script


def ours(messages):
    return [message for message in messages if "bot_id" in message]


async def test_a_mention_in_peoples_thread_gets_one_short_answer_there_from_the_thread(bot, slack, model):
    await bot.start()
    root = await slack.say("The limit is timbuktu", user="UBEN")
    mention = await slack.reply("<@UBOT> What is the limit?", to=root)
    await slack.event(mention)
    answer = await slack.says(ANSWER)
    await slack.reply("Good to know", to=root)
    await slack.reply("<@UBOT> thanks!", to=root)
    assert ours(slack.messages) == [answer] == ours(slack.thread(root)) and list(buttons(answer)) == ["Debate this"]
    assert [call.kind for call in model.calls] == ["route", "short_answer"] and "timbuktu" in model.calls[1].prompt
    assert mention["reactions"] == ["eyes"] and not (await bot.state()).verdict


async def test_debate_this_debates_in_the_same_thread_where_chatter_steers_only_until_the_verdict(bot, slack, model):
    release = model.hold(lambda call: call.kind == "turn")
    await bot.start()
    root = await slack.say("<@UBOT> What should store invoices?")
    await slack.click("Debate this", stale := await slack.offers("Debate this"))
    await slack.click("Debate this", stale, user="UBEN")
    await slack.whispered("UBEN", "already being debated")
    await slack.reply("We have 40 writes", to=root)
    release.set()
    await slack.says("waits for a decision")
    await slack.reply("Lunch?", to=root)
    await slack.reply("<@UBOT> What was the main risk?", to=root)
    await slack.says("Moderator answers directly")
    await slack.click("Approve", slack.card)
    await slack.card_says("Approved by Ann")
    assert [note.text for note in (await bot.state()).notes] == ["We have 40 writes", "What was the main risk?"]
    assert ours(slack.messages) == ours(slack.thread(root)) and ANSWER not in model.of("turn")[0].prompt


async def test_a_follow_up_knows_the_verdict_the_evidence_and_the_answers_before(bot, slack, model, api, stored):
    await bot.start()
    await slack.command("")
    await slack.submit(text="Postgres or DynamoDB?", files=[slack.file("load.txt", b"Peak is zanzibar")])
    await slack.click("Approve")
    await slack.card_says("Approved")
    first, before = slack.card, len(slack.thread())
    for number, question in enumerate(("What was the main risk again?", "What else?"), start=1):
        await slack.reply(f"<@UBOT> {question}", to=first)
        await until(lambda number=number: len(slack.saying(ANSWER)) == number)
    prompt = model.of("short_answer")[1].prompt
    assert all(text in prompt for text in ("Failover takes a minute", "zanzibar", "main risk again", ANSWER))
    assert len(ours(slack.thread(first)[before:])) == 2 and len(model.of("frame")) == 1
    await api("DELETE", f"/api/sessions/{(await bot.state(first)).id}")
    assert b"zanzibar" not in stored()


async def test_direct_messages_are_answered_and_remembered_for_that_person_alone(bot, slack, model):
    slack.joined |= {"DANN", "DBEN"}
    await bot.start()
    root = await slack.say("Postgres or DynamoDB for zanzibar billing?", channel="DANN")
    await slack.click("Approve")
    await slack.card_says("Approved")
    assert slack.card["thread_ts"] == root["ts"]
    for number, (user, channel) in enumerate([("UANN", "DANN"), ("UBEN", "DBEN")], start=1):
        await slack.say("What did we pick for billing?", user, channel)
        await until(lambda number=number: len(slack.saying(ANSWER)) == number)
    assert ["zanzibar" in call.prompt for call in model.of("short_answer")] == [True, False]


@pytest.mark.parametrize("how", ["reply", "click", "wait"])
async def test_an_unclear_question_asks_first_and_states_what_it_assumes(bot, slack, model, clock, how):
    await bot.start()
    await slack.command("Should we migrate?")
    await slack.says("Migrate what?")
    await slack.card_says("Answer its questions")
    await bot.start()
    clock(minutes=9)
    await jobs.chase_approvals(bot.homeroom)
    assert not model.of("frame")
    if how == "wait":
        clock(minutes=2)
        await jobs.chase_approvals(bot.homeroom)
    else:
        await (slack.reply("The mail server") if how == "reply" else slack.click("Go ahead anyway"))
    verdict = await slack.says("Verdict: Postgres (")
    assumes = how != "reply"
    assert ("It is the database" in model.of("ballot")[0].prompt) == bool(slack.saying("and assuming")) == assumes
    assert ("It is the database" in words(verdict)) == assumes and not slack.saying("How many invoices")


async def test_a_review_ranks_findings_with_their_evidence_and_fix_and_casts_no_ballot(bot, slack, model):
    await bot.start()
    await slack.command("Review this plan: on Friday night we copy all the rows to the new server, then drop the table")
    verdict = words(await slack.says("Review: 2 findings, 1 serious"))
    first, second = verdict.split("Minor")
    assert all(text in first for text in ("no rollback path", "Bo, Cy", "“drop the table”", "Rehearse one"))
    assert "made up" not in second and not model.of("ballot")
    await slack.card_says("Waiting for a decision")
    assert {"Approve", "Debate this"} <= controls(slack.card).keys()
    await slack.click("Debate this", slack.card)
    await slack.says("3 of 3 blind ballots")


async def test_a_wrong_guess_of_a_debate_costs_one_click(bot, slack, model):
    release = model.hold(lambda call: call.kind == "turn")
    await bot.start()
    await slack.command("Is the office open?")
    await slack.says("Options")
    await slack.click("Just answer")
    await slack.card_says(ANSWER)
    release.set()
    assert list(controls(slack.card)) == ["Debate this"]
    await slack.click("Debate this", slack.card)
    assert words(await slack.says("Verdict: Postgres (")).count("Next steps") == 1


async def test_nothing_is_routed_that_names_a_classroom_or_comes_from_a_program(bot, slack, model, api, cli, configure):
    configure(others={"other": {"agents": AGENTS}})
    await bot.start()
    await bot.decide("What is best? --classroom test", None)
    await bot.decide("What is best? --rounds 1", None)
    await slack.command("use other")
    await bot.decide("What is best?", None)
    assert (await api.ask("What is best?"))["verdict"] and (await cli("ask", "What is best?"))[0] == 0
    assert not model.of("route")
    assert "What is best?" in await api("POST", "/sessions", data={"question": "What is best?", "classroom": "*"})
    await until(lambda: model.of("short_answer"))


async def test_a_bare_choice_is_debated_with_no_call_to_ask(bot, model):
    await bot.start()
    await bot.decide("Monthly or annual pricing by default for a small B2B product?", None)
    assert not model.of("route")
    await bot.decide("Was the launch in March or in April?", None)
    await bot.decide("Upgrade or not?", None)
    assert len(model.of("route")) == 2


async def test_a_mention_is_not_held_up_by_another_post_whose_outcome_is_unknown(bot, slack, caplog):
    await bot.start()
    await bot.homeroom.database.write(partial(threads.record_attempt, owner="other", key="k", channel="C1", after=None))
    slack.faults.append(Fault("conversations.replies", 503, lambda arguments: str(arguments.get("limit")) == "1"))
    await slack.say("<@UBOT> Postgres or DynamoDB for billing?")
    await slack.says("waits for a decision")
    assert "held up" not in caplog.text


async def test_it_says_once_how_to_use_it_on_joining(bot, slack):
    slack.faults.append(Fault("chat.postMessage", "lost"))
    await bot.start(tick=0.05)
    await slack.event({"type": "member_joined_channel", "user": "UBEN", "channel": "C2"})
    await slack.event({"type": "member_joined_channel", "user": "UBOT", "channel": "C1"})
    await slack.say("joined", user="UBOT", subtype="channel_join")
    assert len(words(await slack.says("Mention me")).splitlines()) == 3
    await slack.say("<@UBOT> help")
    await slack.whispered("UANN", "Mention me")
    assert len(ours(slack.messages)) == 1


async def test_home_shows_what_waits_and_only_ones_own_channels(bot, slack):
    await bot.start()
    await bot.decide("Postgres or DynamoDB for billing?")
    await bot.decide("Kafka or Redis in secret?", user="UBEN", channel="C2")
    await bot.decide("Tea or Coffee?", None)
    await jobs.remember(bot.homeroom)
    for user in ("UANN", "UBEN", "UGUEST"):
        await slack.event({"type": "app_home_opened", "tab": "home", "user": user, "channel": "D1"})
    await until(lambda: len(slack.homes) == 3)
    waiting, own, decided = slack.homes["UANN"].split("\n")[:3]
    assert "Tea" in waiting and "billing" not in waiting and "billing" in own and "billing" in decided
    assert (
        "Nothing waits" in slack.homes["UBEN"]
        and "secret" not in str(slack.homes)
        and "Guests" in slack.homes["UGUEST"]
    )


async def test_an_app_from_the_first_manifest_works_and_is_told_what_to_add(bot, slack, cli, caplog):
    slack.scopes -= {"channels:read", "groups:read", "im:history", "im:write"}
    await bot.start()
    await slack.say("<@UBOT> What is in <#C2|>?")
    await slack.says(ANSWER)
    assert all("im:history" in said and "message.im" in said for said in (caplog.text, (await cli("doctor"))[1]))


async def test_a_doubted_command_costs_nothing_until_it_is_confirmed_and_a_session_can_be_exported(bot, slack, model):
    await bot.start()
    assert "reads like a command" in await slack.command("share this") and "no such session" in await slack.command(
        "export 3fa9c2"
    )
    assert not model.calls
    for _ in range(2):
        await slack.click("Ask it as a question", slack.private[0])
    await slack.card_says("Waiting for a decision")
    session = (await bot.state()).id
    assert "no such session" in await slack.command(f"export {session}", channel="C2")
    await slack.command(f"export {session[:6]}")
    (upload,) = await until(lambda: slack.uploads)
    assert (
        upload["data"].startswith(b"# share this") and upload["thread_ts"] == slack.card["ts"] and len(slack.cards) == 1
    )


async def test_a_reply_that_a_guess_keeps_from_the_agents_is_told_once_and_can_be_sent(bot, slack, model):
    await bot.start()
    await bot.decide("Postgres or DynamoDB?", None)
    await slack.reply("<@UBEN> says the budget is 40k")
    aside = await slack.reply("<@UBEN> the budget is 50k")
    await slack.event(aside)
    await slack.whispered("UANN", "the agents did not get it")
    await slack.click("Send it to the agents", slack.private[0], user="UBEN")
    await slack.click("Send it to the agents", slack.private[0])
    await slack.edit(aside, "<@UBEN> the budget is 60k")
    assert [note.text[-3:] for note in (await bot.state()).notes] == ["40k", "60k"] and len(slack.private) == 1


@pytest.mark.parametrize("told", [True, False])
async def test_deleting_the_card_stops_the_session_and_nothing_lands_in_the_channel(bot, slack, model, told):
    model.hold(lambda call: True)
    await bot.start()
    await slack.command("Postgres or DynamoDB?")
    await until(lambda: model.calls and slack.cards)
    await slack.delete(card := slack.card, deliver=told)
    if not told:
        await bot.start()

    async def stopped():
        return (await bot.state(card)).last(events.Stopped)

    await until(stopped)
    await until(lambda: model.calls[-1].cancelled)
    await bot.stop()
    assert not slack.messages


async def test_chatter_that_was_ignored_stays_so_after_a_restart(bot, slack, model, clock):
    await bot.start()
    root = await slack.say("<@UBOT> Postgres or DynamoDB?")
    await slack.says("waits for a decision")
    clock(minutes=1)
    await slack.reply("Gossip", "UBEN", to=root)
    clock(minutes=1)
    await slack.click("Send back", slack.card)
    release = model.hold(lambda call: True)
    await slack.submit(text="Again")
    await bot.start()
    await replies.catch_up(bot.workspace, await bot.homeroom.sessions.get((await bot.state()).id))
    release.set()
    await until(lambda: len(slack.saying("Blind ballots:")) == 2)
    assert [note.text for note in (await bot.state()).notes] == ["Again"]


async def test_what_the_asker_adds_at_once_is_heard(bot, slack, model):
    release = model.hold(lambda call: call.kind == "route")
    await bot.start()
    root = await slack.say("<@UBOT> What is the limit?")
    await slack.reply("I mean zanzibar's", to=root)
    release.set()
    await slack.says(ANSWER)
    assert "zanzibar" in model.of("short_answer")[0].prompt


async def test_a_direct_message_answers_the_questions_before_it_and_a_command_starts_nothing(bot, slack, model):
    slack.joined.add("DANN")
    await bot.start()
    await slack.say("Should we migrate?", channel="DANN")
    await slack.says("Migrate what?")
    await slack.event(await slack.say("The mail server", channel="DANN"))
    await slack.says("waits for a decision")
    await slack.say("approve", channel="DANN")
    await slack.say("<@UBOT> export 3fa9c2")
    await until(lambda: sum("reads like a command" in said for _, said in slack.whispers) == 2)
    assert len(await bot.homeroom.sessions.newest(9)) == 1 and "mail server" in model.of("ballot")[0].prompt
