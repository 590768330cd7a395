"""The review: in each round the first agent drafts, and the others pass the draft or ask for changes."""

from orchestration.events import Reviewed
from orchestration.modes import course, work
from orchestration.modes.work import Done
from orchestration.state import State
from orchestration.steps import Assignment, Review, Step
from orchestration.text.novelty import same_points


def next_steps(state: State) -> list[Step]:
    if (last := course.ending(state)) is not None:
        return last
    author, *reviewers = state.classroom.agents
    if author.name in state.sitting_out or state.sitting_out >= {reviewer.name for reviewer in reviewers}:
        return [course.close_for_budget(state, "agent")]
    if state.round == state.released_round:
        return [course.open_round(state)]
    draft = work.progress(state, _assignment(state))
    if not isinstance(draft, Done):
        return draft
    done = {review.agent for review in reviews_in(state, state.round)} | state.sitting_out
    done |= {passed.agent for passed in state.missed_turns if passed.number == state.round}
    steps: list[Step] = [
        Review(key=f"review:{state.round}:{reviewer.name}", agent=reviewer.name, draft=draft.product.payload)
        for reviewer in reviewers
        if reviewer.name not in done
    ]
    return (steps if state.classroom.parallel else steps[:1]) or [_after_round(state, draft)]


def reviews_in(state: State, round_number: int) -> list[Reviewed]:
    return [review.payload for review in state.reviews if review.payload.round == round_number]


def objections(state: State, round_number: int) -> list[str]:
    return [change for review in reviews_in(state, round_number) if not review.passed for change in review.changes]


def _after_round(state: State, draft: Done) -> Step:
    reviews = reviews_in(state, state.round)
    if not reviews:
        return course.nobody_answered(state)
    # What a person said after the draft earns another, and a reviewer that could not answer has not passed it.
    heard = draft.product.payload.heard >= state.newest_note
    everyone = not any(passed.number == state.round for passed in state.missed_turns)
    if heard and everyone and all(review.passed for review in reviews):
        return course.close(state, "completed")
    repeated = same_points(objections(state, state.round), objections(state, state.round - 1))
    if heard and repeated and state.classroom.stop_early:
        return course.close(state, "stalemate")
    return course.next_round(state)


def _assignment(state: State) -> Assignment:
    author = state.classroom.agents[0]
    changes = [
        f"{review.agent}, {rank}: {change}"
        for review in reviews_in(state, state.round - 1)
        for rank, change in enumerate(review.changes, start=1)
    ]
    lead = "Write the whole draft again. The reviewers ask for these changes, the most important first:"
    return Assignment(
        id="draft",
        agent=author.name,
        title=f"Draft {state.round}",
        instruction="\n".join([lead, *changes]) if changes else "Write what the question asks for, whole.",
        since=state.round_seq,
    )
