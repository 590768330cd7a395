"""No message is lost, doubled or out of order, whatever Slack does."""

import pytest

from orchestration.log import events
from tests.bot.conftest import only
from tests.fakes.block_kit import nodes, words
from tests.fakes.loopback import until
from tests.fakes.model import default_reply
from tests.fakes.slack import NotAcknowledged
from tests.fakes.slack_api import Fault

QUESTION = "Postgres or DynamoDB? --classroom test"
WHOLE_DEBATE = ["card", "3.0", "9.0", "10.0", "11.0", "13.0", "14.0", "15.0", "17.0", "17.buttons"]


@pytest.fixture(autouse=True)
def ballots_come_first(bot, model):
    """A post's key is its event's number, so the ballots must not land among the turns."""

    async def counted():
        return len((await bot.state()).payloads(events.Balloted)) >= 3

    async def script(call):
        if call.kind == "turn":
            await until(counted)

    model.script = script


def keys(slack):
    return [message["metadata"]["event_payload"]["key"] for message in slack.messages if "metadata" in message]


def posting(key):
    return lambda arguments: arguments["metadata"]["event_payload"]["key"] == key


async def debate(bot, slack):
    await bot.start()
    await slack.command(QUESTION)
    await slack.card_says("Waiting for a decision")


async def test_a_rate_limit_on_the_second_post_is_waited_out_in_order(bot, slack):
    slack.faults.append(Fault("chat.postMessage", 429, posting("10.0"), retry_after=2))
    await debate(bot, slack)
    assert not slack.faults and keys(slack) == WHOLE_DEBATE


@only("socket")
@pytest.mark.parametrize("kind", ["lost", 500, 503, "internal_error", "fatal_error"])
async def test_an_unknown_outcome_is_looked_up_before_posting_again(bot, slack, kind):
    slack.echo_posts = False
    slack.faults += [Fault("chat.postMessage", kind, posting(key)) for key in ("card", "9.0", "17.0")]
    slack.faults += [
        Fault("conversations.replies", 429),
        Fault("conversations.history", 500),
        Fault("chat.update", kind),
    ]
    await debate(bot, slack)
    assert not slack.faults and keys(slack) == WHOLE_DEBATE


async def test_a_post_that_lands_after_the_look_is_deleted(bot, slack):
    slack.faults.append(Fault("chat.postMessage", "late", posting("10.0")))
    await debate(bot, slack)
    slack.late.pop()()
    assert keys(slack).count("10.0") == 2
    await until(lambda: keys(slack) == WHOLE_DEBATE)


@only("socket")
async def test_the_debate_stays_one_round_ahead_of_its_thread(bot, slack, model, configure):
    configure(max_rounds=6, stop_early=False, summarize_every=0)
    slack.faults.append(Fault("chat.postMessage", 429, posting("9.0"), retry_after=3600))
    await bot.start()
    await slack.command(QUESTION)

    async def two_rounds_done():
        return slack.cards and len((await bot.state()).turns) == 6

    await until(two_rounds_done)
    await slack.click("Interrupt", slack.card)
    assert (await bot.state()).round == 2
    assert "Round 2" not in words(slack.card)


@only("socket")
async def test_a_long_turn_arrives_whole_with_its_code_still_code(bot, slack, model):
    code = "\n".join(f"    total_{line} = rows[{line}] * rate" for line in range(150))
    text = f"{'Before. ' * 350}\n\n```python\n{code}\n```\n\n{'After. ' * 210}"
    model.script = lambda call: (
        default_reply(call) | {"argument": text} if (call.agent, call.round) == ("Bo", 1) else None
    )
    await debate(bot, slack)
    parts = [message for message in slack.thread() if message.get("username") == "Bo"][:-1]
    first = slack.thread().index(parts[0])
    assert len(text) > 9000 and len(parts) == 3 and slack.thread()[first : first + 3] == parts
    blocks = [
        node for node in nodes([part["blocks"] for part in parts]) if node.get("type") == "rich_text_preformatted"
    ]
    assert len(blocks) > 1 and "".join(block["elements"][0]["text"] for block in blocks) == code
    shown = "".join(map(words, parts))
    assert (shown.count("Before."), shown.count("After.")) == (350, 210)


@only("socket")
async def test_blocks_that_slack_refuses_go_as_plain_text(bot, slack):
    slack.faults.append(Fault("chat.postMessage", "invalid_blocks", posting("9.0")))
    await debate(bot, slack)
    assert keys(slack) == WHOLE_DEBATE and "measured 100 writes" in slack.thread()[1]["text"]


@only("socket")
async def test_removing_the_bot_halts_the_session_until_it_is_back(bot, slack, model, configure):
    configure(stop_early=False)
    release = model.hold(lambda call: call.kind == "turn")
    await bot.start()
    await slack.command("Postgres or DynamoDB? --rounds 6")
    await slack.says("Options")
    slack.joined.clear()
    release.set()
    await slack.whispered("UANN", "Then press Resume")
    assert not model.of("turn", round=3)
    slack.joined.add("C1")
    await slack.click("Resume")
    await slack.says("Verdict")
    assert len(slack.saying("measured")) == 18 + 1  # The verdict quotes the dissent.


async def test_replies_missed_while_down_are_read_at_the_start(bot, slack, model):
    release = model.hold(lambda call: call.kind == "turn")
    await bot.start()
    await slack.command(QUESTION)
    await slack.says("Options")
    await slack.reply("Heard live")
    await bot.stop()
    for text in ("Missed", "// Aside"):
        await slack.reply(text, deliver=False)
    await bot.start()
    release.set()
    await slack.says("Verdict")
    assert [note.text for note in (await bot.state()).notes] == ["Heard live", "Missed"]


@only("http")
async def test_a_reply_that_could_not_be_stored_is_not_acknowledged(bot, slack):
    await debate(bot, slack)
    slack.faults.append(Fault("users.info", 503))
    with pytest.raises(NotAcknowledged):
        await slack.reply("Important", user="UBEN")
    await slack.event(slack.messages[-1])
    await slack.says("Noted, Ben. The agents take this up after Send back.")


@only("socket")
async def test_a_rate_limit_on_edits_does_not_hold_up_the_thread(bot, slack):
    slack.faults.append(Fault("chat.update", 429, retry_after=3600))
    await bot.start()
    await slack.command(QUESTION)
    await slack.says("waits for a decision")
    assert not slack.faults and keys(slack) == WHOLE_DEBATE


async def test_a_reply_to_a_card_that_slack_never_confirmed_is_taken(bot, slack):
    slack.echo_posts = False
    slack.faults.append(Fault("chat.postMessage", "hang"))
    await bot.start()
    await slack.command(QUESTION)
    await until(lambda: slack.cards)
    await slack.reply("Mind the audit")
    assert [note.text for note in (await bot.state()).notes] == ["Mind the audit"]
