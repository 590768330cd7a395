"""Profiling a question, and choosing who should work on it."""

from dataclasses import dataclass

from orchestration import events, steps
from orchestration.classrooms import Classroom
from orchestration.launch import models_of
from orchestration.memory.in_session import Prompt
from orchestration.models.errors import UnusableReply
from orchestration.prompting import section
from orchestration.state import State
from orchestration.tasks import fields, shapes
from orchestration.tasks.caller import Caller, Question
from orchestration.tasks.fields import Fields

LEVELS = ("low", "medium", "high")
RATED = ("complexity", "dependencies", "urgency", "risk")
EVERYONE = "Everyone"


@dataclass(frozen=True)
class _Candidate:
    about: str
    classroom: Classroom

    @property
    def alone(self) -> bool:
        return len(self.classroom.agents) == 1 and not self.classroom.agents[0].classroom


async def profile(caller: Caller, _: steps.Profile) -> events.Payload:
    candidates = _candidates(caller.state)
    group = next((name for name, candidate in candidates.items() if not candidate.alone), None)
    try:
        found, choice, why = await caller.ask(_question(candidates))
    except UnusableReply as error:
        found, choice, why = {}, group or next(iter(candidates)), f"The question could not be profiled. {error}"
    if group and candidates[choice].alone and found.get("risk") == "high":
        choice, why = group, f"The risk is high, so it does not go to {choice} alone."
    own, chosen = caller.state.classroom, candidates[choice].classroom
    # Choosing must not be a way round either classroom's approval.
    stricter = max(own.approval, chosen.approval, key=["never", "final", "every_round"].index)
    chosen = chosen.model_copy(update={"approval": stricter, "approvers": chosen.approvers or own.approvers})
    models = models_of(caller.services.door, chosen)
    return events.Chose(profile=found, choice=choice, why=why, classroom=chosen, models=models)


def _candidates(state: State) -> dict[str, _Candidate]:
    own, found = state.classroom, {}
    for agent in own.agents:
        if room := state.start.nested.get(agent.classroom or ""):
            found[agent.name] = _Candidate(
                f"a {room.mode} of {len(room.agents)}. {room.description} {agent.role}", room
            )
        else:
            found[agent.name] = _Candidate(f"one agent alone. {agent.role}", own.alone(agent, "pipeline"))
    if len(plain := [agent for agent in own.agents if not agent.classroom]) > 1:
        together = own.model_copy(update={"mode": "debate", "agents": plain})
        found.setdefault(EVERYONE, _Candidate("a debate of all those single agents.", together))
    return found


def _question(candidates: dict[str, _Candidate]) -> Question[tuple[dict[str, str], str, str]]:
    material = section("Who could work on it:", (f"{name}: {each.about}" for name, each in candidates.items()))
    task = (
        "Profile the question, and choose the cheapest who will do it well. Do not answer it. One agent is enough "
        'for a simple question of low risk.\nReply with a JSON object:\n- "field": its subject, in a few words\n'
        '- "complexity", "dependencies" (among its parts), "urgency", "risk": each "low", "medium" or "high"\n'
        '- "why": one sentence on who fits\n- "choice": that name'
    )

    def schema(bounded: bool) -> shapes.Schema:
        rated = dict.fromkeys(RATED, shapes.one_of(LEVELS))
        why, choice = shapes.sentence(bounded), shapes.one_of(candidates)
        return shapes.record("profile", field=shapes.text(40, bounded), **rated, why=why, choice=choice)

    def read(reply: Fields) -> tuple[dict[str, str], str, str]:
        if not (choice := fields.name_among(reply.get("choice"), list(candidates))):
            raise ValueError(f'"choice" must be one of: {", ".join(candidates)}')
        rated = {name: fields.name_among(reply.get(name), list(LEVELS)) for name in RATED}
        found = {"field": fields.phrase(reply.get("field")), **rated}
        return {name: value for name, value in found.items() if value}, choice, fields.line(reply.get("why"))

    return Question(lambda state: Prompt(state, state.classroom.moderator, 1, task, material=material), schema, read)
