"""Every button that people have: when it can be pressed, by whom, and the event that it appends.

Slack, the web view and the terminal all draw `offered`, and `actions.act` makes the same checks.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from orchestration.base.errors import Refusal
from orchestration.classrooms.classroom import ANSWER, FINDINGS
from orchestration.log import events, positions, team
from orchestration.log.events import Outcome, Payload, Person
from orchestration.log.state import State
from orchestration.text.language import marked, tr

HOMEROOM = Person(id="homeroom", name="Homeroom")
# For buttons that everyone sees. Who may press one is then checked at the press.
ANYONE = Person(id="anyone", name="anyone")
# Slack has room for 25 buttons in a row.
MOST_TO_VOTE_ON = 20


@dataclass(frozen=True)
class Attempt:
    by: Person
    admin: bool = False
    # For a decision: the seq of the verdict, held round or hold that it answers.
    request: int = 0
    option: str | None = None
    note: str = ""
    terms: events.Terms | None = None


@dataclass(frozen=True, kw_only=True)
class Action:
    name: str
    label: str
    # As it is typed in the terminal.
    usage: str
    # Raises Refusal.
    check: Callable[[State, Attempt], None]
    event: Callable[[State, Attempt], Payload]
    # Set for a decision, which answers one request.
    outcome: Outcome | None = None
    tone: Literal["primary", "danger"] | None = None
    # A question to ask first, and the consequence.
    confirm: tuple[str, str] | None = None
    # It would be taken, but is not worth a button.
    needless: Callable[[State], object] = lambda _: False


@dataclass(frozen=True)
class Offer:
    action: Action
    label: str
    request: int = 0


def offered(state: State, by: Person = ANYONE, *, admin: bool = True) -> list[Offer]:
    offers = []
    for action in ACTIONS.values():
        for request in state.approvals.open_requests if action.outcome else [0]:
            try:
                action.check(state, Attempt(by, admin, request))
            except Refusal:
                continue
            if not action.needless(state):
                offers.append(Offer(action, _label(action, state, request), request))
    return offers


def _label(action: Action, state: State, request: int) -> str:
    held = state.approvals.held_at(request)
    if action.name == "resume" and state.goes_ahead_at:
        return tr("Go ahead anyway")
    if held and held.topic == "unknown":  # Under "Approve", whoever approved the call would press it again unread.
        return tr("It went through") if action.outcome == "approved" else tr("It did not")
    return tr(action.label)


def check_open(state: State) -> None:
    if state.stopped_by:
        raise Refusal(tr("This session was stopped by {name}.", name=state.stopped_by.name))
    if state.lapsed and state.is_chat:
        raise Refusal(tr("This chat has closed after seven quiet days. Start another."))
    if state.lapsed:
        raise Refusal(tr("Nobody decided this within seven days, so it has lapsed. Ask again if it still matters."))
    if state.ended:
        raise Refusal(tr("This session has ended."))


def check_approver(state: State, by: Person) -> None:
    if not _is_among(state, by, state.classroom.approvers):
        raise Refusal(
            tr(
                "Only the approvers of the classroom “{classroom_name}” can decide this.",
                classroom_name=state.start.classroom_name,
            )
        )


def _is_among(state: State, by: Person, approvers: tuple[str, ...]) -> bool:
    # Approvers are Slack members, so they do not bind a session that was asked in a terminal.
    return not (state.start.channel and approvers) or by.id in approvers or by is ANYONE


def _check_not_deciding(state: State) -> None:
    if state.approvals.request:
        raise Refusal(tr("This session is waiting for a decision: Approve, Send back or Reject."))


def _check_interrupt(state: State, _: Attempt) -> None:
    check_open(state)
    _check_not_deciding(state)
    if state.halted:
        raise Refusal(tr("This session is already paused. Resume goes on with it."))


def _check_resume(state: State, _: Attempt) -> None:
    check_open(state)
    if not (state.halted or any(child.waits for child in state.children)):
        _check_not_deciding(state)
        raise Refusal(tr("This session is already running."))


def _check_stop(state: State, attempt: Attempt) -> None:
    """Ending it must not take a decision away from the approvers, here or below."""
    check_open(state)
    if state.approvals.open_requests:
        check_approver(state, attempt.by)
    for child in state.children:
        if child.open and not _is_among(state, attempt.by, child.deciders):
            raise Refusal(
                tr(
                    "A decision waits in the session of {agent}. Only its approvers can end it.",
                    agent=child.delegated.agent,
                )
            )


def _check_wrap_up(state: State, attempt: Attempt) -> None:
    if state.verdict:
        _check_not_deciding(state)
    _check_stop(state, attempt)
    if state.is_chat:
        raise Refusal(tr("A chat has no verdict. Stop ends it."))
    if not (state.halted or state.approvals.request) and (state.wrap_up_seq or state.closed):
        raise Refusal(tr("The verdict is already on its way."))


def _check_extend(state: State, attempt: Attempt) -> None:
    """Up to the classroom's own budget or, for an admin, by that much again. The shared caps still bind."""
    if not state.extendable:
        raise Refusal(tr("This session is not waiting for more budget."))
    if state.approvals.request and not attempt.admin:
        _check_decision(state, replace(attempt, request=state.approvals.request))
    if not attempt.admin and state.extended_budget.exceeds(state.classroom.budget):
        raise Refusal(tr("Only an admin can go past the classroom's own budget."))


