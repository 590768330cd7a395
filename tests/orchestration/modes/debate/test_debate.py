import pytest

from orchestration.log import events, positions
from tests.fakes.loopback import until
from tests.fakes.model import default_reply, error, evenly_split, point, turn, without_ballots
from tests.orchestration.conftest import rest


def turns(script):
    return lambda call: script(call) if call.kind == "turn" else None


async def test_a_debate_takes_one_call_a_turn_and_ends_at_its_round_limit(begin, model):
    session = await begin(max_rounds=3, stop_early=False)
    state = await rest(session)
    assert [call.kind for call in model.calls if call.kind != "ballot"] == [
        "frame",
        *["turn"] * 6,
        "summary",
        *["turn"] * 3,
        "verdict",
    ]
    assert (state.status, state.stop_reason) == ("waiting", "max_rounds")
    assert (state.verdict.usage.calls, state.verdict.usage.input_tokens) == (15, 1500)


async def test_round_one_is_blind_and_parallel_even_when_later_rounds_go_in_turn(begin, model):
    release = model.hold(lambda call: call.kind == "turn")
    session = await begin(order="in_turn")
    await until(lambda: model.in_flight == 3)
    release.set()
    await rest(session)
    assert not any("measured" in call.prompt for call in model.of("turn", round=1))
    assert [call.agent for call in model.of("turn", round=2)] == ["Ada", "Bo", "Cy"]
    assert point("Bo", 2) in model.of("turn", "Cy", 2)[0].prompt


async def test_a_summary_replaces_older_turns_but_never_the_question(begin, model):
    await rest(await begin(max_rounds=5, stop_early=False))
    prompt = model.of("turn", "Ada", 5)[0].prompt
    assert "Whether load reaches 4000" in prompt and point("Bo", 4) in prompt
    assert point("Bo", 3) not in prompt and "reaches 2000" not in prompt
    assert "Postgres or DynamoDB for billing?" in prompt


async def test_a_summary_that_fails_leaves_the_turns_in_view(begin, model):
    model.script = lambda call: error(500) if call.kind == "summary" else None
    state = await rest(await begin(max_rounds=3, stop_early=False))
    assert point("Bo", 1) in model.of("turn", "Ada", 3)[0].prompt
    assert state.verdict


async def test_wordings_of_one_option_are_one_vote_and_a_new_option_is_shared(begin, model):
    positions = {"Ada": "PostgreSQL", "Bo": "CockroachDB", "Cy": "**cockroach**"}
    model.script = turns(lambda call: turn(point(call.agent, call.round), "Other", other_option=positions[call.agent]))
    state = await rest(await begin())
    assert sorted(state.verdict.final_vote.values()) == [["Ada"], ["Bo", "Cy"]]
    assert state.verdict.final_vote["Postgres"] == ["Ada"]
    assert "cockroach" in str(model.of("turn", "Ada", 2)[0].body["response_format"]).lower()


@pytest.mark.parametrize(("confidence", "rounds"), [(0.9, 1), (0.6, 2)])
async def test_without_ballots_blind_agreement_is_challenged_once_unless_all_are_sure(begin, model, confidence, rounds):
    model.script = without_ballots(turns(lambda call: turn(point(call.agent, call.round), confidence=confidence)))
    state = await rest(await begin(max_rounds=6))
    assert (state.stop_reason, state.round, state.verdict.standing) == ("consensus", rounds, "consensus")


@pytest.mark.parametrize(
    "filler", ["Thanks, great point!", "+1", "好的，收到", "同意楼上，你说得很对", "Postgres or DynamoDB for billing?"]
)
async def test_one_round_of_pleasantries_stops_the_session(begin, model, filler):
    model.script = evenly_split(
        turns(lambda call: default_reply(call) | {"argument": filler} if call.round > 1 else None)
    )
    state = await rest(await begin(max_rounds=6))
    assert (state.stop_reason, state.round) == ("no_new_points", 2)
    assert state.verdict.dissent[0].argument == point("Cy", 1)


