"""The verdict of a mode with no vote. Code says what was done and what was not."""

from collections.abc import Sequence

from orchestration.log.events import Produced
from orchestration.log.state import State
from orchestration.log.verdict import DraftVerdict, Reasoning
from orchestration.modes.shared import findings
from orchestration.text.language import tr


def work_verdict(
    state: State,
    outcome: str,
    products: Sequence[Produced],
    caveats: list[str],
    *,
    final: Sequence[Produced] | None = None,
    synthesis: tuple[Reasoning, str] | None = None,
) -> DraftVerdict:
    """`outcome` is what was achieved, in a few words. The result is the `synthesis`, else `final`, else everything."""
    final = products if final is None else final
    joined = "\n\n".join(f"**{each.title}**\n\n{each.text}" if len(final) > 1 else each.text for each in final)
    reasoning, text = synthesis or (Reasoning(recommendation=" ".join(each.conclusion for each in final)), joined)
    let_through = [
        tr(
            "{name} let “{title}” through. {why}",
            name=ruling.decided.by.name,
            title=ruling.held.title,
            why=ruling.held.why,
        )
        for ruling in state.approvals.rulings
        if ruling.held.topic == "shortfall" and ruling.decided.outcome == "approved"
    ]
    return DraftVerdict(
        **reasoning.model_dump(exclude={"cites"}),
        cites=sorted({number for product in products for number in product.cites}),
        standing="result",
        outcome=outcome,
        result=text,
        data=final[0].data if len(final) == 1 else None,
        conclusions=[findings.conclusion(state, product, product.title, product.conclusion) for product in products],
        caveats=[*caveats, *let_through],
    )
