"""The pages for classrooms."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from bot import classroom_fields, own_classrooms
from bot.web import exchange
from bot.web.desk import AtDesk, Desk
from bot.web.pages.rendering import page
from orchestration import limits
from orchestration.errors import Refusal

router = APIRouter(prefix="/classrooms")

_AGENT_FIELDS = ("name", "role", "avatar", "model", "briefing", "skills", "tools")
Field = Annotated[str, Form()]


@router.get("")
async def list_page(request: Request, desk: AtDesk) -> Response:
    return await _list(request, desk)


@router.post("/import")
async def import_yaml(request: Request, desk: AtDesk, yaml: Field = "", replace: Field = "") -> Response:
    try:
        await exchange.import_yaml(desk, yaml, replace=bool(replace))
    except Refusal as refusal:
        return await _list(request, desk, yaml, str(refusal))
    return RedirectResponse("/classrooms", 303)


@router.get("/edit")
async def edit_page(request: Request, desk: AtDesk, name: str = "") -> Response:
    """A new one, a stored one, or a copy of any other."""
    if not name:
        return await _editor(request, desk, {"agents": []}, {"name": "", "base": "", "version": 0})
    name, classroom = (await desk.homeroom.directory()).named(name)
    version = await exchange.version_of(desk, name)
    about = {"name": name if version else f"{name[:35]}-copy", "base": name, "version": version}
    return await _editor(request, desk, exchange.definition_of(classroom), about)


@router.post("/edit")
async def save(
    request: Request, desk: AtDesk, version: Annotated[int, Form()], name: Field = "", base: Field = ""
) -> Response:
    form, config = await request.form(), desk.homeroom.config
    values: dict[str, Any] = {
        key: str(value).replace("\r\n", "\n").strip() for key, value in form.items() if str(value).strip()
    }
    values |= {key: form.getlist(key) for key in form if key.endswith(".tools")}
    source = (await desk.homeroom.directory()).classrooms.get(base)
    definition, slots = classroom_fields.definition_from(
        values, exchange.definition_of(source) if source else {}, _AGENT_FIELDS
    )
    about: dict[str, Any] = {"config": config, "by": exchange.EDITOR, "name": name.strip(), "version": version}
    change = (
        partial(own_classrooms.delete, **about)
        if "delete" in form
        else partial(own_classrooms.save, definition=definition, **about)
    )
    try:
        await desk.homeroom.database.write(change, urgent=True)
    except Refusal as refusal:
        where = " ".join(
            f"{slots[part] + 1 if slots else 1}," if isinstance(part, int) else part
            for part in getattr(refusal, "path", ())[:3]
        )
        problem = f"{where.replace('agents', 'Agent').rstrip(',')}: {refusal}" if where else str(refusal)
        # Each stays in its slot, which is how it is matched with what the form does not show.
        kept = dict(zip(slots, definition["agents"], strict=True))
        definition["agents"] = [kept.get(slot, {}) for slot in range(max(slots, default=0) + 1)]
        return await _editor(request, desk, definition, {"name": name, "base": base, "version": version}, problem)
    return RedirectResponse("/classrooms", 303)


async def _list(request: Request, desk: Desk, yaml: str = "", problem: str = "") -> Response:
    rooms = (await desk.homeroom.directory()).classrooms
    listed = [(name, room, await exchange.version_of(desk, name)) for name, room in rooms.items()]
    return page(request, "classrooms.html", 409 if problem else 200, listed=listed, yaml=yaml, problem=problem)


async def _editor(
    request: Request, desk: Desk, definition: dict[str, Any], about: dict[str, Any], problem: str = ""
) -> Response:
    tools, unavailable = await desk.homeroom.toolbox.everything()
    agents, config = definition["agents"], desk.homeroom.config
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
