"""The forms behind `/homeroom new` and `edit`."""

from typing import Any

from bot.app.classroom_fields import APPROVALS, modes
from bot.slack.client.api import Json
from bot.slack.views import blocks, forms
from orchestration.base import limits
from orchestration.classrooms.definition import DEFAULT_MODE
from orchestration.modes.shared.rounds import RoundKeys

AGENT_FIELDS = ("name", "role", "avatar", "skills")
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


def editor(definition: dict[str, Any], carried: Json, hint: str = "") -> Json:
    """`carried` has the `name`, and the `version` that is being edited or 0."""
    fields = [blocks.context(hint)] if hint else []
    if not carried["version"]:
        fields.append(forms.field("name", "Name, one word", forms.text_line(40, "launch-review", carried["name"])))
    rounds = forms.number(1, definition.get("max_rounds", RoundKeys().max_rounds)) | {
        "is_decimal_allowed": False,
        "max_value": str(limits.ROUNDS),
    }
    fields += [
        forms.field(
            DESCRIPTION,
            "Description",
            forms.text_line(200, "Shown in the list", definition.get("description", "")),
            optional=True,
        ),
        forms.field("mode", "How they work", forms.menu(modes(), definition.get("mode", DEFAULT_MODE))),
        forms.field(
            "instructions",
            "Instructions for all",
            forms.text_area("Optional", definition.get("instructions", "")),
            optional=True,
        ),
        forms.field("max_rounds", "Most rounds, except in a pipeline", rounds, optional=True),
        forms.field("approval", "What a person approves", forms.menu(APPROVALS, definition.get("approval", "final"))),
    ]
    agents = definition.get("agents", [])
    slots = min(max(len(agents) + 1, 3), limits.AGENTS)
    fields += [block for slot in range(slots) for block in _agent(slot, agents[slot] if slot < len(agents) else {})]
    return forms.modal("save_classroom", "Classroom", "Save", [*fields, *_buttons(slots, carried)], carried)


def with_another_agent(view: Json) -> Json:
    _, carried = forms.submitted(view)
    kept = [block for block in view["blocks"] if block["type"] != "actions"]
    slots = sum(block.get("block_id", "").endswith(".role") for block in kept)
    fields = [*kept, *_agent(slots, {}), *_buttons(slots + 1, carried)]
    return forms.modal("save_classroom", "Classroom", "Save", fields, carried)


def with_problem(view: Json, problem: str) -> Json:
    fields = [block for block in view["blocks"] if block.get("block_id") != "problem"]
    said = blocks.context(f"⚠️ {problem}") | {"block_id": "problem"}
    return forms.modal("save_classroom", "Classroom", "Save", [*fields, said], forms.submitted(view)[1])


def _agent(slot: int, agent: dict[str, Any]) -> list[Json]:
    what = f"Agent {slot + 1}" + (f" (the classroom {agent['classroom']})" if "classroom" in agent else "")
    elements = {
        "name": (what, forms.text_line(40, "Empty its name and role to remove it", agent.get("name", ""))),
        "role": ("Role", forms.text_area("What it looks at, and how", agent.get("role", ""))),
        "avatar": ("Avatar", forms.text_line(1000, ":owl:", agent.get("avatar", ""))),
        "skills": ("Skills, for a coordinator", forms.text_line(900, "costs, law", ", ".join(agent.get("skills", [])))),
    }
    return [{"type": "divider"}, *(forms.field(f"{slot}.{key}", *elements[key], optional=True) for key in elements)]


def _buttons(slots: int, carried: Json) -> list[Json]:
    elements: list[Json] = []
    if slots < limits.AGENTS:
        elements.append({"type": "button", "action_id": "add_agent", "text": blocks.plain("Add an agent")})
    if carried["version"]:
        confirm = blocks.confirm("Delete this classroom?", "Its sessions and decisions stay.", "Delete")
        delete = {"type": "button", "action_id": "delete_classroom", "text": blocks.plain("Delete classroom")}
        elements.append(delete | {"style": "danger", "confirm": confirm})
    return [{"type": "actions", "elements": elements}] if elements else []
