"""A channel's memory as people use it: recall, superseding, forgetting, and edited replies."""

import pytest

from tests.bot.conftest import only
from tests.fakes.block_kit import controls, words
from tests.fakes.loopback import until

pytestmark = only("socket")

BILLING, AGAIN = "Which database should billing use?", "Which database should billing move to?"


@pytest.fixture(autouse=True)
def short(configure):
    configure(max_rounds=1, admins=["ULISTED"])


async def recall(slack, text, **where):
    before = len(slack.whispers)
    assert await slack.command(f"recall {text}", **where) is None
    await until(lambda: len(slack.whispers) > before)
    return slack.whispers[-1][1]


async def test_a_decision_is_recalled_in_its_channel_alone_and_a_person_supersedes_it(bot, slack, model):
    await bot.start()
    first = await bot.decide(BILLING)
    assert f"{BILLING} · approved by Ann" in await recall(slack, "billing database")
    assert "nothing like that" in await recall(slack, "office plants")
    assert "nothing like that" in await recall(slack, "billing database", channel="C2")
    await bot.decide(AGAIN, channel="C2")
    assert BILLING not in model.of("turn")[-1].prompt and BILLING not in words(slack.card)

    await bot.decide(AGAIN)
    assert f"Given from this channel's memory{BILLING} · approved by Ann" in words(slack.card)
    assert BILLING in model.of("turn")[-1].prompt
    assert "superseded" not in await recall(slack, "billing database")
    offer = await slack.offers("Replace it")
    await slack.click("Replace it", offer, user="UBEN")
    await until(lambda: "Ben confirmed that this decision is superseded" in words(slack.thread(first)[-1]))
    assert "since superseded" in await recall(slack, "billing database")
    await slack.click("Keep both", offer)
    await slack.whispered("UANN", "Ben has already answered")
    await until(lambda: not any(map(controls, slack.messages)))

    await bot.decide(BILLING, None)
    assert AGAIN in model.of("turn")[-1].prompt and words(slack.card).count("since superseded") == 1


async def test_a_rejected_verdict_is_never_offered_as_a_decision(bot, slack, model):
    await bot.start()
    await bot.decide(BILLING, "Reject")
    await bot.decide(AGAIN)
    assert BILLING in model.of("turn")[-1].prompt and f"{BILLING} · rejected by Ann" in words(slack.card)
    assert not slack.saying("replace an earlier")


async def test_forget_needs_confirmation_and_the_right_person(bot, slack, stored):
    await bot.start()
    card = await bot.decide("Zanzibar billing database?")
    await recall(slack, "zanzibar billing")
    session = (await bot.state()).id
    assert "Only Ann" in await slack.command(f"forget {session}", user="UBEN")
    assert "Only an admin" in await slack.command("forget channel")
    assert "no such session" in await slack.command(f"forget {session}", channel="C2", user="UADMIN")
    await slack.command(f"forget <https://example.slack.com/archives/C1/p{card['ts'].replace('.', '')}>")
    assert "Only Ann" in (await slack.submit(user="UBEN"))["text"]
    assert b"Zanzibar" in stored()
    assert await slack.submit() is None
    await slack.card_says("Forgotten")
    assert b"Zanzibar" not in stored() and b"measured 100" not in stored()
    assert "nothing like that" in await recall(slack, "zanzibar billing")


@pytest.mark.parametrize("admin", ["UADMIN", "ULISTED"])
async def test_an_admin_forgets_a_channel_while_a_session_runs(bot, slack, model, stored, admin):
    slack.users["ULISTED"] = {"real_name": "Lee"}
    await bot.start()
    await bot.decide("Kept in the other channel?", channel="C2")
    await bot.decide("Zanzibar one?")
    model.hold(lambda call: call.kind == "turn")
    await slack.command("Zanzibar two?")
    await until(lambda: len(model.of("turn")) == 9)
    await slack.command("forget", user=admin)
    await slack.submit(user=admin, text="channel")
    await slack.whispered(admin, "forgotten 2 sessions")
    await until(lambda: all(call.cancelled for call in model.of("turn")[6:]))
    await slack.card_says("Forgotten")
    assert b"Zanzibar" not in stored() and b"Kept in the other" in stored()


async def test_edits_and_deletions_reach_the_log_and_the_prompts(bot, slack, model, stored):
    release = model.hold(lambda call: call.kind == "turn")
    await bot.start()
    await slack.command(BILLING)
    await slack.says("Options")
    typo, secret, aside = [await slack.reply(text) for text in ("Budget is 900", "Token Zanzibar", "Ask Timbuktu")]
    stale = await slack.edit(typo, "Budget is 901", deliver=False)
    await slack.edit(typo, "Budget is 90")
    await slack.event(stale)
    await slack.delete(secret)
    await slack.edit(aside, "// Ask him")
    assert [note.text for note in (await bot.state()).notes] == ["Budget is 90"]
    assert not any(gone in stored() for gone in (b"Zanzibar", b"Timbuktu", b"Budget is 900"))
    release.set()
    await slack.says("Verdict")
    assert '"Budget is 90"' in model.of("verdict")[0].prompt and "Zanzibar" not in model.of("verdict")[0].prompt


async def test_a_reply_deleted_after_the_end_leaves_the_memory_too(bot, slack, stored):
    await bot.start()
    await bot.decide(BILLING, None)
    secret = await slack.reply("Token Zanzibar")
    await slack.click("Approve", slack.card)
    await recall(slack, "billing database")
    await slack.delete(secret)
    assert "approved by Ann" in await recall(slack, "billing database") and b"Zanzibar" not in stored()


async def test_edits_and_deletions_made_while_down_are_read_at_the_start(bot, slack):
    await bot.start()
    await bot.decide(BILLING, None)
    edited, deleted, _ = [await slack.reply(text) for text in ("One", "Two", "Three")]
    await bot.stop()
    await slack.edit(edited, "Uno", deliver=False)
    await slack.delete(deleted, deliver=False)
    await bot.start()

    async def revised():
        return [note.text for note in (await bot.state()).notes] == ["Uno", "Three"]

    await until(revised)


async def test_two_verdicts_that_waited_together_are_reconciled_at_the_second_approval(bot, slack):
    await bot.start()
    first, second = await bot.decide(BILLING, None), await bot.decide(BILLING, None)
    for card in (second, first):
        await slack.click("Approve", card)
    assert (await slack.offers("Replace it"))["thread_ts"] == first["ts"]


async def test_a_change_that_overtakes_its_reply_still_counts(bot, slack, stored):
    await bot.start()
    await bot.decide(BILLING, None)
    secret, typo = [await slack.reply(text, deliver=False) for text in ("Token Zanzibar", "Budget 900")]
    originals = [dict(secret), dict(typo)]
    await slack.delete(secret)
    await slack.edit(typo, "Budget 90")
    for original in originals:
        await slack.event(original)
    assert [note.text for note in (await bot.state()).notes] == ["Budget 90"] and b"Zanzibar" not in stored()
