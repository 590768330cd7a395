"""`/homeroom new` and `edit`."""

import asyncio
import logging
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from bot import own_classrooms
from bot.classroom_fields import definition_from
from bot.own_classrooms import Editor, FieldRefusal
from bot.slack import blocks, classroom_forms, forms
from bot.slack.api import Json, SlackError
from bot.slack.workspace import Workspace
from orchestration.budgets.ledger import OverBudget, Payer
from orchestration.classrooms import AGENT_KEY_MODES, Mode
from orchestration.errors import Refusal
from orchestration.events import Person
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.tasks.drafting import draft_agents

logger = logging.getLogger(__name__)

ACTION_IDS = ("add_agent", "delete_classroom")
_NEW = {"name": "", "base": None, "version": 0}


async def edit_form(workspace: Workspace, by: Person, typed: str, carried: Json) -> Json:
    homeroom = workspace.homeroom
    name, classroom = (await homeroom.directory(carried["channel"])).named(typed)
    row = await homeroom.database.read(partial(own_classrooms.stored_row, config=homeroom.config, name=name))
    if row and (await _editor(workspace, by)).may_change(row):
        about = {"name": name, "base": name, "version": row.version}
        return classroom_forms.editor(
            row.definition, carried | about, f"You are editing “{name}”.{_unseen(row.definition)}"
        )
    why = "is not yours to change" if row else "is built in or from the config file"
    hint = f"“{name}” {why}, so this makes a copy. A copy has no tools and no private briefings."
    about = {"name": f"{name[:35]}-copy", "base": name, "version": 0}
    copy = own_classrooms.copy_of(classroom)
    return classroom_forms.editor(copy, carried | about, hint + _unseen(copy))


def _unseen(definition: dict[str, Any]) -> str:
    keys = sorted({key for agent in definition["agents"] for key in agent if key in AGENT_KEY_MODES})
    return (
        f" Its agents keep their {', '.join(keys)}, not shown here, unless you pick a mode without them."
        if keys
        else ""
    )


async def on_first_form(workspace: Workspace, _: Person, view: Json) -> Json:
    values, carried = forms.submitted(view)
    mode: Mode = TypeAdapter(Mode).validate_python(values["mode"])
    definition: dict[str, Any] = {"mode": mode, "description": values.get(classroom_forms.DESCRIPTION, "")}
    if not definition["description"].strip():
        return {"response_action": "update", "view": classroom_forms.editor(definition, carried | _NEW)}

    async def draft() -> None:
        payer, hint = Payer("draft", "classroom", carried["channel"]), "A model drafted these agents. Make them yours."
        try:
            definition["agents"] = await draft_agents(workspace.homeroom.door, payer, definition["description"], mode)
        except (ProviderError, UnusableReply, OverBudget) as error:
            hint = f"No agents could be drafted, so write your own. {error}"
        # The acknowledgement's own update must reach Slack first, or it would replace this one.
        await asyncio.sleep(workspace.timing.first_retry)
        try:
            drafted = classroom_forms.editor(definition, carried | _NEW, hint)
            await workspace.api.call_patiently("views.update", view_id=view["id"], view=drafted)
        except SlackError as error:  # Most likely the person has closed the form.
            logger.info("A drafted classroom was not shown: %s", error)

    workspace.later(draft())
    return {"response_action": "update", "view": classroom_forms.message("Drafting the agents…")}


async def on_save_form(workspace: Workspace, by: Person, view: Json) -> Json | None:
    homeroom, (values, carried) = workspace.homeroom, forms.submitted(view)
    source = (await homeroom.directory()).classrooms.get(carried["base"])
    filled = values | {"description": values.get(classroom_forms.DESCRIPTION, "")}
    base = own_classrooms.copy_of(source) if source else {}
    definition, slots = definition_from(filled, base, classroom_forms.AGENT_FIELDS)
    name = carried["name"] if carried["version"] else values.get("name", "").strip()
    save = partial(own_classrooms.save, config=homeroom.config, by=await _editor(workspace, by), name=name)
    try:
        await homeroom.database.write(
            partial(save, definition=definition, version=carried["version"]),
            urgent=True,
        )
    except FieldRefusal as refusal:
        match refusal.path:
            case ("agents", int(index), str(key), *_):
                field = f"{slots[index] if slots else 0}.{key}"
            case path:
                field = str(path[0]) if path else ""
        shown = any(block.get("block_id") == field for block in view["blocks"])
        return {"response_action": "errors", "errors": {field if shown else forms.TEXT: str(refusal)}}
    told = f"Saved. Ask it with --classroom {name}, or make it this channel's with /homeroom use {name}."
    where = {"channel": carried["channel"], "response_url": carried["response_url"], "user": by.id, "thread": None}
    workspace.later(workspace.api.whisper(blocks.notice(told), **where))
    return None


async def on_button(workspace: Workspace, by: Person, action_id: str, view: Json) -> None:
    homeroom, (_, carried) = workspace.homeroom, forms.submitted(view)
    if action_id == "add_agent":
        changed = classroom_forms.with_another_agent(view)
    else:
        delete = partial(own_classrooms.delete, config=homeroom.config, by=await _editor(workspace, by))
        try:
            await homeroom.database.write(
                partial(delete, name=carried["name"], version=carried["version"]), urgent=True
            )
            changed = classroom_forms.message(
                f"“{carried['name']}” is deleted. Channels that used it have the default."
            )
        except Refusal as refusal:
            changed = classroom_forms.with_problem(view, str(refusal))
    await workspace.api.call("views.update", view_id=view["id"], view=changed)


async def _editor(workspace: Workspace, by: Person) -> Editor:
    return Editor(by.id, await workspace.people.is_admin(by.id))
