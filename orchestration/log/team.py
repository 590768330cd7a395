"""What people add to a verdict: their vote, several approvals, dissent, and how the decision turned out.

None of it reaches the session's own prompts or ballots.
"""

from dataclasses import dataclass
from typing import Literal

from orchestration.log.events import (
    ByPerson,
    Concluded,
    Decided,
    Event,
    Extended,
    Lapsed,
    Payload,
    Person,
    Rerouted,
    Stopped,
    Terms,
    WrappedUp,
)
from orchestration.log.state import State

# The ids of whoever is at the terminal, and of whoever holds the token.
OPERATORS = ("terminal", "operator")
TurnedOut = Literal["held", "mixed", "went_wrong"]


class VoteOpened(ByPerson):
    """A person asked the team to vote on a verdict's options."""

    kind: Literal["vote_opened"] = "vote_opened"
    # The seq of the verdict. The vote ends with the wait for its decision, if not before.
    request: int
    options: list[str]


class Voted(ByPerson):
    """A person voted, or changed their vote."""

    kind: Literal["voted"] = "voted"
    # The seq at which the vote was opened.
    vote: int
    option: str
    reason: str = ""


class VoteClosed(ByPerson):
    """A person closed the team's vote, which shows its tally."""

    kind: Literal["vote_closed"] = "vote_closed"
    vote: int


class Endorsed(ByPerson):
    """A person approved a verdict that needs more approvals. The one that completes the quorum is `Decided`."""

    kind: Literal["endorsed"] = "endorsed"
    request: int
    option: str | None
    terms: Terms | None = None


class Dissented(ByPerson):
    """A person put their disagreement on record, in place of any that they had. With no text, they withdrew it."""

    kind: Literal["dissented"] = "dissented"
    text: str


class LookBackAsked(Payload):
    """A decision's date has come, and its owner was asked how it turned out."""

    kind: Literal["look_back_asked"] = "look_back_asked"
    # It had been superseded by then, so nobody was.
    skipped: bool = False


class LookedBack(ByPerson):
    """A person said how the decision turned out."""

    kind: Literal["looked_back"] = "looked_back"
    turned_out: TurnedOut
    note: str = ""


# After the others, the verdict no longer waits.
_END_A_VOTE: tuple[type[Payload], ...] = (VoteClosed, Decided, Extended, Lapsed, Rerouted, Stopped, WrappedUp)


@dataclass(frozen=True)
class TeamVote:
    opened: Event[VoteOpened]
    # The seq of the event that ended it.
    closed_at: int | None
    # Each person's last, by their id.
    votes: dict[str, Voted]

    @property
    def is_open(self) -> bool:
        return self.closed_at is None

    @property
    def tally(self) -> dict[str, list[Voted]]:
        """The most votes first. Nothing while it is open, so that nobody follows the crowd."""
        given = {
            option: [vote for vote in self.votes.values() if vote.option == option]
            for option in ([] if self.is_open else self.opened.payload.options)
        }
        return dict(sorted(given.items(), key=lambda entry: -len(entry[1])))


def vote(state: State) -> TeamVote | None:
    """The newest."""
    if not (opened := state.logged(VoteOpened)):
        return None
    newest = opened[-1]
    ends = (event.seq for kind in _END_A_VOTE for event in state.logged(kind) if event.seq > newest.seq)
    return TeamVote(
        newest, min(ends, default=None), {each.by.id: each for each in state.payloads(Voted) if each.vote == newest.seq}
    )


def open_vote(state: State) -> TeamVote | None:
    return newest if (newest := vote(state)) and newest.is_open else None


def quorum(state: State) -> int:
    """Anywhere else there is only one person."""
    return state.classroom.quorum if state.has_a_team else 1


def endorsements(state: State, request: int | None) -> dict[str, Endorsed]:
    """Each person's last approval of that verdict, by their id."""
    return {each.by.id: each for each in state.payloads(Endorsed) if each.request == request}


def approvals(state: State) -> list[Endorsed | Decided]:
    """Those that made the decision, in order. Empty unless the verdict was approved."""
    decision = state.approvals.decision
    if not (state.verdict and decision and decision.outcome == "approved"):
        return []
    earlier = endorsements(state, decision.request).values()
    return [*(each for each in earlier if each.option == decision.option and each.by.id != decision.by.id), decision]


def approvers(state: State) -> str:
    return ", ".join(each.by.name for each in approvals(state))


def terms(state: State) -> Terms:
    """Everyone's conditions, with the last owner and date that were given. A date alone is its giver's to keep."""
    given = [(each.by, each.terms) for each in approvals(state) if each.terms]
    dated = next(((by, each) for by, each in reversed(given) if each.look_back_on), None)
    owner: Person | None = next((each.owner for _, each in reversed(given) if each.owner), dated[0] if dated else None)
    conditions = "; ".join(dict.fromkeys(each.conditions for _, each in given if each.conditions))
    return (dated[1] if dated else Terms()).model_copy(update={"conditions": conditions, "owner": owner})


def dissent(state: State) -> list[Dissented]:
    """From the newest verdict: one that was sent back may have said the opposite."""
    latest = {each.sender: each.payload for each in state.logged(Dissented) if each.seq > state.last_seq(Concluded)}
    return [each for each in latest.values() if each.text]


def dissent_of(state: State, person_id: str) -> str:
    return next((each.text for each in dissent(state) if each.by.id == person_id), "")


def looks_back(state: State) -> str:
    """The id of who is asked. An owner who was named outside Slack has none, so then it is whoever asked."""
    owner = terms(state).owner
    return owner.id if owner and owner.id not in ("", *OPERATORS) else state.start.by.id


def awaits_a_look_back(state: State) -> bool:
    asked = state.last(LookBackAsked)
    return bool(asked and not asked.skipped and not state.last(LookedBack))


def look_back_at(state: State) -> float | None:
    """When the owner is still to be asked how it turned out."""
    return None if state.last(LookBackAsked) or state.last(LookedBack) else terms(state).look_back_at


def decision_words(state: State) -> str:
    """What was approved or rejected. The recommendation is no part of a decision for another option."""
    assert state.verdict and state.approvals.decision
    verdict, chosen = state.verdict, state.approvals.decision.option
    if chosen and chosen != verdict.option:
        return chosen
    top_ideas = "; ".join(group.title for group in verdict.ideas[:3])
    return (
        ": ".join(filter(None, [verdict.option, verdict.recommendation or top_ideas or verdict.outcome]))
        or "No recommendation"
    )
