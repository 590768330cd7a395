"""Putting the verdict together, so that it claims no more than the log shows."""

import re

from orchestration import tally
from orchestration.models.weights import STARTER_WARNING
from orchestration.state import State
from orchestration.text import words
from orchestration.verdict import Reasoning, Usage, Verdict

_CLAIMS_AGREEMENT = re.compile(
    r"unanim|consensus|\b(?:all|every(?:one|body)?)\b[\w ]{0,30}\b(?:agree|concur)|\b(?:panel|agents|members) agrees?"
    r"|一致(?:同意|认为|支持|推荐|通过|选择)|(?:达成|意见)一致|共识|全票",
    re.IGNORECASE,
)


def conclude(
    state: State,
    reasoning: Reasoning | None,
    themes: list[tuple[str, list[int]]],
    usage: Usage,
    *,
    starter: bool,
) -> Verdict:
    """`reasoning` is None when the moderator wrote nothing usable. The count still stands."""
    caveats = _caveats(state)
    if starter or any(turn.payload.starter for turn in state.turns):
        caveats.insert(0, STARTER_WARNING)
    if reasoning is None:
        leaders = tally.leaders(state)
        reasoning = Reasoning(option=leaders[0] if len(leaders) == 1 else None)
        caveats.append("The moderator gave no usable reasons, so this is the count alone.")
    if len(tally.final_vote(state)) > 1:
        reasoning = _without_claims_of_agreement(reasoning, state.start.question)
    assert state.closed
    return Verdict(
        **reasoning.model_dump(),
        standing=tally.standing(state),
        stop_reason=state.closed,
        opening_vote=tally.opening_vote(state),
        final_vote=tally.final_vote(state),
        dissent=tally.dissent(state, reasoning.option),
        changes=tally.changes(state),
        ideas=tally.rank_ideas(state, themes),
        caveats=caveats,
        usage=usage,
    )


def _without_claims_of_agreement(reasoning: Reasoning, question: str) -> Reasoning:
    def honest(text: str) -> str:
        # In a question about consensus protocols, the word is the subject.
        kept = (
            sentence
            for sentence in words.sentences(text)
            if all(claim.lower() in question.lower() for claim in _CLAIMS_AGREEMENT.findall(sentence))
        )
        return " ".join(kept) if _CLAIMS_AGREEMENT.search(text) else text

    reasons = [*filter(None, map(honest, reasoning.reasons))]
    return reasoning.model_copy(update={"recommendation": honest(reasoning.recommendation), "reasons": reasons})


def _caveats(state: State) -> list[str]:
    caveats = []
    positions = tally.latest_positions(state)
    last_round = state.turns[-1].payload.round
    for name in (agent.name for agent in state.classroom.agents):
        missed = [str(passed.number) for passed in state.missed_turns if passed.agent == name]
        if name not in positions:
            caveats.append(f"{name} is missing from the count: it never took a position.")
        elif positions[name].round < last_round:
            caveats.append(
                f"{name} is missing from round {last_round}; its round {positions[name].round} position counts."
            )
        elif missed:
            caveats.append(f"{name} was missing from round {', '.join(missed)}.")
    caveats += [
        f"{change.agent} gave way to {change.after} without a reason."
        for change in tally.changes(state)
        if not change.reason
    ]
    if state.newest_note > max(turn.payload.heard for turn in state.turns):
        caveats.append(f"{state.notes[-1].by.name} replied after the last turn, so the count does not reflect that.")
    return caveats
