"""The pages for classrooms."""

import re
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from bot.app import classroom_fields, own_classrooms
from bot.app.classroom_fields import Edit, FieldRefusal
from bot.web import exchange
from bot.web.operator import Operator, TheOperator
from bot.web.pages.rendering import Field, page
from orchestration.base import limits
from orchestration.base.errors import Refusal

router = APIRouter(prefix="/classrooms")


@router.get("")
async def list_page(request: Request, operator: TheOperator) -> Response:
    return await _list(request, operator)


@router.post("/import")
async def import_yaml(request: Request, operator: TheOperator, yaml: Field = "", replace: Field = "") -> Response:
    try:
        await exchange.import_yaml(operator, yaml, replace=bool(replace))
    except Refusal as refusal:
        return await _list(request, operator, yaml, str(refusal))
    return RedirectResponse("/classrooms", 303)


@router.get("/edit")
async def edit_page(request: Request, operator: TheOperator, name: str = "") -> Response:
    """A new one, a stored one, or a copy of any other."""
    if not name:
        return await _editor(request, operator, classroom_fields.shown({}) | {"name": "", "base": "", "version": "0"})
    row = await exchange.find(operator, name)
    about = {
        "name": row.name if row.version else f"{row.name[:35]}-copy",
        "base": row.name,
        "version": str(row.version),
    }
    return await _editor(request, operator, classroom_fields.shown(row.definition) | about)


@router.post("/edit")
async def save(
    request: Request, operator: TheOperator, version: Annotated[int, Form()], name: Field = "", base: Field = ""
) -> Response:
    form, write = await request.form(), partial(operator.homeroom.database.write, urgent=True)
    typed = {field: ", ".join(map(str, form.getlist(field))) for field in form}
    about: dict[str, Any] = {
        "config": operator.homeroom.config,
        "by": exchange.EDITOR,
        "name": name.strip(),
        "version": version,
    }
    source, slots = dict[str, Any](), list[int]()
    try:
        if "delete" in form:
            await write(partial(own_classrooms.delete, **about))
            return RedirectResponse("/classrooms", 303)
        if base:
            source = (row := await exchange.find(operator, base)).definition
            own_classrooms.check_version(row, version)
        edit = classroom_fields.edited(source, typed)
        slots = edit.slots
        own_classrooms.validated(edit.definition)
        if edit.losses and edit.confirmation != typed.get("confirmed"):
            return await _editor(request, operator, classroom_fields.shown(source) | typed, edit=edit)
        await write(partial(own_classrooms.save, definition=edit.definition, **about))
    except Refusal as refusal:
        field = classroom_fields.field_at(refusal, slots) if isinstance(refusal, FieldRefusal) else ""
        slot, _, key = field.rpartition(".")
        where = ", ".join(filter(None, [slot and f"Agent {int(slot) + 1}", key.replace("more", "more settings")]))
        problem = f"{where}: {refusal}" if where else str(refusal)
        return await _editor(
            request, operator, classroom_fields.shown(source) | {"name": name, "base": base} | typed, problem
        )
    return RedirectResponse("/classrooms", 303)


async def _list(request: Request, operator: Operator, yaml: str = "", problem: str = "") -> Response:
    directory, own = await operator.homeroom.directory(), operator.homeroom.config.classrooms
    listed = [(name, room, name not in own) for name, room in directory.classrooms.items()]
    return page(
        request,
        "classrooms.html",
        409 if problem else 200,
        listed=listed,
        unusable=directory.unusable,
        yaml=yaml,
        problem=problem,
    )


async def _editor(
    request: Request, operator: Operator, values: dict[str, str], problem: str = "", edit: Edit | None = None
) -> Response:
    tools, unavailable = await operator.homeroom.toolbox.everything()
    config = operator.homeroom.config
    used = (
        int(field.partition(".")[0])
        for field, text in values.items()
        if re.match(r"\d+\.", field) and text not in ("", "no")
    )
    return page(
        request,
        "classroom.html",
        409 if problem or edit else 200,
        values={"name": "", "base": ""} | values,
        slots=range(min(max(used, default=0) + 3, limits.AGENTS)),
        tools={tool.name: tool for tool in tools},
        unavailable=unavailable,
        models=[name for name in config.models if name != config.memory.embeddings],
        choices=classroom_fields,
        problem=problem,
        edit=edit,
    )
