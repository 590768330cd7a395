"""`/homeroom new` and `edit`."""

import asyncio
import logging
from functools import partial
from typing import Any

from bot.app import classroom_fields, own_classrooms
from bot.app.classroom_fields import FieldRefusal
from bot.app.own_classrooms import Editor
from bot.slack.client.api import Json, SlackError
from bot.slack.views import blocks, classroom_forms, forms
from bot.slack.workspace import Workspace
from orchestration.base.errors import Refusal
from orchestration.log.events import Person
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.models.ledger import OverBudget, Payer
from orchestration.modes.registry import choosable
from orchestration.people.drafting import draft_agents
from storage.tables import ClassroomRow

logger = logging.getLogger(__name__)

ACTION_IDS = ("add_agent", "delete_classroom")
_NEW = {"name": "", "base": None, "version": 0}


async def edit_form(workspace: Workspace, by: Person, typed: str, carried: Json) -> Json:
    row = await _find(workspace, typed, carried["channel"])
    name, editor = row.name, await _editor(workspace, by)
    if row.version and editor.may_change(row):
        about, hint = {"name": name, "base": name, "version": row.version}, f"You are editing “{name}”."
        return classroom_forms.editor(row.definition, carried | about, hint, admin=editor.admin)
    why = "is not yours to change" if row.version else "is built in or from the config file"
    hint = f"“{name}” {why}, so this makes a copy. A copy has no tools, private briefings or remote agents."
    about, copy = {"name": f"{name[:35]}-copy", "base": name, "version": 0}, own_classrooms.copy_of(row.definition)
    return classroom_forms.editor(copy, carried | about, hint, admin=editor.admin)


async def _find(workspace: Workspace, name: str, channel: str | None = None) -> ClassroomRow:
    find = partial(own_classrooms.find, config=workspace.homeroom.config, typed=name, channel=channel)
    return await workspace.homeroom.database.read(find)


async def on_first_form(workspace: Workspace, by: Person, view: Json) -> Json:
    values, carried = forms.submitted(view)
    mode, admin = choosable()[values["mode"]], await workspace.people.is_admin(by.id)
    definition: dict[str, Any] = {"mode": mode.name, "description": values.get(classroom_forms.DESCRIPTION, "")}
    if not definition["description"].strip():
        return {"response_action": "update", "view": classroom_forms.editor(definition, carried | _NEW, admin=admin)}

    async def draft() -> None:
        payer, hint = Payer("draft", "classroom", carried["channel"]), "A model drafted these agents. Make them yours."
        try:
            definition["agents"] = await draft_agents(workspace.homeroom.door, payer, definition["description"], mode)
        except (ProviderError, UnusableReply, OverBudget) as error:
            hint = f"No agents could be drafted, so write your own. {error}"
        # The acknowledgement's own update must reach Slack first, or it would replace this one.
        await asyncio.sleep(workspace.timing.first_retry)
        try:
            drafted = classroom_forms.editor(definition, carried | _NEW, hint, admin=admin)
            await workspace.api.call_patiently("views.update", view_id=view["id"], view=drafted)
        except SlackError as error:  # Most likely the person has closed the form.
            logger.info("A drafted classroom was not shown: %s", error)

    workspace.later(draft())
    return {"response_action": "update", "view": classroom_forms.message("Drafting the agents…")}


async def on_save_form(workspace: Workspace, by: Person, view: Json) -> Json | None:
    homeroom, (_, carried), editor = workspace.homeroom, forms.submitted(view), await _editor(workspace, by)
    typed, slots = classroom_forms.typed(view, admin=editor.admin), []
    name = carried["name"] if carried["version"] else typed.get("name", "").strip()
    base = {}
    if carried["base"]:
        own_classrooms.check_version(
            row := await _find(workspace, carried["base"], carried["channel"]), carried["version"]
        )
        base = own_classrooms.copy_of(row.definition)
    save = partial(own_classrooms.save, config=homeroom.config, by=editor, name=name, version=carried["version"])
    try:
        edit = classroom_fields.edited(base, typed)
        slots = edit.slots
        own_classrooms.validated(edit.definition)
        if edit.losses and edit.confirmation != carried.get("confirmed"):
            return {"response_action": "update", "view": classroom_forms.with_losses(view, edit)}
        await homeroom.database.write(partial(save, definition=edit.definition), urgent=True)
    except FieldRefusal as refusal:
        field = classroom_fields.field_at(refusal, slots)
        shown = any(block.get("block_id") == field for block in view["blocks"])
        return forms.error_at(field if shown else forms.TEXT, str(refusal))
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
    return Editor(by.id, by.name, await workspace.people.is_admin(by.id))
