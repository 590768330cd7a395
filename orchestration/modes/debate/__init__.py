"""The debate: agents argue in the open, blind ballots decide, and the moderator explains."""

from orchestration.classrooms.classroom import Classroom
from orchestration.classrooms.definition import check_names
from orchestration.log import ballots
from orchestration.log.state import State
from orchestration.modes.debate import flow, hearing, prompts, steps, tally, tasks, verdict, voting
from orchestration.modes.debate.state import Debate, DebateKeys, DebaterKeys, subscription_of
from orchestration.modes.debate.workload import workload
from orchestration.modes.mode import Mode
from orchestration.modes.shared import rounds
from orchestration.text.language import marked, tr


def _check(classroom: Classroom) -> None:
    if not classroom.speakers:
        raise ValueError("Every agent has `can_speak: false`. Let at least one speak")
    for agent in classroom.agents:
        if subscription := subscription_of(agent):
            check_names(agent.name, subscription.senders, [member.name for member in classroom.members])


def _activity(state: State) -> str:
    count = Debate(state).count
    if count and not count.finished and not (state.round and Debate(state).waiting):
        return tr("Counting blind ballots")
    return tr("Debating") if state.round else tr("Framing the question")


def _progress(state: State) -> str:
    """With the lean, as soon as there is one."""
    count = next((each for each in reversed(ballots.counts(state)) if each.tally.votes), None)
    if count is None or state.verdict:
        return rounds.progress(state)
    leader, votes = next(iter(count.tally.votes.items()))
    lean = (
        tr("Leaning to {leader} ({votes} of {cast} ballots)", leader=leader, votes=votes, cast=count.tally.cast)
        if count.tally.lead
        else tr("The ballots are tied")
    )
    return " · ".join(filter(None, [rounds.progress(state), lean]))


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
        steps.Cast: voting.cast,
        steps.Group: voting.group,
    },
    settle=tally.in_known_words,
    is_blind=lambda state: state.round == 1 and bool(Debate(state).waiting),
    setting=prompts.SETTING,
    answers_from=hearing.for_an_answer,
    closing=tasks.closing,
    verdict=verdict.verdict,
    activity=_activity,
    progress=_progress,
    stop_reasons={"completed": marked("most agents moved to close")},
)
