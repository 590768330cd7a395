"""Metrics. This only reads the log, and nothing that it finds goes back into a session."""

import statistics
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from pydantic import BaseModel

from orchestration.base.errors import NotFound
from orchestration.log import events
from orchestration.modes.debate import tally
from orchestration.sessions.session import Session
from orchestration.sessions.store import Sessions
from orchestration.text import words
from orchestration.text.novelty import says_something_new
from storage import calls, figures
from storage.database import Database, Transaction
from storage.tables import CallRow

T = TypeVar("T")
DAYS = 30
MOST_SESSIONS = 2000
# The longest that a reader waits for sessions to be measured. A job in the background does the rest.
PATIENCE_SECONDS = 0.2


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
    # Sessions that are not yet counted, as just after an upgrade.
    unmeasured: int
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


class _Calls(BaseModel):
    """One agent's, in one session."""

    calls: int
    retries: int
    seconds: list[float]
    confidences: list[float]
    spend: Spend


class _Figures(BaseModel):
    """All that the metrics need of one session. It holds no text."""

    counted: bool
    status: str
    stop_reason: str | None
    seconds_to_verdict: float | None
    # "approved", "rejected" or "lapsed".
    outcome: str | None
    stale_writes: int
    conflicts: int
    echo_tokens: int
    retry_tokens: int
    agents: dict[str, _Calls]
    days: dict[str, Spend]


async def metrics(database: Database, sessions: Sessions) -> Metrics:
    await bring_up_to_date(database, sessions, patience=PATIENCE_SECONDS, only_at_rest=False)

    def sum_up(transaction: Transaction) -> Metrics:
        stored = figures.recent(transaction, time.time() - DAYS * 86400, MOST_SESSIONS)
        return _sum_up([_Figures.model_validate_json(each) for each in stored if each], stored.count(None))

    return await database.read(sum_up)


async def bring_up_to_date(database: Database, sessions: Sessions, *, patience: float, only_at_rest: bool) -> None:
    deadline = time.monotonic() + patience
    stale = await database.read(partial(figures.stale, since=time.time() - DAYS * 86400, limit=MOST_SESSIONS))
    for session_id in (each for each, status in stale.items() if status != "running" or not only_at_rest):
        with suppress(NotFound):
            session = await sessions.get(session_id)
            paid = await database.read(partial(calls.made_by, session_id=session_id))
            seq, measured = session.state.seq, _figures(session, paid).model_dump_json()
            await database.write(partial(figures.save, session_id=session_id, seq=seq, figures=measured))
        if time.monotonic() > deadline:
            return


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
    contributions = [event.payload for event in own if isinstance(event.payload, events.Contribution)]
    ended = [call for call in paid if call.ended_at or state.status != "running"]
    return _Figures(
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
        retry_tokens=spend([call for call in ended if call.retry]).tokens,
        agents={
            name: _calls(rows, [said.confidence for said in contributions if said.agent == name])
            for name, rows in _grouped((call.agent, call) for call in ended).items()
        },
        days={day: spend(rows) for day, rows in _grouped((words.day(call.started_at), call) for call in ended).items()},
    )


def _calls(rows: list[CallRow], confidences: list[float | None]) -> _Calls:
    return _Calls(
        calls=len(rows),
        retries=sum(row.retry for row in rows),
        seconds=[round(row.ended_at - row.started_at, 3) for row in rows if row.ended_at and not row.error],
        confidences=[each for each in confidences if each is not None],
        spend=spend(rows),
    )


def _sum_up(measured: list[_Figures], unmeasured: int) -> Metrics:
    counted = [each for each in measured if each.counted]
    over = [each for each in counted if each.status in ("finished", "failed") or each.seconds_to_verdict is not None]
    waits = [each.seconds_to_verdict for each in over if each.seconds_to_verdict is not None]
    outcomes = [each.outcome for each in counted if each.outcome]
    by_day = {
        day: _added(own) for day, own in _grouped(pair for each in measured for pair in each.days.items()).items()
    }
    by_agent = _grouped(pair for each in measured for pair in each.agents.items())
    return Metrics(
        days=DAYS,
        unmeasured=unmeasured,
        sessions=Counter(each.status for each in counted),
        completion_rate=len(waits) / len(over) if over else None,
        median_seconds_to_verdict=statistics.median(waits) if waits else None,
        stop_reasons=Counter(each.stop_reason for each in counted if each.stop_reason),
        approved_share=outcomes.count("approved") / len(outcomes) if outcomes else None,
        stale_writes=sum(each.stale_writes for each in measured),
        conflicts=sum(each.conflicts for each in measured),
        retry_tokens=sum(each.retry_tokens for each in measured),
        echo_tokens=sum(each.echo_tokens for each in measured),
        spend=_added([*by_day.values()]),
        agents=[_agent(name, own) for name, own in by_agent.items()],
        spend_by_day=by_day,
    )


def _agent(name: str, own: list[_Calls]) -> AgentMetrics:
    seconds, sure = [n for each in own for n in each.seconds], [n for each in own for n in each.confidences]
    return AgentMetrics(
        agent=name,
        calls=sum(each.calls for each in own),
        retries=sum(each.retries for each in own),
        median_seconds=statistics.median(seconds) if seconds else None,
        mean_confidence=statistics.fmean(sure) if sure else None,
        spend=_added([each.spend for each in own]),
    )


def _added(parts: list[Spend]) -> Spend:
    tokens, unpriced = sum(each.tokens for each in parts), sum(each.unpriced_tokens for each in parts)
    return Spend(tokens=tokens, cost=round(sum(each.cost for each in parts), 8), unpriced_tokens=unpriced)


def _grouped(pairs: Iterable[tuple[str, T]]) -> dict[str, list[T]]:
    """In the order of their names."""
    groups: dict[str, list[T]] = {}
    for name, each in pairs:
        groups.setdefault(name, []).append(each)
    return dict(sorted(groups.items()))
