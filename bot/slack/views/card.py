"""The card: the one message in the channel that shows where a session stands."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.narration import evidence, owning, spending, verdicts, work
from bot.narration.markdown import bullets, literal, paragraphs
from bot.narration.passages import short_answer
from bot.narration.standing import by_batch, describe, describe_models, progress, wanted
from bot.narration.written import inline
from bot.slack.client.api import Json
from bot.slack.views import blocks, buttons, rich_text
from orchestration.log import events, positions
from orchestration.log.state import State
from orchestration.log.verdict import Usage
from orchestration.text.language import speaking, tr, tr_count
from orchestration.text.words import clip
from storage.threads import CARD

KEY = CARD
QUESTION_CHARACTERS = 300
MOST_TEAM_LINES = 8


@dataclass(frozen=True)
class Lookups:
    """What the card shows from outside the session's log."""

    usage: Usage
    earlier_link: str | None = None
    # A line of Markdown for each memory that the session was given.
    memories: Sequence[str] = ()
    # To the decision that has replaced this one.
    superseded_link: str | None = None
    # To the session that is looking at it again.
    reopened_link: str | None = None
    # It stands in the thread where it was asked, so it need not repeat the question.
    under_the_question: bool = False
    link: evidence.Link = evidence.no_link


def card(state: State, lookups: Lookups, held_back: int = 0) -> Json:
    """The answer, how sure it is and what is wanted come first. `held_back` counts the turns that were not posted."""
    with speaking(state.language):
        parts = (
            _short_answer(state, lookups)
            if state.is_short_answer and state.short_answer
            else _whole(state, lookups, held_back)
        )
        return blocks.message(
            [*_heading(state, lookups), *parts, *buttons.for_state(state, details=not state.is_short_answer)]
        )


def _heading(state: State, lookups: Lookups) -> list[Json]:
    if lookups.under_the_question and state.is_short_answer and state.short_answer:
        return []
    question, above = state.start.question, state.start.above
    parts = [
        blocks.line(
            blocks.text(
                clip(question, QUESTION_CHARACTERS) if len(question) > QUESTION_CHARACTERS else question, bold=True
            )
        )
    ]
    if lookups.earlier_link and not lookups.under_the_question:
        label = (
            tr("Works as {member} in a larger session", member=above[-1].member)
            if above
            else tr("Reopens an earlier decision")
            if state.start.reopens
            else tr("Follows up an earlier session")
        )
        parts.append(blocks.line({"type": "link", "url": lookups.earlier_link, "text": label}))
    return parts


def _short_answer(state: State, lookups: Lookups) -> list[Json]:
    assert state.short_answer
    small_print = [tr("A short answer, and no decision"), evidence.estimates(state.short_answer.estimates), state.id]
    answer = rich_text.messages(short_answer(state.short_answer, state, lookups.link))
    return [*answer, blocks.context(" · ".join(filter(None, small_print)))]


def _whole(state: State, lookups: Lookups, held_back: int) -> list[Json]:
    parts = [blocks.line(blocks.text(work.choice(chose))) for chose in state.payloads(events.Chose)]
    if lookups.superseded_link:
        later = {"type": "link", "url": lookups.superseded_link, "text": tr("See the later decision")}
        parts.append(blocks.line(blocks.text("⛔ " + tr("Superseded: this no longer holds.") + " ", bold=True), later))
    if lookups.reopened_link:
        again = {"type": "link", "url": lookups.reopened_link, "text": tr("See the new session")}
        parts.append(blocks.line(blocks.text("🔁 " + tr("Reopened with new evidence.") + " ", bold=True), again))
    if state.verdict:
        parts.append(_outcome(state, superseded=bool(lookups.superseded_link)))
        parts += _from_the_team(state)
    if to_do := wanted(state):
        parts.append(blocks.line(blocks.text(f"👉 {to_do}", bold=True)))
    if state.batched and state.status == "running":
        parts.append(blocks.context(f"🕓 {by_batch(state.batched)}"))
    recalled = state.last(events.Recalled)
    if lookups.memories:
        parts.append(rich_text.block(bullets(tr("Given from this channel's memory"), lookups.memories)))
    elif recalled and recalled.error:
        parts.append(blocks.context(tr("⚠️ This channel's memory could not be searched. {error}", error=recalled.error)))
    parts += [] if state.verdict or state.is_routing or state.is_short_answer else [_cast(state)]
    more = tr_count("{n} more turn is under Details", "{n} more turns are under Details", held_back) * bool(held_back)
    small_print = (_progress(state), _given(state), more, _cost(state, lookups.usage), _origin(state))
    return [*parts, *map(blocks.context, filter(None, small_print))]


def _from_the_team(state: State) -> list[Json]:
    lines = [clip(line, 300) for line in owning.standing(state)]
    if lines[MOST_TEAM_LINES:]:
        lines[MOST_TEAM_LINES - 2 : -1] = [tr("and {n} more", n=len(lines) - MOST_TEAM_LINES + 1)]
    return [blocks.line(blocks.text("\n".join(lines)))] if lines else []


def _given(state: State) -> str:
    names = [
        tr("{name} (searched, as it is long)", name=file.name) if read.is_long else file.name
        for file, read in state.read_files
    ]
    return f"📎 {' · '.join(names)}" if names else ""


def _cast(state: State) -> Json:
    elements: list[Json] = []
    for agent in state.classroom.agents:
        avatar = state.classroom.avatar_of(agent)
        if avatar.startswith(":"):
            elements.append({"type": "emoji", "name": avatar.strip(":").split(":")[0]})
        elements.append(blocks.text(f" {agent.name}    "))
    return blocks.line(*elements)


def _outcome(state: State, *, superseded: bool) -> Json:
    assert state.verdict
    verdict, decision = state.verdict, state.approvals.decision
    decided = f"{_sign(state)} **{literal(clip(describe(state), 300))}**" if decision else None
    if superseded:
        return rich_text.block(f"~~{literal(clip(describe(state), 300))}~~")
    # The advice would mislead beside a decision that went another way.
    followed = decision is None or (decision.outcome == "approved" and decision.option == verdict.option)
    advice = inline(clip(verdict.recommendation, 300)) if followed else None
    warning = tr_count("⚠️ {n} caveat, in the thread", "⚠️ {n} caveats, in the thread", len(verdict.caveats))
    lines = [
        tr("**Verdict:** {title}", title=literal(verdicts.title(verdict))),
        advice,
        warning * bool(verdict.caveats and not decision),
    ]
    return rich_text.block(paragraphs(decided, "\n".join(filter(None, lines))))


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
        parts += [tr("Stopped because {reason}", reason=verdicts.why_it_stopped(state.verdict, state))] * (
            state.closed != "completed"
        )
    elif vote := positions.vote(state):
        parts.append(tr("The agents: ") + ", ".join(f"{option} {len(agents)}" for option, agents in vote.items()))
    return " · ".join(parts)


def _cost(state: State, usage: Usage) -> str:
    parts = [tr("Spent: {spent}", spent=spending.spent(usage))] if usage.calls else []
    if state.budget.exceeds(state.start.budget):
        parts.append(tr("Budget extended to {cap}", cap=spending.cap(state.budget)))
    elif not state.verdict and not state.is_chat:
        parts.append(spending.expected(state.start.estimate, state.budget))
    return " · ".join(parts)


def _origin(state: State) -> str:
    start = state.start
    return tr(
        "Asked by {name} · {classroom_name} · {models} · {id}",
        name=start.by.name,
        classroom_name=start.classroom_name,
        models=describe_models(state),
        id=state.id,
    )
