"""What a person is handed when a session with `over_budget: person` runs out. Code writes it, so it costs nothing."""

from bot.narration import evidence, verdicts
from bot.narration.markdown import bullets, literal, paragraphs
from bot.narration.written import inline
from orchestration.log import events, positions
from orchestration.log.evidence import pooled
from orchestration.log.state import State
from orchestration.modes.registry import mode_of
from orchestration.text.language import tr
from orchestration.text.words import clip

MOST_OF_A_KIND = 4


def is_due(payload: events.Payload, state: State) -> bool:
    return isinstance(payload, events.Concluded | events.Failed) and state.handed_to is not None


def hand_off(state: State, link: evidence.Link) -> str:
    return paragraphs(
        tr("**The budget has run out, so a person takes this over.**"),
        bullets(tr("Known"), _known(state, link) or [tr("Nothing yet.")]),
        bullets(tr("Open"), _open(state) or [literal(clip(state.start.question, 200))]),
    )


def _known(state: State, link: evidence.Link) -> list[str]:
    verdict, summary = state.verdict, state.last(events.Summarized)
    numbers = (verdict.cites if verdict else []) or [item.number for item in pooled(state)]
    done = [f"{each.title}: {each.conclusion}" for each in state.payloads(events.Produced) if not each.problem]
    return [
        *([tr("So far: {title}", title=literal(verdicts.title(verdict)))] if verdict else []),
        *evidence.cited(state, numbers[:MOST_OF_A_KIND], link, ""),
        *_lines([tr("The agents agree: {point}", point=point) for point in (summary.agreed if summary else [])]),
        *_lines(done),
    ]


def _open(state: State) -> list[str]:
    summary, frame, vote = state.last(events.Summarized), state.last(events.Framed), positions.vote(state)
    sides = " · ".join(f"{option} ({', '.join(agents)})" for option, agents in vote.items())
    undone = [piece.title for piece in mode_of(state.classroom).pieces(state).values() if not piece.done]
    return [
        *([literal(tr("The agents differ: {sides}", sides=sides))] if len(vote) > 1 else []),
        *_lines(summary.disputed if summary else [turn.crux for turn in positions.latest(state).values()]),
        *_lines(frame.questions if frame and not state.notes else []),
        *_lines([tr("Not done: {title}", title=title) for title in undone]),
    ]


def _lines(texts: list[str]) -> list[str]:
    return [inline(clip(text, 200)) for text in dict.fromkeys(texts) if text][:MOST_OF_A_KIND]
