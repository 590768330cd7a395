"""The forms: launch, brief, and the notes for Send back and Reject."""

import json
from typing import Any

from bot.config import Config
from bot.slack import blocks
from bot.slack.api import Json
from bot.slack.command_text import Ask
from orchestration import limits

# Each form has one text field under this id, which is where its errors show.
TEXT = "text"


def launch(config: Config, classroom: str, ask: Ask, carried: Json) -> Json:
    options = {
        name: blocks.option(f"{name}: {room.description}" if room.description else name, name)
        for name, room in config.classrooms.items()
    }
    menu = {"type": "static_select", "options": list(options.values()), "initial_option": options[classroom]}
    fields = [
        _input(TEXT, "Question", _text_area("Postgres or DynamoDB for our billing service?")),
        _input("classroom", "Classroom", menu),
        _input("rounds", "Most rounds", _number(1, ask.rounds), optional=True),
        _input("every", "Rounds between summaries", _number(0, ask.every), optional=True),
    ]
    return _modal("launch", "Ask Homeroom", "Start", fields, carried)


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
    }


def _text_area(placeholder: str, initial: str = "") -> Json:
    return {
        "type": "plain_text_input",
        "multiline": True,
        "max_length": limits.TEXT_CHARACTERS,
        "placeholder": blocks.plain(placeholder),
    } | ({"initial_value": initial} if initial else {})


def _number(least: int, initial: int | None) -> Json:
    element: dict[str, Any] = {
        "type": "number_input",
        "is_decimal_allowed": False,
        "min_value": str(least),
        "max_value": str(limits.ROUNDS),
        "placeholder": blocks.plain("As the classroom says"),
    }
    return element | ({} if initial is None else {"initial_value": str(initial)})
