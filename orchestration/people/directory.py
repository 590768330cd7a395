"""All the classrooms that can be asked, by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from orchestration.base import limits
from orchestration.base.errors import NotFound, Refusal, suggest
from orchestration.classrooms.classroom import Agent, Classroom
from orchestration.modes.registry import mode_of
from orchestration.text.words import fold_case


@dataclass(frozen=True)
class Directory:
    classrooms: Mapping[str, Classroom]
    default: str
    # Why each of the others cannot be asked.
    unusable: Mapping[str, str] = field(default_factory=dict)

    def named(self, name: str | None) -> tuple[str, Classroom]:
        """A classroom with its name as it is spelt. Phones capitalise, so case does not matter."""
        name = name or self.default
        for known in (name, *self.classrooms):
            if known in self.classrooms and known.casefold() == name.casefold():
                return known, self.classrooms[known]
        for known, why in self.unusable.items():
            if known.casefold() == name.casefold():
                raise Refusal(f"The classroom “{known}” {why}")
        raise NotFound(f"There is no classroom “{name[:60]}”. {suggest(name, self.classrooms)}")

    def for_channel(self, channel: str | None) -> "Directory":
        """Without those that are kept to other channels, or that cannot work without one of them."""
        rooms = {name: room for name, room in self.classrooms.items() if room.serves(channel)}
        if len(rooms) == len(self.classrooms):
            return self
        for _ in range(limits.NESTING):
            for name, room in list(rooms.items()):
                left = [a for a in room.agents if a.classroom in rooms or a.classroom not in self.classrooms]
                if left and mode_of(room).choices:
                    rooms[name] = room.model_copy(update={"agents": left})
                elif len(left) < len(room.agents):
                    del rooms[name]
        why = f"is kept to other channels. Choose from: {', '.join(rooms)}."
        return Directory(rooms, self.default, {**self.unusable, **dict.fromkeys(self.classrooms.keys() - rooms, why)})

    def nested_in(self, name: str) -> dict[str, Classroom]:
        """Every classroom that one contains, at any depth. Raises Refusal if they cannot be nested so."""
        found: dict[str, Classroom] = {}

        def visit(path: list[str]) -> None:
            outer = self.classrooms[path[-1]]
            for inner in dict.fromkeys(agent.classroom for agent in outer.agents if agent.classroom):
                if inner in self.unusable:
                    raise Refusal(f"It contains the classroom “{inner}”, which {self.unusable[inner]}")
                if inner not in self.classrooms:
                    raise Refusal(f"There is no classroom “{inner}” to nest. {suggest(inner, self.classrooms)}")
                shown = " → ".join([*path, inner])
                if inner in path:
                    raise Refusal(f"A classroom cannot contain itself: {shown}. Take one out.")
                if len(path) > limits.NESTING:
                    raise Refusal(f"Classrooms nest at most {limits.NESTING} deep: {shown}. Take one out.")
                if mode_of(outer).choices and mode_of(self.classrooms[inner]).choices:
                    raise Refusal(f"One `auto` classroom cannot choose another: {shown}. List its choices instead.")
                found[inner] = self.classrooms[inner]
                visit([*path, inner])

        visit([name])
        return found

    def agent_named(self, typed: str, first: str | None) -> tuple[str, Agent]:
        """By `AGENT` or `CLASSROOM/AGENT`, with its classroom's name. `first` is searched first."""
        rooms = sorted([*self.classrooms.items()], key=lambda item: item[0] != (first or self.default))
        agents = [(name, agent) for name, room in rooms for agent in room.agents if not agent.classroom]
        wanted = fold_case(" ".join(typed.split()).strip('"“”`@'))
        for name, agent in agents:
            if wanted in (fold_case(agent.name), fold_case(f"{name}/{agent.name}")):
                return name, agent
        raise Refusal(f"There is no agent “{typed[:60]}”. {suggest(typed, (agent.name for _, agent in agents))}")
