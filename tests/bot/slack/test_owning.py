"""A team votes, approves together, dissents, looks back and reopens."""

import asyncio
import csv
import io
import json

import pytest
from ruamel.yaml import YAML

from bot.service import jobs
from orchestration.log import team
from tests.bot.conftest import only
from tests.conftest import AGENTS
from tests.fakes.block_kit import controls, words
from tests.fakes.loopback import until
from tests.fakes.model import ballot

pytestmark = only("socket")
QUESTION = "Postgres or DynamoDB for billing?"


async def approve_with(slack, user="UANN", **typed):
    await slack.choose("Approve with conditions…", user=user)
    return await slack.submit(user, **typed)


async def test_a_vote_is_hidden_until_it_closes_and_counts_each_person_once(bot, slack, model, api):
    await bot.start()
    await bot.decide(QUESTION, None)
    await asyncio.gather(*(slack.click("Ask the team", dict(slack.card)) for _ in range(2)))
    poll, calls = await slack.offers("Vote: Postgres"), len(model.calls)
    await asyncio.gather(
        *(slack.click("Vote: Postgres", poll, user) for user in ("UANN", "UBEN", "UADMIN", "UGUEST") * 2)
    )
    await bot.start()
    await slack.click("Vote with a reason", poll, "UBEN")
    await slack.submit("UBEN", option="1", text="Zanzibar <!channel>")
    await slack.click("Vote: DynamoDB", poll, "UBEN")
    await slack.card_says("3 votes so far")
    await slack.click("Details", slack.card)
    here = f"/sessions/{(await bot.state()).id}"
    seen = [slack.messages, slack.views[-1], *[await api("GET", path) for path in (here, f"/api{here}", "/api/audit")]]
    assert "Zanzibar" not in str(seen) and len(slack.saying("asks the team to vote")) == 1
    await slack.click("Close the vote", slack.card, "UBEN")
    await slack.whispered("UBEN", "Only whoever asked")
    await slack.click("Close the vote", slack.card)
    result = words(await slack.says("How the team voted"))
    assert (
        all(text in result for text in ("Postgres: 2", "DynamoDB: 1 Ben", "Ben: Zanzibar"))
        and "channel" not in slack.notified
    )
    await slack.card_says("The team voted: Postgres 2, DynamoDB 1")
    await until(lambda: not controls(slack.find(poll["ts"])))
    await slack.click("Vote: DynamoDB", poll)
    await slack.whispered("UANN", "has closed")
    assert "3 of 3 blind ballots" in words(slack.card) and len(model.calls) == calls


async def test_send_back_closes_the_vote_and_no_model_reads_it(bot, slack, model):
    await bot.start()
    await bot.decide(QUESTION, None)
    await slack.click("Ask the team", slack.card)
    await slack.click("Vote with a reason")
    await slack.submit(option="1", text="Zanzibar")
    await slack.click("Send back", slack.card)
    await slack.submit(text="Again")
    await until(lambda: len(slack.saying("Blind ballots:")) == 2)
    assert len(slack.saying("Ann: Zanzibar")) == 1 and not any("Zanzibar" in call.prompt for call in model.calls)


async def test_a_quorum_counts_people_for_one_option_through_repeats_and_restarts(bot, slack, configure, api):
    configure(quorum=3)
    await bot.start()
    card = dict(await bot.decide(QUESTION, None))
    await asyncio.gather(*(slack.click("Approve", card) for _ in range(3)))
    await bot.start()
    await slack.click("Approve", card)
    await slack.click("Approve another option", card, "UBEN", option="DynamoDB")
    assert await approve_with(slack, "UADMIN", text="Only on RDS") is None
    await slack.card_says("2 of 3 approvals: Ann, Adele (Postgres); Ben (DynamoDB)")
    state = await bot.state()
    decision = {"request": state.approvals.request, "outcome": "approved"}
    assert "in Slack" in (await api("POST", f"/api/sessions/{state.id}/decisions", 409, json=decision))["detail"]
    await asyncio.gather(*(slack.click("Approve", card, "UBEN") for _ in range(2)))
    await slack.card_says("Approved by Ann, Adele, Ben: Postgres")
    (logged,) = (await api("GET", "/api/decisions"))["items"]
    assert (logged["approvers"], logged["conditions"]) == ("Ann, Adele, Ben", "Only on RDS")


