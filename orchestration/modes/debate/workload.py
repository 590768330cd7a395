"""The calls that a debate usually makes."""

from collections.abc import Iterator
from itertools import cycle, islice

from orchestration.classrooms.classroom import Classroom, Member
from orchestration.modes.debate.flow import SECRETARY_EVERY
from orchestration.modes.debate.state import DebateKeys
from orchestration.modes.debate.voting import voters
from orchestration.modes.shared.rounds import USUAL_ROUNDS
from orchestration.modes.shared.workload import SUMMARY, TURN, Call

# With early stopping.
USUAL_BALLOTS = 5


def workload(classroom: Classroom) -> Iterator[Call]:
    keys, agents, moderator = classroom.own(DebateKeys), classroom.speakers, classroom.moderator
    rounds = min(classroom.max_rounds, USUAL_ROUNDS) if keys.stop_early else classroom.max_rounds
    every = min(keys.summarize_every or SECRETARY_EVERY, SECRETARY_EVERY)
    yield Call(moderator, 0, TURN // 2)
    if keys.outcome != "ideas":
        models = islice(cycle(voters(classroom)), min(USUAL_BALLOTS, 3 * rounds))
        yield from (Call(moderator, 0, TURN, model) for model in models)
    for past in range(rounds):
        yield from (Call(agent, _history(agent, past, len(agents), every), TURN) for agent in agents)
        if keys.order == "chosen" and past:
            yield from (Call(moderator, _history(moderator, past, len(agents), every), TURN // 4) for _ in agents)
        if (past + 1) % every == 0 or past + 1 == rounds:
            yield Call(moderator, SUMMARY + min(every, past + 1) * len(agents) * TURN, SUMMARY)


def _history(member: Member, past_rounds: int, agents: int, every: int) -> int:
    turns = past_rounds * agents
    if member.memory.strategy == "full" or past_rounds < every:
        return turns * TURN
    if member.memory.strategy == "window":
        return min(turns, member.memory.size) * TURN
    return SUMMARY + max(past_rounds % every, every <= 2) * agents * TURN
