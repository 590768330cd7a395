"""Making, changing and deleting the classrooms that live in the database, for any form."""

from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from bot.app import classroom_audit, classroom_fields
from bot.app.classroom_fields import FieldRefusal
from bot.app.config import MOST_CLASSROOMS, Config, check_classroom_name, problems_in
from bot.app.config_file import explain_error
from orchestration.base.errors import Refusal
from orchestration.classrooms.classroom import Classroom
from orchestration.modes.registry import as_written, define
from orchestration.people.directory import Directory
from storage import channels, classrooms
from storage.database import Transaction
from storage.tables import ClassroomRow

# What a copy leaves behind: only the operator may hand these out.
_NOT_COPIED = {"briefing", "tools", "remote"}


@dataclass(frozen=True)
class Editor:
    id: str
    name: str
    admin: bool
    # Holds the server's token, and so may do what the config file may.
    operator: bool = False

    def may_change(self, row: ClassroomRow) -> bool:
        members = [*row.definition["agents"], row.definition.get("moderator", {})]
        privileged = any(member.keys() & _NOT_COPIED for member in members)
        return self.operator or (not privileged and (self.admin or row.owner == self.id))


def directory(transaction: Transaction, config: Config) -> Directory:
    """The config's name wins over a stored classroom's. One that cannot be read keeps no other from working."""
    rooms, unusable = dict(config.classrooms), {}
    for row in classrooms.all_stored(transaction):
        try:
            rooms[row.name] = rooms.get(row.name) or validated(row.definition)
        except FieldRefusal as refusal:
            where = ".".join(map(str, refusal.path))
            unusable[row.name] = (
                f"cannot be used until it is edited or deleted. {where + ': ' if where else ''}{refusal}"
            )
    return Directory(rooms, config.default_classroom, unusable)


def stored_row(transaction: Transaction, config: Config, name: str) -> ClassroomRow | None:
    return None if name in config.classrooms else transaction.get(ClassroomRow, name)


def find(transaction: Transaction, config: Config, typed: str, channel: str | None = None) -> ClassroomRow:
    """For a form to start from, even if it cannot be used as it is. One that is not stored has the version 0."""
    known = directory(transaction, config)
    broken = next((name for name in known.unusable if name.casefold() == typed.casefold()), None)
    if broken:
        return transaction.get_one(ClassroomRow, broken)
    name, classroom = known.for_channel(channel).named(typed)
    stored = stored_row(transaction, config, name)
    return stored or ClassroomRow(name=name, owner="", version=0, definition=as_written(classroom))


def copy_of(definition: dict[str, Any]) -> dict[str, Any]:
    def plain(member: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in member.items() if key not in _NOT_COPIED}

    remote = (slot for slot, agent in enumerate(definition["agents"]) if agent.get("remote"))
    local = classroom_fields.edited(
        definition, {f"{slot}.{key}": "" for slot in remote for key in ("name", "role")}
    ).definition
    moderator = {"moderator": plain(local["moderator"])} if "moderator" in local else {}
    return local | {"agents": [*map(plain, local["agents"])]} | moderator


def save(
    transaction: Transaction, config: Config, by: Editor, name: str, definition: dict[str, Any], version: int
) -> None:
    """`version` is the one that the form was opened on, or 0 for a new classroom."""
    known, row = directory(transaction, config), stored_row(transaction, config, name)
    if version:
        _check_may_change(row, by, version)
    else:
        _check_new_name(known, name)
    classroom = validated(definition)
    if not by.operator and any(agent.tools or agent.remote for agent in classroom.agents):
        raise Refusal("Only the config file and the web view can grant tools, or add a remote agent.")
    changed = config.model_copy(update={"classrooms": {**known.classrooms, name: classroom}})
    for key, problem in problems_in(changed):
        if key[0] == "classrooms" and key[1] in (name, *_containing(known, name)):
            raise FieldRefusal(problem, *key[2:])
    owner = row.owner if row else by.id
    classroom_audit.record(transaction, by.id, by.name, name, row.definition if row else {}, as_written(classroom))
    classrooms.save(
        transaction, ClassroomRow(name=name, owner=owner, version=version + 1, definition=as_written(classroom))
    )


def delete(transaction: Transaction, config: Config, by: Editor, name: str, version: int) -> None:
    _check_may_change(row := stored_row(transaction, config, name), by, version)
    if outer := _containing(directory(transaction, config), name):
        raise Refusal(f"“{name}” is a member of {', '.join(outer)}. Take it out there first.")
    classroom_audit.record(transaction, by.id, by.name, name, row.definition if row else {}, {})
    classrooms.remove(transaction, name)
    channels.stop_using(transaction, name)


def _containing(known: Directory, name: str) -> list[str]:
    return [outer for outer, room in known.classrooms.items() if any(a.classroom == name for a in room.agents)]


def _check_may_change(row: ClassroomRow | None, by: Editor, version: int) -> None:
    if row is None:
        raise Refusal("This classroom has been deleted, or is one that the config file or Homeroom itself defines.")
    if not by.may_change(row):
        raise Refusal("Only whoever made this classroom, or an admin, can change it.")
    check_version(row, version)


def check_version(row: ClassroomRow, version: int) -> None:
    """Of the classroom that a form was opened on. A copy has the version 0."""
    if version and row.version != version:
        raise Refusal("Someone has changed this classroom since you opened it. Copy your text, and open it again.")


def _check_new_name(known: Directory, name: str) -> None:
    try:
        check_classroom_name(name)
    except ValueError as error:
        raise FieldRefusal(f"{error}.", "name") from error
    if name.casefold() in (other.casefold() for other in (*known.classrooms, *known.unusable)):
        raise FieldRefusal(f"There is already a classroom “{name}”. Choose another name.", "name")
    if len(known.classrooms) >= MOST_CLASSROOMS:
        raise Refusal(f"The limit of {MOST_CLASSROOMS} classrooms is reached. Delete one first.")


def validated(definition: dict[str, Any]) -> Classroom:
    if not definition.get("agents"):
        raise FieldRefusal("A classroom needs an agent. Give one a name and a role.", "agents", 0, "name")
    try:
        return define(definition)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise FieldRefusal(explain_error(error), *error["loc"]) from invalid
