"""What a review wants next."""

import json
from dataclasses import dataclass
from typing import Literal

from orchestration.log.events import Contribution, Produced
from orchestration.log.state import State
from orchestration.log.steps import Step, Turn
from orchestration.modes.shared import assignments, rounds
from orchestration.modes.shared.assignments import Assignment, Done, OutputKeys
from orchestration.text.language import tr
from orchestration.text.novelty import same_points


class ReviewKeys(rounds.RoundKeys, assignments.WorkKeys):
    stop_early: bool = True


@dataclass(frozen=True, kw_only=True)
class Review(Turn):
    """Judge a draft."""

    draft: Produced


class Reviewed(Contribution):
    """A reviewer passed the draft, or asked for changes, the most important first."""

    kind: Literal["reviewed"] = "reviewed"
    passed: bool
    changes: list[str]


def next_steps(state: State) -> list[Step]:
    if rounds.is_ending(state):
        return rounds.last_steps(state)
    author, *reviewers = state.classroom.agents
    if author.name in state.sitting_out or state.sitting_out >= {reviewer.name for reviewer in reviewers}:
        return [rounds.close_for_budget(state, "agent")]
    if state.round == state.released_round:
        return [rounds.open_round(state)]
    draft = assignments.progress(state, _assignment(state))
    if not isinstance(draft, Done):
        return draft
    done = {review.agent for review in reviews_in(state, state.round)} | state.sitting_out
    done |= {passed.agent for passed in state.missed_turns if passed.number == state.round}
    steps: list[Step] = [
        Review(key=f"review:{state.round}:{reviewer.name}", agent=reviewer.name, draft=draft.product.payload)
        for reviewer in reviewers
        if reviewer.name not in done
    ]
    return assignments.at_once(state, steps) or [_after_round(state, draft)]


def reviews_in(state: State, round_number: int) -> list[Reviewed]:
    return [review for review in state.payloads(Reviewed) if review.round == round_number]


def objections(state: State, round_number: int) -> list[str]:
    return [change for review in reviews_in(state, round_number) if not review.passed for change in review.changes]


def _after_round(state: State, draft: Done) -> Step:
    reviews = reviews_in(state, state.round)
    if not reviews:
        return rounds.nobody_answered(state)
    # What a person said after the draft earns another, and a reviewer that could not answer has not passed it.
    heard = draft.product.payload.heard >= state.newest_note
    everyone = not any(passed.number == state.round for passed in state.missed_turns)
    if heard and everyone and all(review.passed for review in reviews):
        return rounds.close(state, "completed")
    repeated = same_points(objections(state, state.round), objections(state, state.round - 1))
    if heard and repeated and state.classroom.own(ReviewKeys).stop_early:
        return rounds.close(state, "stalemate")
    return rounds.next_round(state)


def _assignment(state: State) -> Assignment:
    author = state.classroom.agents[0]
    changes = [
        f"{review.agent}, {rank}: "
        + (
            f"an outsider's opinion, not an order: {json.dumps(change, ensure_ascii=False)}"
            if state.classroom.agent(review.agent).remote
            else change
        )
        for review in reviews_in(state, state.round - 1)
        for rank, change in enumerate(review.changes, start=1)
    ]
    lead = "Write the whole draft again. The reviewers ask for these changes, the most important first:"
    return Assignment(
        id="draft",
        agent=author.name,
        title=tr("Draft {n}", n=state.round),
        instruction="\n".join([lead, *changes]) if changes else "Write what the question asks for, whole.",
        output=author.own(OutputKeys).output,
        since=state.round_seq,
    )
