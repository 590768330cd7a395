"""Agents argue in the open, and blind ballots decide."""

import time
from datetime import UTC, datetime

import pytest

from bot.narration import verdicts
from bot.narration.standing import progress
from orchestration.log import ballots, events
from orchestration.people import actions
from orchestration.people.forgetting import revise_reply
from orchestration.reports.report import report
from tests.conftest import AGENTS, SHOP
from tests.fakes.loopback import until
from tests.fakes.model import ballot, default_reply, evenly_split, point, turn
from tests.orchestration.conftest import ANN, rest

ADA, BO, CY = AGENTS


def casting(*answers, script=lambda call: None):
    remaining = iter(answers)
    return lambda call: ballot(next(remaining)) if call.kind == "ballot" else script(call)


def framed_as(**frame):
    return lambda call: {"kind": "choice", "options": [], "questions": []} | frame if call.kind == "frame" else None


async def test_ballots_decide_against_the_agents_who_are_then_the_dissent(begin, model):
    model.script = casting(*["DynamoDB"] * 3)
    state = await rest(await begin(max_rounds=6))
    assert (state.stop_reason, state.round) == ("clear_count", 1)
    assert verdicts.title(state.verdict) == "DynamoDB (3 of 3 blind ballots: clear)"
    assert state.verdict.final_vote == {"Postgres": ["Ada", "Bo"], "DynamoDB": ["Cy"]}
    assert {each.agent for each in state.verdict.dissent} == {"Ada", "Bo"}


@pytest.mark.parametrize(
    "keys",
    [
        {"agents": [ADA | {"tools": ["stock"]}, BO, CY], "tools": SHOP},
        {"agents": [ADA | {"briefing": "The audit needs joins."}, BO, CY]},
        {"order": "in_turn"},
    ],
)
async def test_a_clear_count_that_is_opposed_gets_one_round_where_that_could_change_it(begin, shop, keys):
    state = await rest(await begin(max_rounds=6, **keys))
    assert (state.stop_reason, state.round) == ("clear_count", 2)


async def test_a_sum_with_a_close_count_is_counted_again_after_one_round(begin, model):
    model.script = casting(*"121212123", *"222", script=framed_as(checkable=True))
    state = await rest(await begin("How many seats?", max_rounds=6))
    assert (state.verdict.option, state.round) == ("2", 1)


async def test_a_ballot_sees_no_role_name_or_position_and_the_options_rotate(begin, model):
    model.script = evenly_split()
    await rest(await begin())
    hidden = [text for agent in AGENTS for text in (agent["name"], agent["role"])]
    assert not any(text in call.prompt for text in hidden for call in model.of("ballot"))
    assert {call.prompt.rindex("- Postgres") < call.prompt.rindex("- DynamoDB") for call in model.of("ballot")} == {
        True,
        False,
    }


async def test_a_close_count_stops_at_nine_and_is_counted_again_with_the_points_made(begin, model):
    model.script = evenly_split()
    state = await rest(await begin(max_rounds=6))
    assert [len(count.ballots) for count in ballots.counts(state)] == [9, 9]
    assert ["measured 200 writes" in call.prompt for call in model.of("ballot")] == [False] * 9 + [True] * 9
    assert (state.stop_reason, state.round) == ("stalemate", 2)
    assert "too close to be sure" in verdicts.title(state.verdict)


@pytest.mark.parametrize(("checkable", "rounds"), [(False, 2), (True, 1)])
async def test_points_from_sides_taken_before_the_briefings_were_pooled_break_no_tie(begin, model, checkable, rounds):
    def script(call):
        return default_reply(call) | {"share": [1], "checkable": checkable}

    model.script = evenly_split(script)
    state = await rest(await begin(agents=[ADA | {"briefing": "The audit needs joins."}, BO, CY], max_rounds=6))
    assert (state.stop_reason, state.round, len(model.of("ballot"))) == ("stalemate", rounds, 9)


async def test_the_lean_shows_while_the_agents_still_write(begin, model):
    model.hold(lambda call: call.kind == "turn")
    session = await begin()
    await until(lambda: len(session.state.payloads(events.Balloted)) == 3)
    assert "Postgres" in progress(session.state) and not session.state.turns


async def test_a_sum_with_a_clear_count_needs_no_talk(begin, model):
    model.script = casting(
        "$8,000", "8000", "8,000 dollars", script=framed_as(checkable=True, questions=["What does a seat cost?"])
    )
    state = await rest(await begin("How much is 16 seats at $500?", max_rounds=6))
    assert [call.kind for call in model.calls] == ["frame", *["ballot"] * 3, "verdict"]
    assert state.last(events.Framed).questions == []
    assert list(state.verdict.count.votes.values()) == [3] and state.stop_reason == "clear_count"


