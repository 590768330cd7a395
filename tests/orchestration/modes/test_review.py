import itertools

from tests.fakes.model import error
from tests.orchestration.conftest import rest


def rejecting(changes):
    """Bo's changes for each draft in turn. With none, it passes."""
    rounds = iter(changes)

    def script(call):
        if call.agent == "Bo" and (wanted := next(rounds)):
            return {"comment": "Not yet.", "decision": "Reject", "changes": wanted}
        return None

    return script


async def test_the_author_gets_ranked_changes_and_a_pass_ends_it(begin, model):
    model.script = rejecting([["State the price", "Drop the jargon"], []])
    state = await rest(await begin(mode="review", max_rounds=5))
    assert "Bo, 1: State the price\nBo, 2: Drop the jargon" in model.of("work")[1].prompt
    assert (state.stop_reason, state.verdict.outcome) == ("completed", "Draft 2 passed review")


async def test_the_same_objections_twice_end_it_without_a_pass(begin, model):
    model.script = rejecting([["State the yearly price"], ["State the yearly price."]])
    state = await rest(await begin(mode="review", max_rounds=5))
    assert (state.stop_reason, state.verdict.outcome) == ("stalemate", "Draft 2 did not pass review")
    assert state.verdict.caveats == ["Bo still asks: State the yearly price."]


async def test_new_objections_run_to_the_limit(begin, model):
    model.script = rejecting([f"Mend section {number}"] for number in itertools.count())
    assert (await rest(await begin(mode="review", max_rounds=3))).stop_reason == "max_rounds"


async def test_a_reviewer_that_fails_or_breaks_the_contract_never_counts_as_a_pass(begin, model):
    replies = itertools.cycle([lambda: error(404), *[lambda: {"decision": "reject", "changes": []}] * 2])
    model.script = lambda call: next(replies)() if call.agent == "Bo" else None
    verdict = (await rest(await begin(mode="review"))).verdict
    assert (verdict.outcome, verdict.caveats) == ("Draft 2 did not pass review", ["Bo did not review the last draft."])