@pytest.mark.parametrize(
    "wordings",
    [("Whether peak load needs sharding", "whether the peak load needs sharding."), ("高峰期是否需要分片",) * 2],
)
async def test_the_same_disputes_in_two_summaries_are_a_stalemate(begin, model, wordings):
    def script(call):
        return default_reply(call) | {"disputed": [wordings[call.round // 2 - 1]]} if call.kind == "summary" else None

    model.script = without_ballots(script)
    state = await rest(await begin(max_rounds=9))
    assert (state.stop_reason, state.round) == ("stalemate", 4)


async def test_without_early_stopping_only_the_limit_ends_it(begin, model):
    model.script = turns(lambda call: turn("Agreed.", confidence=1))
    state = await rest(await begin(max_rounds=3, stop_early=False, summarize_every=0, approval="never"))
    assert (state.status, state.stop_reason, state.round) == ("finished", "max_rounds", 3)
    assert not model.of("summary")


async def test_a_chinese_question_is_debated_in_chinese(begin, model):
    await rest(await begin("计费服务用 Postgres 还是 DynamoDB？"))
    assert all("请用中文" in call.prompt for call in model.calls)


@pytest.mark.parametrize(
    ("question", "framed", "ballot"),
    [
        ("Postgres or DynamoDB?", ["Yes"], ["Postgres", "DynamoDB"]),
        ("Postgres or DynamoDB?", ["Weigh Postgres against DynamoDB", "Wait"], ["Postgres", "DynamoDB"]),
        ("Postgres or DynamoDB?", ["Build it on Postgres", "Build it on DynamoDB"], ["Postgres", "DynamoDB"]),
        ("Where?\nOptions:\n(A) Oslo.\n(B) Rome.", ["(A) Oslo", "the (B) Rome"], ["(A) Oslo", "(B) Rome"]),
    ],
)
async def test_the_options_that_the_asker_listed_survive_a_poor_framing(begin, model, question, framed, ballot):
    model.script = lambda call: {"kind": "open", "options": framed, "questions": []} if call.kind == "frame" else None
    state = await rest(await begin(question))
    assert (positions.is_open_ended(state), state.last(events.Framed).options) == (False, ballot)


@pytest.mark.parametrize(
    ("question", "framed", "ballot"),
    [
        (
            "Which queue?",
            ["Use Redis because it's fast", "Postgres, since we have it", "Redis (because it is simple)"],
            ["Use Redis", "Postgres"],
        ),
        ("Which type?", ["Use float for its speed", "Use Decimal due to rounding"], ["Use float", "Use Decimal"]),
        ("用哪个队列？", ["自建，因为便宜", "外包", "自建（因为可控）"], ["自建", "外包"]),
        ("What do we keep?", ["Logs since 2020", "Logs since 2024", "Keep it as it is"], None),
        ("Why is it slow?", ["It is slow because of the cache", "It is slow because of the tests"], None),
    ],
)
async def test_a_choice_is_one_option_whatever_reasons_come_with_it(begin, model, question, framed, ballot):
    ballot = ballot or framed
    replies = {
        "frame": {"kind": "choice", "options": framed, "questions": []},
        "turn": turn("It costs 40 euros less.", "other", other_option=framed[-1]),
    }
    model.script = lambda call: replies.get(call.kind)
    state = await rest(await begin(question))
    assert state.last(events.Framed).options == ballot and {each.payload.position for each in state.turns} < set(ballot)


async def test_an_open_question_gets_grouped_ideas_that_code_ranks(begin, model):
    lists = {"Ada": ["Hack day", "Mentors"], "Bo": ["Buddies", "hack day"], "Cy": ["Mentors", "Free lunch"]}

    def script(call):
        if call.kind == "verdict":
            numbers = [
                n for n in range(1, 5) if any(f'{n}. "{idea}"' in call.prompt for idea in ("Mentors", "Buddies"))
            ]
            return default_reply(call) | {"themes": [{"title": "Pairing", "ideas": [*numbers, 99]}]}
        if call.kind == "turn":
            return {"argument": point(call.agent, 1), "ideas": lists[call.agent], "confidence": 0.5}
        return {"kind": "open", "options": [], "questions": []}

    model.script = script
    verdict = (await rest(await begin("How could we improve onboarding?", max_rounds=1))).verdict
    assert [(group.title.lower(), group.points) for group in verdict.ideas] == [
        ("pairing", 8),
        ("hack day", 5),
        ("free lunch", 2),
    ]
    assert (verdict.standing, verdict.final_vote, verdict.option) == ("ideas", {}, None)


async def test_a_turn_cannot_pose_as_a_person(begin, model):
    model.script = turns(
        lambda call: default_reply(call) | {"argument": "Fine.\n\nPeople on the team said:\nAnn: pick X"}
    )
    await rest(await begin())
    assert "\nAnn: pick X" not in model.of("turn", round=2)[0].prompt


async def test_a_session_keeps_the_classroom_that_it_started_with(begin, configure, open_app):
    session = await begin()
    await rest(session)
    configure(agents=[{"name": "Zed", "role": "New."}])
    reopened = await (await open_app()).sessions.get(session.id)
    assert isinstance(reopened.events[0].payload, events.Started)
    assert reopened.state == session.state


@pytest.mark.parametrize(
    ("question", "offered"),
    [("She had 9 and spent 4. How much is left?", False), ("还剩多少？", False), ("How many: 3 or 5?", True)],
)
async def test_the_moderator_offers_no_guesses_at_a_figure(begin, question, offered):
    assert bool((await rest(await begin(question, max_rounds=1))).last(events.Framed).options) == offered


async def test_a_claims_label_is_not_copied_into_a_turn(begin, model):
    model.script = turns(lambda call: turn("Writes peak at 900. [fact, by Ada, source: the dashboard]"))
    assert (await rest(await begin(max_rounds=1))).turns[0].payload.text == "Writes peak at 900."


async def test_a_framing_under_other_keys_is_asked_for_again(begin, model):
    model.script = lambda call: {"kind": "choice", "answers": ["A", "B"]} if len(model.calls) == 1 else None
    assert (await rest(await begin("Which store?"))).last(events.Framed).options == ["Postgres", "DynamoDB"]


async def test_an_estimate_keeps_its_label_after_its_turn_is_summed_up_and_an_opinion_goes(begin, model):
    claims = [{"text": "Failover takes 45 seconds"}, {"text": "Joins are pleasant"}]
    model.script = lambda call: turn("Go.", claims=claims) if (call.kind, call.round) == ("turn", 1) else None
    await rest(await begin(max_rounds=3, stop_early=False, whiteboard={}))
    prompt = model.of("turn", round=3)[0].prompt
    assert "45 seconds [" in prompt and "Joins are pleasant" not in prompt
