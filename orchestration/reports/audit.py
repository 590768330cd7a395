"""Who did what and when: from the sessions' logs, and from what is kept beside them."""

from contextlib import suppress
from datetime import datetime
from functools import partial

from pydantic import BaseModel

from orchestration.base.errors import NotFound
from orchestration.log import events, team
from orchestration.log.events import Person
from orchestration.log.state import State
from orchestration.reports.report import moment
from orchestration.sessions.session import from_row
from orchestration.sessions.store import Sessions
from orchestration.text.words import clip
from storage import audit, log
from storage.database import Database
from storage.tables import AuditRow, EventRow

_OF_CLASSROOMS = {"made": "Made", "changed": "Changed", "deleted": "Deleted", audit.CONFIGURED: "Set"}


class Act(BaseModel):
    at: datetime
    # Empty for a change to a classroom.
    session: str
    seq: int
    forgotten: bool
    by: Person
    kind: str
    what: str


async def acts(
    database: Database, sessions: Sessions, before: float | None, limit: int
) -> tuple[list[Act], float | None]:
    """A page, newest first, and the `before` of the next one."""
    rows: list[EventRow | AuditRow] = [*await database.read(partial(log.acts, before=before, limit=limit + 1))]
    rows += await database.read(partial(audit.newest, before=before, limit=limit + 1))
    rows.sort(key=lambda row: -row.at)
    found = []
    for row in rows[:limit]:
        with suppress(NotFound):  # Forgotten meanwhile.
            found.append(
                _kept(row) if isinstance(row, AuditRow) else _logged(row, (await sessions.get(row.session_id)).state)
            )
    return found, rows[limit - 1].at if rows[limit:] else None


def _kept(row: AuditRow) -> Act:
    if verb := _OF_CLASSROOMS.get(row.kind):
        session, what = "", f"{verb} the classroom “{row.subject}”. {row.detail}".strip()
    elif row.kind == "forgot":
        session, what = row.subject, "Forgot the session"
    else:
        session, what = row.subject, f"{_in_words(row.detail or row.kind)}, in a session since forgotten"
    by = Person(id=row.by_id, name=row.by_name)
    return Act(
        at=moment(row.at), session=session, seq=row.seq, forgotten=bool(session), by=by, kind=row.kind, what=what
    )


def _logged(row: EventRow, state: State) -> Act:
    payload, question = from_row(row).payload, f"“{clip(state.start.question, 80)}”"
    assert isinstance(payload, events.ByPerson)
    what = f"{_in_words(payload.kind)} {question}"
    match payload:
        case events.Steered():
            what = f"Replied: {clip(payload.text, 200)}" if payload.text else "Replied, and since deleted it"
        case events.Decided():
            held = state.approvals.subject_of(payload)
            subject = f"{held.topic}: {held.title}" if held else f"{payload.option or 'the result'} for {question}"
            what = f"{_in_words(payload.outcome)} {subject}" + (f". {clip(payload.note, 200)}" if payload.note else "")
        case team.Endorsed():
            what = f"Gave one of the approvals for {question}"
        case team.Voted() | team.Dissented() | team.LookedBack() | team.VoteOpened() | team.VoteClosed():
            what = f"{_in_words(payload.kind)} on {question}"
    return Act(
        at=moment(row.at), session=state.id, seq=row.seq, forgotten=False, by=payload.by, kind=payload.kind, what=what
    )


def _in_words(kind: str) -> str:
    return kind.replace("_", " ").capitalize()
