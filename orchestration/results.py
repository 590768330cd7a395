"""The verdict of a mode with no vote. Code says what was done and what was not."""

from orchestration import claims
from orchestration.conclusion import common_caveats
from orchestration.events import Produced
from orchestration.modes import coordinator, pipeline, review, work
from orchestration.state import State
from orchestration.verdict import Claim, Conclusion, Reasoning, Usage, Verdict


def result(
    state: State, usage: Usage, synthesis: tuple[Reasoning, str] | str = "", *, starter: bool = False
) -> Verdict:
    """`synthesis` is a lead's reasoning and text, or why there is none."""
    assert state.closed
    outcome, products, final, caveats = {"pipeline": _pipeline, "coordinator": _coordinator, "review": _review}[
        state.classroom.mode
    ](state)
    text = "\n\n".join(f"**{each.title}**\n\n{each.text}" if len(final) > 1 else each.text for each in final)
    reasoning = Reasoning(recommendation=" ".join(each.conclusion for each in final))
    if not isinstance(synthesis, str):
        reasoning, text = synthesis
    elif synthesis:
        caveats.append(f"The lead wrote no synthesis, so these are the workers' results. {synthesis}")
    for ruling in state.rulings:
        if ruling.held.topic == "shortfall" and ruling.decided.outcome == "approved":
            caveats.append(f"{ruling.decided.by.name} let “{ruling.held.title}” through. {ruling.held.why}")
    return Verdict(
        **reasoning.model_dump(exclude={"recommendation"}),
        recommendation=claims.marked(reasoning.recommendation, _unsure(state)),
        standing="result",
        outcome=outcome,
        result=text,
        data=final[0].data if len(final) == 1 else None,
        stop_reason=state.closed,
        conclusions=[_conclusion(product) for product in products],
        whiteboard=list(state.board.entries().values()),
        caveats=common_caveats(state, caveats, starter=starter),
        usage=usage,
    )


# What was achieved in a few words, the products that count, those that make up the result, and caveats.
Found = tuple[str, tuple[Produced, ...], tuple[Produced, ...], list[str]]


def _pipeline(state: State) -> Found:
    done, stages = pipeline.walk(state)[0], state.classroom.agents
    products = work.usable(list(done.values()))
    made = [product.agent for product in products]
    used = {need for name in made for need in pipeline.graph(state.classroom)[name]}
    caveats = [f"The stage {stage.name} was not finished." for stage in stages if stage.name not in made]
    outcome = f"{len(products)} of {len(stages)} stages done"
    if len(stages) == 1 and products:
        outcome = f"{stages[0].name}'s answer"
    return outcome, products, tuple(product for product in products if product.agent not in used), caveats


def _coordinator(state: State) -> Found:
    products = work.usable(list(coordinator.walk(state)[0].values()))
    made = {product.task for product in products}
    caveats = [f"{task.id} ({task.title}) has no accepted result." for task in state.subtasks if task.id not in made]
    return f"{len(products)} of {len(state.subtasks)} subtasks done", products, products, caveats


def _review(state: State) -> Found:
    draft = next((event.payload for event in reversed(state.products) if event.payload.text), None)
    if not draft:
        return "No draft was written", (), (), []
    reviews = review.reviews_in(state, draft.round)
    absent = [agent.name for agent in state.classroom.agents[1:] if agent.name not in {r.agent for r in reviews}]
    caveats = [f"{name} did not review the last draft." for name in absent]
    caveats += [f"{r.agent} still asks: {change}" for r in reviews if not r.passed for change in r.changes]
    caveats += [draft.problem] if draft.problem else []
    passed = bool(reviews) and not absent and all(each.passed for each in reviews)
    return f"{draft.title} {'passed' if passed else 'did not pass'} review", (draft,), (draft,), caveats


def _unsure(state: State) -> list[Claim]:
    return [claim for claim in state.claims if claim.mark != "fact"]


def _conclusion(product: Produced) -> Conclusion:
    shared = product.model_dump(include={"agent", "title", "confidence", "affects", "claims", "sources"})
    return Conclusion(text=product.conclusion, **shared)
