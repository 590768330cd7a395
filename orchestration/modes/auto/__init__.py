"""Auto: one call picks who works on the question. The session then goes on in the mode of what was picked."""

from orchestration.classrooms.budgets import explain
from orchestration.log.state import State
from orchestration.log.steps import Step
from orchestration.modes import debate
from orchestration.modes.auto import tasks
from orchestration.modes.mode import Mode
from orchestration.modes.shared import rounds
from orchestration.text.language import tr


def _next_steps(state: State) -> list[Step]:
    return [rounds.fail(explain(state.out_of_budget)) if state.out_of_budget else tasks.Profile(key="profile")]


MODE = Mode(
    name="auto",
    label="Auto: pick one of them for each question",
    cast=debate.MODE.cast,
    # For when it picks a debate among its own agents.
    keys=debate.MODE.keys,
    next_steps=_next_steps,
    tasks={tasks.Profile: tasks.profile},
    choices=tasks.choices,
    activity=lambda _: tr("Choosing who works on it"),
)