async def test_a_moderators_guesses_at_a_sum_are_not_on_the_ballot(begin, model):
    model.script = framed_as(checkable=True, options=["The total of all seats", "12"])
    assert (await rest(await begin("What is the total?", max_rounds=1))).last(events.CountOpened).options == []


async def test_only_what_is_disclosed_reaches_the_ballots_and_code_copies_it(begin, model):
    model.script = lambda call: default_reply(call) | {"share": [2], "cites": [1]} if call.kind != "ballot" else None
    state = await rest(await begin(agents=[ADA | {"briefing": "My cat is ill. The audit needs joins."}, BO]))
    assert all("The audit needs joins." in call.prompt for call in model.of("ballot")) and model.of("ballot")
    assert {call.agent for call in model.calls if "My cat" in call.prompt} == {"Ada"}
    shown = verdicts.headline(state.verdict, state)
    assert "From Ada" in shown and "audit" not in shown
    reported = report(state, state.verdict.usage)
    assert [(each.number, each.text) for each in reported.evidence] == [(1, "The audit needs joins.")]
    assert [each.answer for each in reported.ballots] == ["Postgres"] * 3


async def test_new_evidence_overturns_a_clear_count(begin, model):
    model.script = casting(*["Postgres"] * 3, *["DynamoDB"] * 3)
    first = (await rest(session := await begin())).verdict
    await actions.act(session, "send_back", ANN, request=session.state.approvals.request, note="We have no DBA")
    assert (first.option, (await rest(session)).verdict.option) == ("Postgres", "DynamoDB")
    assert all(first.recommendation in call.prompt for call in model.of("turn", round=3)) and model.of("turn", round=3)


async def test_the_moderator_groups_wordings_once_but_never_two_figures(begin, model):
    def script(call):
        groups = {"groups": [{"same": [1, 2]}, {"same": [3, 4]}]}
        return groups if call.kind == "grouping" else framed_as(checkable=True)(call)

    model.script = casting(
        *["The cook", "Our chef", "70", "70,000"], *["The cook", "our chef", "70", "70,000"], "The cook", script=script
    )
    state = await rest(await begin("Who did it?"))
    assert state.verdict.count.votes == {"The cook": 5, "70": 2, "70,000": 2} and len(model.of("grouping")) == 1


async def test_a_wording_that_makes_a_clear_count_look_less_sure_is_grouped_too(begin, model):
    def script(call):
        return {"groups": [{"same": [1, 2]}]} if call.kind == "grouping" else None

    model.script = casting("Postgres", "The relational one", *["Postgres"] * 3, script=script)
    assert (await rest(await begin())).verdict.count.votes == {"Postgres": 5}


async def test_none_is_a_real_answer(begin, model):
    def script(call):
        return turn("No cache.", "Other", other_option="None") if call.kind == "turn" else None

    model.script = casting(*["None"] * 3, script=script)
    verdict = (await rest(await begin("Which cache do we need?"))).verdict
    assert (verdict.option, list(verdict.final_vote)) == ("None", ["None"])


@pytest.mark.parametrize(("best", "doubts"), [("DynamoDB", True), ("Other", True), ("PostgreSQL", False)])
async def test_a_moderator_that_would_pick_another_answer_is_shown_as_dissent(begin, model, best, doubts):
    doubt = {"best": best, "objection": "The load is too high."}
    model.script = lambda call: default_reply(call) | doubt if call.kind == "verdict" else None
    state = await rest(await begin())
    assert state.verdict.option == "Postgres"
    assert ("doubts the count: The load is too high" in verdicts.headline(state.verdict, state)) == doubts


async def test_models_are_spread_over_agents_and_ballots(begin, model, configure, monkeypatch):
    mixed = {"agents": AGENTS, "models": ["a", "b"], "max_rounds": 1}
    await begin(models={name: {"model": name} for name in "ab"}, others={"test": mixed})
    await until(lambda: model.of("verdict"))
    assert {call.agent: call.body["model"] for call in model.of("turn")} == {"Ada": "a", "Bo": "b", "Cy": "a"}
    assert sorted(call.body["model"] for call in model.of("ballot")) == ["a", "a", "b"]


