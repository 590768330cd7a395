"""`/api/classrooms` and `/api/tools`."""

from functools import cache, partial, reduce
from operator import or_
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import PlainValidator

from bot.app import own_classrooms
from bot.web import downloads, exchange
from bot.web.api.shapes import Import, Stored, ToolListed
from bot.web.operator import TheOperator
from orchestration.base.output_schemas import problem_with
from orchestration.classrooms.classroom import Classroom
from orchestration.modes.registry import as_written, choosable, define, definition_of, mode_of

router = APIRouter(tags=["classrooms"])
_schema = cache(lambda definition: definition.model_json_schema())
_ANY_DEFINITION = reduce(or_, (mode.definition for mode in choosable().values()))


def _as_published(given: Any) -> Classroom:
    """The config file may say `name: 42` for a text. The API holds to the types in its schema."""
    classroom = define(given)
    if problem := problem_with(given, _schema(mode_of(classroom).definition)):
        raise ValueError(f"{problem}. The types are in /api/openapi.json")
    return classroom


@router.get("/classrooms")
async def list_classrooms(operator: TheOperator) -> list[Stored]:
    return [await read_classroom(operator, name) for name in (await operator.homeroom.directory()).classrooms]


@router.post("/classrooms", status_code=201)
async def import_classrooms(operator: TheOperator, body: Import) -> list[Stored]:
    """From YAML with `classrooms:` at the top, as in the config file."""
    return [
        await read_classroom(operator, name)
        for name in await exchange.import_yaml(operator, body.yaml, replace=body.replace)
    ]


@router.get("/classrooms/{name}")
async def read_classroom(operator: TheOperator, name: str) -> Stored:
    name, classroom = (await operator.homeroom.directory()).named(name)
    definition = definition_of(classroom).model_dump(mode="json")
    return Stored(name=name, version=(await exchange.find(operator, name)).version, definition=definition)


@router.put("/classrooms/{name}")
async def save_classroom(
    operator: TheOperator,
    name: str,
    body: Annotated[Classroom, PlainValidator(_as_published, json_schema_input_type=_ANY_DEFINITION)],
    version: Annotated[int, Query(ge=0, le=10**9, description="The one to replace, or 0 for a new classroom.")] = 0,
) -> Stored:
    save = partial(own_classrooms.save, config=operator.homeroom.config, by=exchange.EDITOR, name=name, version=version)
    await operator.homeroom.database.write(partial(save, definition=as_written(body)), urgent=True)
    return await read_classroom(operator, name)


@router.delete("/classrooms/{name}", status_code=204)
async def delete_classroom(operator: TheOperator, name: str) -> None:
    stored = await exchange.find(operator, name)
    delete = partial(own_classrooms.delete, config=operator.homeroom.config, by=exchange.EDITOR)
    await operator.homeroom.database.write(partial(delete, name=stored.name, version=stored.version), urgent=True)


@router.get("/classrooms/{name}/yaml", response_class=Response, responses={200: {"content": {"application/yaml": {}}}})
async def export_classroom(operator: TheOperator, name: str) -> Response:
    name, classroom = (await operator.homeroom.directory()).named(name)
    return downloads.download(exchange.as_yaml(name, classroom), f"{name}.yaml", "application/yaml")


@router.get("/tools")
async def list_tools(operator: TheOperator) -> list[ToolListed]:
    """Those of the sources that answer."""
    tools, _ = await operator.homeroom.toolbox.everything()
    return [ToolListed.model_validate(tool, from_attributes=True) for tool in tools]
