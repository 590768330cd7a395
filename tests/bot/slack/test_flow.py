"""From slash command to approved verdict, over both transports."""

import gc

import pytest

from orchestration.log import events
from tests.bot.conftest import only
from tests.fakes.block_kit import controls, words
from tests.fakes.loopback import until
from tests.fakes.model import completion, default_reply, point

QUESTION = "Postgres or DynamoDB for billing?"


def speakers(messages):
    return [message.get("username") for message in messages]


async def test_a_debate_runs_from_command_to_approved_verdict(bot, slack, configure):
    configure(max_rounds=3, stop_early=False)
    await bot.start()
    assert await slack.command(QUESTION) is None
    await slack.says("waits for a decision")
    await slack.card_says("Waiting for a decision")
    thread = slack.thread()
    assert speakers(thread[:1] + thread[7:9] + thread[12:]) == [
        "Moderator",
        "Moderator",
        None,
        "Moderator",
        None,
    ]
    assert sorted(speakers(thread[1:4])) == ["Ada", "Bo", "Cy"]
    assert len({message["icon_emoji"] for message in thread[:4]}) == 4
    assert "Round 3 · DynamoDB · 70% sure" in words(slack.saying(point("Cy", 3))[0])
    assert list(controls(slack.card)) == ["Approve", "Send back", "Reject", "Ask the team", "Approve another option"]

    await slack.click("Approve", user="UBEN")
    await slack.card_says("Approved by Ben: Postgres")
    await until(lambda: not any(map(controls, slack.messages)))
    assert slack.notified == ["UANN"]
    assert [message for message in slack.messages if "thread_ts" not in message] == [slack.card]


async def test_the_card_and_each_summary_carry_the_buttons(bot, slack, model, configure):
    configure(max_rounds=3, stop_early=False)
    model.hold(lambda call: (call.kind, call.round) == ("turn", 3))
    await bot.start()
    await slack.command(QUESTION)
    await slack.card_says("Round 3 of 3")
    assert all(part in words(slack.card) for part in (QUESTION, "Ada", "Bo", "Cy", "small", "Debating", "Asked by Ann"))
    assert (
        list(controls(slack.card))
        == list(controls(slack.thread()[-1]))
        == ["Interrupt", "Wrap up", "Just answer", "Stop"]
    )
    await slack.click("Wrap up")
    await slack.says("a person asked to wrap up")


async def test_interrupt_cancels_the_call_and_no_turn_follows_the_pause_notice(bot, slack, model):
    release = model.hold(lambda call: call.agent == "Cy")
    await bot.start()
    await slack.command(QUESTION)
    await until(lambda: model.of("turn", "Cy"))

    async def two_have_spoken():
        return len((await bot.state()).turns) == 2

    await until(two_have_spoken)
    await slack.click("Interrupt")
    await until(lambda: model.of("turn", "Cy")[0].cancelled)
    release.set()
    await slack.card_says("Paused")
    assert sorted(speakers(slack.thread()[1:-1])) == ["Ada", "Bo"] and "Paused by Ann" in words(slack.thread()[-1])

    await slack.reply("We are &lt;5 people, see <https://example.com/a|the plan> by <@UBEN>")
    await slack.says("Noted, Ann. The agents take this up after Resume.")
    await slack.click("Resume")
    await slack.says("Verdict")
    assert "We are <5 people, see the plan (https://example.com/a) by @Ben" in model.of("turn", "Cy")[1].prompt


async def test_a_reply_is_acknowledged_and_seen_once_and_a_named_agent_answers(bot, slack, model):
    release = model.hold(lambda call: call.kind == "turn")
    await bot.start()
    await slack.command(QUESTION)
    await slack.says("Options")
    reply = await slack.reply("Bo, mind the audit")
    await slack.event(reply)
    assert (await slack.says("Bo answers directly"))["username"] == "Bo"
    assert reply["reactions"] == ["eyes"]
    release.set()
    await slack.says("Verdict")
    assert model.of("verdict")[0].prompt.count("mind the audit") == 1
    assert len(model.of("answer")) == 1


@only("socket")
async def test_asides_bots_edits_and_guests_reach_no_model(bot, slack, model):
    release = model.hold(lambda call: call.kind == "turn")
    await bot.start()
    await slack.command(QUESTION)
    await slack.says("Options")
    for aside in (
        "// hush Ada",
        "<@UBEN> hush",
        "hey <@UBEN>, hush",
        "hush or what <@UBEN>?",
        "<@UBEN> hush, ada is an acronym",
        "<!subteam^S1|@ops> hush",
    ):
        await slack.reply(aside)
    await slack.reply("<@UBOT> hush, standing by", user="UAPP", bot_id="BOTHER")
    await slack.reply("hush", subtype="message_changed")
    await slack.reply("hush", user="UGUEST")
    await slack.whispered("UGUEST", "Guests cannot")
    await slack.reply("<@UBEN> and Ada: shared file", subtype="file_share", files=[{"id": "F1"}])
    await slack.reply("Also broadcast", subtype="thread_broadcast")
    release.set()
    await slack.says("Verdict")
    assert not any("hush" in call.prompt for call in model.calls)
    assert len((await bot.state()).notes) == 2


async def test_send_back_then_approving_another_option(bot, slack, model):
    await bot.start()
    await slack.command(QUESTION)
    old = await slack.offers("Send back")
    await slack.click("Send back", old)
    assert await slack.submit(text="Consider refunds") is None
    await until(lambda: len(slack.saying("Next steps")) == 2)
    assert "Consider refunds" in model.of("turn", round=3)[0].prompt
    await slack.click("Approve", old, user="UBEN")
    await slack.whispered("UBEN", "already sent back by Ann")
    await slack.card_says("Waiting for a decision")
    await slack.click("Approve another option", slack.card, option="DynamoDB")
    await slack.card_says("Approved by Ann: DynamoDB, which was not the recommendation")
    assert slack.notified == ["UANN"]


