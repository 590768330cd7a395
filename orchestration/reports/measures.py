"""Audit and metrics. This only reads the log, and nothing that it finds goes back into a session."""

import statistics
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from pydantic import BaseModel

from orchestration.base.errors import NotFound
from orchestration.log import events
from orchestration.modes.debate import tally
from orchestration.sessions.session import Session
from orchestration.sessions.store import Sessions
from orchestration.text.novelty import says_something_new
from storage import calls, log
from storage.database import Database
from storage.tables import CallRow

DAYS = 30
MOST_SESSIONS = 2000


class Spend(BaseModel):
    tokens: int
    # Of the calls whose price is known.
    cost: float
    unpriced_tokens: int


class AgentMetrics(BaseModel):
    agent: str
    calls: int
    retries: int
    median_seconds: float | None
    mean_confidence: float | None
    spend: Spend


class Metrics(BaseModel):
    """Over the sessions started in the last `days`. Rates count outermost sessions, and not forks or chats."""

    days: int
    sessions: dict[str, int]
    completion_rate: float | None
    median_seconds_to_verdict: float | None
    stop_reasons: dict[str, int]
    approved_share: float | None
    stale_writes: int
    conflicts: int
    retry_tokens: int
    echo_tokens: int
    spend: Spend
    agents: list[AgentMetrics]
    spend_by_day: dict[str, Spend]


@dataclass(frozen=True)
class _Figures:
    """All that the metrics need of one session. It holds no text."""

    seq: int
    counted: bool
    status: str
    stop_reason: str | None
    seconds_to_verdict: float | None
    # "approved", "rejected" or "lapsed".
    outcome: str | None
    stale_writes: int
    conflicts: int
    echo_tokens: int
    confidences: list[tuple[str, float]]
    calls: list[CallRow]


class Measurer:
    def __init__(self, database: Database, sessions: Sessions) -> None:
        self._database = database
        self._sessions = sessions
        self._known: dict[str, _Figures] = {}

    async def metrics(self) -> Metrics:
        recent = partial(log.started_since, moment=time.time() - DAYS * 86400, limit=MOST_SESSIONS)
        figures = {}
        for session_id, seq in (await self._database.read(recent)).items():
            known = self._known.get(session_id)
            if known and known.seq == seq and known.status != "running":
                figures[session_id] = known
                continue
            with suppress(NotFound):
                paid = await self._database.read(partial(calls.made_by, session_id=session_id))
                figures[session_id] = _figures(await self._sessions.get(session_id), paid)
        self._known = figures
        return _sum_up(list(figures.values()))


def spend(rows: list[CallRow]) -> Spend:
    unpriced = sum(row.input_tokens + row.output_tokens for row in rows if row.cost is None)
    tokens = sum(row.input_tokens + row.output_tokens for row in rows)
    return Spend(tokens=tokens, cost=round(sum(row.cost or 0 for row in rows), 8), unpriced_tokens=unpriced)


def _figures(session: Session, paid: list[CallRow]) -> _Figures:
    state, start = session.state, session.state.start
    own = session.events[start.origin.seq - 1 :] if start.origin else session.events
    concluded = next((event.at for event in own if isinstance(event.payload, events.Concluded)), None)
    said, names, echoes = [start.question], tally.names_in_play(state), set()
    for turn in state.turns:
        if turn.payload.round > 1 and not says_something_new(turn.payload.text, said, names):
            echoes.add(turn.step)
        said.append(turn.payload.text)
    stale = [event.payload for event in own if isinstance(event.payload, events.Reconsidered)]
    contributions = (event.payload for event in own if isinstance(event.payload, events.Contribution))
    return _Figures(
        seq=state.seq,
        counted=not (start.above or start.origin or state.is_chat or state.is_short_answer),
        status=state.status,
        stop_reason=state.stop_reason,
        seconds_to_verdict=concluded and concluded - state.started_at,
        outcome=(state.approvals.decision.outcome if state.approvals.decision else "lapsed" * state.lapsed)
        if state.verdict
        else None,
        stale_writes=len(stale),
        conflicts=sum(reread.insists for reread in stale),
        echo_tokens=spend([call for call in paid if call.step in echoes]).tokens,
        confidences=[(each.agent, each.confidence) for each in contributions if each.confidence is not None],
        calls=[call for call in paid if call.ended_at or state.status != "running"],
    )


def _sum_up(figures: list[_Figures]) -> Metrics:
    counted = [each for each in figures if each.counted]
    over = [each for each in counted if each.status in ("finished", "failed") or each.seconds_to_verdict is not None]
    waits = [each.seconds_to_verdict for each in over if each.seconds_to_verdict is not None]
    outcomes = [each.outcome for each in counted if each.outcome]
    paid = [call for each in figures for call in each.calls]
    by_agent: dict[str, list[CallRow]] = {}
    by_day: dict[str, list[CallRow]] = {}
    for call in paid:
        by_agent.setdefault(call.agent, []).append(call)
        by_day.setdefault(f"{datetime.fromtimestamp(call.started_at, UTC):%Y-%m-%d}", []).append(call)
    sure = [pair for each in figures for pair in each.confidences]
    return Metrics(
        days=DAYS,
        sessions=Counter(each.status for each in counted),
        completion_rate=len(waits) / len(over) if over else None,
        median_seconds_to_verdict=statistics.median(waits) if waits else None,
        stop_reasons=Counter(each.stop_reason for each in counted if each.stop_reason),
        approved_share=outcomes.count("approved") / len(outcomes) if outcomes else None,
        stale_writes=sum(each.stale_writes for each in figures),
        conflicts=sum(each.conflicts for each in figures),
        retry_tokens=spend([call for call in paid if call.retry]).tokens,
        echo_tokens=sum(each.echo_tokens for each in figures),
        spend=spend(paid),
        agents=[
            _agent(name, rows, [c for agent, c in sure if agent == name]) for name, rows in sorted(by_agent.items())
        ],
        spend_by_day={day: spend(rows) for day, rows in sorted(by_day.items())},
    )


def _agent(name: str, rows: list[CallRow], confidences: list[float]) -> AgentMetrics:
    seconds = [row.ended_at - row.started_at for row in rows if row.ended_at and not row.error]
    return AgentMetrics(
        agent=name,
        calls=len(rows),
        retries=sum(row.retry for row in rows),
        median_seconds=statistics.median(seconds) if seconds else None,
        mean_confidence=statistics.fmean(confidences) if confidences else None,
        spend=spend(rows),
    )
