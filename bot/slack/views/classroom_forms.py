"""The forms behind `/homeroom new` and `edit`."""

from typing import Any

from bot.app import classroom_fields
from bot.app.classroom_fields import APPROVALS, YES_OR_NO, modes
from bot.slack.client.api import Json
from bot.slack.views import blocks, forms
from orchestration.base import limits
from orchestration.classrooms.definition import DEFAULT_MODE, AgentDefinition
from orchestration.modes.registry import choosable
from orchestration.text.words import clip

# Of an agent's keys, those that Slack may edit. The last ones are shown only in a mode that has them.
AGENT_FIELDS = ("name", "role", "avatar", "skills", "after", "output", "approval")
_OWN_FIELDS, _ADMINS_FIELDS = ("description", "mode", "instructions", "max_rounds", "approval"), ("approvers", "quorum")
# The one field that every version of these forms has, so that errors can always be shown.
DESCRIPTION = forms.TEXT


def first(carried: Json) -> Json:
    line = forms.text_line(200, "Reviews our launch plans for legal, support and security trouble")
    fields = [
        forms.field(DESCRIPTION, "What is it for?", line, optional=True),
        blocks.context(
            "A model drafts the agents from this line, and you edit them next. Leave it empty to write your own."
        ),
        forms.field("mode", "How they work", forms.menu(modes(), DEFAULT_MODE)),
    ]
    return forms.modal("new_classroom", "New classroom", "Next", fields, carried)


def message(text: str) -> Json:
    return {"type": "modal", "title": blocks.plain("Classroom"), "blocks": [blocks.line(blocks.text(text))]}


def editor(definition: dict[str, Any], carried: Json, hint: str = "", *, admin: bool) -> Json:
    """`carried` has the `name`, and the `version` that is being edited or 0."""
    shown = classroom_fields.shown(definition)
    fields = [blocks.context(f"{hint}{_unseen(definition, admin)}".strip())] if hint else []
    if not carried["version"]:
        fields.append(forms.field("name", "Name, one word", forms.text_line(40, "launch-review", carried["name"])))
    fields += [
        forms.field(
            DESCRIPTION, "Description", forms.text_line(200, "Shown in the list", shown["description"]), optional=True
        ),
        forms.field("mode", "How they work", forms.menu(modes(), shown["mode"])),
        forms.field(
            "instructions", "Instructions for all", forms.text_area("Optional", shown["instructions"]), optional=True
        ),
        forms.field(
            "max_rounds", "Most rounds, except in a pipeline", _whole_number(shown["max_rounds"]), optional=True
        ),
        forms.field("approval", "What a person approves", forms.menu(APPROVALS, shown["approval"])),
    ]
    if admin:
        chosen = {"initial_users": definition["approvers"]} if definition.get("approvers") else {}
        fields += [
            forms.field(
                "approvers", "Approvers, if not anyone", {"type": "multi_users_select"} | chosen, optional=True
            ),
            forms.field("quorum", "Approvals that a verdict needs", _whole_number(shown["quorum"]), optional=True),
        ]
    slots = min(max(len(definition.get("agents", [])) + 1, 3), limits.AGENTS)
    fields += [block for slot in range(slots) for block in _agent(slot, shown)]
    return _modal([*fields, *_buttons(slots, carried)], carried | {"mode": shown["mode"]})


def typed(view: Json, *, admin: bool) -> dict[str, str]:
    """Every field that the form has and that this person may set, the empty ones too."""
    filled, _ = forms.submitted(view)
    values = {
        "description" if field == DESCRIPTION else field: filled.get(field, "") for field in view["state"]["values"]
    }
    own = ("name", *_OWN_FIELDS, *_ADMINS_FIELDS * admin)
    return {field: text for field, text in values.items() if field in own or field.partition(".")[2] in AGENT_FIELDS}


