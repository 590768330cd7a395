import pytest

from bot.app.ask import Ask
from bot.slack.inbound.command_text import Brief, Digest, Doubtful, Forget, Recall, Show, Use, parse
from orchestration.base.errors import Refusal
from tests.bot.conftest import only
from tests.fakes.block_kit import words
from tests.fakes.loopback import until
from tests.fakes.slack_api import Fault


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("“Should we ship Friday?” —rounds 2", Ask("Should we ship Friday?", rounds=2)),
        ("--classroom=premortem\u00a0–every 0 It's Ann's plan", Ask("It's Ann's plan", "premortem", every=0)),
        ("周五上线吗？——rounds 2", Ask("周五上线吗？", rounds=2)),
        ("Ship? --classroom 架构 --Rounds ３", Ask("Ship?", "架构", 3)),
        ("Should CI run with --force or --dry-run?", Ask("Should CI run with --force or --dry-run?")),
        ("Is `--rounds 2` enough?", Ask("Is `--rounds 2` enough?")),
        ("Run it with --force --rounds 2", Ask("Run it with --force", rounds=2)),
        ("Deploy — every day or weekly?", Ask("Deploy — every day or weekly?")),
        ("Can we deploy more often—every day?", Ask("Can we deploy more often—every day?")),
        ("“Fast” or “cheap”", Ask("“Fast” or “cheap”")),
        ("help us pick a queue", Ask("help us pick a queue")),
        ("use Postgres or DynamoDB", Ask("use Postgres or DynamoDB")),
        ("use Kafka?", Ask("use Kafka?")),
        ("status page: build or buy?", Ask("status page: build or buy?")),
        (" Help ", Show("help")),
        ("--help", Show("help")),
        ("brief", Brief()),
        ("Brief: we are 5 people", Brief("we are 5 people")),
        ("brief the board first?", Ask("brief the board first?")),
        ("Use “premortem” —in-channel", Use("premortem", "in_channel")),
        ("use --quiet", Use(None, "quiet")),
        ("", Ask("")),
        ("Ship? —budget $0.50", Ask("Ship?", budget=0.5)),
        ("Ship? --budget=0,25", Ask("Ship?", budget=0.25)),
        ("digest", Digest("show")),
        ("Digest NOW", Digest("now")),
        ("digest off", Digest("off")),
        ("digest weekdays 9am", Digest("set", "0 9 * * 1-5")),
        ("digest the logs nightly, or stream them", Ask("digest the logs nightly, or stream them")),
        ("digest daily or weekly?", Ask("digest daily or weekly?")),
        ("recall 计费用哪个数据库？", Recall("计费用哪个数据库？")),
        ("forget", Forget()),
        ("forget this channel", Forget(channel=True)),
        ("forget `0A1B2C3D4E`", Forget(session="0a1b2c3d4e")),
        ("forget https://x.slack.com/archives/C1/p1700000000000123", Forget(ts="1700000000.000123")),
        ("forget https://x.slack.com/archives/C1/p1700000009000123?thread_ts=17.5&cid=C1", Forget(ts="17.5")),
        ("forget Kubernetes?", Ask("forget Kubernetes?")),
        ("forget the rewrite and patch it", Ask("forget the rewrite and patch it")),
    ],
)
def test_text_as_people_type_it(text, meant):
    assert parse(text) == meant


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("lsit", "Did you mean “list”"),
        ("stop", "buttons"),
        ("recall", "what to look for"),
        ("digest dayly 9:00", "not a day"),
        ("digest daily", "time of day"),
        ("Ship? --budget 0", "above zero"),
        ("Ship? --budget 1,000", "US dollars"),
        ("Ship? --budget nan", "US dollars"),
        ("Ship? --rounds two", "whole number"),
        ("Ship? --rounds", "needs a value"),
        ("Ship? --round 2", "Did you mean --rounds"),
        ("Ship? --quiet", "/homeroom use NAME --quiet"),
        ("use decision --quiet --in-channel", "at most one"),
    ],
)
def test_a_slip_is_named_and_not_debated(text, fix):
    with pytest.raises(Refusal, match=fix):
        parse(text)


