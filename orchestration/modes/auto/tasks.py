"""Profiling a question, and choosing who should work on it."""

from collections.abc import Mapping
from functools import partial

from orchestration.calling.caller import Caller, Question
from orchestration.classrooms.classroom import Classroom
from orchestration.log.events import Chose, Payload
from orchestration.log.state import State
from orchestration.log.steps import Step
from orchestration.models.errors import UnusableReply
from orchestration.modes import debate, pipeline
from orchestration.prompts import forms, values
from orchestration.prompts.forms import Field, Form
from orchestration.prompts.parts import paragraphs, section
from orchestration.prompts.prompt import Prompt

EVERYONE = "Everyone"
_RATED = {"complexity": "", "dependencies": "among its parts, ", "urgency": "", "risk": ""}


class Profile(Step):
    """Rate the question, and pick who works on it."""


def choices(own: Classroom, nested: Mapping[str, Classroom]) -> dict[str, Classroom]:
    found = {
        agent.name: nested.get(agent.classroom or "") or own.alone(agent, pipeline.MODE.name) for agent in own.agents
    }
    plain = [agent for agent in own.agents if not agent.classroom]
    if len(plain) > 1:
        found.setdefault(EVERYONE, own.model_copy(update={"mode": debate.MODE.name, "agents": plain}))
    return found


async def profile(caller: Caller, _: Profile) -> Payload:
    own = caller.state.classroom
    rooms = choices(own, caller.state.start.nested)
    groups = [name for name, room in rooms.items() if len(room.agents) > 1 or room.agents[0].classroom]
    try:
        found = await caller.ask(Question(partial(_prompt, rooms), _form(list(rooms)), dict))
    except UnusableReply as error:
        found = {"choice": [*groups, *rooms][0], "why": f"The question could not be profiled. {error}"}
    choice, why = found.pop("choice"), found.pop("why")
    if groups and choice not in groups and found.get("risk") == "high":
        choice, why = groups[0], f"The risk is high, so it does not go to {choice} alone."
    # Choosing must not be a way round either classroom's approval.
    stricter = max(own.approval, rooms[choice].approval, key=["never", "final", "every_round"].index)
    chosen = rooms[choice].model_copy(
        update={"approval": stricter, "approvers": rooms[choice].approvers or own.approvers}
    )
    rated = {name: value for name, value in found.items() if value}
    return Chose(profile=rated, choice=choice, why=why, classroom=chosen, models=caller.services.door.labels(chosen))


def _prompt(rooms: dict[str, Classroom], state: State) -> Prompt:
    about = dict.fromkeys(rooms, "a debate of all those single agents.")
    for agent in state.classroom.agents:
        room = rooms[agent.name]
        kind = f"a {room.mode} of {len(room.agents)}. {room.description}" if agent.classroom else "one agent alone."
        about[agent.name] = f"{kind} {agent.role}"
    task = (
        "Profile the question, and choose the cheapest who will do it well. Do not answer it. "
        "One agent is enough for a simple question of low risk."
    )
    listed = section("Who could work on it:", (f"{name}: {text}" for name, text in about.items()))
    return Prompt(state, state.classroom.moderator, task, paragraphs(listed))


def _form(names: list[str]) -> Form:
    level = forms.one_of(["low", "medium", "high"])
    return forms.form(
        "profile",
        Field("field", "its subject, in a few words", forms.text(40, read=values.phrase)),
        *(Field(name, f'{remark}"low", "medium" or "high"', level) for name, remark in _RATED.items()),
        Field("why", "one sentence on who fits", forms.SENTENCE),
        Field("choice", "that name", forms.one_of(names), required=True),
    )
