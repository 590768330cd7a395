"""All the classrooms that can be asked, by name."""

from collections.abc import Mapping
from dataclasses import dataclass

from orchestration import limits
from orchestration.classrooms import Agent, Classroom
from orchestration.errors import Refusal, suggest
from orchestration.text.words import fold_case


@dataclass(frozen=True)
class Directory:
    classrooms: Mapping[str, Classroom]
    default: str

    def named(self, name: str | None) -> tuple[str, Classroom]:
        """A classroom with its name as it is spelt. Phones capitalise, so case does not matter."""
        name = name or self.default
        for known in (name, *self.classrooms):
            if known in self.classrooms and known.casefold() == name.casefold():
                return known, self.classrooms[known]
        raise Refusal(f"There is no classroom “{name[:60]}”. {suggest(name, self.classrooms)}")

    def nested_in(self, name: str) -> dict[str, Classroom]:
        """Every classroom that one contains, at any depth. Raises Refusal if they cannot be nested so."""
        found: dict[str, Classroom] = {}

        def visit(path: list[str]) -> None:
            outer = self.classrooms[path[-1]]
            for inner in dict.fromkeys(agent.classroom for agent in outer.agents if agent.classroom):
                if inner not in self.classrooms:
                    raise Refusal(f"There is no classroom “{inner}” to nest. {suggest(inner, self.classrooms)}")
                shown = " → ".join([*path, inner])
                if inner in path:
                    raise Refusal(f"A classroom cannot contain itself: {shown}. Take one out.")
                if len(path) > limits.NESTING:
                    raise Refusal(f"Classrooms nest at most {limits.NESTING} deep: {shown}. Take one out.")
                if outer.mode == self.classrooms[inner].mode == "auto":
                    raise Refusal(f"One `auto` classroom cannot choose another: {shown}. List its choices instead.")
                found[inner] = self.classrooms[inner]
                visit([*path, inner])

        visit([name])
        return found

    def agent_named(self, typed: str, first: str | None) -> tuple[str, Agent]:
        """By `AGENT` or `CLASSROOM/AGENT`, with its classroom's name. The classroom `first` is searched first."""
        rooms = sorted(self.classrooms.items(), key=lambda item: item[0] != (first or self.default))
        agents = [(name, agent) for name, room in rooms for agent in room.agents if not agent.classroom]
        wanted = fold_case(" ".join(typed.split()).strip('"“”`@'))
        for name, agent in agents:
            if wanted in (fold_case(agent.name), fold_case(f"{name}/{agent.name}")):
                return name, agent
        raise Refusal(f"There is no agent “{typed[:60]}”. {suggest(typed, (agent.name for _, agent in agents))}")
