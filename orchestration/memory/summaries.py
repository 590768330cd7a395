"""What a session leaves behind. Code writes it from the log, so a decision keeps its exact words and costs nothing."""

from datetime import UTC, datetime
from typing import get_args

from orchestration.log import ballots, positions, team
from orchestration.log.events import Summarized
from orchestration.log.state import State
from orchestration.text.words import clip
from storage.tables import MemoryRow

LINE = 300
MOST_NOTES = 5


def week_of(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%G-W%V}"


def month_of(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m}"


def memory_of(state: State) -> MemoryRow:
    decision, looked = state.approvals.decision if state.verdict else None, state.last(team.LookedBack)
    return MemoryRow(
        id=state.id,
        channel=state.start.channel or "",
        kind="session",
        version=state.seq,
        at=state.started_at,
        week=week_of(state.started_at),
        month=month_of(state.started_at),
        title=state.start.question,
        summary=_summary(state),
        outcome=decision.outcome if decision else None,
        decision=team.decision_words(state) if decision else None,
        decided_by=team.approvers(state) or decision.by.name if decision else None,
        decided_at=state.ended_at if decision else None,
        turned_out=clip(f"{looked.turned_out.replace('_', ' ')}. {looked.note}", 2 * LINE) if looked else None,
    )


def outcome_of(memory: MemoryRow) -> team.TurnedOut | None:
    """Without the note that is stored after it."""
    stored = (memory.turned_out or "").partition(".")[0].replace(" ", "_")
    return next((each for each in get_args(team.TurnedOut) if each == stored), None)


def status_of(memory: MemoryRow) -> str:
    if memory.kind != "session":
        return "overview"
    return "superseded" if memory.superseded_by else memory.outcome or "undecided"


def gist(memory: MemoryRow) -> str:
    """What is embedded: the question, then the outcome, without the labels that all summaries share."""
    decision = memory.decision or ""
    lines = (line.split(": ", 1)[-1] for line in memory.summary.splitlines() if not line.startswith("Vote: "))
    return " ".join([clip(memory.title, LINE), decision, *(line for line in lines if line not in decision)])


def _summary(state: State) -> str:
    lines = []
    if verdict := state.verdict:
        lines += [f"The classroom advised: {verdict.recommendation}"] if verdict.recommendation else []
        lines += [f"Outcome: {verdict.outcome}"] if verdict.outcome else []
        lines += [f"Reason: {reason}" for reason in verdict.reasons[:3]]
        lines += [f"Finding: {finding.fault}" for finding in verdict.findings[:5]]
        lines += [f"Idea: {group.title}" for group in verdict.ideas[:5]]
        lines += [f"Dissent, for {entry.position}: {entry.argument}" for entry in verdict.dissent[:2]]
        lines += [f"Would overturn it: {verdict.would_overturn}"] if verdict.would_overturn else []
    elif latest := state.last(Summarized):
        lines += [f"Agreed: {point}" for point in latest.agreed[:3]]
        lines += [f"Disputed: {point}" for point in latest.disputed[:3]]
    else:
        lines += [f"{said.payload.agent}: {said.payload.text}" for said in state.contributions[-4:]]
    count = ballots.deciding(state)
    votes = count.tally.votes if count else {option: len(agents) for option, agents in positions.vote(state).items()}
    if votes:
        lines.append("Vote: " + ", ".join(f"{option} {number}" for option, number in votes.items()))
    lines += [f"Conditions: {conditions}"] if (conditions := team.terms(state).conditions) else []
    if (asked := team.vote(state)) and asked.votes and not asked.is_open:
        lines.append("People voted: " + ", ".join(f"{option} {len(cast)}" for option, cast in asked.tally.items()))
    lines += [f"{each.by.name} dissented: {each.text}" for each in team.dissent(state)[-MOST_NOTES:]]
    lines += [f"{note.by.name} said: {note.text}" for note in state.notes[-MOST_NOTES:]]
    if state.approvals.decision and state.approvals.decision.note:
        lines.append(f"Rejected because: {state.approvals.decision.note}")
    return "\n".join(clip(line, LINE) for line in lines)
