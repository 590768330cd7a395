"""The buttons that fit a session's state. Each names its session and the request that it answers."""

from dataclasses import dataclass

from bot.slack.client.api import Json
from bot.slack.views import blocks
from orchestration.log import positions, team
from orchestration.log.state import State
from orchestration.people.offers import Offer, offered
from orchestration.text.language import tr

MORE = "more"


@dataclass(frozen=True)
class Target:
    session: str
    request: int = 0
    # An index into the session's options, or into its rivals.
    option: int | None = None

    def __str__(self) -> str:
        return f"{self.session}:{self.request}" + ("" if self.option is None else f":{self.option}")

    @classmethod
    def parse(cls, value: str) -> "Target":
        session, *numbers = value.split(":")
        return cls(session, *map(int, numbers))


def for_state(state: State, *, details: bool = False) -> list[Json]:
    """An actions block, or nothing once nothing can be done. A hold's buttons are on a post of its own."""
    target = Target(state.id, state.approvals.request or 0)
    offers = [offer for offer in offered(state) if offer.request in (0, target.request)]
    elements = [_offer(offer, target) for offer in offers]
    elements += _other_options(state, target) if any(offer.request for offer in offers) else []
    elements += [_button("details", tr("Details"), target), *_more(state, target)] if details else []
    return [blocks.actions(*elements)] if elements else []


def for_hold(state: State, seq: int) -> list[Json]:
    elements = [_offer(offer, Target(state.id, seq)) for offer in offered(state) if offer.request == seq]
    return [blocks.actions(*elements)] if elements else []


def for_rival(state: State, index: int) -> Json:
    target = Target(state.id, option=index)
    confirm = blocks.confirm(
        tr("Replace the earlier decision?"), tr("It is marked as superseded for good."), tr("Replace")
    )
    replace = _button("replace", tr("Replace it"), target) | {"confirm": confirm}
    return blocks.actions(replace, _button("keep_both", tr("Keep both"), target))


def _offer(offer: Offer, target: Target) -> Json:
    action = offer.action
    button = _button(action.name, offer.label, target) | ({"style": action.tone} if action.tone else {})
    return button | (
        {"confirm": blocks.confirm(tr(action.confirm[0]), tr(action.confirm[1]), offer.label)} if action.confirm else {}
    )


def _button(name: str, label: str, target: Target) -> Json:
    return blocks.button(name, label, str(target))


def _more(state: State, target: Target) -> list[Json]:
    if not state.verdict or state.start.above:
        return []
    labels = {"terms": tr("Approve with conditions…")} if target.request else {}
    labels |= {"dissent": tr("Record dissent…")} | ({"reopen": tr("Reopen…")} if team.approvals(state) else {})
    options = [blocks.option(label, f"{name}/{target}") for name, label in labels.items()]
    return [{"type": "overflow", "action_id": MORE, "options": options}]


def _other_options(state: State, target: Target) -> list[Json]:
    others = [
        blocks.option(option, str(Target(target.session, target.request, index)))
        for index, option in enumerate(positions.options(state))
        if state.verdict and option != state.verdict.option
    ]
    confirm = blocks.confirm(
        tr("Approve this option?"), tr("It becomes the decision, in place of the recommendation."), tr("Approve")
    )
    menu = {
        "type": "static_select",
        "action_id": "approve_other",
        "options": others[: blocks.MOST_OPTIONS],
        "confirm": confirm,
    }
    return [menu | {"placeholder": blocks.plain(tr("Approve another option"))}] if others else []
