"""A whole session as a Markdown document: the outcome first, then the transcript."""

from datetime import UTC, datetime

from bot.narration import spending
from bot.narration.markdown import literal, paragraphs, quoted
from bot.narration.passages import Passage, narrate
from bot.narration.standing import describe, describe_models
from orchestration.log import events
from orchestration.log.events import Event, Payload
from orchestration.log.fold import fold, replay
from orchestration.log.verdict import Usage
from orchestration.text.language import speaking


def document(log: list[Event[Payload]], usage: Usage) -> str:
    with speaking(replay(log[:1]).language):
        return _document(log, usage)


def _document(log: list[Event[Payload]], usage: Usage) -> str:
    state, transcript, verdict = replay(log[:1]), [], []
    final = replay(log).verdict
    for event in log[1:]:
        state = fold(state, event)
        payload = event.payload
        if isinstance(payload, events.Steered):
            said = f"replied: {literal(payload.text)}" if payload.text else "deleted a reply."
            transcript.append(f"**{literal(payload.by.name)}** {said}")
        elif isinstance(payload, events.Concluded) and payload.verdict is final:
            verdict = [paragraphs(p.markdown, literal(p.footnote)) for p in narrate(payload, state, alone=True)]
        else:
            transcript += map(_quoted, narrate(payload, state))
    start = state.start
    facts = [
        f"Status: {describe(state)}",
        f"Asked by {start.by.name} on {datetime.fromtimestamp(state.started_at, UTC):%Y-%m-%d %H:%M} UTC",
        f"Classroom: {start.classroom_name} ({describe_models(state)})",
        f"Session {state.id}: {spending.spent(usage)}",
        *([f"Follows session {start.follows}"] if start.follows else []),
        *(f"{child.delegated.agent} worked in session {child.delegated.child}" for child in state.children),
        *([f"Brief: {start.brief}"] if start.brief else []),
    ]
    listed = "\n".join(f"- {literal(fact)}" for fact in facts)
    return paragraphs(f"# {literal(start.question)}", listed, *verdict, "## Transcript", *transcript) + "\n"


def _quoted(passage: Passage) -> str:
    if not passage.speaker:
        return passage.markdown
    # Inside a quote, a heading is not one of the document's.
    byline = " · ".join(filter(None, [f"**{literal(passage.speaker.name)}**", literal(passage.footnote)]))
    return paragraphs(byline, quoted(passage.markdown))
