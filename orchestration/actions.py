"""What people can do to a session, wherever they are. Each is checked against the state at the moment it is appended.

`action_id` names one act of one person, so that an act delivered twice counts once.
"""

import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Literal

from orchestration import events, limits
from orchestration.budgets.caps import check_room
from orchestration.errors import Refusal
from orchestration.events import Outcome, Payload, Person
from orchestration.session import Session
from orchestration.sessions import Sessions
from orchestration.state import State
from orchestration.text import words
from storage import log, memories
from storage.database import Transaction

_HOMEROOM = Person(id="homeroom", name="Homeroom")
_PAST_TENSE: dict[Outcome, str] = {"approved": "approved", "sent_back": "sent back", "rejected": "rejected"}


def check_question(question: str) -> str:
    question = words.clean(question)
    if not words.tokens(question):
        raise Refusal("The question is empty. Ask something, such as: Postgres or DynamoDB for billing?")
    limits.check_length("question", question)
    return question


def check_capacity(transaction: Transaction, most: int, channel: str | None = None, *, counted: bool = True) -> None:
    """In the transaction that starts a served session, which by then is `counted`.

    A channel with nothing running may go past the limit, to twice as many, so that a busy one cannot shut it out.
    """
    running = log.count_running_served(transaction) + (not counted)
    if running > most and not (channel and running <= 2 * most and log.count_running_served(transaction, channel) == 1):
        raise Refusal(f"The limit of {most} sessions at once is reached. Wait for one to end, or stop one.")


async def start(
    sessions: Sessions,
    started: events.Started,
    action_id: str | None = None,
    alongside: Callable[[Transaction, str], None] | None = None,
    *,
    served: bool = False,
) -> Session:
    limits.check_files(len(started.files))
    started = started.model_copy(update={"question": check_question(started.question)})
    if started.estimate.least:
        check_room(started.budget, started.estimate.least)
    return await sessions.create(started, action_id or secrets.token_hex(8), alongside, served=served)


async def steer(
    session: Session,
    by: Person,
    text: str,
    action_id: str | None = None,
    message: str | None = None,
    files: Sequence[events.Attachment] = (),
) -> None:
    text = words.clean(text)
    limits.check_length("reply", text)

    def check(state: State) -> Payload | None:
        _refuse_if_ended(state)
        if len(state.notes) >= limits.REPLIES:
            raise Refusal(f"A session takes {limits.REPLIES} replies. Wrap this one up and start a follow-up.")
        limits.check_files(len(state.attachments) + len(files))
        room = state.classroom
        named = [room.agents[0].name] if room.mode == "chat" else words.names_in(text, [m.name for m in room.callers])
        return events.Steered(by=by, text=text, named=named, message=message, files=[*files]) if text else None

    await session.append(check, action_id)


async def interrupt(session: Session, by: Person, action_id: str | None = None) -> None:
    def check(state: State) -> Payload:
        _refuse_if_ended(state)
        _refuse_if_deciding(state)
        if state.paused_seq or state.failure:
            raise Refusal("This session is already paused. Resume goes on with it.")
        return events.Interrupted(by=by)

    await session.append(check, action_id)


async def resume(session: Session, by: Person, action_id: str | None = None) -> None:
    def check(state: State) -> Payload:
        _refuse_if_ended(state)
        if not (state.paused_seq or state.failure or any(child.waits for child in state.children)):
            _refuse_if_deciding(state)
            raise Refusal("This session is already running.")
        return events.Resumed(by=by)

    await session.append(check, action_id)


async def wrap_up(session: Session, by: Person, action_id: str | None = None) -> None:
    def check(state: State) -> Payload:
        _refuse_if_ended(state)
        if state.verdict:
            _refuse_if_deciding(state)
        _check_may_cut_short(state, by)
        if state.classroom.mode == "chat":
            raise Refusal("A chat has no verdict. Stop ends it.")
        if not (state.paused_seq or state.failure or state.request) and (state.wrap_up_seq or state.closed):
            raise Refusal("The verdict is already on its way.")
        return events.WrappedUp(by=by)

    await session.append(check, action_id)


async def stop(session: Session, by: Person, action_id: str | None = None) -> None:
    def check(state: State) -> Payload:
        _refuse_if_ended(state)
        _check_may_cut_short(state, by)
        return events.Stopped(by=by)

    await session.append(check, action_id)


async def decide(
    session: Session,
    by: Person,
    request: int,
    outcome: Outcome,
    *,
    option: str | None = None,
    note: str = "",
    admin: bool = False,
    action_id: str | None = None,
) -> None:
    """Answer a verdict, a held round or a hold. Approving without an `option` approves the recommended one."""
    note = words.clean(note)
    limits.check_length("note", note)

    await expire_calls(session)

    def check(state: State) -> Payload:
        check_may_decide(state, by, request, admin=admin)
        if outcome == "sent_back" and not note:
            raise Refusal("Say what the classroom should look at again.")
        if outcome == "sent_back" and state.own_budget_is_spent:
            fix = "Extend it, or ask again with a larger one" if state.extendable else "Raise it, and ask again"
            raise Refusal(f"There is no budget left for another round. {fix}.")
        topic = _topic(state, request)
        if outcome == "sent_back" and topic in ("conflict", "tool", "unknown"):
            raise Refusal("This can only be approved or rejected.")
        if option and not (state.verdict and option in state.options()):
            raise Refusal(f"“{option}” is not an option that can be approved here.")
        chosen = (option or state.verdict.option) if state.verdict and outcome == "approved" and not topic else None
        return events.Decided(by=by, request=request, outcome=outcome, option=chosen, note=note)

    await session.append(check, action_id)