async def test_only_an_admin_sets_approvers_and_quorum(bot, slack):
    await bot.start()
    await slack.command("edit test")
    assert "Approvers" not in words(slack.views[-1]) and await slack.submit(name="ours") is None
    await slack.command("edit ours", user="UADMIN")
    assert "more than there are" in (await slack.submit("UADMIN", approvers=["UBEN"], quorum="2"))["quorum"]
    await slack.submit("UADMIN", approvers=["UBEN", "UANN"], quorum="2")
    await slack.command("edit ours")
    await slack.submit(instructions="Be brief")
    room = (await bot.homeroom.directory()).classrooms["ours"]
    assert (room.approvers, room.quorum, room.instructions) == (("UANN", "UBEN"), 2, "Be brief")


async def test_the_owner_is_asked_once_and_the_next_debate_is_told(bot, slack, model, clock, api, stored):
    await bot.start()
    first = await bot.decide(QUESTION, None)
    assert "has passed" in (await approve_with(slack, date="2027-01-31"))["date"]
    await slack.submit(owner="UBEN", date="2027-03-01")
    await slack.card_says("To look at again on 2027-03-01")
    await slack.choose("Record dissent…", user="UADMIN")
    await slack.submit("UADMIN", text="Timbuktu failed on it")
    await slack.card_says("Adele dissents: Timbuktu")
    clock("2027-03-01 13:59")  # Nine in Ann's zone is two in UTC.
    await jobs.chase_approvals(bot.homeroom)
    assert not (await bot.state()).last(team.LookBackAsked)
    clock(minutes=2)
    await asyncio.gather(*(jobs.chase_approvals(bot.homeroom) for _ in range(2)))
    asked = await slack.offers("It went wrong")
    await slack.command("digest now")
    await slack.says("Time to look back (1)")
    await slack.event({"type": "app_home_opened", "tab": "home", "user": "UBEN"})
    await until(lambda: "Say how it turned out" in slack.homes.get("UBEN", ""))
    await slack.reply("It went badly", "UBEN")
    await slack.whispered("UBEN", "buttons above")
    await bot.start()
    await slack.click("It went wrong", asked, "UBEN")
    await slack.submit("UBEN", text="Zanzibar melted")
    await slack.card_says("Ben says: It went wrong. Zanzibar melted")
    await until(lambda: not any(map(controls, slack.thread(first))))
    assert slack.notified.count("UBEN") == len(slack.saying("time to look back")) == 1
    await bot.decide(QUESTION, None)
    assert "went wrong. Zanzibar melted" in model.of("ballot")[-1].prompt and "· it went wrong" in words(slack.card)
    record = {
        each["name"]: (each["right"], each["questions"], each["interval"])
        for each in await api("GET", "/api/track-record")
    }
    assert record == {
        name: (int(name == "test/Cy"), 1, None) for name in ("test", "small", "test/Ada", "test/Bo", "test/Cy")
    }
    await api("DELETE", f"/api/sessions/{(await bot.state(first)).id}")
    assert b"Zanzibar" not in stored() and b"Timbuktu" not in stored() and await api("GET", "/api/track-record") == []


@pytest.mark.parametrize(("button", "status"), [("Approve", "superseded"), ("Reject", "current")])
async def test_reopening_starts_one_linked_session_whose_approval_supersedes(bot, slack, model, button, status):
    await bot.start()
    first = await bot.decide(QUESTION)
    for _ in range(2):
        await slack.choose("Reopen…", first, "UBEN")
    model.script = lambda call: ballot("DynamoDB") if call.kind == "ballot" else None
    refusals = await asyncio.gather(*(slack.submit("UBEN", view, text="Writes grew 100-fold") for view in slack.views))
    assert sorted("looked at again" in str(each) for each in refusals) == [False, True]
    await until(lambda: "Reopened with new evidence" in words(first))
    await slack.card_says("Waiting for a decision")
    assert all(text in model.of("ballot")[-1].prompt for text in ("Writes grew", "DECISION"))
    assert "reopened" in await slack.command("decisions")
    await slack.click(button, slack.card)
    if button == "Reject":
        await slack.submit()
    await until(lambda: "Reopened" not in words(first) and ("Superseded" in words(first)) == (button == "Approve"))
    assert f"{status} · " in await slack.command("decisions postgres run") and not slack.saying("Does this replace")


