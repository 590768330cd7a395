"""Who speaks in a debate, and what each is shown."""

import pytest

from orchestration.people import actions
from tests.conftest import AGENTS
from tests.fakes.model import default_reply, evenly_split, point, turn, without_ballots
from tests.orchestration.conftest import ANN, rest, turns_in

ADA, BO, CY = AGENTS


def speakers(state, round_number=2):
    return [spoke.agent for spoke in turns_in(state, round_number)]


@pytest.mark.parametrize("said", ["Role: **Data\\_Analyst**.", {"next": "data analyst"}])
async def test_the_moderator_picks_within_the_limit_on_consecutive_turns(begin, model, said):
    release = model.hold(lambda call: (call.kind, call.agent, call.round) == ("turn", "Bo", 1))
    model.script = lambda call: said if call.kind == "floor" else release.set() if call.agent == "Cy" else None
    session = await begin(order="chosen", agents=[{"name": "Data_Analyst", "role": "Counts."}, BO, CY])
    assert speakers(await rest(session))[:2] == ["Data_Analyst"] * 2 and speakers(session.state)[2] != "Data_Analyst"


async def test_with_nobody_named_the_turn_goes_to_whoever_has_waited_longest(begin):
    state = await rest(await begin(order="chosen"))
    assert speakers(state) == speakers(state, 1)


async def test_the_floor_goes_to_the_people_once_a_round_and_a_reply_takes_it_back(begin, model):
    model.script = lambda call: {"next": "the team", "question": "How many rows?"} if call.kind == "floor" else None
    session = await begin(order="chosen")
    assert (await rest(session)).status == "waiting" and not speakers(session.state)
    await actions.steer(session, ANN, "Nine million")
    assert (await rest(session)).verdict and "Nine million" in model.of("turn", round=2)[0].prompt


async def test_a_speaker_that_is_named_under_another_key_still_gets_the_floor(begin, model):
    model.script = lambda call: {"speaker": "Cy", "question": "Why?"} if call.kind == "floor" else None
    assert speakers(await rest(await begin(order="chosen")))[0] == "Cy"


async def test_an_agent_may_cut_in_once_a_round(begin, model):
    model.script = lambda call: (
        turn("Wrong: 900 writes at peak.")
        if (call.agent, call.round) == ("Cy", 2) and not model.of("turn", "Bo", 2)
        else None
    )
    state = await rest(await begin(order="in_turn", agents=[ADA, BO, CY | {"can_interrupt": True}]))
    assert speakers(state) == ["Ada", "Cy", "Bo", "Cy"] and "900 writes" in model.of("turn", "Bo", 2)[0].prompt


async def test_a_silent_agent_only_answers_people_and_is_not_missed(begin, model):
    session = await begin(agents=[ADA, BO | {"can_speak": False}, CY])
    await actions.steer(session, ANN, "Bo, your view?")
    state = await rest(session)
    assert not model.of("turn", "Bo") and model.of("answer", "Bo") and not state.verdict.caveats


async def test_briefings_are_private_and_subscriptions_narrow_the_view(begin, model):
    agents = [ADA | {"briefing": "The vendor is going bust"}, BO | {"subscribe": {"senders": ["Cy"]}}, CY]
    await rest(await begin(agents=agents, summarize_every=1))
    assert {call.agent for call in model.calls if "going bust" in call.prompt} == {"Ada"}
    bo = model.of("turn", "Bo", 2)[0].prompt
    assert point("Cy", 1) in bo and point("Ada", 1) not in bo and "Money needs transactions" not in bo


async def test_addressing_passing_and_moving_to_close(begin, model):
    def script(call):
        if (call.kind, call.round) == ("turn", 2):
            return default_reply(call) | {"to": "Bo"} if call.agent == "Ada" else turn("", move="pass")
        return default_reply(call) | {"move": "close"} if call.kind == "turn" and call.agent != "Cy" else None

    model.script = without_ballots(script)
    state = await rest(await begin(max_rounds=6))
    assert speakers(state) == ["Ada"] and turns_in(state, 2)[0].to == "Bo"
    assert (state.stop_reason, state.round, len(state.missed_turns)) == ("completed", 3, 0)


async def test_a_round_in_which_all_pass_ends_the_debate(begin, model):
    model.script = evenly_split(lambda call: turn("", move="pass") if (call.kind, call.round) == ("turn", 2) else None)
    assert (await rest(await begin(max_rounds=6))).stop_reason == "no_new_points"
