"""`eval`: run the questions, keep each result as it comes, and report."""

import asyncio
import hashlib
from functools import partial
from itertools import count
from pathlib import Path

from pydantic import ValidationError

from bot.app import planning
from bot.app.ask import Ask
from bot.app.family import Family
from bot.app.wiring import Homeroom
from bot.cli.shell import err, operator, out
from bot.narration import spending
from orchestration.base.errors import Refusal
from orchestration.evaluation import cases, scoring, trials
from orchestration.evaluation.cases import Case
from orchestration.evaluation.trials import Result, Summary
from orchestration.log import marking
from orchestration.log.events import Started
from orchestration.log.state import State
from orchestration.models.ledger import CANCELLED
from orchestration.people import actions
from orchestration.people.forgetting import forget
from orchestration.text.words import clip
from storage import calls, decisions
from storage.tables import MarkRow

_ARMS = {
    "single": "One agent",
    "vote": "A vote with as many calls",
    "informed": "One agent with all the evidence",
    "classroom": "The classroom",
}


async def evaluate(homeroom: Homeroom, file: Path, ask: Ask, limit: int | None, *, as_json: bool) -> None:
    try:
        with file.expanduser().open("rb") as opened:
            questions = cases.read_cases(file.name, opened.read(cases.MOST_BYTES + 1))[:limit]
    except OSError as error:
        raise Refusal(f"{file} cannot be read: {error.strerror}. Check the path.") from None
    plan = await planning.with_models_loaded(homeroom, ask, operator())
    trials.check_classroom(plan.classroom, questions)
    kept = _results_file(homeroom, plan)
    results = _load(kept)
    room = asyncio.Semaphore(_questions_at_once(homeroom, plan))
    to_do = [case for case in questions if case.key not in results]
    kept_already = len(questions) - len(to_do)
    numbers = count(kept_already + 1)

    async def answer(case: Case) -> None:
        async with room:
            results[case.key] = result = await _try(homeroom, plan, case, f"eval:{kept.stem}:{case.key}")
            with kept.open("a", encoding="utf-8") as saved:
                saved.write(f"\n{result.model_dump_json()}")
        err.print(f"{next(numbers)} of {len(questions)}: {_marks(case, result)}")

    if kept_already:
        err.print(f"Going on from {kept_already} of {len(questions)}, which were answered before.")
    try:
        async with asyncio.TaskGroup() as tasks:
            for case in to_do:
                tasks.create_task(answer(case))
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    summary = trials.sum_up([results[case.key] for case in questions])
    if as_json:
        print(summary.model_dump_json(indent=2))
    else:
        out.print(_describe(summary), soft_wrap=True)
    err.print(f"The answers are kept in {kept}. Delete it to start over.")


def _marks(case: Case, result: Result) -> str:
    """With what was said, so that a right answer that is marked wrong can be seen."""
    wrong = [
        f"{_ARMS[name]} said “{clip(arm.answer or '', 40)}”." for name, arm in result.arms.items() if not arm.right
    ]
    return " ".join([f"The answer is “{clip(case.answer, 40)}”.", *(wrong or ["All were right."])])


def _questions_at_once(homeroom: Homeroom, plan: Started) -> int:
    """As many as leave each a whole round of calls, so that none pushes another's prompts out of a cache."""
    door, classroom = homeroom.door, plan.classroom
    width = min(door.width(door.catalog.get(classroom.model_of(member))) for member in classroom.callers)
    return max(width // len(classroom.speakers), 1)


def _results_file(homeroom: Homeroom, plan: Started) -> Path:
    """Another classroom, model, limit or set of ways is another experiment."""
    experiment = plan.model_dump_json(include={"classroom", "nested", "models", "budget"}) + str([*_ARMS])
    folder = homeroom.database.path.with_name("evals")
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{plan.classroom_name}-{hashlib.sha256(experiment.encode()).hexdigest()[:10]}.jsonl"


def _load(kept: Path) -> dict[str, Result]:
    results = {}
    for line in kept.read_bytes().split(b"\n") if kept.exists() else []:
        try:
            result = Result.model_validate_json(line)
        except ValidationError:  # Cut off by a kill, so that question is run again.
            continue
        results[result.case] = result
    return results


async def _try(homeroom: Homeroom, plan: Started, case: Case, launch_key: str) -> Result:
    started = plan.model_copy(update={"question": case.question, "classroom": trials.prepared(plan.classroom, case)})
    session = await actions.start(homeroom.sessions, started, launch_key)
    if session.state.failure:
        await actions.act(session, "resume", operator())
    await Family(homeroom, session, runs=True).run_until_at_rest()
    if not session.state.ended:
        why = session.state.failure or f"Session {session.id} waits for a person."
        raise Refusal(f"{why} The same command goes on from this question.")
    paid = await homeroom.database.read(partial(calls.of_session, session_id=session.id))
    # A call that was cut off when an earlier run ended stands at its worst case, and is no cost of the debate's.
    paid = [call for call in paid if call.ended_at and call.error != CANCELLED]
    result = await trials.compare(homeroom.door, homeroom.ledger, case, session.state, paid)
    await _mark(homeroom, session.state, case, launch_key)
    # Hundreds of these would bury the real sessions.
    await forget(homeroom.database, homeroom.sessions, lambda _: [session.id], None)
    return result


async def _mark(homeroom: Homeroom, state: State, case: Case, question: str) -> None:
    """For the track record. A question that is run again in the same experiment counts once."""

    def is_right(answer: str | None) -> bool:
        said = answer or (state.verdict.recommendation if state.verdict else "")
        return scoring.is_right(scoring.plurality([said], case), case)

    marks = [MarkRow(question=question, source="eval", **each._asdict()) for each in marking.marks(state, is_right)]
    await homeroom.database.write(partial(decisions.set_marks, question=question, marks=marks))


def _describe(summary: Summary) -> str:
    lines = [f"Questions: {summary.questions}. Ranges are 95% confidence intervals."]
    for name, arm in summary.arms.items():
        low, high = arm.interval
        lines.append(f"{_ARMS[name]}: {arm.accuracy:.0%} right ({low:.0%} to {high:.0%}), {spending.spent(arm.usage)}")
    for name, (difference, low, high) in summary.classroom_minus.items():
        unclear = ", which shows no clear difference" if low <= 0 <= high else ""
        points = f"{difference * 100:+.0f} points ({low * 100:+.0f} to {high * 100:+.0f})"
        lines.append(f"The classroom against {_ARMS[name].lower()}: {points}{unclear}")
    lines.append(
        f"Opening votes that debate turned right: {summary.turned_right}; turned wrong: {summary.turned_wrong}."
    )
    return "\n".join(lines)
