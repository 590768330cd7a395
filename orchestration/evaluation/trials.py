"""One question put four ways, and what many such add up to."""

import asyncio

from pydantic import BaseModel

from orchestration.base import statistics
from orchestration.base.errors import Refusal
from orchestration.classrooms.classroom import Agent, Classroom
from orchestration.evaluation import scoring
from orchestration.evaluation.cases import Case
from orchestration.log.state import State
from orchestration.log.verdict import Usage
from orchestration.models.door import Door
from orchestration.models.ledger import Ledger, Payer, total
from orchestration.models.messages import Message
from orchestration.models.requests import Request
from orchestration.modes.debate import tally
from orchestration.modes.debate.voting import WORK_IT_OUT
from orchestration.prompts.parts import section, two_messages
from orchestration.text import answers
from orchestration.text.replies import without_reasoning
from storage.tables import CallRow

_ANSWER_ALONE = "Give the answer alone: a number, an option, or a few words."
_SOLVE = f'{WORK_IT_OUT} End with the line "Answer: " and your answer. {_ANSWER_ALONE}'
_INFORMED = "informed"


class Arm(BaseModel):
    # What `answer` was read from: one reply, or each ballot.
    said: list[str]
    answer: str | None
    right: bool
    usage: Usage


class Result(BaseModel):
    case: str
    arms: dict[str, Arm]
    # None in a mode with no opening vote.
    opening_right: bool | None


class ArmSummary(BaseModel):
    accuracy: float
    interval: tuple[float, float]
    usage: Usage


class Summary(BaseModel):
    questions: int
    arms: dict[str, ArmSummary]
    # The classroom's accuracy less each other arm's, then the two ends of its interval.
    classroom_minus: dict[str, tuple[float, float, float]]
    turned_right: int
    turned_wrong: int


def check_classroom(classroom: Classroom, cases: list[Case]) -> None:
    agents = _solvers(classroom)
    if not agents:
        raise Refusal(
            "Every member of this classroom is a classroom or remote, so there is no agent to compare it with."
        )
    most = max(len(case.briefings) for case in cases)
    if most > len(agents):
        raise Refusal(f"A question has {most} briefings, and the classroom {len(agents)} agents. Use a larger one.")


def prepared(classroom: Classroom, case: Case) -> Classroom:
    """Briefed for this question, set to give one answer, and waiting for nobody."""
    clues = dict(zip((agent.name for agent in _solvers(classroom)), case.briefings, strict=False))
    agents = [
        a.model_copy(update={"briefing": clues.get(a.name) or a.briefing, "approval": False}) for a in classroom.agents
    ]
    instructions = f"{classroom.instructions} The question has one right answer."
    changes = {"agents": agents, "approval": "never", "outcome": "vote", "instructions": instructions.strip()}
    return classroom.model_copy(update=changes)


async def compare(door: Door, ledger: Ledger, case: Case, state: State, paid: list[CallRow]) -> Result:
    """`state` is the classroom's ended session. The vote gets as many calls as that took, from its agents in turn."""
    classroom, verdict = state.start.classroom, state.verdict
    agents = _solvers(classroom)
    voters = [
        agents[index % len(agents)] for index in range(max(sum(not (call.retry or call.error) for call in paid), 1))
    ]
    steps = [f"{number}:{case.key}" for number in range(len(voters))]
    informed_step = f"{_INFORMED}:{case.key}"
    costs: dict[str, list[CallRow]] = {step: [] for step in (*steps, informed_step)}

    def observer(payer: Payer, call: CallRow) -> None:
        costs.get(payer.step, []).append(call)

    ledger.observers.append(observer)
    try:
        asked = [
            _solve(door, Payer(step, agent.name), classroom, agent, _as_itself(agent, case))
            for agent, step in zip(voters, steps, strict=True)
        ]
        told_all = _solve(
            door, Payer(informed_step, agents[0].name), classroom, agents[0], _with_everything(agents, case)
        )
        *ballots, informed = await asyncio.gather(*asked, told_all)
    finally:
        ledger.observers.remove(observer)

    def arm(said: list[str], rows: list[CallRow]) -> Arm:
        answer = scoring.plurality(said, case)
        return Arm(said=said, answer=answer, right=scoring.is_right(answer, case), usage=total(rows))

    opening = [option for option, held in tally.opening_vote(state).items() for _ in held]
    arms = {
        "single": arm(ballots[:1], costs[steps[0]]),
        "vote": arm(ballots, [row for step in steps for row in costs[step]]),
        _INFORMED: arm([informed], costs[informed_step]),
        "classroom": arm([verdict.option or verdict.recommendation] if verdict else [], paid),
    }
    return Result(case=case.key, arms=arms, opening_right=arm(opening, []).right if opening else None)


def sum_up(results: list[Result]) -> Summary:
    right = {name: [result.arms[name].right for result in results] for name in results[0].arms}
    turns = [(result.opening_right, result.arms["classroom"].right) for result in results]
    return Summary(
        questions=len(results),
        arms={
            name: ArmSummary(
                accuracy=sum(marks) / len(marks),
                interval=statistics.interval(sum(marks), len(marks)),
                usage=_added([result.arms[name].usage for result in results]),
            )
            for name, marks in right.items()
        },
        classroom_minus={
            name: statistics.paired_difference(right["classroom"], right[name]) for name in right if name != "classroom"
        },
        turned_right=turns.count((False, True)),
        turned_wrong=turns.count((True, False)),
    )


def _solvers(classroom: Classroom) -> list[Agent]:
    return [agent for agent in classroom.speakers if not (agent.classroom or agent.remote)]


def _as_itself(agent: Agent, case: Case) -> list[Message]:
    told = agent.briefing and f"You have been told: {agent.briefing}"
    return two_messages([_SOLVE], [case.question, f"You are {agent.name}. Your role: {agent.role}", told])


def _with_everything(agents: list[Agent], case: Case) -> list[Message]:
    """What a person would do without a classroom: paste all the facts into one assistant."""
    facts = section("What else is known:", (f"- {agent.briefing}" for agent in agents if agent.briefing))
    return two_messages([_SOLVE], [case.question, facts])


async def _solve(door: Door, payer: Payer, classroom: Classroom, agent: Agent, messages: list[Message]) -> str:
    request = Request(payer, classroom.model_of(agent), lambda _: messages, "solution", temperature=agent.temperature)
    text = without_reasoning((await door.ask(request)).text).strip()
    return answers.last_line(text) or answers.bare(text.rpartition("\n")[2])


def _added(usages: list[Usage]) -> Usage:
    counts = {name: sum(getattr(usage, name) for usage in usages) for name in Usage.model_fields if name != "cost"}
    costs = [usage.cost for usage in usages if usage.cost is not None]
    return Usage(**counts, cost=round(sum(costs), 8) if len(costs) == len(usages) else None)
