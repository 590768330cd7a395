import pytest

from orchestration.classrooms.classroom import Classroom
from orchestration.log import events
from orchestration.modes.pipeline import flow
from orchestration.modes.pipeline.flow import graph
from orchestration.modes.registry import define
from orchestration.people import actions
from tests.conftest import AGENTS
from tests.fakes.loopback import until
from tests.fakes.model import work
from tests.orchestration.conftest import ANN, rest

ADA, BO, CY = AGENTS
TOTAL = {"properties": {"totalCost": {"type": "number"}}, "required": ["totalCost"]}


def speakers(state):
    return [product.payload.agent for product in state.logged(events.Produced)]


async def test_stages_run_in_order_on_whole_inputs_and_never_see_private_reasoning(begin, model):
    long = "Row of figures. " * 400
    model.script = lambda call: (
        f'<think>secret</think>{{"result": "{long}", "conclusion": "Cheap."}}' if call.agent == "Ada" else None
    )
    state = await rest(await begin(mode="pipeline"))
    assert speakers(state) == ["Ada", "Bo", "Cy"] and len(model.calls) == 3
    bo, cy = model.calls[1].prompt, model.calls[2].prompt
    assert long.strip() in bo and "secret" not in bo and "Cheap." in cy and "Row of figures" not in cy
    assert (state.stop_reason, state.verdict.result) == ("completed", "All of Cy's work.")


async def test_independent_stages_run_together_and_go_on_while_one_waits_for_approval(begin, model):
    release = model.hold(lambda call: True)
    agents = [ADA | {"approval": True}, BO | {"after": []}, CY | {"after": ["Ada", "Bo"]}]
    session = await begin(mode="pipeline", agents=agents)
    await until(lambda: model.in_flight == 2)
    release.set()
    state = await rest(session)
    assert state.status == "waiting" and sorted(speakers(state)) == ["Ada", "Bo"]
    await actions.act(session, "send_back", ANN, request=state.approvals.holds[0].seq, note="Use euros")
    state = await rest(session)
    assert "Use euros" in model.calls[-1].prompt and "All of Ada's work" in model.calls[-1].prompt
    await actions.act(session, "approve", ANN, request=state.approvals.holds[0].seq)
    assert (await rest(session)).verdict.outcome == "3 of 3 stages done"


@pytest.mark.parametrize(("note", "again"), [("Shorter", ["Cy"]), ("Bo missed the tax", ["Bo", "Cy"])])
async def test_send_back_redoes_the_named_stage_and_what_follows_it(begin, note, again):
    session = await begin(mode="pipeline")
    await actions.act(session, "send_back", ANN, request=(await rest(session)).approvals.request, note=note)
    assert speakers(await rest(session))[3:] == again


async def test_a_bad_output_is_retried_with_the_error(begin, model):
    model.script = lambda call: {"totalCost": 12 if "is not of type" in call.prompt else "twelve"}
    state = await rest(await begin(mode="pipeline", agents=[ADA | {"output": TOTAL}]))
    assert state.verdict.data == {"totalCost": 12} and len(model.calls) == 2


async def test_an_output_that_stays_bad_goes_to_a_person_who_may_end_it(begin, model):
    model.script = lambda call: {"cost": 1}
    session = await begin(mode="pipeline", agents=[ADA | {"output": TOTAL}, BO])
    (hold,) = (await rest(session)).approvals.holds
    assert "'totalCost' is a required property" in hold.payload.why
    await actions.act(session, "reject", ANN, request=hold.seq)
    assert (await rest(session)).stop_reason == "stopped" and not model.of("work")


async def test_inputs_that_do_not_fit_are_never_cut(begin, model):
    model.script = lambda call: work("账单" * 2000)
    small = {"small": {"model": "tiny", "context_window": 2048}}
    session = await begin(mode="pipeline", agents=[ADA, BO | {"model": "small"}], models=small)
    assert "nothing was cut" in (await rest(session)).failure and len(model.calls) == 1
    await actions.act(session, "wrap_up", ANN)
    assert (await rest(session)).verdict.caveats == ["The stage Bo was not finished."]


def test_a_stage_may_be_listed_before_what_it_waits_for():
    room = define({"mode": "pipeline", "agents": [ADA | {"after": ["Bo"]}, BO, CY]})
    assert graph(room) == {"Ada": ("Bo",), "Bo": (), "Cy": ("Bo",)}


def test_a_stored_classroom_opens_with_keys_and_values_that_the_config_would_refuse():
    stored = define({"mode": "pipeline", "agents": [ADA, BO]}).model_dump(mode="json")
    stored["agents"][1] |= {"role": "x" * 9000, "renamed": True, "output": {"type": "nothing"}}
    assert flow.graph(Classroom.model_validate(stored | {"gone": 1})) == {"Ada": (), "Bo": ("Ada",)}
