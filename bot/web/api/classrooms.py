"""`/api/classrooms` and `/api/tools`."""

from functools import cache, partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import ValidatorFunctionWrapHandler, WrapValidator

from bot import own_classrooms
from bot.web import downloads, exchange
from bot.web.api.shapes import Import, Stored, ToolListed
from bot.web.desk import AtDesk
from orchestration.classrooms import Classroom
from orchestration.output_schemas import problem_with

router = APIRouter(tags=["classrooms"])
_schema = cache(Classroom.model_json_schema)


def _as_published(given: Any, read: ValidatorFunctionWrapHandler) -> Any:
    """The config file may say `name: 42` for a text. The API holds to the types in its schema."""
    classroom = read(given)
    if problem := problem_with(given, _schema()):
        raise ValueError(f"{problem}. The types are in /api/openapi.json")
    return classroom


@router.get("/classrooms")
async def list_classrooms(desk: AtDesk) -> list[Stored]:
    return [await read_classroom(desk, name) for name in (await desk.homeroom.directory()).classrooms]


@router.post("/classrooms", status_code=201)
async def import_classrooms(desk: AtDesk, body: Import) -> list[Stored]:
    """From YAML with `classrooms:` at the top, as in the config file."""
    return [
        await read_classroom(desk, name) for name in await exchange.import_yaml(desk, body.yaml, replace=body.replace)
    ]


@router.get("/classrooms/{name}")
async def read_classroom(desk: AtDesk, name: str) -> Stored:
    name, classroom = (await desk.homeroom.directory()).named(name)
    return Stored(name=name, version=await exchange.version_of(desk, name), definition=classroom)


@router.put("/classrooms/{name}")
async def save_classroom(
    desk: AtDesk,
    name: str,
    body: Annotated[Classroom, WrapValidator(_as_published)],
    version: Annotated[int, Query(ge=0, le=10**9, description="The one to replace, or 0 for a new classroom.")] = 0,
) -> Stored:
    save = partial(own_classrooms.save, config=desk.homeroom.config, by=exchange.EDITOR, name=name, version=version)
    await desk.homeroom.database.write(partial(save, definition=exchange.definition_of(body)), urgent=True)
    return await read_classroom(desk, name)


@router.delete("/classrooms/{name}", status_code=204)
async def delete_classroom(desk: AtDesk, name: str) -> None:
    stored = await read_classroom(desk, name)
    delete = partial(own_classrooms.delete, config=desk.homeroom.config, by=exchange.EDITOR)
    await desk.homeroom.database.write(partial(delete, name=stored.name, version=stored.version), urgent=True)


@router.get("/classrooms/{name}/yaml", response_class=Response, responses={200: {"content": {"application/yaml": {}}}})
async def export_classroom(desk: AtDesk, name: str) -> Response:
    name, classroom = (await desk.homeroom.directory()).named(name)
    return downloads.download(exchange.as_yaml(name, classroom), f"{name}.yaml", "application/yaml")


@router.get("/tools")
async def list_tools(desk: AtDesk) -> list[ToolListed]:
    """Those of the sources that answer."""
    tools, _ = await desk.homeroom.toolbox.everything()
    return [ToolListed.model_validate(tool, from_attributes=True) for tool in tools]
