"""Every mode, and reading a classroom's definition by its mode's keys."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import PlainValidator, TypeAdapter

from orchestration.base.definitions import KeyPath, error_at
from orchestration.base.errors import suggest
from orchestration.classrooms.classroom import Classroom
from orchestration.classrooms.definition import DEFAULT_MODE, ClassroomDefinition
from orchestration.modes import answer, auto, chat, coordinator, debate, findings, pipeline, review
from orchestration.modes.mode import Mode

MODES: list[Mode] = [
    debate.MODE,
    pipeline.MODE,
    coordinator.MODE,
    review.MODE,
    auto.MODE,
    chat.MODE,
    answer.MODE,
    findings.MODE,
]


def mode_of(classroom: Classroom) -> Mode:
    return next(mode for mode in MODES if mode.name == classroom.mode)


def choosable() -> dict[str, Mode]:
    return {mode.name: mode for mode in MODES if mode.label}


def _read(given: Any) -> Classroom:
    name = str(given.get("mode", DEFAULT_MODE)) if isinstance(given, dict) else DEFAULT_MODE
    if name not in choosable():
        raise error_at(("mode",), f"There is no such mode for a classroom. {suggest(name, choosable())}")
    for path, owners in _foreign_keys(given):
        belongs = " or ".join([f"`mode: {owners[0]}`", *(f"`{owner}`" for owner in owners[1:])])
        raise error_at(
            path, f"`{path[-1]}` belongs to {belongs}, not to `mode: {name}`. Take it out, or change the mode"
        )
    mode = choosable()[name]
    classroom = Classroom.model_validate(mode.definition.model_validate(given).model_dump(mode="json"))
    mode.check(classroom)
    return classroom


# A field of this type takes what people write, and holds the classroom.
Defined = Annotated[Classroom, PlainValidator(_read)]
# Raises ValidationError.
define = TypeAdapter[Classroom](Defined).validate_python


def definition_of(classroom: Classroom) -> ClassroomDefinition:
    return mode_of(classroom).definition.model_validate(without_foreign_keys(classroom.model_dump(mode="json")))


def as_written(classroom: Classroom) -> dict[str, Any]:
    """Only the keys that differ from their defaults."""
    return definition_of(classroom).model_dump(mode="json", exclude_defaults=True)


def without_foreign_keys(definition: dict[str, Any]) -> dict[str, Any]:
    """For a definition whose mode has just been changed."""
    foreign = {path for path, _ in _foreign_keys(definition)}
    kept = {key: value for key, value in definition.items() if (key,) not in foreign}
    for index, agent in enumerate(definition.get("agents", [])):
        own = {key: value for key, value in agent.items() if ("agents", index, key) not in foreign}
        kept["agents"] = [*kept["agents"][:index], own, *kept["agents"][index + 1 :]]
    return kept


def _foreign_keys(given: Any) -> Iterator[tuple[KeyPath, list[str]]]:
    """Each key that only other modes have, with those modes."""
    if not isinstance(given, dict):
        return
    agents = given["agents"] if isinstance(given.get("agents"), list) else []
    paths: list[KeyPath] = [(key,) for key in given]
    paths += [("agents", index, key) for index, agent in enumerate(agents) if isinstance(agent, dict) for key in agent]
    for path in paths:
        owners = [mode.name for mode in MODES if path[-1] in (mode.agent_keys if path[1:] else mode.keys).model_fields]
        if owners and given.get("mode", DEFAULT_MODE) not in owners:
            yield path, owners
