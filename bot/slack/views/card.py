"""The card: the one message in the channel that shows where a session stands."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.narration import spending, verdicts, work
from bot.narration.markdown import bullets, literal, paragraphs
from bot.narration.standing import describe, describe_models, progress
from bot.narration.written import inline
from bot.slack.client.api import Json
from bot.slack.views import blocks, buttons, rich_text
from orchestration.log import events, positions
from orchestration.log.state import State
from orchestration.log.verdict import Usage
from orchestration.text.words import clip

KEY = "card"


@dataclass(frozen=True)
class Lookups:
    """What the card shows from outside the session's log."""

    usage: Usage
    earlier_link: str | None = None
    # A line of Markdown for each memory that the session was given.
    memories: Sequence[str] = ()
    # The web view can be reached from outside.
    has_details: bool = False


def card(state: State, lookups: Lookups) -> Json:
    parts = [
        blocks.line(
            blocks.text(clip(state.start.question, 200) if state.start.above else state.start.question, bold=True)
        )
    ]
    if lookups.earlier_link:
        above = state.start.above
        label = f"Works as {above[-1].member} in a larger session" if above else "Follows up an earlier session"
        parts.append(blocks.line({"type": "link", "url": lookups.earlier_link, "text": label}))
    parts += [blocks.line(blocks.text(work.choice(chose))) for chose in state.payloads(events.Chose)]
    if state.verdict:
        parts.append(_outcome(state))
    recalled = state.last(events.Recalled)
    if lookups.memories:
        parts.append(rich_text.block(bullets("Given from this channel's memory", lookups.memories)))
    elif recalled and recalled.error:
        parts.append(blocks.context(f"⚠️ This channel's memory could not be searched. {recalled.error}"))
    small_print = (_progress(state), _cost(state, lookups.usage), _origin(state))
    return blocks.message(
        [
            *parts,
            _cast(state),
            *map(blocks.context, filter(None, small_print)),
            *buttons.for_state(state, details=lookups.has_details),
        ]
    )


def _cast(state: State) -> Json:
    elements: list[Json] = []
    for agent in state.classroom.agents:
        avatar = state.classroom.avatar_of(agent)
        if avatar.startswith(":"):
            elements.append({"type": "emoji", "name": avatar.strip(":").split(":")[0]})
        elements.append(blocks.text(f" {agent.name}    "))
    return blocks.line(*elements)


def _outcome(state: State) -> Json:
    assert state.verdict
    verdict, decision = state.verdict, state.approvals.decision
    decided = f"{_sign(state)} **{literal(clip(describe(state), 300))}**" if decision else None
    # The advice would mislead beside a decision that went another way.
    followed = decision is None or (decision.outcome == "approved" and decision.option == verdict.option)
    advice = inline(clip(verdict.recommendation, 300)) if followed else None
    return rich_text.block(paragraphs(decided, f"**Verdict:** {literal(verdicts.title(verdict))}\n{advice or ''}"))


def _sign(state: State) -> str:
    if state.failure:
        return "⚠️"
    if state.stopped_by or state.lapsed:
        return "⏹️"
    if state.ended:
        return "❌" if state.approvals.decision and state.approvals.decision.outcome == "rejected" else "✅"
    below = any(child.waits for child in state.children) and not state.paused_seq
    return "🔔" if state.approvals.open_requests or below else "⏸️" if state.paused_seq else "💬"


def _progress(state: State) -> str:
    parts = [] if state.approvals.decision and state.verdict else [f"{_sign(state)} {describe(state)}"]
    if state.failure:
        parts.append(state.failure)
    parts += filter(None, [] if state.verdict and not state.turns else [progress(state)])
    if state.verdict:
        parts += [f"Stopped because {verdicts.why_it_stopped(state.verdict, state)}"] * (state.closed != "completed")
    elif vote := positions.vote(state):
        parts.append("The agents: " + ", ".join(f"{option} {len(agents)}" for option, agents in vote.items()))
    return " · ".join(parts)


def _cost(state: State, usage: Usage) -> str:
    parts = [f"Spent: {spending.spent(usage)}"] if usage.calls else []
    if state.budget.exceeds(state.start.budget):
        parts.append(f"Budget extended to {spending.cap(state.budget)}")
    elif not state.verdict and not state.is_chat:
        parts.append(spending.expected(state.start.estimate, state.budget))
    return " · ".join(parts)


def _origin(state: State) -> str:
    start = state.start
    return f"Asked by {start.by.name} · {start.classroom_name} · {describe_models(state)} · {state.id}"