async def extend(session: Session, by: Person, *, admin: bool, action_id: str | None = None) -> None:
    """Up to the classroom's own budget or, for an admin, by that much again. The shared caps still bind."""

    def check(state: State) -> Payload:
        if not state.extendable:
            raise Refusal("This session is not waiting for more budget.")
        if state.request and not admin:
            check_may_decide(state, by, state.request)
        if not admin and state.extended_budget.exceeds(state.classroom.budget):
            raise Refusal("Only an admin can go past the classroom's own budget.")
        return events.Extended(by=by, budget=state.extended_budget)

    await session.append(check, action_id)


async def reconcile(session: Session, earlier: Session, by: Person, *, supersedes: bool) -> None:
    """Say whether this session's decision replaces an earlier one. It takes someone who could decide both."""

    def check(state: State) -> Payload:
        if answer := next((answer for answer in state.reconciled if answer.earlier == earlier.id), None):
            raise Refusal(f"{answer.by.name} has already answered this.")
        if earlier.id not in (state.rivals or []):
            raise Refusal("That is not waiting for an answer.")
        _check_approver(state, by)
        _check_approver(earlier.state, by)
        return events.Reconciled(by=by, earlier=earlier.id, supersedes=supersedes)

    mark = partial(memories.supersede, memory_id=earlier.id, by=session.id) if supersedes else None
    await session.append(check, alongside=mark)


async def chase(session: Session) -> None:
    """Remind once of a decision that is waiting, and in the end let it lapse."""

    def check(state: State) -> Payload | None:
        if state.lapses_at and state.lapses_at <= time.time():
            return events.Lapsed()
        return events.Reminded() if state.reminder_at and state.reminder_at <= time.time() else None

    await expire_calls(session)
    await session.append(check)


async def expire_calls(session: Session) -> None:
    """Reject the tool calls that have waited too long for approval."""

    def check(state: State) -> Payload | None:
        expired = next((seq for seq, moment in state.expiries.items() if moment <= time.time()), None)
        why = f"Nobody approved it within {state.classroom.tool_approval_hours:g} hours."
        return events.Decided(by=_HOMEROOM, request=expired, outcome="rejected", note=why) if expired else None

    for _ in session.state.expiries:
        await session.append(check)


def check_may_decide(state: State, by: Person, request: int, *, admin: bool = False) -> None:
    for earlier in state.decisions:
        if earlier.request == request:
            why = f" {earlier.note}" if earlier.by == _HOMEROOM else ""
            raise Refusal(f"This was already {_PAST_TENSE[earlier.outcome]} by {earlier.by.name}.{why}")
    _refuse_if_ended(state)
    if request not in state.open_requests:
        raise Refusal("That is not waiting for a decision any more.")
    _check_approver(state, by)
    if _topic(state, request) in ("tool", "unknown") and not (admin or by.id in state.classroom.approvers):
        raise Refusal("This classroom names no approvers, so only an admin can decide on a tool call.")


def _topic(state: State, request: int) -> str | None:
    return next((hold.payload.topic for hold in state.holds if hold.seq == request), None)


def _check_may_cut_short(state: State, by: Person) -> None:
    """Ending it now would take a decision away from the approvers, here or below."""
    if state.open_requests:
        _check_approver(state, by)
    for child in state.children:
        if child.open and state.start.channel and child.deciders and by.id not in child.deciders:
            raise Refusal(f"A decision waits in the session of {child.delegated.agent}. Only its approvers can end it.")


def _check_approver(state: State, by: Person) -> None:
    # Approvers are Slack members, so they do not bind a session that was asked in a terminal.
    if state.start.channel and state.classroom.approvers and by.id not in state.classroom.approvers:
        raise Refusal(f"Only the approvers of the classroom “{state.start.classroom_name}” can decide this.")


def _refuse_if_ended(state: State) -> None:
    if state.stopped_by:
        raise Refusal(f"This session was stopped by {state.stopped_by.name}.")
    if state.lapsed and state.classroom.mode == "chat":
        raise Refusal("This chat has closed after seven quiet days. Start another.")
    if state.lapsed:
        raise Refusal("Nobody decided this within seven days, so it has lapsed. Ask again if it still matters.")
    if state.ended:
        raise Refusal("This session has ended.")


def _refuse_if_deciding(state: State) -> None:
    if state.request:
        raise Refusal("This session is waiting for a decision: Approve, Send back or Reject.")


# For whoever runs Homeroom, who counts as an admin.
Control = Literal["interrupt", "resume", "wrap-up", "stop", "extend"]
OPERATOR_CONTROLS: dict[Control, Callable[[Session, Person], Awaitable[None]]] = {
    "interrupt": interrupt,
    "resume": resume,
    "wrap-up": wrap_up,
    "stop": stop,
    "extend": partial(extend, admin=True),
}
