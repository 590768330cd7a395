"""What a session is likely to cost, and the most that it can."""

import math
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from orchestration.calling.caller import TURN_ALLOWANCE
from orchestration.classrooms.budgets import Budget
from orchestration.classrooms.classroom import Agent, Classroom
from orchestration.engine.batching import share_of_the_price
from orchestration.log.verdict import Estimate
from orchestration.models.door import Door
from orchestration.models.prices import Tokens
from orchestration.modes.registry import mode_of
from orchestration.modes.shared.workload import TURN, WORK

# Tokens: the fixed part of a prompt, and what a model that reasons adds to each reply.
INSTRUCTIONS, REASONING = 550, 1000
# In bytes, which is how a worst case is counted: a short prompt.
WORST_PROMPT, BYTES_A_TOKEN = 3500, 4
USUAL_TOOL_STEPS = 2


class Given(NamedTuple):
    """Tokens that people have given: the question and the brief are in every prompt, and files in most."""

    words: int
    files: int


class _Call(NamedTuple):
    model: str
    sent: int
    written: int


def estimate(
    door: Door, classroom: Classroom, nested: Mapping[str, Classroom], budget: Budget, given: Given
) -> Estimate:
    usual = _calls(door, classroom, nested, given)
    tokens, cost = _total(door, usual)
    # The token cap spent wholly on the dearest model's output, fallbacks included, unless the money cap is lower.
    names = {room.model_of(member) for room in (classroom, *nested.values()) for member in room.callers}
    names |= {name for room in (classroom, *nested.values()) for name in room.models}
    models = [model for name in names for model in door.catalog.with_fallback(name)]
    ceilings = [model.highest_cost(*split) for model in models for split in ((budget.tokens, 0), (0, budget.tokens))]
    one_round = {"max_rounds": 1}
    shortest = {name: room.model_copy(update=one_round) for name, room in nested.items()}
    if any(agent.remote for room in (classroom, *nested.values()) for agent in room.agents):
        cost, ceilings = None, [None]
    least = _room_for(door, classroom, _calls(door, classroom.model_copy(update=one_round), shortest, given), given)
    return Estimate(
        expected_tokens=tokens,
        most_tokens=budget.tokens,
        expected_cost=cost,
        most_cost=None if None in ceilings else min(max(filter(None, ceilings), default=0), budget.usd),
        enough=_room_for(door, classroom, usual, given),
        least=Budget(usd=least.usd * (share_of_the_price(classroom, door) or 1), tokens=least.tokens),
    )


def _total(door: Door, calls: list[_Call]) -> tuple[int, float | None]:
    costs = _costs(door, calls)
    return sum(call.sent + call.written for call in calls), None if None in costs else sum(filter(None, costs))


def _costs(door: Door, calls: list[_Call]) -> list[float | None]:
    """Each model's, priced by its average call, since some prices rise for a very long prompt."""
    costs = []
    for name in {call.model for call in calls}:
        own = [call for call in calls if call.model == name]
        average = Tokens(sum(call.sent for call in own) // len(own), sum(call.written for call in own) // len(own))
        cost = door.catalog.get(name).cost(average)
        costs.append(cost and cost * len(own))
    return costs


def _room_for(door: Door, classroom: Classroom, calls: list[_Call], given: Given) -> Budget:
    """A call goes out only while its own worst case and the verdict's still fit."""

    def worst(name: str, more_bytes: int) -> _Call:
        return _Call(name, WORST_PROMPT + given.words * BYTES_A_TOKEN + more_bytes, door.dialect(name).output_limit())

    turns = [worst(name, _files_read(door, name, given) * BYTES_A_TOKEN) for name in {call.model for call in calls}]
    spare = (
        [max(turns, key=lambda call: (_total(door, [call])[1] or 0, call.sent + call.written))] if turns[1:] else turns
    )
    if mode_of(classroom).closing or mode_of(classroom).choices:
        spare.append(worst(classroom.model_of(classroom.moderator), TURN_ALLOWANCE * len(classroom.agents)))
    cost = sum(filter(None, _costs(door, calls + spare)))
    return Budget(
        usd=max(math.ceil(cost * 10_000), 1) / 10_000, tokens=sum(call.sent + call.written for call in calls + spare)
    )


def _files_read(door: Door, name: str, given: Given) -> int:
    return min(given.files, door.dialect(name).window // 2)


def _calls(door: Door, classroom: Classroom, nested: Mapping[str, Classroom], given: Given) -> list[_Call]:
    mode = mode_of(classroom)
    if mode.choices:
        choices = (_calls(door, room, nested, given) for room in mode.choices(classroom, nested).values())
        return max(choices, key=lambda calls: sum(call.sent + call.written for call in calls))
    inside = {agent.classroom for agent in classroom.agents if agent.classroom}
    inner = {name: _calls(door, nested[name], nested, given) for name in inside}
    calls: list[_Call] = []
    model_of = {member.name: classroom.model_of(member) for member in classroom.members}
    reasons = cache(lambda name: door.dialect(name).reasons)
    for number, (member, read, written, own_model) in enumerate(mode.workload(classroom)):
        if isinstance(member, Agent) and member.classroom:
            calls += inner[member.classroom]
            continue
        name = own_model or model_of[member.name]
        # The moderator reads the files when it frames or plans, and not after.
        reads_files = isinstance(member, Agent) or bool(own_model) or number == 0
        sent = (
            INSTRUCTIONS + given.words + read + (_files_read(door, name, given) if reads_files and given.files else 0)
        )
        reasoning = REASONING * reasons(name)
        tool_steps = USUAL_TOOL_STEPS * bool(isinstance(member, Agent) and member.tools)
        calls += [_Call(name, sent + WORK, TURN + reasoning)] * tool_steps + [_Call(name, sent, written + reasoning)]
    return calls