def _check_decision(state: State, attempt: Attempt) -> None:
    for earlier in state.payloads(events.Decided):
        if earlier.request == attempt.request:
            why = f" {earlier.note}" if earlier.by == HOMEROOM else ""
            outcome = {"approved": tr("approved"), "sent_back": tr("sent back"), "rejected": tr("rejected")}[
                earlier.outcome
            ]
            raise Refusal(
                tr("This was already {outcome} by {name}.{why}", outcome=outcome, name=earlier.by.name, why=why)
            )
    check_open(state)
    if attempt.request not in state.approvals.open_requests:
        raise Refusal(tr("That is not waiting for a decision any more."))
    check_approver(state, attempt.by)
    held = state.approvals.held_at(attempt.request)
    if held and held.is_about_a_call and not (attempt.admin or attempt.by.id in state.classroom.approvers):
        raise Refusal(tr("This classroom names no approvers, so only an admin can decide on a tool call."))
    if attempt.option and not (state.verdict and attempt.option in positions.options(state)):
        raise Refusal(tr("“{option}” is not an option that can be approved here.", option=attempt.option))


def _check_approve(state: State, attempt: Attempt) -> None:
    _check_decision(state, attempt)
    on_verdict = state.verdict and attempt.request == state.approvals.request
    if attempt.terms and not on_verdict:
        raise Refusal(tr("Conditions, an owner and a date go with a verdict only."))
    # At the terminal or in the web view, one of them would be counted again under another name.
    if on_verdict and team.quorum(state) > 1 and attempt.by.id in team.OPERATORS:
        raise Refusal(tr("This takes {needed} approvals, which are given in Slack.", needed=team.quorum(state)))


def _check_ask_team(state: State, _: Attempt) -> None:
    check_open(state)
    if not (state.verdict and state.approvals.request and positions.options(state)[1:] and state.has_a_team):
        raise Refusal(tr("The team can vote only in a channel, on the options of a verdict that waits."))
    if (asked := team.vote(state)) and asked.opened.payload.request == state.approvals.request:
        raise Refusal(tr("{name} has already asked the team.", name=asked.opened.payload.by.name))


def _check_close_vote(state: State, attempt: Attempt) -> None:
    if not (asked := team.open_vote(state)):
        raise Refusal(tr("This vote has closed.") if team.vote(state) else tr("Nobody has asked the team to vote."))
    may = {ANYONE.id, asked.opened.sender, state.start.by.id, *state.classroom.approvers}
    if not (attempt.admin or attempt.by.id in may):
        raise Refusal(tr("Only whoever asked, an approver or an admin can close the vote."))


def _vote_opened(state: State, attempt: Attempt) -> Payload:
    options = positions.options(state)[:MOST_TO_VOTE_ON]
    return team.VoteOpened(by=attempt.by, request=state.approvals.request or 0, options=options)


def _check_send_back(state: State, attempt: Attempt) -> None:
    _check_decision(state, attempt)
    if state.out_of_budget in ("session", "agent"):  # Unlike a day's or a month's, these do not renew.
        fix = tr("Extend it, or ask again with a larger one") if state.extendable else tr("Raise it, and ask again")
        raise Refusal(tr("There is no budget left for another round. {fix}.", fix=fix))
    held = state.approvals.held_at(attempt.request)
    if held and not held.can_be_sent_back:
        raise Refusal(tr("This can only be approved or rejected."))


def _check_debate(state: State, attempt: Attempt) -> None:
    if state.classroom.mode not in (ANSWER, FINDINGS):
        raise Refusal(tr("This is already being debated."))
    if state.stopped_by or state.lapsed or state.approvals.decision or (state.round > 1 and not state.is_short_answer):
        raise Refusal(tr("It is too late for that. Ask again."))
    if state.approvals.open_requests:
        check_approver(state, attempt.by)


