"""The moderated debate: the framing, rounds with summaries, and the verdict."""

from orchestration.classrooms.classroom import Classroom
from orchestration.classrooms.definition import check_names
from orchestration.modes.debate import flow, hearing, prompts, steps, tally, tasks, verdict
from orchestration.modes.debate.state import Debate, DebateKeys, DebaterKeys, subscription_of
from orchestration.modes.debate.workload import workload
from orchestration.modes.mode import Mode


def _check(classroom: Classroom) -> None:
    if not classroom.speakers:
        raise ValueError("Every agent has `can_speak: false`. Let at least one speak")
    for agent in classroom.agents:
        if subscription := subscription_of(agent):
            check_names(agent.name, subscription.senders, [member.name for member in classroom.members])


MODE = Mode(
    name="debate",
    label="Debate: argue, then vote",
    cast="debaters whose roles pull sharply in different directions",
    keys=DebateKeys,
    agent_keys=DebaterKeys,
    check=_check,
    workload=workload,
    next_steps=flow.next_steps,
    tasks={
        steps.Frame: tasks.frame,
        steps.Choose: tasks.choose,
        steps.Speak: tasks.speak,
        steps.Summarize: tasks.summarize,
    },
    settle=tally.in_known_words,
    is_blind=lambda state: state.round == 1 and bool(Debate(state).waiting),
    setting=prompts.SETTING,
    answers_from=hearing.for_an_answer,
    closing=tasks.closing,
    verdict=verdict.verdict,
    activity=lambda state: "Debating" if state.round else "Framing the question",
    stop_reasons={"completed": "most agents moved to close"},
)
