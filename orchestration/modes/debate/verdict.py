"""Putting the verdict together, so that it claims no more than the log shows."""

import re

from orchestration.log import claims, positions
from orchestration.log.state import State
from orchestration.log.verdict import Conclusion, DraftVerdict, Reasoning
from orchestration.modes.debate import tally
from orchestration.modes.debate.state import Debate
from orchestration.prompts.values import Fields
from orchestration.text import options, words

_EVERYONE = r"(?:everyone|everybody|all of us|(?:we|they) all|(?:all|both)(?: \w+){0,3} (?:agents|members|panell?ists))"
_CLAIMS_AGREEMENT = re.compile(
    r"\bunanim|\b(?:reached|there is|by|clear|broad|full) (?:a )?consensus|\bthe consensus is"
    rf"|\b{_EVERYONE}(?: \w+ly)? (?:agree|concur|back|support|favou?r|recommend|prefer)"
    r"|\b(?:panel|agents) (?:all )?agree"
    r"|一致(?:同意|认为|支持|推荐|通过|选择)|(?:达成|意见)了?(?:一致|共识)|全票|(?:大家|所有人|所有成员|全体)都?(?:同意|支持|赞成)",
    re.IGNORECASE,
)


def verdict(state: State, written: Fields | str) -> DraftVerdict:
    """`written` is the moderator's reasoning and themes, or why there are none. The count still stands."""
    caveats, vote, themes = _caveats(state), positions.vote(state), []
    if not isinstance(written, str):
        reasoning = Reasoning(**written)
        themes = [(theme["title"], theme["ideas"]) for theme in written.get("themes", []) if theme["title"]]
    elif state.shelved_verdict:
        caveats.append(f"The debate could not go on, so this is the earlier verdict. {written}")
        return state.shelved_verdict.model_copy(update={"caveats": caveats})
    else:
        caveats.append(f"The moderator gave no reasons, so this is the count alone. {written}")
        leaders = tally.leaders(state)
        reasoning = Reasoning(option=leaders[0] if len(leaders) == 1 else None)
    if len(vote) > 1:
        reasoning = _without_claims_of_agreement(reasoning)
    if _advises_another_option(reasoning, state):
        reasoning = reasoning.model_copy(update={"recommendation": ""})
        caveats.append("The moderator's advice named another option than the count does, and is left out.")
    return DraftVerdict(
        **reasoning.model_dump(exclude={"reasons"}),
        reasons=[claims.marked(reason, state.claims) for reason in reasoning.reasons],
        standing=tally.standing(state),
        opening_vote=tally.opening_vote(state),
        final_vote=vote,
        dissent=tally.dissent(state, reasoning.option),
        changes=tally.changes(state),
        ideas=tally.rank_ideas(state, themes),
        conclusions=[
            Conclusion(title=turn.position or "", **turn.model_dump(include=set(Conclusion.model_fields)))
            for turn in positions.latest(state).values()
        ],
        caveats=caveats,
    )


def _advises_another_option(reasoning: Reasoning, state: State) -> bool:
    advice = reasoning.recommendation
    # "Yes" and "No" turn up in any sentence, and "do not use X" is no advice for X.
    named = [o for o in positions.options(state) if o.lower() not in ("yes", "no") and options.mentioned(o, [advice])]
    return bool(reasoning.option and named) and reasoning.option not in named and not words.negations(advice)


def _claims_agreement(sentence: str) -> bool:
    """A denial, as in "they have not reached consensus", is no claim."""
    found = _CLAIMS_AGREEMENT.finditer(sentence)
    return any(not words.negations(sentence[max(0, claim.start() - 12) : claim.start()]) for claim in found)


def _without_claims_of_agreement(reasoning: Reasoning) -> Reasoning:
    def honest(text: str) -> str:
        return " ".join(sentence for sentence in words.sentences(text) if not _claims_agreement(sentence))

    reasons = [*filter(None, map(honest, reasoning.reasons))]
    return reasoning.model_copy(update={"recommendation": honest(reasoning.recommendation), "reasons": reasons})


def _caveats(state: State) -> list[str]:
    caveats = []
    held, debate = positions.latest(state), Debate(state)
    last_round = state.turns[-1].payload.round
    for name in (agent.name for agent in state.classroom.speakers):
        missed = [str(passed.number) for passed in state.missed_turns if passed.agent == name]
        by_choice = debate.keys.order == "chosen" or any(passed.agent == name for passed in debate.passes("pass"))
        if name not in held:
            caveats.append(f"{name} is missing from the count: it never took a position.")
        elif any(turn.payload.agent == name and turn.payload.round > held[name].round for turn in state.turns):
            caveats.append(f"{name}'s last turn cast no vote; its round {held[name].round} position may be stale.")
        elif held[name].round < last_round and (str(last_round) in missed or not by_choice):
            caveats.append(f"{name} is missing from round {last_round}; its round {held[name].round} position counts.")
        elif missed:
            caveats.append(f"{name} was missing from round {', '.join(missed)}.")
    caveats += [
        f"{change.agent} gave way to {change.after} without a reason."
        for change in tally.changes(state)
        if not change.reason
    ]
    return caveats