def with_another_agent(view: Json) -> Json:
    _, carried = forms.submitted(view)
    kept = [block for block in view["blocks"] if block["type"] != "actions"]
    slots = sum(block.get("block_id", "").endswith(".role") for block in kept)
    added = _agent(slots, classroom_fields.shown({"mode": carried["mode"]}))
    return _modal([*kept, *added, *_buttons(slots + 1, carried)], carried)


def with_losses(view: Json, edit: classroom_fields.Edit) -> Json:
    """At the top, where a form that has been replaced opens."""
    said = "\n".join(["⚠️ Nothing is saved yet. With this change:", *(f"• {clip(loss, 200)}" for loss in edit.losses)])
    fields = [block for block in view["blocks"] if block.get("block_id") != "problem"]
    carried = forms.submitted(view)[1] | {"confirmed": edit.confirmation}
    return _modal([blocks.line(blocks.text(said)) | {"block_id": "problem"}, *fields], carried, "Save anyway")


def with_problem(view: Json, problem: str) -> Json:
    fields = [block for block in view["blocks"] if block.get("block_id") != "problem"]
    said = blocks.context(f"⚠️ {problem}") | {"block_id": "problem"}
    return _modal([*fields, said], forms.submitted(view)[1])


def _modal(fields: list[Json], carried: Json, verb: str = "Save") -> Json:
    return forms.modal("save_classroom", "Classroom", verb, fields, carried)


def _unseen(definition: dict[str, Any], admin: bool) -> str:
    seen = {"agents", *_OWN_FIELDS, *_ADMINS_FIELDS * admin}
    keys = {
        *definition.keys() - seen,
        *(key for each in definition.get("agents", []) for key in each.keys() - {*AGENT_FIELDS}),
    }
    return f" It keeps what is not shown here: {', '.join(sorted(keys))}." if keys else ""


def _whole_number(shown: str) -> Json:
    return forms.number(1, int(shown) if shown.isdecimal() else None) | {
        "is_decimal_allowed": False,
        "placeholder": blocks.plain("The default"),
    }


def _agent(slot: int, shown: dict[str, str]) -> list[Json]:
    own = {key: shown[f"{slot}.{key}"] for key in AGENT_FIELDS}
    elements = {
        "name": (f"Agent {slot + 1}", forms.text_line(40, "Empty its name and role to remove it", own["name"])),
        "role": ("Role", forms.text_area("What it looks at, and how", own["role"])),
        "avatar": ("Avatar", forms.text_line(1000, ":owl:", own["avatar"])),
        "skills": ("Skills", forms.text_line(900, "costs, law", own["skills"])),
        "after": ("Waits for", forms.text_line(900, "The one before; - for nobody", own["after"])),
        "output": ("Its output's JSON schema", forms.text_area("Optional", own["output"])),
        "approval": ("A person approves this stage", forms.menu(YES_OR_NO, own["approval"])),
    }
    mode = choosable().get(shown["mode"])
    keys = {*AgentDefinition.model_fields, *(mode.agent_keys.model_fields if mode else ())}
    # A text that is too long for Slack's field is left out, and so stays as it is.
    fitting = (key for key in elements if key in keys and len(own[key]) <= elements[key][1].get("max_length", 9))
    fields = (forms.field(f"{slot}.{key}", *elements[key], optional=key != "approval") for key in fitting)
    return [{"type": "divider"}, *fields]


def _buttons(slots: int, carried: Json) -> list[Json]:
    elements: list[Json] = []
    if slots < limits.AGENTS:
        elements.append({"type": "button", "action_id": "add_agent", "text": blocks.plain("Add an agent")})
    if carried["version"]:
        confirm = blocks.confirm("Delete this classroom?", "Its sessions and decisions stay.", "Delete")
        delete = {"type": "button", "action_id": "delete_classroom", "text": blocks.plain("Delete classroom")}
        elements.append(delete | {"style": "danger", "confirm": confirm})
    return [{"type": "actions", "elements": elements}] if elements else []
