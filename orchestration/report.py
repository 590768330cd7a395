"""The report: what came of a session, the same in every mode."""

from datetime import UTC, datetime

from pydantic import BaseModel

from orchestration.budgets.caps import Budget
from orchestration.classrooms import Mode
from orchestration.events import AnyPayload, Event, Outcome, Payload, Person
from orchestration.state import State, Status
from orchestration.verdict import Conclusion, MadeFile, StopReason, ToolRecord, Usage, Verdict


class Choice(BaseModel):
    choice: str
    why: str
    profile: dict[str, str]


class Decision(BaseModel):
    by: Person
    outcome: Outcome
    option: str | None
    note: str


class Waiting(BaseModel):
    # What a decision on it names.
    request: int
    topic: str
    title: str


class Report(BaseModel):
    id: str
    question: str
    classroom: str
    mode: Mode
    started_at: datetime
    follows: str | None
    forked_from: str | None
    parent: str | None
    children: list[str]
    chosen: Choice | None
    status: Status
    stop_reason: StopReason | None
    error: str | None
    rounds: int
    waiting_for: list[Waiting]
    conclusions: list[Conclusion]
    verdict: Verdict | None
    decision: Decision | None
    lapsed: bool
    tools: list[ToolRecord]
    files: list[MadeFile]
    budget: Budget
    usage: Usage


class EventRecord(BaseModel):
    id: str
    session: str
    seq: int
    at: datetime
    sender: str
    addressee: str | None
    payload: AnyPayload


class Export(Report):
    events: list[EventRecord]


def report(state: State, usage: Usage) -> Report:
    start = state.start
    waiting = [Waiting(request=hold.seq, topic=hold.payload.topic, title=hold.payload.title) for hold in state.holds]
    if state.request:
        topic = "verdict" if state.verdict else "round"
        waiting.append(Waiting(request=state.request, topic=topic, title=f"The {topic}"))
    return Report(
        id=state.id,
        question=start.question,
        classroom=start.classroom_name,
        mode=state.classroom.mode,
        started_at=moment(state.started_at),
        follows=start.follows,
        forked_from=start.origin.session if start.origin else None,
        parent=start.above[-1].session if start.above else None,
        children=[child.delegated.child for child in state.children],
        chosen=Choice.model_validate(state.chosen, from_attributes=True) if state.chosen else None,
        status=state.status,
        stop_reason=state.stop_reason,
        error=state.failure,
        rounds=state.last_round,
        waiting_for=waiting,
        conclusions=state.verdict.conclusions if state.verdict else [],
        verdict=state.verdict,
        decision=Decision.model_validate(state.decision, from_attributes=True) if state.decision else None,
        lapsed=state.lapsed,
        tools=state.tool_records,
        files=state.files_made,
        budget=state.budget,
        usage=usage,
    )


def export(state: State, usage: Usage, log: list[Event[Payload]]) -> Export:
    return Export(**dict(report(state, usage)), events=[*map(event_record, log)])


def event_record(event: Event[Payload]) -> EventRecord:
    named = {"id": event.id, "session": event.session, "sender": event.sender}
    return EventRecord(**named, seq=event.seq, at=moment(event.at), addressee=event.addressee, payload=event.payload)


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)
