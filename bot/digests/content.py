"""What a digest says. All of it is read from the database; no model has a part in it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from bot.app.wiring import Homeroom
from bot.narration import spending, verdicts
from bot.narration.markdown import bullets, linked, literal, paragraphs
from bot.narration.standing import describe
from bot.narration.written import inline
from orchestration.base.errors import Refusal
from orchestration.log import events, positions
from orchestration.log.state import State
from orchestration.log.verdict import Usage
from orchestration.memory.summaries import decision_words
from orchestration.models.ledger import total
from orchestration.text.words import clip
from storage import calls, log
from storage.tables import CallRow, NoticeRow

# These make no period worth a digest.
_HOUSEKEEPING = (events.Reminded, events.Rewritten, events.Compared, events.Reconciled)


@dataclass(frozen=True)
class _Entry:
    state: State
    title: str
    active: bool
    ended_now: bool
    superseded: bool
    usage: Usage


async def compose(homeroom: Homeroom, notice: NoticeRow, link_to: Callable[[str], Awaitable[str | None]]) -> str | None:
    """Markdown, or None for a quiet period. Approvals that only go on waiting are news only to someone who asks."""
    paid = await homeroom.database.read(
        partial(calls.of_channel, channel=notice.to, since=notice.since, until=notice.until)
    )
    entries = await _entries(homeroom, notice, paid, link_to)
    if not any(
        entry.active or (entry.state.approvals.open_requests and notice.kind == "digest_now") for entry in entries
    ):
        return None
    zone = ZoneInfo(notice.zone)
    ended = [entry for entry in entries if entry.ended_now]
    unfinished = [entry for entry in entries if not entry.state.ended and not entry.state.is_chat]
    sections = {
        "Decisions": [_decision(entry) for entry in ended if entry.state.approvals.decision and entry.state.verdict],
        "Waiting for approval": [_waiting(entry, zone) for entry in entries if entry.state.approvals.open_requests],
        "Open disputes": [f"{entry.title} · {_dispute(entry.state)}" for entry in entries if _dispute(entry.state)],
        "Ended with no decision": [
            _standing(entry) for entry in ended if not (entry.state.approvals.decision and entry.state.verdict)
        ],
        "Unfinished": [_standing(entry) for entry in unfinished if not entry.state.approvals.open_requests],
    }
    spend = f"Spend: {spending.spent(total(paid))}" if paid else ""
    return paragraphs(
        f"## Digest since {datetime.fromtimestamp(notice.since, zone):%A %Y-%m-%d, %H:%M %Z}",
        *(bullets(f"{title} ({len(lines)})", lines) for title, lines in sections.items()),
        bullets(spend, (f"{entry.title} · {spending.spent(entry.usage)}" for entry in entries if entry.usage.calls)),
    )


async def _entries(
    homeroom: Homeroom, notice: NoticeRow, paid: list[CallRow], link_to: Callable[[str], Awaitable[str | None]]
) -> list[_Entry]:
    ids = await homeroom.database.read(partial(log.active_or_waiting, channel=notice.to, since=notice.since))
    superseded = {memory.id for memory in await homeroom.memory.get(notice.to, ids) if memory.superseded_by}
    entries = []
    for session_id in ids:
        with suppress(Refusal):  # Forgotten meanwhile.
            session = await homeroom.sessions.get(session_id)
            news = [event.at for event in session.events if not isinstance(event.payload, _HOUSEKEEPING)]
            state, active = session.state, any(notice.since <= at < notice.until for at in news)
            # A nested session is part of its parent's entry, unless it waits for a decision of its own.
            active = active and not (state.start.above or state.is_short_answer)
            link = (active or state.approvals.open_requests) and await link_to(session_id)
            if isinstance(link, str):
                ended_now = state.ended and notice.since <= (state.ended_at or 0) < notice.until
                family = await homeroom.database.read(partial(log.family, session_id=session_id)) if active else []
                usage = total(call for call in paid if call.session_id in family)
                title = linked(clip(state.start.question, 100), link)
                entries.append(_Entry(state, title, active, ended_now, session_id in superseded, usage))
    return entries


def _decision(entry: _Entry) -> str:
    decision = entry.state.approvals.decision
    assert decision
    status = f"{decision.outcome} by {decision.by.name}{', since superseded' if entry.superseded else ''}"
    lead = "The rejected proposal: " if decision.outcome == "rejected" else ""
    return f"{entry.title} · {literal(status)}\n  {lead}{inline(clip(decision_words(entry.state), 300))}"


def _waiting(entry: _Entry, zone: ZoneInfo) -> str:
    state = entry.state
    what = verdicts.title(state.verdict) if state.verdict else describe(state)
    lapses = datetime.fromtimestamp(state.lapses_at or max(state.expiries.values()), zone)
    return f"{entry.title} · {literal(what)} · lapses on {lapses:%A %Y-%m-%d}"


def _dispute(state: State) -> str | None:
    vote = positions.vote(state)
    if state.approvals.decision or state.stopped_by or state.lapsed or (state.verdict and len(vote) < 2):
        return None
    summary = state.last(events.Summarized)
    points = summary.disputed[:2] if summary else []
    sides = " against ".join(f"{option} ({', '.join(agents)})" for option, agents in vote.items())
    lines = [*([literal(sides)] if len(vote) > 1 else []), *(inline(clip(point, 200)) for point in points)]
    return "\n  ".join(lines) or None


def _standing(entry: _Entry) -> str:
    state = entry.state
    verdict = f" · Verdict: {literal(verdicts.title(state.verdict))}" if state.verdict else ""
    return f"{entry.title} · {literal(clip(describe(state), 100))}{verdict}"
