import pytest

from tests.bot.conftest import only
from tests.fakes.loopback import until
from tests.fakes.slack import NotAcknowledged

COMMAND = {"command": "/homeroom", "text": "Ship?", "user_id": "UANN", "channel_id": "C1", "trigger_id": "t"}


@only("http")
@pytest.mark.parametrize("flaw", [{"secret": "wrong"}, {"age": 600}])
async def test_a_request_with_a_wrong_or_old_signature_is_refused(bot, slack, flaw):
    await bot.start()
    with pytest.raises(NotAcknowledged, match="401"):
        await slack._send_http("slash_commands", COMMAND, **flaw)
    assert await bot.homeroom.sessions.newest(1) == []


@only("http")
async def test_slack_can_verify_the_address_and_a_huge_request_is_refused(bot, slack):
    await bot.start()
    assert await slack.send("events_api", {"type": "url_verification", "challenge": "c"}) == {"challenge": "c"}
    with pytest.raises(NotAcknowledged):
        await slack.send("slash_commands", COMMAND | {"text": "x" * 1_100_000})


@only("socket")
async def test_socket_mode_has_no_unsigned_way_in(bot, slack):
    await bot.start()
    async with slack.http.post(f"{bot.address}/slack/events", data=COMMAND) as response:
        assert response.status == 404


@only("socket")
@pytest.mark.parametrize("flaw", ["no_hello", "no_events"])
async def test_a_socket_that_reconnects_and_stays_silent_is_replaced(bot, slack, model, flaw):
    release = model.hold(lambda call: call.kind == "turn")
    await bot.start(socket_grace=1, echo=0.5)
    await slack.command("Postgres or DynamoDB?")
    await slack.says("Options")
    before = len(slack.sockets)
    slack.next_sockets += [flaw]
    await slack.sockets[-1].send_json({"type": "disconnect", "reason": "refresh_requested"})
    await until(lambda: len(slack.sockets) > before)
    release.set()

    async def unhealthy():
        return not await bot.healthy()

    await until(unhealthy)
    await slack.reply("Said into the silence", deliver=False)
    await until(lambda: len(slack.sockets) > before + 1)
    await until(bot.healthy)

    async def heard():
        return (await bot.state()).notes

    assert (await until(heard))[0].text == "Said into the silence"