async def test_the_log_is_searched_everywhere_and_slack_sees_one_channel(bot, slack, api, cli):
    slack.joined.add("DANN")
    await bot.start()
    card = await bot.decide("=ÜBER plan, “A” or B?")
    await bot.decide("Secret or not?", channel="C2")
    await bot.decide("Private or not?", channel="DANN")
    await bot.decide("Rejected or not?", "Reject")
    here = await slack.command("decisions")
    assert "ÜBER" in await slack.command("decisions über") and "No decision" in await slack.command("decisions 100%")
    assert not any(word in here for word in ("Secret", "Private", "Rejected")) and "approved by Ann" in here
    page = await api("GET", "/api/decisions?limit=1")
    (older,) = (await api("GET", f"/api/decisions?cursor={page['next']}"))["items"]
    assert older["link"].endswith(f"/C1/p{card['ts'].replace('.', '')}") and "ÜBER" in await api(
        "GET", "/decisions?q=Über"
    )
    assert json.loads((await cli("decisions", "--json"))[1]) == [*page["items"], older]
    rows = list(csv.DictReader(io.StringIO((await cli("decisions", "plan", "--csv"))[1].removeprefix("\ufeff"))))
    assert [row["question"] for row in rows] == ["'=ÜBER plan, “A” or B?"]
    assert (await cli("look-back", older["id"][:6], "went-wrong", "Too", "slow"))[0] == 0
    assert "Too slow" in (await cli("decisions", "slow"))[1] and "too few" in (await cli("track-record"))[1]


@pytest.mark.parametrize("option", ["0", "1"])
async def test_a_decision_record_is_madr(bot, slack, cli, option):
    slack.users["UANN"]["real_name"] = 'Ann: "#1"'
    await bot.start()
    await bot.decide(f"{QUESTION}\n# Not a heading", None)
    assert await approve_with(slack, option=option, text="Only on RDS") is None
    await slack.command("export adr")
    (upload,) = await until(lambda: slack.uploads)
    _, front, body = (await cli("export", (await bot.state()).id, "--format", "adr"))[1].split("---\n", 2)
    fields, headings = YAML().load(front), [line for line in body.splitlines() if line.startswith("#")]
    assert (fields["status"], fields["decision-makers"]) == ("accepted", ['Ann: "#1"']) and upload["data"].startswith(
        b"---"
    )
    drivers = ["## Decision Drivers"] * (option == "0")
    required = ["## Context and Problem Statement", *drivers, "## Considered Options", "## Decision Outcome"]
    assert headings[1 : len(required) + 1] == required
    assert f'Chosen option: "{["Postgres", "DynamoDB"][int(option)]}", because' in body and "Only on RDS" in body
    assert ("Failover takes a minute" in body) == (option == "0")


async def test_one_person_cannot_replace_what_took_a_quorum_and_conditions_are_seen_and_kept(bot, slack, configure):
    configure(quorum=2, others={"easy": {"agents": AGENTS}})
    await bot.start()
    await bot.decide(QUESTION, None)
    await approve_with(slack, text="Only on RDS")
    await slack.card_says("Ann: Conditions: “Only on RDS”")
    await approve_with(slack, owner="UBEN")
    await slack.click("Approve", slack.card, "UADMIN")
    await bot.decide(f"{QUESTION} --classroom easy")
    await slack.click("Replace it")
    await slack.whispered("UANN", "took 2 approvals")
    assert "Only on RDS" in (listed := await slack.command("decisions about billing")) and "superseded" not in listed


async def test_dissent_goes_with_its_verdict_and_a_superseded_decision_is_not_looked_back_on(bot, slack, clock):
    await bot.start()
    first = await bot.decide(QUESTION, None)
    await slack.choose("Record dissent…")
    await slack.submit(text="Wrong")
    await slack.click("Send back", first)
    await slack.submit(text="Again")
    await until(lambda: len(slack.saying("Blind ballots:")) == 2 and "Approve" in controls(first))
    await approve_with(slack, date="2027-03-01")
    await bot.decide(QUESTION)
    await slack.click("Replace it")
    clock(days=40)
    await jobs.chase_approvals(bot.homeroom)
    state = await bot.state(first)
    assert state.last(team.LookBackAsked).skipped and not team.dissent(state)


async def test_a_fork_keeps_a_direct_message_out_of_the_log(bot, slack, api):
    slack.joined.add("DANN")
    await bot.start()
    session = (await bot.state(await bot.decide("Fire Ben or not?", channel="DANN"))).id
    seq = (await api.events(session, "spoke"))[0]["seq"]
    fork = await api.at_rest((await api("POST", f"/api/sessions/{session}/forks", json={"seq": seq}))["id"])
    decision = {"request": fork["waiting_for"][0]["request"], "outcome": "approved"}
    await api("POST", f"/api/sessions/{fork['id']}/decisions", json=decision)
    assert (await api("GET", "/api/decisions"))["items"] == []