async def test_reject_takes_a_reason_and_a_late_form_is_told_who_decided(bot, slack):
    await bot.start()
    await slack.command(QUESTION)
    await slack.click("Send back", user="UBEN")
    await slack.click("Reject")
    await slack.submit(text="Too *costly* <!here>")
    await slack.card_says("Rejected by Ann: Too *costly* <!here>")
    assert await slack.submit("UBEN", slack.views[0], text="Wait") == {"text": "This was already rejected by Ann."}


async def test_after_a_restart_two_clicks_on_approve_make_one_decision(bot, slack):
    await bot.start()
    await slack.command(QUESTION)
    waiting = await slack.says("waits for a decision")
    waiting = dict(waiting)
    await bot.start()
    await slack.click("Approve", waiting)
    await slack.click("Approve", waiting, user="UBEN")
    await slack.whispered("UBEN", "already approved by Ann")
    assert len((await bot.state()).payloads(events.Decided)) == 1


@pytest.mark.parametrize(
    ("user", "told"),
    [("UGUEST", "Guests"), ("UOTHER", "other organisations"), ("UGONE", "other"), ("UANN", "approvers")],
)
@only("http")
async def test_who_may_not_decide(bot, slack, configure, user, told):
    configure(approvers=["UBEN"])
    await bot.start()
    await slack.command(QUESTION)
    await slack.click("Approve", user=user)
    await slack.whispered(user, told)
    assert (await bot.state()).payloads(events.Decided) == []


async def test_mentioning_the_bot_after_the_end_starts_one_linked_follow_up(bot, slack, model, configure):
    configure(approval="never")
    await bot.start()
    await slack.command(QUESTION)
    await slack.card_says("Finished")
    first = slack.card
    await slack.reply("Nice one")
    mention = await slack.reply("<@UBOT> And for analytics? --rounds 1")
    await slack.event(mention)
    await until(lambda: len(slack.cards) == 2)
    await slack.card_says("Finished")
    assert len(slack.cards) == 2 and "Round 1 of 1" in words(slack.card)
    assert first["ts"].replace(".", "") in str(slack.card["blocks"])
    assert slack.card["ts"].replace(".", "") in str(slack.thread(first)[-1]["blocks"])
    assert all(part in model.of("frame")[1].prompt for part in (QUESTION, "one managed database", "And for analytics?"))


@only("socket")
async def test_sessions_in_one_channel_keep_apart_up_to_the_limit(bot, slack, model, configure):
    configure(slack={"max_sessions": 2})
    release = model.hold(lambda call: call.kind == "turn")
    await bot.start()
    for question in ("First one?", "Second one?"):
        await slack.command(question)
    refusal = await slack.command("Third one?")
    assert "limit of 2 sessions" in refusal and "You typed: Third one?" in refusal
    await until(lambda: len(model.of("turn")) == 6)
    await slack.reply("Only here", to=slack.saying("First one?")[0])
    release.set()
    await until(lambda: len(slack.saying("waits for a decision")) == 2)
    assert [sum("bot_id" in message for message in slack.thread(card)) for card in slack.cards] == [9, 9]
    assert {"Only here" in call.prompt for call in model.calls if "Second one?" in call.prompt} == {False}


@only("socket")
async def test_a_session_that_waits_for_people_holds_no_memory(bot, slack):
    await bot.start()
    await slack.command(QUESTION)
    await slack.card_says("Waiting for a decision")
    assert await until(lambda: gc.collect() >= 0 and not bot.homeroom.sessions._held)


@only("socket")
async def test_a_wrong_key_is_explained_and_resume_goes_on_once_it_is_mended(bot, slack, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setenv("OPENAI_API_KEY", "sk-wrong")
        await bot.start()
    await slack.command(QUESTION)
    await slack.says("did not accept the API key")
    await bot.start()
    await slack.click("Resume")
    await slack.says("Verdict")
    assert "sk-wrong" not in str(slack.messages)


@only("socket")
async def test_names_text_and_refusals_appear_as_written_and_notify_nobody(bot, slack, model, configure):
    names = ["Devil's Advocate", "评论家", "Mute"]
    configure(agents=[{"name": name, "role": "Argues."} for name in names], approval="never")

    def script(call):
        if call.agent == "Mute":
            return completion(None, "content_filter")
        loud = "<!here> ask <@U123> & @channel"
        return default_reply(call) | {"argument": loud, "position": loud, "recommendation": loud, "questions": [loud]}

    model.script = script
    await bot.start()
    await slack.command("<!channel> ask <@UBEN|ben> &lt;!everyone&gt;?")
    await slack.card_says("Finished")
    assert set(speakers(slack.saying("<!here> ask <@U123> & @channel"))) >= set(names[:2])
    assert slack.saying("Mute could not answer in round 1 and passes. The provider's content filter")
    assert slack.notified == ["UANN"]


@only("socket")
async def test_a_channel_that_fills_the_limit_does_not_shut_out_another(bot, slack, model, configure):
    configure(slack={"max_sessions": 1})
    model.hold(lambda call: True)
    await bot.start()
    answers = [await slack.command("Ship?", channel=channel) for channel in ("C1", "C1", "C2", "C2", "C3")]
    assert [answer is None for answer in answers] == [True, False, True, False, False]
