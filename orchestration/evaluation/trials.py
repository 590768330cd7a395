"""One question put three ways, and what many such add up to."""

import asyncio

from pydantic import BaseModel

from orchestration.base.errors import Refusal
from orchestration.classrooms.classroom import Agent, Classroom
from orchestration.evaluation import scoring
from orchestration.evaluation.cases import Case
from orchestration.log.state import State
from orchestration.log.verdict import Usage
from orchestration.models.door import Door
from orchestration.models.errors import UnusableReply
from orchestration.models.ledger import Ledger, Payer, total
from orchestration.models.structured import ask_for
from orchestration.modes.debate import tally
from orchestration.prompts import forms, values
from orchestration.prompts.parts import quote, two_messages
from storage.tables import CallRow

_ANSWER_ALONE = "Give the answer alone: a number, an option's letter in brackets, or a few words."
_FORM = forms.form(
    "solution",
    forms.Field("working", "your steps, in at most 120 words", forms.text(forms.SPEECH_CHARACTERS)),
    forms.Field("solution", _ANSWER_ALONE, forms.text(values.PHRASE_CHARACTERS, least=1), required=True),
)


class Arm(BaseModel):
    # What `answer` was extracted from: one reply, or each ballot.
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
        raise Refusal("Every member of this classroom is a classroom, so there is no agent to compare it with.")
    most = max(len(case.briefings) for case in cases)
    if most > len(agents):
        raise Refusal(f"A question has {most} briefings, and the classroom {len(agents)} agents. Use a larger one.")


def prepared(classroom: Classroom, case: Case) -> Classroom:
    """Briefed for this question, set to give one answer, and waiting for nobody."""
    clues = dict(zip((agent.name for agent in _solvers(classroom)), case.briefings, strict=False))
    agents = [
        a.model_copy(update={"briefing": clues.get(a.name, a.briefing), "approval": False}) for a in classroom.agents
    ]
    instructions = (
        f"{classroom.instructions} The question has one right answer. For a position or a conclusion: {_ANSWER_ALONE}"
    )
    changes = {"agents": agents, "approval": "never", "outcome": "vote", "instructions": instructions.strip()}
    return classroom.model_copy(update=changes)


async def compare(door: Door, ledger: Ledger, case: Case, state: State, paid: list[CallRow]) -> Result:
    """`state` is the classroom's ended session. The vote gets as many calls as that took, from its agents in turn."""
    classroom, verdict = state.start.classroom, state.verdict
    agents = _solvers(classroom)
    voters = [
        agents[index % len(agents)] for index in range(max(sum(not (call.retry or call.error) for call in paid), 1))
    ]
    costs: dict[str, list[CallRow]] = {f"ballot:{number}": [] for number in range(len(voters))}

    def observer(payer: Payer, call: CallRow) -> None:
        costs.get(payer.step, []).append(call)

    ledger.observers.append(observer)
    try:
        asked = (_solve(door, classroom, agent, case, step) for agent, step in zip(voters, costs, strict=True))
        ballots = await asyncio.gather(*asked)
    finally:
        ledger.observers.remove(observer)

    def arm(said: list[str], rows: list[CallRow]) -> Arm:
        answer = scoring.plurality(scoring.extract(each, case.answer, case.question) for each in said)
        right = answer is not None and answer == scoring.extract(case.answer, case.answer)
        return Arm(said=said, answer=answer, right=right, usage=total(rows))

    opening = [option for option, held in tally.opening_vote(state).items() for _ in held]
    arms = {
        "single": arm(ballots[:1], costs["ballot:0"]),
        "vote": arm(ballots, [row for rows in costs.values() for row in rows]),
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
                interval=scoring.interval(sum(marks), len(marks)),
                usage=_added([result.arms[name].usage for result in results]),
            )
            for name, marks in right.items()
        },
        classroom_minus={
            name: scoring.paired_difference(right["classroom"], right[name]) for name in ("single", "vote")
        },
        turned_right=turns.count((False, True)),
        turned_wrong=turns.count((True, False)),
    )


def _solvers(classroom: Classroom) -> list[Agent]:
    return [agent for agent in classroom.speakers if not agent.classroom]


async def _solve(door: Door, classroom: Classroom, agent: Agent, case: Case, step: str) -> str:
    """Alone, with its own role, model and briefing, and as many words as a turn has."""
    own = [
        f"You are {agent.name}. Your role: {agent.role}",
        agent.briefing and f"You have been told: {agent.briefing}",
        _FORM.instructions,
    ]
    messages = two_messages([f"The question has one right answer: {quote(case.question)}"], own)
    payer, model = Payer(step, agent.name), classroom.model_of(agent)
    try:
        reply, _ = await ask_for(
            door, _FORM.request(payer, model, lambda _: messages, temperature=agent.temperature), _FORM.read
        )
        said = str(reply["solution"])
    except UnusableReply as error:
        said = error.prose
    return said


def _added(usages: list[Usage]) -> Usage:
    counts = {name: sum(getattr(usage, name) for usage in usages) for name in Usage.model_fields if name != "cost"}
    costs = [usage.cost for usage in usages if usage.cost is not None]
    return Usage(**counts, cost=round(sum(costs), 8) if len(costs) == len(usages) else None)
