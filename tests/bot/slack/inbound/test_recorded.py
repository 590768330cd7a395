"""Payloads recorded from real workspaces. They live outside the project; without them these tests are skipped."""

import json
from pathlib import Path

import pytest

from tests.fakes.loopback import until

RECORDED = Path(__file__).parents[5] / "shared/data/slack-payloads"

pytestmark = pytest.mark.skipif(not RECORDED.is_dir(), reason="the recorded payloads are not here")


@pytest.fixture
async def replay(bot, slack):
    slack.bot_user = "U00FAKEBOT01"
    await bot.start()

    async def send(name, edit=lambda payload: None):
        payload = json.loads((RECORDED / f"{name}.json").read_bytes())
        event = payload.get("event", {})
        user = payload.get("user_id") or payload.get("user", {}).get("id") or event.get("user")
        slack.users[user] = {"real_name": "Recorded"}
        slack.joined.add(payload.get("channel_id"))
        ours = slack.interaction(user)
        payload |= {key: value for key, value in ours.items() if key in payload}
        edit(payload)
        kind = "events_api" if event else "slash_commands" if "command" in payload else "interactive"
        return await slack.send(kind, payload)

    return send


async def test_each_event_is_acknowledged_and_only_what_is_said_to_homeroom_starts_a_session(replay, slack, bot):
    names = [file.stem for file in RECORDED.glob("*.json") if "event" in json.loads(file.read_bytes())]
    assert len(names) == 8
    slack.joined |= {"C00FAKECHAN1", "D00ANON0011"}
    for name in names:
        await replay(name)
    asked = {state.start.question for state in await bot.homeroom.sessions.newest(9)}
    assert asked == {"hello hello", "AI What is love?", "Can you see the name of this channel: #C00FAKECHAN2?"}
    await slack.says("Mention me")


async def test_recorded_commands_replies_and_clicks_drive_a_session(replay, bot, slack):
    await replay("slash_command_no_text")
    assert slack.views[0]["callback_id"] == "launch"
    await replay("slash_command_with_text")
    approve = (await slack.offers("Approve"))["blocks"][-1]["elements"][0]
    card = slack.card

    def into_thread(payload):
        payload["event"] |= {"channel": card["channel"], "thread_ts": card["ts"], "ts": slack.stamp()}

    for name in (
        "message_thread_reply",
        "message_thread_reply_minimal",
        "message_with_channel_link",
        "message_own_bot_post_with_button",
    ):
        await replay(name, into_thread)
    heard = ["Who are you?", "Hi", "Can you see the name of this channel: #C00FAKECHAN2?"]
    assert [note.text for note in (await bot.state()).notes] == heard

    def as_approve(payload):
        payload["channel"]["id"] = card["channel"]
        action = payload["actions"][0]
        action["action_id"] = "approve_other" if "selected_option" in action else "approve"
        action.get("selected_option", action)["value"] = approve["value"]

    clicks = sorted(file.stem for file in RECORDED.glob("block_actions_*.json"))
    for name in clicks:
        await replay(name, as_approve)
    await until(lambda: len(slack.whispers) == len(clicks) - 1)
    assert {said for _, said in slack.whispers} == {"This was already approved by Recorded."}


@pytest.mark.parametrize("name", ["view_submission_from_button", "view_submission_from_slash_command"])
async def test_a_recorded_submission_launches(replay, slack, name):
    await slack.command("")

    def as_launch(payload):
        view = payload["view"]
        view |= {key: slack.views[0][key] for key in ("callback_id", "private_metadata")}
        view["state"]["values"]["text"] = view["state"]["values"].pop("message")

    assert await replay(name, as_launch) is None
    await slack.card_says("Hello!")
