"""A review of something that the team wrote: each agent finds faults alone, and code ranks them. There is no vote."""

from orchestration.classrooms.classroom import FINDINGS
from orchestration.log.state import State
from orchestration.log.steps import Step
from orchestration.modes.findings import tasks, verdict
from orchestration.modes.mode import Mode
from orchestration.modes.shared import rounds
from orchestration.text.language import tr


def _next_steps(state: State) -> list[Step]:
    if rounds.is_ending(state):
        return rounds.last_steps(state)
    if state.round == state.released_round:
        return [rounds.open_round(state)]
    done = [each.agent for each in state.payloads(tasks.Inspected) if each.round == state.round]
    missed = [each.agent for each in state.missed_turns if each.number == state.round]
    waiting = (agent.name for agent in state.available if agent.name not in (*done, *missed))
    steps: list[Step] = [tasks.Inspect(key=f"inspect:{state.round}:{name}", agent=name) for name in waiting]
    return steps or [rounds.close(state, "completed") if done else rounds.nobody_answered(state)]


MODE = Mode(
    name=FINDINGS,
    next_steps=_next_steps,
    tasks={tasks.Inspect: tasks.inspect},
    setting="A team has asked a classroom of agents to review its work, and will mend what they find.",
    closing=verdict.closing,
    verdict=verdict.verdict,
    activity=lambda _: tr("Reviewing"),
    progress=lambda _: "",
)
