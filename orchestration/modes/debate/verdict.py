"""Putting the verdict together, so that it claims no more than the log shows."""

import re

from orchestration.log import ballots, evidence, positions
from orchestration.log.ballots import Count
from orchestration.log.events import Balloted
from orchestration.log.state import State
from orchestration.log.verdict import DraftVerdict, Reasoning
from orchestration.modes.debate import counting, tally
from orchestration.modes.debate.state import Debate
from orchestration.modes.shared import findings
from orchestration.prompts.values import Fields
from orchestration.text import options, words
from orchestration.text.language import tr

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
    count, themes = ballots.deciding(state), []
    vote = positions.vote(state, None if count else positions.of_our_own(state).values())
    caveats = [*_about_the_count(state, count), *_about_the_agents(state)]
    if not isinstance(written, str):
        doubts = written.get("best") not in (None, written.get("option"))
        reasoning = Reasoning.model_validate(written | {"objection": written["objection"] if doubts else ""})
        themes = [(theme["title"], theme["ideas"]) for theme in written.get("themes", []) if theme["title"]]
    elif state.shelved_verdict:
        caveats.append(tr("The debate could not go on, so this is the earlier verdict. {written}", written=written))
        return state.shelved_verdict.model_copy(update={"caveats": caveats})
    else:
        caveats.append(tr("The moderator gave no reasons, so this is the count alone. {written}", written=written))
        leaders = tally.leaders(state)
        reasoning = Reasoning(option=leaders[0] if len(leaders) == 1 else None)
    dissent = tally.dissent(state, reasoning.option)
    if dissent or len(tally.deciding_votes(state)) > 1:
        reasoning = _without_claims_of_agreement(reasoning)
    if _advises_another_option(reasoning, state):  # The moderator explains, and never overrides.
        reasoning = reasoning.model_copy(update={"recommendation": "", "objection": reasoning.recommendation})
    return DraftVerdict(
        **dict(reasoning),
        standing=tally.standing(state),
        count=count.tally if count else None,
        opening_vote=tally.opening_vote(state),
        final_vote=vote,
        dissent=dissent,
        changes=tally.changes(state),
        ideas=tally.rank_ideas(state, themes),
        conclusions=[
            findings.conclusion(state, turn, turn.position or "", turn.text)
            for turn in positions.latest(state).values()
        ],
        caveats=caveats,
    )


def _about_the_count(state: State, count: Count | None) -> list[str]:
    if positions.is_open_ended(state):
        return []
    if count is None:
        problems = list(dict.fromkeys(ballot.problem for ballot in state.payloads(Balloted)))
        cause = tr("No ballot could be counted") if problems else tr("No ballots were cast")
        return [" ".join([tr("{cause}, so the agents' positions decide.", cause=cause), *problems[:2]])]
    caveats = [] if count.finished else [tr("The count was cut short.")]
    if count.tally.unread:
        caveats.append(tr("Of the ballots, {unread} gave no answer.", unread=count.tally.unread))
    caveats += _about_the_models(count)
    if counting.is_stale(count):
        caveats.append(tr("Evidence came after the count, and the ballots did not see it."))
    if count.opened.payload.with_points:
        caveats.append(tr("An earlier count was close, so these ballots were cast after the agents had argued."))
    for agent in state.classroom.speakers:
        if evidence.kept_back(state, agent.name):
            caveats.append(
                tr("Not all of {name}'s briefing was shared, so the ballots did not see it all.", name=agent.name)
            )
    return caveats


def _about_the_models(count: Count) -> list[str]:
    """Mixed models are there to check each other, so the verdict says when they did not, or disagreed."""
    backed: dict[str, set[str]] = {ballot.model: set() for ballot in sorted(count.ballots, key=lambda b: b.model)}
    for ballot in count.ballots:
        backed[ballot.model] |= {o for o in count.tally.votes if ballots.is_for(count.state, ballot.answer or "", o)}
    answered = {ballot.model for ballot in count.ballots if ballot.answer}
    caveats = [tr("No ballot of {model} could be counted.", model=model) for model in backed if model not in answered]
    sides = [(model, *held) for model, held in backed.items() if len(held) == 1]
    if len(sides) == len(answered) and len({option for _, option in sides}) > 1:
        each = "; ".join(tr("{model} for {option}", model=model, option=option) for model, option in sides)
        caveats.append(tr("The ballots split by model: {each}.", each=each))
    return caveats


def _advises_another_option(reasoning: Reasoning, state: State) -> bool:
    advice = reasoning.recommendation
    # "Yes" and "No" turn up in any sentence, and "do not use X" is no advice for X.
    named = [o for o in positions.options(state) if o.lower() not in ("yes", "no") and options.mentioned(o, [advice])]
    # In doubt it does not: "Choose Postgres over DynamoDB" is advice for "Stay on Postgres".
    own_words = {word for word in words.tokens(reasoning.option or "") if len(word) > 3}
    own_words -= {word for option in named for word in words.tokens(option)}
    names_the_winner = own_words.intersection(words.tokens(advice)) or any(
        options.mentioned(option, [reasoning.option or ""]) for option in named
    )
    return bool(reasoning.option and named) and not names_the_winner and not words.negations(advice)


def _claims_agreement(sentence: str) -> bool:
    """A denial, as in "they have not reached consensus", is no claim."""
    found = _CLAIMS_AGREEMENT.finditer(sentence)
    return any(not words.negations(sentence[max(0, claim.start() - 12) : claim.start()]) for claim in found)


def _without_claims_of_agreement(reasoning: Reasoning) -> Reasoning:
    def honest(text: str) -> str:
        return " ".join(sentence for sentence in words.sentences(text) if not _claims_agreement(sentence))

    reasons = [*filter(None, map(honest, reasoning.reasons))]
    return reasoning.model_copy(update={"recommendation": honest(reasoning.recommendation), "reasons": reasons})


def _about_the_agents(state: State) -> list[str]:
    if not state.turns:
        return []
    caveats = []
    held, debate = positions.latest(state), Debate(state)
    last_round = state.turns[-1].payload.round
    for name in (agent.name for agent in state.classroom.speakers):
        missed = [str(passed.number) for passed in state.missed_turns if passed.agent == name]
        by_choice = debate.keys.order == "chosen" or any(passed.agent == name for passed in debate.passes("pass"))
        if name not in held:
            caveats.append(tr("{name} never took a position.", name=name))
        elif any(turn.payload.agent == name and turn.payload.round > held[name].round for turn in state.turns):
            caveats.append(
                tr(
                    "{name}'s last turn cast no vote; its round {round} position may be stale.",
                    name=name,
                    round=held[name].round,
                )
            )
        elif held[name].round < last_round and (str(last_round) in missed or not by_choice):
            caveats.append(
                tr(
                    "{name} is missing from round {last_round}; its round {round} position stands.",
                    name=name,
                    last_round=last_round,
                    round=held[name].round,
                )
            )
        elif missed:
            caveats.append(tr("{name} was missing from round {missed}.", name=name, missed=", ".join(missed)))
    # Between wordings of the agents' own, code cannot tell a change of mind from a change of words.
    listed = ballots.framed_options(state)
    unexplained: dict[str, dict[str, None]] = {}
    for change in tally.changes(state):
        if not change.reason and change.before in listed and change.after in listed:
            unexplained.setdefault(change.after, {})[change.agent] = None
    return caveats + [
        tr("{who} changed to {option} without giving a reason.", who=", ".join(who), option=option)
        for option, who in unexplained.items()
    ]
