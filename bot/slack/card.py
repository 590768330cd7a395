"""The card: the one message in the channel that shows where a session stands."""

from bot.narration import verdicts
from bot.narration.markdown import inline, literal, paragraphs
from bot.narration.passages import describe, describe_models
from bot.slack import blocks, buttons, rich_text
from bot.slack.api import Json
from orchestration import tally
from orchestration.state import State
from orchestration.text.words import clip

KEY = "card"


def card(state: State, earlier_link: str | None) -> Json:
    start = state.start
    parts = [blocks.line(blocks.text(start.question, bold=True))]
    if earlier_link:
        parts.append(blocks.line({"type": "link", "url": earlier_link, "text": "Follows up an earlier session"}))
    parts += [*([_outcome(state)] if state.verdict else []), _cast(state), blocks.context(_progress(state))]
    return blocks.message([*parts, blocks.context(_origin(state)), *buttons.for_state(state)])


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
    verdict, decision = state.verdict, state.decision
    decided = f"{_sign(state)} **{literal(clip(describe(state), 300))}**" if decision else None
    # The advice would mislead beside a decision that went another way.
    followed = decision is None or (decision.outcome == "approved" and decision.option == verdict.option)
    advice = inline(clip(verdict.recommendation, 300)) if followed else None
    return rich_text.block(paragraphs(decided, f"**Verdict:** {literal(verdicts.title(verdict))}\n{advice or ''}"))


def _sign(state: State) -> str:
    if state.failure:
        return "⚠️"
    if state.stopped_by:
        return "⏹️"
    if state.ended:
        return "❌" if state.decision and state.decision.outcome == "rejected" else "✅"
    return "🔔" if state.request else "⏸️" if state.paused_seq else "💬"


def _progress(state: State) -> str:
    parts = [] if state.decision and state.verdict else [f"{_sign(state)} {describe(state)}"]
    if state.failure:
        parts.append(state.failure)
    if state.round:
        parts.append(f"Round {state.round} of {state.round_limit}")
    if state.verdict:
        parts += [f"Stopped because {verdicts.STOP_REASONS[state.verdict.stop_reason]}"]
    elif vote := tally.final_vote(state):
        parts.append(", ".join(f"{option} {len(agents)}" for option, agents in vote.items()))
    return " · ".join(parts)


def _origin(state: State) -> str:
    start = state.start
    return f"Asked by {start.by.name} · {start.classroom_name} · {describe_models(state)} · {state.id}"
