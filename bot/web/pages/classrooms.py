"""The pages for classrooms."""

from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from bot.app import classroom_fields, own_classrooms
from bot.web import exchange
from bot.web.operator import Operator, TheOperator
from bot.web.pages.rendering import page
from orchestration.base import limits
from orchestration.base.errors import NotFound, Refusal

router = APIRouter(prefix="/classrooms")

_AGENT_FIELDS = ("name", "role", "avatar", "model", "briefing", "skills", "tools")
Field = Annotated[str, Form()]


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
        return await _editor(request, operator, {"agents": []}, {"name": "", "base": "", "version": 0})
    row = await exchange.find(operator, name)
    about = {"name": row.name if row.version else f"{row.name[:35]}-copy", "base": row.name, "version": row.version}
    return await _editor(request, operator, row.definition, about)


@router.post("/edit")
async def save(
    request: Request, operator: TheOperator, version: Annotated[int, Form()], name: Field = "", base: Field = ""
) -> Response:
    form, config = await request.form(), operator.homeroom.config
    values: dict[str, Any] = {
        key: str(value).replace("\r\n", "\n").strip() for key, value in form.items() if str(value).strip()
    }
    values |= {key: form.getlist(key) for key in form if key.endswith(".tools")}
    source = {}
    with suppress(NotFound):  # Deleted meanwhile.
        source = (await exchange.find(operator, base)).definition if base else {}
    definition, slots = classroom_fields.definition_from(values, source, _AGENT_FIELDS)
    about: dict[str, Any] = {"config": config, "by": exchange.EDITOR, "name": name.strip(), "version": version}
    change = (
        partial(own_classrooms.delete, **about)
        if "delete" in form
        else partial(own_classrooms.save, definition=definition, **about)
    )
    try:
        await operator.homeroom.database.write(change, urgent=True)
    except Refusal as refusal:
        where = " ".join(
            f"{slots[part] + 1 if slots else 1}," if isinstance(part, int) else part
            for part in getattr(refusal, "path", ())[:3]
        )
        problem = f"{where.replace('agents', 'Agent').rstrip(',')}: {refusal}" if where else str(refusal)
        # Each stays in its slot, which is how it is matched with what the form does not show.
        kept = dict(zip(slots, definition["agents"], strict=True))
        definition["agents"] = [kept.get(slot, {}) for slot in range(max(slots, default=0) + 1)]
        return await _editor(request, operator, definition, {"name": name, "base": base, "version": version}, problem)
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
    request: Request, operator: Operator, definition: dict[str, Any], about: dict[str, Any], problem: str = ""
) -> Response:
    tools, unavailable = await operator.homeroom.toolbox.everything()
    agents, config = definition["agents"], operator.homeroom.config
    return page(
        request,
        "classroom.html",
        409 if problem else 200,
        definition=definition,
        agents=[*agents, *[{}] * 3][: min(max(len(agents) + 2, 3), limits.AGENTS)],
        tools={tool.name: tool for tool in tools},
        unavailable=unavailable,
        models=[name for name in config.models if name != config.memory.embeddings],
        choices=classroom_fields,
        problem=problem,
        **about,
    )
