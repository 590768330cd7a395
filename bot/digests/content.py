"""What a digest says. All of it is read from the database; no model has a part in it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from bot.app.wiring import Homeroom
from bot.narration import owning, spending, verdicts
from bot.narration.markdown import linked, literal
from bot.narration.standing import describe
from bot.narration.written import inline
from orchestration.base.errors import NotFound
from orchestration.classrooms.classroom import ANSWER, CHAT
from orchestration.log import events, positions, team
from orchestration.log.state import State
from orchestration.models.ledger import total
from orchestration.reports.decision_log import listed
from orchestration.text.words import clip
from storage import calls, decisions, digests
from storage.database import Transaction
from storage.tables import NoticeRow

# Given a card's `ts`, and that of the thread that it stands in.
Link = Callable[[str, str | None], str]

# Only so many of a section's sessions are read whole, and so could be shown in a message.
MOST_IN_FULL = 12
# These make no period worth a digest.
_NO_NEWS = [
    kind.model_fields["kind"].default
    for kind in (
        *(events.Reminded, events.Revised, events.FileRevised, events.Compared, events.Reconciled),
        *(team.Dissented, team.LookedBack, team.LookBackAsked),
    )
]


@dataclass(frozen=True)
class Section:
    title: str
    # Markdown, the most pressing first. A line is written only when it is shown.
    lines: list[Callable[[], str]]


@dataclass(frozen=True)
class Digest:
    heading: str
    sections: list[Section]


async def compose(homeroom: Homeroom, notice: NoticeRow, link: Link) -> Digest | None:
    """None for a quiet period. What only goes on waiting is news only to someone who asks."""
    zone = ZoneInfo(notice.zone)
    found, decided, due, bills = await homeroom.database.read(partial(_read, notice=notice))
    sessions = [line for line in found if line.mode not in (CHAT, ANSWER)]
    waiting = [line for line in sessions if line.status in ("waiting", "failed")]
    newly_due = any(
        (each.row.look_back_on or "") > f"{datetime.fromtimestamp(notice.since, zone):%Y-%m-%d}" for each in due
    )
    if not (any(line.active for line in sessions) or newly_due or (notice.kind == "digest_now" and (waiting or due))):
        return None
    others = [line for line in sessions if line.active and not line.decided and line.status in ("running", "finished")]
    states: dict[str, State] = {}
    for line in (*waiting[:MOST_IN_FULL], *others[:MOST_IN_FULL]):
        with suppress(NotFound):  # Forgotten meanwhile.
            states[line.id] = (await homeroom.sessions.get(line.id)).state

    def title(line: digests.Line) -> str:
        return linked(clip(line.question, 100), link(line.card, line.thread))

    def standing(line: digests.Line) -> str:
        return f"{title(line)} · {_standing(states[line.id], zone) if line.id in states else line.status}"

    def decision(entry: decisions.Entry) -> str:
        return owning.entry(listed(entry, None), entry.card and link(entry.card, entry.thread), 160)

    def spent(line: digests.Line) -> str:
        return f"{title(line)} · {spending.spent(total(bills[line.id]))}"

    costly = sorted((line for line in found if line.id in bills), key=lambda line: -_tokens(bills[line.id]))
    sections = [
        Section(f"Needs someone ({len(waiting)})", [partial(standing, line) for line in waiting]),
        Section(f"Decisions ({len(decided)})", [partial(decision, entry) for entry in decided]),
        Section(f"Time to look back ({len(due)})", [partial(decision, entry) for entry in due]),
        Section(f"Other sessions ({len(others)})", [partial(standing, line) for line in others]),
        Section(
            f"Spend: {spending.spent(total(bill for own in bills.values() for bill in own))}",
            [partial(spent, line) for line in costly],
        ),
    ]
    heading = f"## Digest since {datetime.fromtimestamp(notice.since, zone):%A %Y-%m-%d, %H:%M %Z}"
    return Digest(heading, [section for section in sections if section.lines])


def _read(
    transaction: Transaction, notice: NoticeRow
) -> tuple[list[digests.Line], list[decisions.Entry], list[decisions.Entry], dict[str | None, list[calls.Bill]]]:
    here, today = [notice.to], f"{datetime.fromtimestamp(notice.until, ZoneInfo(notice.zone)):%Y-%m-%d}"
    return (
        digests.lines(transaction, notice.to, notice.since, notice.until, _NO_NEWS),
        decisions.search(transaction, decisions.Filter(channels=here, since=notice.since, before=notice.until), None),
        decisions.search(transaction, decisions.Filter(channels=here, due_on=today), None),
        calls.of_channel(transaction, notice.to, notice.since, notice.until),
    )


def _tokens(bills: list[calls.Bill]) -> int:
    return sum(bill.input_tokens + bill.output_tokens for bill in bills)


def _standing(state: State, zone: ZoneInfo) -> str:
    parts = [clip(describe(state), 100), clip(verdicts.title(state.verdict), 100) if state.verdict else ""]
    if lapses_at := state.lapses_at or max(state.expiries.values(), default=None):
        parts.append(f"lapses on {datetime.fromtimestamp(lapses_at, zone):%A %Y-%m-%d}")
    return "\n  ".join([literal(" · ".join(filter(None, parts))), *_dispute(state)])


def _dispute(state: State) -> list[str]:
    vote, summary = positions.vote(state), state.last(events.Summarized)
    if state.ended:
        return []
    if len(vote) > 1:
        sides = " against ".join(f"{option} ({', '.join(agents)})" for option, agents in vote.items())
        return [literal(clip(f"In dispute: {sides}", 160))]
    return (
        [f"In dispute: {inline(clip(point, 160))}" for point in summary.disputed[:1]]
        if summary and not state.verdict
        else []
    )
