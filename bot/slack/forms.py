"""The forms: launch, brief, forget, and the notes for Send back and Reject."""

import json

from bot.ask import Ask
from bot.config import Config
from bot.slack import blocks
from bot.slack.api import Json
from orchestration import limits

# Each form has one field under this id, which is where its errors show.
TEXT = "text"
# A change to one of these is sent to us at once, to keep the launch form's estimate true.
COST_FIELDS = ("classroom", "rounds", "every", "budget")
_COST = "cost"


def launch(config: Config, ask: Ask, cost: str, carried: Json) -> Json:
    options = {
        name: blocks.option(f"{name}: {room.description}" if room.description else name, name)
        for name, room in config.classrooms.items()
    }
    menu = {"type": "static_select", "options": list(options.values()), "initial_option": options[ask.classroom or ""]}
    rounds = {"is_decimal_allowed": False, "max_value": str(limits.ROUNDS)}
    fields = [
        _input(TEXT, "Question", _text_area("Postgres or DynamoDB for our billing service?")),
        _input("classroom", "Classroom", menu),
        _input("rounds", "Most rounds", _number(1, ask.rounds) | rounds, optional=True),
        _input("every", "Rounds between summaries", _number(0, ask.every) | rounds, optional=True),
        _input("budget", "Budget in US dollars", _number(0, ask.budget) | {"is_decimal_allowed": True}, optional=True),
        blocks.context(cost) | {"block_id": _COST},
    ]
    return _modal("launch", "Ask Homeroom", "Start", fields, carried)


def with_cost(view: Json, cost: str) -> Json:
    """Slack keeps what was typed into fields whose ids stay the same."""
    fields = [*view["blocks"][:-1], blocks.context(cost) | {"block_id": _COST}]
    return _modal("launch", "Ask Homeroom", "Start", fields, json.loads(view["private_metadata"]))


def forget(choices: dict[str, str], carried: Json) -> Json:
    options = [blocks.option(label, value) for value, label in choices.items()]
    menu = {"type": "static_select", "options": options} | ({"initial_option": options[0]} if len(options) == 1 else {})
    warning = blocks.context(
        "This cannot be undone. Homeroom erases the talk, the decision, and all that its memory made of them. "
        "The messages in Slack stay."
    )
    return _modal("forget", "Forget", "Forget for good", [_input(TEXT, "What to forget", menu), warning], carried)


def brief(current: str, carried: Json) -> Json:
    area = _text_area("Six engineers, all on AWS. Nobody is on call at night.", current)
    field = _input(TEXT, "Standing facts about this team", area, optional=True)
    hint = blocks.context("Every new session in this channel is given these. Empty the field to remove them.")
    return _modal("brief", "Channel brief", "Save", [field, hint], carried)


def send_back(carried: Json) -> Json:
    field = _input(TEXT, "What should the classroom look at again?", _text_area("It goes on with your note."))
    return _modal("send_back", "Send back", "Send back", [field], carried)


def reject(carried: Json) -> Json:
    field = _input(TEXT, "Reason", _text_area("Rejecting ends the session."), optional=True)
    return _modal("reject", "Reject", "Reject", [field], carried)


def submitted(view: Json) -> tuple[dict[str, str], Json]:
    """The fields that were filled in, and what the form carried."""
    values = {}
    for name, block in view["state"]["values"].items():
        field = next(iter(block.values()))
        if value := (field.get("selected_option") or field).get("value"):
            values[name] = value
    return values, json.loads(view["private_metadata"])


def _modal(name: str, title: str, verb: str, fields: list[Json], carried: Json) -> Json:
    return {
        "type": "modal",
        "callback_id": name,
        "title": blocks.plain(title),
        "submit": blocks.plain(verb),
        "close": blocks.plain("Cancel"),
        # A submission names no channel and no message.
        "private_metadata": json.dumps(carried),
        "blocks": fields,
    }


def _input(name: str, label: str, element: Json, *, optional: bool = False) -> Json:
    return {
        "type": "input",
        "block_id": name,
        "label": blocks.plain(label),
        "element": element | {"action_id": name},
        "optional": optional,
    } | ({"dispatch_action": True} if name in COST_FIELDS else {})


def _text_area(placeholder: str, initial: str = "") -> Json:
    return {
        "type": "plain_text_input",
        "multiline": True,
        "max_length": limits.TEXT_CHARACTERS,
        "placeholder": blocks.plain(placeholder),
    } | ({"initial_value": initial} if initial else {})


def _number(least: int, initial: float | None) -> Json:
    return {
        "type": "number_input",
        "min_value": str(least),
        "placeholder": blocks.plain("As the classroom says"),
        "dispatch_action_config": {"trigger_actions_on": ["on_character_entered"]},
    } | ({} if initial is None else {"initial_value": f"{initial:f}".rstrip("0").rstrip(".")})
