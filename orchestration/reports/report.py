"""The report: what came of a session, the same in every mode."""

from datetime import UTC, datetime
from itertools import chain
from typing import Annotated, Any

from pydantic import BaseModel, GetJsonSchemaHandler, GetPydanticSchema, SerializeAsAny

from orchestration.classrooms.budgets import Budget
from orchestration.log import ballots, evidence, team
from orchestration.log.events import KINDS, Chose, Event, Outcome, Payload, Person, Terms
from orchestration.log.state import State, Status
from orchestration.log.verdict import Conclusion, MadeFile, StopReason, ToolRecord, Usage, Verdict


class Choice(BaseModel):
    choice: str
    why: str
    profile: dict[str, str]


class Decision(BaseModel):
    by: Person
    outcome: Outcome
    option: str | None
    note: str
    # Everyone whose approval made it, and what they added.
    approvers: list[Person]
    terms: Terms


class TeamVote(BaseModel):
    open: bool
    voters: int
    # Empty while it is open.
    votes: list[team.Voted]


class Waiting(BaseModel):
    # What a decision on it names.
    request: int
    topic: str
    title: str


class Ballot(BaseModel):
    # Which count it is of, from 1.
    count: int
    model: str
    answer: str | None
    reasoning: str
    problem: str


class Evidence(BaseModel):
    number: int
    kind: evidence.Kind
    source: str
    place: str
    text: str
    date: datetime | None
    expired: bool


class Report(BaseModel):
    id: str
    question: str
    classroom: str
    mode: str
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
    evidence: list[Evidence]
    ballots: list[Ballot]
    verdict: Verdict | None
    # Where the request got one in place of a verdict.
    short_answer: str | None
    decision: Decision | None
    team_vote: TeamVote | None
    team_dissent: list[team.Dissented]
    looked_back: team.LookedBack | None
    lapsed: bool
    tools: list[ToolRecord]
    files: list[MadeFile]
    budget: Budget
    usage: Usage


def _any_kind(_: object, describe: GetJsonSchemaHandler) -> dict[str, Any]:
    return {"anyOf": [describe(kind.__pydantic_core_schema__) for kind in KINDS.values()]}


class EventRecord(BaseModel):
    id: str
    session: str
    seq: int
    at: datetime
    sender: str
    addressee: str | None
    payload: Annotated[SerializeAsAny[Payload], GetPydanticSchema(get_pydantic_json_schema=_any_kind)]


class Export(Report):
    events: list[EventRecord]


def report(state: State, usage: Usage) -> Report:
    start, chosen, asked = state.start, state.last(Chose), team.vote(state)
    waiting = [
        Waiting(request=hold.seq, topic=hold.payload.topic, title=hold.payload.title) for hold in state.approvals.holds
    ]
    if state.approvals.request:
        topic = "verdict" if state.verdict else "round"
        waiting.append(Waiting(request=state.approvals.request, topic=topic, title=f"The {topic}"))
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
        chosen=Choice.model_validate(chosen, from_attributes=True) if chosen else None,
        status=state.status,
        stop_reason=state.stop_reason,
        error=state.failure,
        rounds=state.last_round,
        waiting_for=waiting,
        conclusions=state.verdict.conclusions if state.verdict else [],
        evidence=[_evidence(item, state) for item in evidence.pooled(state)],
        ballots=[
            Ballot.model_validate(dict(ballot) | {"count": number})
            for number, count in enumerate(ballots.counts(state), start=1)
            for ballot in count.ballots
        ],
        verdict=state.verdict,
        short_answer=state.short_answer.text if state.short_answer else None,
        decision=_decision(state),
        team_vote=TeamVote(open=asked.is_open, voters=len(asked.votes), votes=[*chain(*asked.tally.values())])
        if asked
        else None,
        team_dissent=team.dissent(state),
        looked_back=state.last(team.LookedBack),
        lapsed=state.lapsed,
        tools=state.tool_records,
        files=state.files_made,
        budget=state.budget,
        usage=usage,
    )


def _decision(state: State) -> Decision | None:
    joint = {"approvers": [each.by for each in team.approvals(state)], "terms": team.terms(state)}
    return Decision.model_validate(dict(state.approvals.decision) | joint) if state.approvals.decision else None


def _evidence(item: evidence.Item, state: State) -> Evidence:
    dated = {"date": item.at and moment(item.at), "expired": item.has_expired(state.updated_at)}
    return Evidence.model_validate(item._asdict() | dated | {"place": item.place})


def export(state: State, usage: Usage, log: list[Event[Payload]]) -> Export:
    return Export(**dict(report(state, usage)), events=[*map(event_record, log)])


def event_record(event: Event[Payload]) -> EventRecord:
    named = {"id": event.id, "session": event.session, "sender": event.sender}
    return EventRecord(**named, seq=event.seq, at=moment(event.at), addressee=event.addressee, payload=event.payload)


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds), UTC)
