"""A whole session as a Markdown document: the outcome first, then the transcript."""

from datetime import UTC, datetime

from bot.narration import owning, spending
from bot.narration.markdown import literal, paragraphs, quoted
from bot.narration.passages import Passage, narrate
from bot.narration.standing import describe, describe_models
from orchestration.log import events
from orchestration.log.events import Event, Payload
from orchestration.log.fold import fold, replay
from orchestration.log.verdict import Usage
from orchestration.text.language import speaking, tr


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
            said = tr("replied: {text}", text=literal(payload.text)) if payload.text else tr("deleted a reply.")
            transcript.append(f"**{literal(payload.by.name)}** {said}")
        elif isinstance(payload, events.Concluded) and payload.verdict is final:
            verdict = [paragraphs(p.markdown, literal(p.footnote)) for p in narrate(payload, state, alone=True)]
        else:
            transcript += map(_quoted, narrate(payload, state))
    start = state.start
    facts = [
        tr("Status: {status}", status=describe(state)),
        tr(
            "Asked by {name} on {time} UTC",
            name=start.by.name,
            time=f"{datetime.fromtimestamp(state.started_at, UTC):%Y-%m-%d %H:%M}",
        ),
        tr(
            "Classroom: {classroom_name} ({models})",
            classroom_name=start.classroom_name,
            models=describe_models(state),
        ),
        tr("Session {id}: {spent}", id=state.id, spent=spending.spent(usage)),
        *([tr("Follows session {follows}", follows=start.follows)] if start.follows else []),
        *(
            tr("{agent} worked in session {child}", agent=child.delegated.agent, child=child.delegated.child)
            for child in state.children
        ),
        *owning.standing(state),
        *([tr("Brief: {brief}", brief=start.brief)] if start.brief else []),
    ]
    listed = "\n".join(f"- {literal(fact)}" for fact in facts)
    return paragraphs(f"# {literal(start.question)}", listed, *verdict, tr("## Transcript"), *transcript) + "\n"


def _quoted(passage: Passage) -> str:
    if not passage.speaker:
        return passage.markdown
    # Inside a quote, a heading is not one of the document's.
    byline = " · ".join(filter(None, [f"**{literal(passage.speaker.name)}**", literal(passage.footnote)]))
    return paragraphs(byline, quoted(passage.markdown))
