"""The buttons that fit a session's state. Each names its session and the request that it answers."""

from dataclasses import dataclass

from bot.slack import blocks
from bot.slack.api import Json
from orchestration.events import Held
from orchestration.state import State

_LABELS = {
    "interrupt": "Interrupt",
    "resume": "Resume",
    "wrap_up": "Wrap up",
    "stop": "Stop",
    "approve": "Approve",
    "send_back": "Send back",
    "reject": "Reject",
    "details": "Details",
    "extend": "Extend budget",
    "replace": "Replace it",
    "keep_both": "Keep both",
}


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
    """An actions block, or nothing once nothing can be done."""
    target = Target(state.id, state.request or 0)
    extend = ["extend"] if state.extendable else []
    if state.ended:
        names = extend
    elif state.classroom.mode == "chat":
        names = ["stop"]
    elif state.failure or state.paused_seq:
        names = [*(extend or ["resume"]), *(["wrap_up"] if state.contributions and not state.verdict else []), "stop"]
    elif state.request:
        send_back = [] if state.own_budget_is_spent else ["send_back"]
        names = ["approve", *send_back, *extend, "reject", *([] if state.verdict else ["wrap_up"])]
    else:
        names = ["interrupt", *([] if state.closed or state.wrap_up_seq else ["wrap_up"]), "stop"]
    elements = [_button(name, target) for name in names]
    if "approve" in names and (menu := _other_options(state, target)):
        elements.append(menu)
    elements += [_button("details", target)] if details else []
    return [{"type": "actions", "elements": elements}] if elements else []


def for_hold(state: State, seq: int, held: Held) -> Json:
    names = ("approve", "send_back", "reject") if held.can_be_sent_back else ("approve", "reject")
    elements = [_button(name, Target(state.id, seq)) for name in names]
    if held.topic == "unknown":  # Under "Approve", whoever approved the call would press it again without a look.
        elements = [
            each | {"text": blocks.plain(label)}
            for each, label in zip(elements, ("It went through", "It did not"), strict=True)
        ]
    return {"type": "actions", "elements": elements}


def for_rival(state: State, index: int) -> Json:
    target = Target(state.id, option=index)
    return {"type": "actions", "elements": [_button(name, target) for name in ("replace", "keep_both")]}


def _button(name: str, target: Target) -> Json:
    button = {"type": "button", "action_id": name, "text": blocks.plain(_LABELS[name]), "value": str(target)}
    if name == "stop":
        button["confirm"] = blocks.confirm(
            "Stop this session?", "It ends for good, with no verdict. Wrap up gives one.", "Stop"
        )
    if name == "replace":
        button["confirm"] = blocks.confirm(
            "Replace the earlier decision?", "It is marked as superseded for good.", "Replace"
        )
    style = {"approve": "primary", "resume": "primary", "reject": "danger"}.get(name)
    return button | ({"style": style} if style else {})


def _other_options(state: State, target: Target) -> Json | None:
    others = [
        blocks.option(option, str(Target(target.session, target.request, index)))
        for index, option in enumerate(state.options())
        if state.verdict and option != state.verdict.option
    ]
    if not others:
        return None
    return {
        "type": "static_select",
        "action_id": "approve_other",
        "placeholder": blocks.plain("Approve another option"),
        "options": others[:100],
        "confirm": blocks.confirm(
            "Approve this option?", "It becomes the decision, in place of the recommendation.", "Approve"
        ),
    }
