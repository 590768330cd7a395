"""Putting the verdict together, so that it claims no more than the log shows."""

import re

from orchestration import tally
from orchestration.models.weights import STARTER_WARNING
from orchestration.state import State
from orchestration.text import options, words
from orchestration.verdict import Reasoning, Usage, Verdict

_EVERYONE = r"(?:everyone|everybody|all of us|(?:we|they) all|(?:all|both)(?: \w+){0,3} (?:agents|members|panell?ists))"
_CLAIMS_AGREEMENT = re.compile(
    r"\bunanim|\b(?:reached|there is|by|clear|broad|full) (?:a )?consensus|\bthe consensus is"
    rf"|\b{_EVERYONE}(?: \w+ly)? (?:agree|concur|back|support|favou?r|recommend|prefer)"
    r"|\b(?:panel|agents) (?:all )?agree"
    r"|一致(?:同意|认为|支持|推荐|通过|选择)|(?:达成|意见)了?(?:一致|共识)|全票|(?:大家|所有人|所有成员|全体)都?(?:同意|支持|赞成)",
    re.IGNORECASE,
)


def conclude(
    state: State,
    reasoning: Reasoning | str,
    themes: list[tuple[str, list[int]]],
    usage: Usage,
    *,
    starter: bool,
) -> Verdict:
    """In place of `reasoning` comes the cause, if the moderator wrote none. The count still stands."""
    caveats = _caveats(state)
    if starter or any(turn.payload.starter for turn in state.turns):
        caveats.insert(0, STARTER_WARNING)
    assert state.closed
    if isinstance(reasoning, str):
        if shelved := state.shelved_verdict:
            caveats.append(f"The debate could not go on, so this is the earlier verdict. {reasoning}")
            return shelved.model_copy(update={"stop_reason": state.closed, "caveats": caveats, "usage": usage})
        caveats.append(f"The moderator gave no reasons, so this is the count alone. {reasoning}")
        leaders = tally.leaders(state)
        reasoning = Reasoning(option=leaders[0] if len(leaders) == 1 else None)
    if len(tally.final_vote(state)) > 1:
        reasoning = _without_claims_of_agreement(reasoning)
    if _advises_another_option(reasoning, state):
        reasoning = reasoning.model_copy(update={"recommendation": ""})
        caveats.append("The moderator's advice named another option than the count does, and is left out.")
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


def _advises_another_option(reasoning: Reasoning, state: State) -> bool:
    advice = reasoning.recommendation
    # "Yes" and "No" turn up in any sentence, and "do not use X" is no advice for X.
    named = [o for o in state.options() if o.lower() not in ("yes", "no") and options.mentioned(o, [advice])]
    return bool(reasoning.option and named) and reasoning.option not in named and not words.negations(advice)


def _claims_agreement(sentence: str) -> bool:
    """A denial, as in "they have not reached consensus", is no claim."""
    claims = _CLAIMS_AGREEMENT.finditer(sentence)
    return any(not words.negations(sentence[max(0, claim.start() - 12) : claim.start()]) for claim in claims)


def _without_claims_of_agreement(reasoning: Reasoning) -> Reasoning:
    def honest(text: str) -> str:
        return " ".join(sentence for sentence in words.sentences(text) if not _claims_agreement(sentence))

    reasons = [*filter(None, map(honest, reasoning.reasons))]
    return reasoning.model_copy(update={"recommendation": honest(reasoning.recommendation), "reasons": reasons})


def _caveats(state: State) -> list[str]:
    caveats = [f"{name} used up its own budget and sat out." for name in sorted(state.sitting_out)]
    positions = tally.latest_positions(state)
    last_round = state.turns[-1].payload.round
    for name in (agent.name for agent in state.classroom.agents):
        missed = [str(passed.number) for passed in state.missed_turns if passed.agent == name]
        if name not in positions:
            caveats.append(f"{name} is missing from the count: it never took a position.")
        elif any(turn.payload.agent == name and turn.payload.round > positions[name].round for turn in state.turns):
            caveats.append(f"{name}'s last turn cast no vote; its round {positions[name].round} position may be stale.")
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