async def test_curly_quotes_and_a_repeated_delivery_start_one_session_of_two_rounds(bot, slack, configure):
    configure(max_rounds=6, stop_early=False)
    await bot.start()
    for _ in range(2):
        await slack.command("“Should we ship Friday?” —rounds 2", trigger="same")
    await slack.card_says("Waiting for a decision")
    state = await bot.state()
    assert (len(slack.cards), state.start.question, state.round) == (1, "Should we ship Friday?", 2)


async def test_the_form_launches_and_keeps_its_text_on_an_error(bot, slack):
    await bot.start()
    await slack.command("")
    assert "empty" in (await slack.submit(text=" "))["text"]
    for _ in range(2):
        assert await slack.submit(text="Monolith or <services>?", classroom="architecture", rounds="1") is None
    await slack.card_says("Waiting for a decision")
    assert len(slack.cards) == 1
    assert all(part in words(slack.card) for part in ("Monolith or <services>?", "architecture", "Round 1 of 1"))


async def test_a_channel_keeps_its_classroom_and_brief_and_shares_neither(bot, slack, model):
    await bot.start()
    assert "now uses architecture" in await slack.command("use Architecture")
    await slack.command("brief")
    await slack.submit(text="Six engineers, all on AWS")
    await bot.start()
    assert "architecture (debate, in use here)" in await slack.command("list")
    await slack.command("Queue or cron? --rounds 1")
    await slack.card_says("Waiting for a decision")
    assert all("Six engineers" in call.prompt for call in model.calls) and model.of("turn", "Operator")
    status = await slack.command("status")
    assert "Six engineers" in status and "Queue or cron? · Waiting for a decision" in status
    assert "uses test" in (elsewhere := await slack.command("status", channel="C2")) and "No sessions" in elsewhere
    assert "/homeroom brief" in await slack.command("help")


@only("socket")
async def test_in_channel_turns_are_top_level_and_a_reply_under_one_steers(bot, slack, model):
    release = model.hold(lambda call: call.round == 2)
    await bot.start()
    await slack.command("use test --in-channel")
    await slack.command("Queue or cron?")
    turn = await slack.says("Ada measured")
    assert "thread_ts" not in turn and "Queue or cron?" in words(turn)
    await slack.reply("Said live", to=turn)
    await slack.reply("Said while down", to=turn, deliver=False)
    await bot.start()
    release.set()
    await slack.says("Verdict")
    assert [note.text for note in (await bot.state()).notes] == ["Said live", "Said while down"]


@only("socket")
async def test_quiet_posts_only_questions_summaries_and_the_verdict(bot, slack):
    await bot.start()
    await slack.command("use test --quiet")
    await slack.command("Queue or cron? --every 1")
    await slack.says("waits for a decision")
    assert [words(message)[:6] for message in slack.thread() if "username" in message] == ["Reply ", "Summar", "Verdic"]


@only("http")
async def test_bad_launches_are_explained_and_cost_nothing(bot, slack, model):
    await bot.start()
    slack.faults.append(Fault("users.info", 500))
    assert "try again" in await slack.command("Ship?")
    assert "Did you mean “premortem”?" in await slack.command("use premortum")
    assert "from 1 to 50" in await slack.command("Ship? --rounds 99")
    assert "the limit is 3,000" in await slack.command("why " * 1000)
    assert "Guests cannot" in await slack.command("Ship?", user="UGUEST")
    assert (slack.messages, model.calls) == ([], [])


async def test_in_a_channel_without_the_bot_the_person_learns_how_to_invite_it(bot, slack, model):
    await bot.start()
    await slack.command("Ship on Friday?", channel="CPRIVATE")
    await slack.whispered("UANN", "/invite @Homeroom, or send it a direct message. Then ask again:\nShip on Friday?")

    async def ended():
        return (await bot.homeroom.sessions.newest(1))[0].ended

    await until(ended)
    assert model.calls == []


@pytest.mark.parametrize(
    "text", ["share this", "delete 3fa9c2", "stauts now", "3fa9c2", "show the verdict", "分享一下"]
)
def test_what_reads_like_a_command_is_doubted(text):
    assert parse(text) == Doubtful(text)


@pytest.mark.parametrize(
    "text", ["share this?", "stop or continue", "help us pick a queue", "Ship on Friday", '"share this"']
)
def test_a_question_is_not(text):
    assert isinstance(parse(text), Ask)
