"""What a team does around a decision, besides the buttons in `offers`: vote, dissent, look back and reopen."""

import time
from collections.abc import Callable
from datetime import date, datetime
from zoneinfo import ZoneInfo

from orchestration.base import limits
from orchestration.base.errors import Refusal
from orchestration.log import events, team
from orchestration.log.events import Payload, Person, Terms
from orchestration.log.state import State
from orchestration.people import actions
from orchestration.sessions.session import Session
from orchestration.sessions.store import Sessions
from orchestration.text import words
from orchestration.text.language import tr
from storage import decisions
from storage.database import Transaction

# Of a reason or a dissent, several of which stand in one message.
REMARK_CHARACTERS = 500


def terms(conditions: str, owner: Person | None, look_back_on: str, zone: str = "UTC") -> Terms | None:
    """From what was typed. None if nothing was."""
    try:
        day = date.fromisoformat(look_back_on.strip()) if look_back_on.strip() else None
    except ValueError:
        raise Refusal(tr("Write the date to look again as 2027-03-31.")) from None
    if day and day < datetime.fromtimestamp(time.time(), ZoneInfo(zone)).date():
        raise Refusal(tr("The date to look again has passed. Choose today or later."))
    conditions = _remark(conditions)
    return (
        Terms(conditions=conditions, owner=owner, look_back_on=day, zone=zone) if conditions or owner or day else None
    )


def typed_owner(name: str) -> Person | None:
    """Outside Slack an owner is only a name."""
    return Person(id="", name=words.clip(words.clean(name), 80)) if words.clean(name) else None


def check_vote(state: State, vote: int) -> team.TeamVote:
    if not (asked := team.open_vote(state)) or asked.opened.seq != vote:
        raise Refusal(tr("This vote has closed."))
    return asked


async def cast(session: Session, by: Person, vote: int, option: int, reason: str | None, action_id: str) -> None:
    """Without a `reason`, a vote for the same option keeps the one that it had."""
    given = reason and _remark(reason)

    def check(state: State) -> Payload | None:
        asked = check_vote(state, vote)
        earlier, chosen = asked.votes.get(by.id), asked.opened.payload.options[option]
        if earlier and earlier.option == chosen and given in (None, earlier.reason):
            return None
        return team.Voted(by=by, vote=vote, option=chosen, reason=given or "")

    await session.append(check, action_id)


def check_dissent(state: State) -> None:
    if not state.verdict or state.start.above:
        raise Refusal(tr("There is no verdict to dissent from."))


async def dissent(session: Session, by: Person, text: str, action_id: str | None = None) -> None:
    """An empty text withdraws it."""
    text = _remark(text)

    def check(state: State) -> Payload | None:
        check_dissent(state)
        earlier = team.dissent_of(state, by.id)
        if not (text or earlier):
            raise Refusal(tr("Say what you disagree with."))
        return None if text == earlier else team.Dissented(by=by, text=text)

    await session.append(check, action_id)


def check_look_back(state: State, by: Person, *, admin: bool) -> None:
    if not team.approvals(state):
        raise Refusal(tr("Only an approved verdict is a decision."))
    if not (admin or by.id == team.looks_back(state) or any(each.by.id == by.id for each in team.approvals(state))):
        raise Refusal(tr("Only its owner, someone who approved it or an admin can say how it turned out."))


async def look_back(
    session: Session, by: Person, turned_out: team.TurnedOut, note: str, *, admin: bool, action_id: str | None = None
) -> None:
    """A later answer replaces an earlier one."""
    said = team.LookedBack(by=by, turned_out=turned_out, note=_remark(note))

    def check(state: State) -> Payload | None:
        check_look_back(state, by, admin=admin)
        return None if state.last(team.LookedBack) == said else said

    await session.append(check, action_id)


def check_reopen(transaction: Transaction, session_id: str) -> None:
    if not (entry := decisions.get(transaction, session_id)):
        raise Refusal(tr("Only an approved verdict is a decision."))
    if entry.row.superseded_by and decisions.get(transaction, entry.row.superseded_by):
        raise Refusal(tr("This decision is superseded. Reopen the one that replaced it."))
    if entry.status == "reopened":
        raise Refusal(tr("This decision is being looked at again already. Add your evidence there."))


async def reopen(
    sessions: Sessions,
    started: events.Started,
    evidence: str,
    action_id: str | None,
    alongside: Callable[[Transaction, str], None],
) -> Session:
    """`started` follows the decision's session."""
    evidence, earlier = words.clean(evidence), started.follows or ""
    limits.check_length("reply", evidence)
    if not evidence:
        raise Refusal(tr("Say what is new. The agents are given it as evidence."))

    def link(transaction: Transaction, session_id: str) -> None:
        check_reopen(transaction, earlier)
        decisions.reopen(transaction, earlier, session_id)
        alongside(transaction, session_id)

    again, news = started.model_copy(update={"reopens": True}), events.Steered(by=started.by, text=evidence)
    return await actions.start(sessions, again, action_id, link, served=True, then=[news])


def _remark(text: str) -> str:
    if len(text := words.clean(text)) > REMARK_CHARACTERS:
        raise Refusal(
            tr("That has {n} characters; the limit is {most}. Shorten it.", n=len(text), most=REMARK_CHARACTERS)
        )
    return text