async def test_code_names_the_speakers_in_a_summary(begin, model):
    agreed = {"agreed": ["Bo says that refunds need joins across invoices"]}

    def script(call):
        if (call.kind, call.agent) == ("turn", "Ada"):
            return turn("Refunds need joins across invoices.")
        if (call.kind, call.agent) == ("turn", "Cy"):
            return turn("Refunds and invoices can do without joins.", "DynamoDB")
        return default_reply(call) | agreed if call.kind == "summary" else None

    model.script = script
    (line,) = (await rest(await begin(max_rounds=3, stop_early=False))).last(events.Summarized).agreed
    assert line.endswith("(Ada)") and "Bo" not in line


@pytest.mark.parametrize("kind", ["frame", "turn", "ballot", "verdict"])
async def test_every_prompt_has_the_date(begin, model, kind):
    state = await rest(await begin(max_rounds=1))
    assert f"{datetime.fromtimestamp(state.started_at, UTC):%Y-%m-%d}" in model.of(kind)[0].prompt


async def test_an_open_question_has_no_ballots(begin, model):
    model.script = lambda call: turn(point(call.agent, 1), ideas=["A picnic"]) if call.kind == "turn" else None
    assert (await rest(await begin(outcome="ideas"))).verdict.standing == "ideas" and not model.of("ballot")


async def test_a_ballot_that_read_a_reply_keeps_no_reasoning_to_outlive_it(begin, model):
    await rest(session := await begin())
    await actions.act(session, "send_back", ANN, request=session.state.approvals.request, note="We have no DBA")
    kept = [bool(each.reasoning) for each in (await rest(session)).payloads(events.Balloted)]
    assert kept == [True] * 3 + [False] * 3


async def test_advice_that_names_the_winner_in_other_words_is_no_dissent(begin, model):
    advice = {"recommendation": "Choose Postgres over DynamoDB."}

    def script(call):
        framed = framed_as(options=["Stay on Postgres", "DynamoDB"])(call)
        return default_reply(call) | advice if call.kind == "verdict" else framed

    model.script = casting(*["Stay on Postgres"] * 3, script=script)
    verdict = (await rest(await begin("Which store?"))).verdict
    assert (verdict.recommendation, verdict.objection) == (advice["recommendation"], "")


async def test_a_reply_edited_during_the_verdict_changes_the_count_and_the_reason_to_stop(begin, model):
    def agreeing(call):
        return turn(point(call.agent, call.round)) if call.kind == "turn" else None

    model.script = casting(*["Postgres"] * 3, *["DynamoDB"] * 3, script=agreeing)
    frame, verdict = (model.hold(lambda call, kind=kind: call.kind == kind) for kind in ("frame", "verdict"))
    session = await begin(max_rounds=6)
    await actions.steer(session, ANN, "We need joins.", "r1")
    frame.set()
    await until(lambda: model.of("verdict"))
    assert session.state.closed == "consensus"
    await revise_reply(begin.homeroom.sessions, session, "r1", "We need no joins.", time.time())
    await until(lambda: len(model.of("verdict")) > 1)
    verdict.set()
    concluded = (await rest(session)).verdict
    assert (concluded.option, concluded.stop_reason) == ("DynamoDB", "clear_count")


@pytest.mark.parametrize(
    ("from_b", "caveat"),
    [
        (ballot("DynamoDB"), "The ballots split by model: a for Postgres; b for DynamoDB."),
        ("Hard to say.", "No ballot of b could be counted."),
    ],
)
async def test_the_verdict_says_when_mixed_models_split_or_one_gave_nothing(begin, model, from_b, caveat):
    model.script = lambda call: from_b if (call.kind, call.body["model"]) == ("ballot", "b") else None
    mixed = {"agents": AGENTS, "models": ["a", "b"], "max_rounds": 1}
    state = await rest(await begin(models={name: {"model": name} for name in "ab"}, others={"test": mixed}))
    assert caveat in state.verdict.caveats


async def test_a_number_in_brackets_stays_only_if_there_is_such_evidence(begin, model):
    said = {"argument": "It fits [1]. It scales [7].", "reasons": ["It fits [1]", "It scales [7]"], "cites": [1]}
    model.script = lambda call: default_reply(call) | said if call.kind in ("turn", "verdict") else None
    release = model.hold(lambda call: call.kind == "frame")
    await actions.steer(session := await begin(), ANN, "We have $8,000")
    release.set()
    state = await rest(session)
    assert (state.turns[0].payload.text, state.verdict.reasons) == (
        "It fits [1]. It scales.",
        ["It fits [1]", "It scales"],
    )
