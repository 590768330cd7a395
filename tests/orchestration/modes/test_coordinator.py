import pytest

from orchestration.modes.coordinator.state import Planned, subtasks
from orchestration.people import actions
from tests.conftest import AGENTS
from tests.fakes.loopback import until
from tests.fakes.model import error, subtask, work
from tests.orchestration.conftest import ANN, rest

ADA, BO, CY = AGENTS


def planning(*subtasks):
    return lambda call: {"subtasks": subtasks} if (call.kind, call.round) == ("plan", 1) else None


async def test_workers_see_only_what_they_need_and_the_lead_only_summaries(begin, model):
    release = model.hold(lambda call: call.kind == "work")
    session = await begin(mode="coordinator")
    await until(lambda: model.in_flight == 2)
    release.set()
    state = await rest(session)
    (cy,), (lead,) = model.of("work", "Cy"), model.of("synthesis")
    assert "All of Ada's work" in cy.prompt and "Bo is done" not in cy.prompt and "Do T2" not in cy.prompt
    assert "Bo is done" in lead.prompt and "All of" not in lead.prompt
    assert (state.stop_reason, state.verdict.result, len(state.verdict.conclusions)) == (
        "completed",
        "The parts, joined.",
        3,
    )


async def test_without_parallel_one_works_at_a_time_and_the_limit_still_gives_a_synthesis(begin, model):
    state = await rest(await begin(mode="coordinator", parallel=False, max_rounds=1))
    assert (model.most_in_flight, state.stop_reason, state.verdict.result) == (1, "max_rounds", "The parts, joined.")


async def test_subtasks_go_by_skill_and_load(begin, model):
    model.script = planning(*(subtask(f"T{n}", "Cy", skill="sql") for n in (1, 2, 3)), subtask("T4", "Cy"))
    agents = [ADA | {"skills": ["sql"]}, BO | {"skills": ["sql", "law"]}, CY]
    state = await rest(await begin(mode="coordinator", agents=agents))
    assert [task.agent for task in subtasks(state)] == ["Ada", "Bo", "Ada", "Cy"]


@pytest.mark.parametrize(
    ("plan", "repair"),
    [
        ([subtask("a", "Ada", "b"), subtask("b", "Bo", "a")], "T1 → T2 → T1 was a cycle"),
        ([subtask("1", "Ada", "T1")], "T1 → T1 was a cycle"),
        ([subtask("T1", "Zed")], "named no worker"),
        ([subtask("T1", "Moderator")], "takes no subtask itself"),
        ([subtask("T1", "Ada", "T9")], "does not exist"),
    ],
)
async def test_a_broken_plan_is_repaired(begin, model, plan, repair):
    model.script = planning(*plan)
    state = await rest(await begin(mode="coordinator"))
    assert repair in state.logged(Planned)[0].payload.repairs[0] and len(state.verdict.conclusions) == len(plan)


async def test_no_plan_at_all_is_refused(begin, model):
    model.script = planning()
    assert "no plan that can be used" in (await rest(await begin(mode="coordinator"))).failure


async def test_a_read_back_is_corrected_before_the_work(begin, model):
    plan = planning(subtask("T1", "Ada"))
    model.script = lambda call: (
        {"understood": False, "correction": "A list, no table"} if call.kind == "confirmation" else plan(call)
    )
    await rest(await begin(mode="coordinator", read_back=True))
    assert [call.kind for call in model.calls[1:4]] == ["restatement", "confirmation", "work"]
    assert "will deliver a table" in model.calls[2].prompt and "A list, no table" in model.calls[3].prompt


@pytest.mark.parametrize(
    "reply",
    [
        lambda: work("Perhaps.", 0.69, claims=[{"text": "Perhaps 9", "key": "k"}]),
        lambda: work("Perhaps.", None),
        lambda: error(404),
    ],
)
async def test_a_weak_result_is_redone_once_and_then_goes_to_a_person(begin, model, reply):
    model.script = lambda call: reply() if call.agent == "Ada" else None
    session = await begin(mode="coordinator")
    state = await rest(session)
    assert (state.status, len(model.of("work", "Ada")), len(model.of("work", "Bo"))) == ("waiting", 2, 1)
    await actions.act(session, "reject", ANN, request=state.approvals.holds[0].seq)
    state = await rest(session)
    assert state.verdict.caveats == ["T1 (Part T1) has no accepted result."]
    assert "Perhaps" not in model.of("work", "Cy")[0].prompt + model.of("synthesis")[0].prompt
