"""What a short answer is told of the sessions that it follows: the talk so far, the whole verdict, and its evidence."""

from contextlib import suppress

from orchestration.base.errors import NotFound
from orchestration.log import evidence
from orchestration.log.state import State
from orchestration.prompts.parts import Line, Owned, quote, section
from orchestration.sessions.store import Sessions
from orchestration.text.words import clip

MOST_EARLIER = 6
MOST_EVIDENCE = 30


async def earlier(sessions: Sessions, state: State) -> list[State]:
    """The oldest first. It goes back as far as a verdict."""
    found: list[State] = []
    with suppress(NotFound):  # Forgotten.
        while state.start.follows and len(found) < MOST_EARLIER and not (found and state.verdict):
            found.insert(0, state := (await sessions.get(state.start.follows)).state)
    return found


def lines(states: list[State], *, with_evidence: bool) -> list[Line]:
    """Each belongs to its own session, and so is erased with it."""
    said = (Owned(line, state.id) for state in states for line in _about(state, with_evidence))
    return section("Earlier in this conversation:", said)


def _about(state: State, with_evidence: bool) -> list[str]:
    said = [f"Asked: {quote(state.start.question)}"]
    said += [f"Answered: {quote(state.short_answer.text)}"] if state.short_answer else []
    if verdict := state.verdict:
        labelled = {
            "The verdict": [verdict.upshot],
            "Ballots": [
                f"{votes} for {option}" for option, votes in (verdict.count.votes if verdict.count else {}).items()
            ],
            "Result": [clip(verdict.result, 3000)],
            "Findings, the worst first": [f"{each.fault} {each.fix}" for each in verdict.findings],
            "Reasons": verdict.reasons,
            "Risks, the main one first": verdict.risks,
            "Assumptions": verdict.assumptions,
            "Alternatives": verdict.alternatives,
            "Dissent": [f"{each.agent}, for {each.position}: {each.argument}" for each in verdict.dissent],
            "Would overturn it": [verdict.would_overturn],
            "Next steps": verdict.next_steps,
            "Caveats": verdict.caveats,
        }
        said += [f"{label}: {', '.join(map(quote, items))}" for label, items in labelled.items() if any(items)]
    cited = state.verdict.cites if state.verdict else state.short_answer.cites if state.short_answer else []
    items = [item for item in evidence.pooled(state) if item.text and item.kind != "briefing"] if with_evidence else []
    items.sort(key=lambda item: item.number not in cited)
    return said + [
        f"Evidence from {item.source} {item.place}: {quote(clip(item.text, 600))}" for item in items[:MOST_EVIDENCE]
    ]