def _check_answer(state: State, attempt: Attempt) -> None:
    _check_stop(state, attempt)
    # Once a person has asked for the debate, or it has a verdict, it is no longer a guess to be undone.
    is_a_guess = state.last(events.Routed) and not (state.last(events.Rerouted) or state.last(events.Concluded))
    if state.is_short_answer or state.closed or not (is_a_guess and state.start.classroom.is_plain_debate):
        raise Refusal(tr("It is too late for that. Ask again."))


def _decided(outcome: Outcome) -> Callable[[State, Attempt], Payload]:
    """Approving a verdict without an option approves the recommended one."""

    def event(state: State, attempt: Attempt) -> Payload:
        if outcome == "sent_back" and not attempt.note:
            raise Refusal(tr("Say what the classroom should look at again."))
        on_verdict = outcome == "approved" and attempt.request == state.approvals.request
        option = attempt.option or state.verdict.option if state.verdict and on_verdict else None
        if state.verdict and on_verdict and (endorsed := _short_of_the_quorum(state, attempt, option)):
            return endorsed
        said = {"option": option, "note": attempt.note, "terms": attempt.terms}
        return events.Decided.model_validate({"by": attempt.by, "request": attempt.request, "outcome": outcome} | said)

    return event


def _short_of_the_quorum(state: State, attempt: Attempt, option: str | None) -> team.Endorsed | None:
    """A person counts once, for the option that they approved last."""
    given = team.endorsements(state, attempt.request)
    own = given.pop(attempt.by.id, None)
    if own and own.option == option and attempt.terms in (None, own.terms):
        raise Refusal(tr("Your approval is counted already."))
    if sum(each.option == option for each in given.values()) + 1 >= team.quorum(state):
        return None
    return team.Endorsed(by=attempt.by, request=attempt.request, option=option, terms=attempt.terms)


# In the order in which they are drawn.
_ACTIONS = [
    Action(
        name="interrupt",
        label=marked("Interrupt"),
        usage="/interrupt",
        check=_check_interrupt,
        event=lambda _, attempt: events.Interrupted(by=attempt.by),
        needless=lambda state: state.is_chat or state.is_short_answer,
    ),
    Action(
        name="approve",
        label=marked("Approve"),
        usage="/approve [OPTION]",
        check=_check_approve,
        event=_decided("approved"),
        outcome="approved",
        tone="primary",
    ),
    Action(
        name="send_back",
        label=marked("Send back"),
        usage="/back NOTE",
        check=_check_send_back,
        event=_decided("sent_back"),
        outcome="sent_back",
    ),
    Action(
        name="extend",
        label=marked("Extend budget"),
        usage="/extend",
        check=_check_extend,
        event=lambda state, attempt: events.Extended(by=attempt.by, budget=state.extended_budget),
    ),
    Action(
        name="reject",
        label=marked("Reject"),
        usage="/reject [REASON]",
        check=_check_decision,
        event=_decided("rejected"),
        outcome="rejected",
        tone="danger",
    ),
    Action(name="ask_team", label=marked("Ask the team"), usage="/poll", check=_check_ask_team, event=_vote_opened),
    Action(
        name="close_vote",
        label=marked("Close the vote"),
        usage="/close",
        check=_check_close_vote,
        event=lambda state, attempt: team.VoteClosed(by=attempt.by, vote=state.last_seq(team.VoteOpened)),
    ),
    Action(
        name="resume",
        label=marked("Resume"),
        usage="/resume",
        check=_check_resume,
        event=lambda _, attempt: events.Resumed(by=attempt.by),
        tone="primary",
        # It would run out of budget again; or the session that waits is a nested one, with buttons of its own.
        needless=lambda state: state.extendable or not state.halted,
    ),
    Action(
        name="wrap_up",
        label=marked("Wrap up"),
        usage="/wrap",
        check=_check_wrap_up,
        event=lambda _, attempt: events.WrappedUp(by=attempt.by),
        needless=lambda state: (state.halted and not state.last_work) or state.is_short_answer,
    ),
    Action(
        name="debate",
        label=marked("Debate this"),
        usage="/debate",
        check=_check_debate,
        event=lambda _, attempt: events.Rerouted(by=attempt.by, effort="debate"),
    ),
    Action(
        name="answer",
        label=marked("Just answer"),
        usage="/answer",
        check=_check_answer,
        event=lambda _, attempt: events.Rerouted(by=attempt.by, effort="answer"),
    ),
    Action(
        name="stop",
        label=marked("Stop"),
        usage="/stop",
        check=_check_stop,
        event=lambda _, attempt: events.Stopped(by=attempt.by),
        confirm=(marked("Stop this session?"), marked("It ends for good, with no verdict. Wrap up gives one.")),
        # Reject does that.
        needless=lambda state: state.approvals.request and not state.halted,
    ),
]
ACTIONS = {action.name: action for action in _ACTIONS}
