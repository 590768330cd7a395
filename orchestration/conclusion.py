"""Putting the verdict together, so that it claims no more than the log shows."""

import re

from orchestration import claims, tally
from orchestration.models.embedded.builtin import STARTER_WARNING
from orchestration.state import State
from orchestration.text import options, words
from orchestration.verdict import Conclusion, Reasoning, Usage, Verdict

_CUT_SHORT = ("budget", "wrapped_up")
_EVERYONE = r"(?:everyone|everybody|all of us|(?:we|they) all|(?:all|both)(?: \w+){0,3} (?:agents|members|panell?ists))"
_CLAIMS_AGREEMENT = re.compile(
    r"\bunanim|\b(?:reached|there is|by|clear|broad|full) (?:a )?consensus|\bthe consensus is"
    rf"|\b{_EVERYONE}(?: \w+ly)? (?:agree|concur|back|support|favou?r|recommend|prefer)"
    r"|\b(?:panel|agents) (?:all )?agree"
    r"|一致(?:同意|认为|支持|推荐|通过|选择)|(?:达成|意见)了?(?:一致|共识)|全票|(?:大家|所有人|所有成员|全体)都?(?:同意|支持|赞成)",
    re.IGNORECASE,
)


def conclude(
    state: State, usage: Usage, written: tuple[Reasoning, list[tuple[str, list[int]]]] | str, *, starter: bool
) -> Verdict:
    """`written` is the moderator's reasoning and themes, or why there are none. The count still stands."""
    caveats = common_caveats(state, _caveats(state), starter=starter)
    reasoning, themes = (written, []) if isinstance(written, str) else written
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
        **reasoning.model_dump(exclude={"reasons"}),
        reasons=[claims.marked(reason, state.claims) for reason in reasoning.reasons],
        standing=tally.standing(state),
        stop_reason=state.closed,
        opening_vote=tally.opening_vote(state),
        final_vote=tally.final_vote(state),
        dissent=tally.dissent(state, reasoning.option),
        changes=tally.changes(state),
        ideas=tally.rank_ideas(state, themes),
        conclusions=[
            Conclusion(title=turn.position or "", **turn.model_dump(include=set(Conclusion.model_fields)))
            for turn in tally.latest_positions(state).values()
        ],
        whiteboard=list(state.board.entries().values()),
        caveats=caveats,
        usage=usage,
    )


def common_caveats(state: State, own: list[str], *, starter: bool) -> list[str]:
    """A mode's own, among those that can arise in any."""
    said = [event.payload for event in state.contributions]
    caveats = [STARTER_WARNING] if starter or any(each.starter for each in said) else []
    caveats += [f"{name} used up its own budget and sat out." for name in sorted(state.sitting_out)]
    caveats += own
    misciting = {each.agent: None for each in said if each.evidence and each.evidence.false_citations}
    caveats += [f"{name} cited a tool call that never ran." for name in misciting]
    caveats += [
        f"It is not known whether {r.tool} ({r.id}) went through." for r in state.tool_records if r.error == "Unknown"
    ]
    for ruling in (ruling for ruling in state.rulings if ruling.held.topic == "conflict"):
        chose = "the new" if ruling.decided.outcome == "approved" else "the earlier"
        caveats.append(f"On “{ruling.held.title}”, {ruling.decided.by.name} chose {chose} value. {ruling.held.why}")
    for use in state.tool_uses:
        if use.result and use.result.error not in (None, "Unknown") and not (use.call.safe or use.call.refusal):
            caveats.append(f"{use.call.tool} ({use.call.id}) did not go through: {use.result.error}.")
    worked = {use.call.tool for use in state.tool_uses if use.result and not use.result.error}
    failing = dict.fromkeys(use.call.tool for use in state.tool_uses if use.call.safe and use.call.tool not in worked)
    caveats += [f"No call to {tool} succeeded, so nothing here rests on it." for tool in failing]
    caveats += [attached.problem for attached in state.attached if attached.problem]
    for name, report in {child.delegated.agent: child.report for child in state.children if child.report}.items():
        if below := report.verdict:
            cut_short = [f"It ended early ({below.stop_reason.replace('_', ' ')})."] * (below.stop_reason in _CUT_SHORT)
            caveats += [f"In {name}: {said}" for said in (*cut_short, *below.caveats) if said != STARTER_WARNING]
    caveats += [
        f"{conflict.writer} disputes the whiteboard's “{conflict.claim.key}”: {conflict.claim.text}"
        for conflict in state.board.conflicts
    ]
    if state.newest_note > max(each.heard for each in said):
        what = "the count does not" if state.turns and not state.children else "the result may not"
        caveats.append(f"{state.notes[-1].by.name} replied after the last turn, so {what} reflect that.")
    return caveats


def _advises_another_option(reasoning: Reasoning, state: State) -> bool:
    advice = reasoning.recommendation
    # "Yes" and "No" turn up in any sentence, and "do not use X" is no advice for X.
    named = [o for o in state.options() if o.lower() not in ("yes", "no") and options.mentioned(o, [advice])]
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
    positions = tally.latest_positions(state)
    last_round = state.turns[-1].payload.round
    for name in (agent.name for agent in state.classroom.speakers):
        missed = [str(passed.number) for passed in state.missed_turns if passed.agent == name]
        by_choice = state.classroom.order == "chosen" or any(passed.agent == name for passed in state.passes)
        if name not in positions:
            caveats.append(f"{name} is missing from the count: it never took a position.")
        elif any(turn.payload.agent == name and turn.payload.round > positions[name].round for turn in state.turns):
            caveats.append(f"{name}'s last turn cast no vote; its round {positions[name].round} position may be stale.")
        elif positions[name].round < last_round and (str(last_round) in missed or not by_choice):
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
    return caveats
