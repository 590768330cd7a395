"""What people can do to a session, wherever they are. Each is checked against the state at the moment it is appended.

`action_id` names one act of one person, so that an act delivered twice counts once.
"""

import secrets
import time
from collections.abc import Callable, Sequence

from orchestration.base import limits
from orchestration.base.errors import Refusal
from orchestration.classrooms.budgets import check_room
from orchestration.log import events, team
from orchestration.log.events import Payload, Person
from orchestration.log.state import State
from orchestration.people.offers import ACTIONS, HOMEROOM, Attempt, check_approver, check_open
from orchestration.sessions.session import Session
from orchestration.sessions.store import Sessions
from orchestration.text import words
from orchestration.text.language import tr
from storage import log
from storage.database import Transaction


def check_question(question: str) -> str:
    question = words.clean(question)
    limits.check_length("question", question)
    if not words.tokens(question):
        raise Refusal(tr("The question is empty. Ask something, such as: Postgres or DynamoDB for billing?"))
    return question


def check_capacity(transaction: Transaction, most: int, channel: str | None = None, *, counted: bool = True) -> None:
    """In the transaction that starts a served session, which by then is `counted`.

    A channel with nothing running may go past the limit, to twice as many, so that a busy one cannot shut it out.
    """
    running = log.count_running_served(transaction) + (not counted)
    if running > most and not (channel and running <= 2 * most and log.count_running_served(transaction, channel) == 1):
        raise Refusal(
            tr("The limit of {most} sessions at once is reached. Wait for one to end, or stop one.", most=most)
        )


async def start(
    sessions: Sessions,
    started: events.Started,
    action_id: str | None = None,
    alongside: Callable[[Transaction, str], None] | None = None,
    *,
    served: bool = False,
    then: Sequence[Payload] = (),
) -> Session:
    limits.check_files(sum(file.is_file for file in started.files))
    started = started.model_copy(update={"question": check_question(started.question)})
    if started.estimate.least:
        check_room(started.budget, started.estimate.least)
    return await sessions.create(started, action_id or secrets.token_hex(8), alongside, served=served, then=then)


async def steer(
    session: Session,
    by: Person,
    text: str,
    action_id: str | None = None,
    message: str | None = None,
    files: Sequence[events.Attachment] = (),
    *,
    to_homeroom: bool = False,
) -> None:
    """While a verdict waits, the moderator answers what is put `to_homeroom`."""
    text = words.clean(text)
    limits.check_length("reply", text)

    def check(state: State) -> Payload | None:
        check_open(state)
        if len(state.notes) >= limits.REPLIES:
            raise Refusal(
                tr("A session takes {replies} replies. Wrap this one up and start a follow-up.", replies=limits.REPLIES)
            )
        if any(file.is_file for file in files):
            limits.check_files(sum(file.is_file for file in (*state.attachments, *files)))
        room = state.classroom
        named = [room.agents[0].name] if state.is_chat else words.names_in(text, [m.name for m in room.callers])
        named = named or [room.moderator.name] * bool(to_homeroom and state.verdict)
        return events.Steered(by=by, text=text, named=named, message=message, files=[*files]) if text else None

    await session.append(check, action_id)


async def act(
    session: Session,
    name: str,
    by: Person,
    *,
    admin: bool = False,
    request: int = 0,
    option: str | None = None,
    note: str = "",
    terms: events.Terms | None = None,
    action_id: str | None = None,
) -> None:
    """Press one of the buttons in `offers`."""
    action, attempt = ACTIONS[name], Attempt(by, admin, request, option, words.clean(note), terms)
    limits.check_length("note", attempt.note)
    if action.outcome:
        await expire_calls(session)

    def check(state: State) -> Payload:
        action.check(state, attempt)
        return action.event(state, attempt)

    await session.append(check, action_id)


async def reconcile(session: Session, earlier: Session, by: Person, *, supersedes: bool) -> None:
    """Say whether this session's decision replaces an earlier one. It takes someone who could decide both."""

    def check(state: State) -> Payload:
        for answer in state.payloads(events.Reconciled):
            if answer.earlier == earlier.id:
                raise Refusal(tr("{name} has already answered this.", name=answer.by.name))
        if not any(earlier.id in compared.rivals for compared in state.payloads(events.Compared)):
            raise Refusal(tr("That is not waiting for an answer."))
        check_approver(state, by)
        check_approver(earlier.state, by)
        if (
            supersedes
            and (needed := team.quorum(earlier.state)) > 1
            and _approved_by_its_own(state, earlier.state) < needed
        ):
            raise Refusal(
                tr(
                    "The earlier decision took {needed} approvals, and so does replacing it. Reopen it instead.",
                    needed=needed,
                )
            )
        return events.Reconciled(by=by, earlier=earlier.id, supersedes=supersedes)

    await session.append(check)


def _approved_by_its_own(state: State, earlier: State) -> int:
    """How many of this decision's approvers could have approved the earlier one."""
    may = earlier.classroom.approvers
    return sum(not may or each.by.id in may for each in team.approvals(state))


async def abandon(session: Session) -> None:
    """Its card has been deleted, so nobody could see it go on."""
    await session.append(lambda state: None if state.ended else events.Stopped(by=HOMEROOM, unseen=True))


async def chase(session: Session, *, superseded: bool = False) -> None:
    """Remind once of a decision that is waiting, and in the end let it lapse. Go ahead if nobody answers, and
    ask once how a decision turned out.
    """

    def check(state: State) -> Payload | None:
        if state.lapses_at and state.lapses_at <= time.time():
            return events.Lapsed()
        if state.goes_ahead_at and state.goes_ahead_at <= time.time():
            return events.Resumed(by=HOMEROOM)
        if (look_back_at := team.look_back_at(state)) and look_back_at <= time.time():
            return team.LookBackAsked(skipped=superseded)
        reminder_at = state.approvals.reminder_at
        return events.Reminded() if reminder_at and reminder_at <= time.time() else None

    await expire_calls(session)
    await session.append(check)


async def expire_calls(session: Session) -> None:
    """Reject the tool calls that have waited too long for approval."""

    def check(state: State) -> Payload | None:
        expired = next((seq for seq, moment in state.expiries.items() if moment <= time.time()), None)
        why = tr(
            "Nobody approved it within {hours} hours.",
            hours=f"{state.classroom.tool_approval_hours:g}",
        )
        return events.Decided(by=HOMEROOM, request=expired, outcome="rejected", note=why) if expired else None

    for _ in session.state.expiries:
        await session.append(check)
