"""Each event as people read it."""

from dataclasses import dataclass

from bot.narration import spending, verdicts
from bot.narration.markdown import bullets, inline, literal, paragraphs
from orchestration import events, tally
from orchestration.budgets.caps import explain
from orchestration.classrooms import Member
from orchestration.models.weights import STARTER_FILE
from orchestration.state import State


@dataclass(frozen=True)
class Passage:
    markdown: str
    # None when Homeroom itself speaks.
    speaker: Member | None = None
    # A small line of plain text.
    footnote: str = ""


def narrate(payload: events.Payload, state: State) -> list[Passage]:
    """`state` is the state just after the event."""
    speaker = state.classroom.member(payload.agent) if isinstance(payload, events.ByAgent) else None
    match payload:
        case events.Framed():
            return [Passage(_frame(payload), speaker)]
        case events.Spoke():
            ideas = "\n".join(f"{place}. {inline(idea)}" for place, idea in enumerate(payload.ideas, start=1))
            return [
                Passage(paragraphs(payload.text, ideas and f"**Top ideas**\n{ideas}"), speaker, _stance(payload, state))
            ]
        case events.Answered():
            return [Passage(payload.text, speaker, f"Answering {payload.to.name}")]
        case events.Summarized():
            return [Passage(_summary(payload), speaker)]
        case events.Concluded(verdict=verdict):
            return [
                Passage(verdicts.headline(verdict), speaker, verdicts.footnote(verdict, state)),
                Passage(verdicts.detail(verdict), speaker),
            ]
    notice = _notice(payload, state)
    return [Passage(literal(notice))] if notice else []


def describe(state: State) -> str:
    """Where a session stands, in a few plain words."""
    if state.failure:
        return "Out of budget" if state.out_of_budget else "Failed"
    if state.lapsed:
        return "Lapsed undecided"
    if state.decision:
        return describe_decision(state.decision, state)
    if state.stopped_by:
        return f"Stopped by {state.stopped_by.name}"
    if state.ended:
        return "Finished"
    if state.request:
        return "Waiting for a decision" if state.verdict else f"Round {state.round} waits for approval"
    if state.paused_seq:
        return "Paused"
    if state.closed:
        return "Writing the verdict"
    return "Debating" if state.round else "Framing the question"


def describe_models(state: State) -> str:
    by_model: dict[str, list[str]] = {}
    for name, model in state.start.models.items():
        label = f"{model} (only shows the flow)" if f"{model}.gguf" == STARTER_FILE else model
        by_model.setdefault(label, []).append(name)
    if len(by_model) == 1:
        return next(iter(by_model))
    return "; ".join(f"{', '.join(names)} on {model}" for model, names in by_model.items())


def describe_decision(decided: events.Decided, state: State) -> str:
    name = decided.by.name
    if decided.outcome == "sent_back":
        return f"Sent back by {name}: {decided.note}"
    if decided.outcome == "rejected":
        return f"Rejected by {name}" + (f": {decided.note}" if decided.note else "")
    if not state.verdict:
        return f"Round {state.released_round} approved by {name}"
    instead = ", which was not the recommendation" if decided.option != state.verdict.option else ""
    return f"Approved by {name}" + (f": {decided.option}{instead}" if decided.option else "")


def _notice(payload: events.Payload, state: State) -> str | None:
    match payload:
        case events.Passed(task="summary"):
            return f"{payload.agent} could not sum up, so the turns stay in view. {payload.why}"
        case events.Passed(task="compaction"):
            return None
        case events.Passed(task="turn"):
            return f"{payload.agent} could not answer in round {payload.number} and passes. {payload.why}"
        case events.Passed():
            return f"{payload.agent} could not answer. {payload.why}"
        case events.Failed():
            return f"The session cannot go on. {payload.why}"
        case events.Interrupted():
            return f"Paused by {payload.by.name}. Reply to steer the debate, or name an agent to question it."
        case events.Resumed():
            return f"Resumed by {payload.by.name}."
        case events.WrappedUp():
            return f"{payload.by.name} asked to wrap up. The verdict is on its way."
        case events.Stopped():
            return f"Stopped by {payload.by.name}."
        case events.OutOfBudget(scope="agent"):
            return f"{payload.member} has used up its own budget and sits out."
        case events.OutOfBudget() if state.turns:
            return f"Wrapping up. {explain(payload.scope)}"
        case events.Extended():
            return f"{payload.by.name} extended the budget to {spending.cap(payload.budget)}."
        case events.Lapsed():
            return "Nobody decided within seven days, so this has lapsed undecided."
        case events.Reconciled():
            outcome = "replaces" if payload.supersedes else "stands beside"
            return f"{payload.by.name} confirmed that this decision {outcome} the earlier one."
        case events.Decided():
            return describe_decision(payload, state)
    return None


def _frame(framed: events.Framed) -> str:
    if framed.open_ended:
        ballot = "This is an open question, so the agents will offer ideas and rank them."
    else:
        ballot = bullets("Options", map(literal, framed.options)) or "The agents will name the options."
    asks = bullets("It would help to know", map(inline, framed.questions))
    return paragraphs(ballot, asks, asks and "*Reply at any time. The debate does not wait.*")


def _stance(turn: events.Spoke, state: State) -> str:
    parts = [f"Round {turn.round}"]
    if not state.open_ended:
        moved = [c.before for c in tally.changes(state) if (c.agent, c.round) == (turn.agent, turn.round)]
        parts.append(" → ".join([*moved, turn.position]) if turn.position else "no vote cast")
    if turn.confidence is not None:
        parts.append(f"{turn.confidence:.0%} sure")
    if turn.model != state.start.models[turn.agent]:
        parts.append(f"on {turn.model}")
    if turn.compacted:
        parts.append("memory compacted to fit its model")
    return " · ".join(parts)


def _summary(summary: events.Summarized) -> str:
    return paragraphs(
        f"## Summary after round {summary.round}",
        bullets("Agreed", map(inline, summary.agreed)),
        bullets("Refuted", map(inline, summary.refuted)),
        bullets("Still disputed", map(inline, summary.disputed)),
        f"**Next:** {inline(summary.goal)}",
    )
