"""The forms: launch, brief, forget, and the notes for Send back and Reject."""

import json

from bot.app.ask import FITTING, Ask
from bot.app.config import MOST_CLASSROOMS
from bot.slack.client.api import Json
from bot.slack.views import blocks
from orchestration.base import limits
from orchestration.people.directory import Directory
from orchestration.text.language import tr

# Each form has one field under this id, which is where its errors show.
TEXT = "text"
# A change to one of these is sent to us at once, to keep the launch form's estimate true.
COST_FIELDS = ("classroom", "rounds", "every", "budget")
FILES = "files"
_COST = "cost"


def launch(directory: Directory, ask: Ask, cost: str, carried: Json, *, takes_files: bool) -> Json:
    rooms = list(directory.classrooms.items())[: MOST_CLASSROOMS - (ask.classroom == FITTING)]
    labels = {FITTING: "Fit the question: a short answer, a review or a debate"} if ask.classroom == FITTING else {}
    labels |= {name: f"{name}: {room.description}" if room.description else name for name, room in rooms}
    rounds = {"is_decimal_allowed": False, "max_value": str(limits.ROUNDS)}
    fields = [
        field(TEXT, "Question", text_area("Postgres or DynamoDB for our billing service?")),
        *([blocks.context("The agents are given the thread that you chose.")] if "thread" in carried else []),
        *(
            [field(FILES, "Files", {"type": "file_input", "max_files": limits.FILES - 1}, optional=True)]
            if takes_files
            else []
        ),
        field("classroom", "Classroom", menu(labels, ask.classroom)),
        field("rounds", "Most rounds", number(1, ask.rounds) | rounds, optional=True),
        field("every", "Rounds between summaries", number(0, ask.every) | rounds, optional=True),
        field("budget", "Budget in US dollars", number(0, ask.budget) | {"is_decimal_allowed": True}, optional=True),
        blocks.context(cost) | {"block_id": _COST},
    ]
    return modal("launch", "Ask Homeroom", "Start", fields, carried)


def with_cost(view: Json, cost: str) -> Json:
    """Slack keeps what was typed into fields whose ids stay the same."""
    fields = [*view["blocks"][:-1], blocks.context(cost) | {"block_id": _COST}]
    return modal("launch", "Ask Homeroom", "Start", fields, json.loads(view["private_metadata"]))


def forget(choices: dict[str, str], carried: Json) -> Json:
    chosen = menu(choices, next(iter(choices)) if len(choices) == 1 else None)
    warning = blocks.context(
        "This cannot be undone. Homeroom erases the talk, the decision, and all that its memory made of them. "
        "The messages in Slack stay."
    )
    return modal("forget", "Forget", "Forget for good", [field(TEXT, "What to forget", chosen), warning], carried)


def brief(current: str, carried: Json) -> Json:
    area = text_area("Six engineers, all on AWS. Nobody is on call at night.", current)
    entry = field(TEXT, "Standing facts about this team", area, optional=True)
    hint = blocks.context(
        "Every new session in this channel is given these. A line with “until 2027-03-31” expires then. "
        "Empty the field to remove them."
    )
    return modal("brief", "Channel brief", "Save", [entry, hint], carried)


def send_back(carried: Json) -> Json:
    entry = field(TEXT, tr("What should the classroom look at again?"), text_area(tr("It goes on with your note.")))
    return modal("send_back", tr("Send back"), tr("Send back"), [entry], carried)


def reject(carried: Json) -> Json:
    entry = field(TEXT, tr("Reason"), text_area(tr("Say why, if you like.")), optional=True)
    return modal("reject", tr("Reject"), tr("Reject"), [entry], carried)


def submitted(view: Json) -> tuple[dict[str, str], Json]:
    """The fields that were filled in, and what the form carried."""
    values = {}
    for name, block in view["state"]["values"].items():
        entry = next(iter(block.values()))
        picked = entry.get("selected_user") or entry.get("selected_date") or ", ".join(entry.get("selected_users", []))
        if value := picked or (entry.get("selected_option") or entry).get("value"):
            values[name] = value
    return values, json.loads(view["private_metadata"])


def error_at(field_id: str, problem: str) -> Json:
    return {"response_action": "errors", "errors": {field_id: problem}}


def submitted_files(view: Json) -> list[Json]:
    return list(view["state"]["values"].get(FILES, {}).get(FILES, {}).get("files") or [])


def modal(name: str, title: str, verb: str, fields: list[Json], carried: Json) -> Json:
    return {
        "type": "modal",
        "callback_id": name,
        "title": blocks.plain(title),
        "submit": blocks.plain(verb),
        "close": blocks.plain(tr("Cancel")),
        # A submission names no channel and no message.
        "private_metadata": json.dumps(carried),
        "blocks": fields,
    }


def field(name: str, label: str, element: Json, *, optional: bool = False) -> Json:
    if name in COST_FIELDS and element["type"] == "number_input":
        element = element | {"dispatch_action_config": {"trigger_actions_on": ["on_character_entered"]}}
    return {
        "type": "input",
        "block_id": name,
        "label": blocks.plain(label),
        "element": element | {"action_id": name},
        "optional": optional,
    } | ({"dispatch_action": True} if name in COST_FIELDS else {})


def text_area(placeholder: str, initial: str = "") -> Json:
    return {
        "type": "plain_text_input",
        "multiline": True,
        "max_length": limits.TEXT_CHARACTERS,
        "placeholder": blocks.plain(placeholder),
    } | ({"initial_value": initial} if initial else {})


def text_line(length: int, placeholder: str, initial: str = "") -> Json:
    return text_area(placeholder, initial) | {"multiline": False, "max_length": length}


def menu(labels: dict[str, str], initial: str | None) -> Json:
    options = {value: blocks.option(label, value) for value, label in labels.items()}
    chosen = {"initial_option": options[initial]} if initial in options else {}
    return {"type": "static_select", "options": list(options.values())} | chosen


def number(least: int, initial: float | None) -> Json:
    return {
        "type": "number_input",
        "min_value": str(least),
        "placeholder": blocks.plain("As the classroom says"),
    } | ({} if initial is None else {"initial_value": f"{initial:f}".rstrip("0").rstrip(".")})
