"""Printing a session's log as it grows."""

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.text import Text
from rich.theme import Theme

from bot.cli.rendering import as_rich
from bot.cli.shell import out
from bot.narration import spending
from bot.narration.passages import Passage, narrate
from bot.narration.standing import describe_models
from orchestration.log import events
from orchestration.log.fold import fold, replay
from orchestration.sessions.session import Session

_COLOURS = ("cyan", "magenta", "green", "yellow", "blue", "red")
_THEME = Theme({"markdown.h2": "bold underline"})
# Wider lines are hard to read.
_WIDTH = 110


class Transcript:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._state = replay(session.events[:1])
        start = self._state.start
        cast = Text(", ").join(Text(agent.name, self._colour(agent.name)) for agent in start.classroom.agents)
        about = Text(f"{start.classroom_name} · {describe_models(self._state)} · session {session.id}", "dim")
        self._prefix = "".join(f"{above.member} › " for above in start.above)
        cost = Text(spending.expected(start.estimate, start.budget), "dim")
        if start.above:
            self._print(Text(f"{self._prefix}{about.plain}\n", "dim"))
        else:
            self._print(Panel(Group(Text(start.question, "bold"), cast, about, cost)))

    def catch_up(self) -> None:
        for event in self._session.events[self._state.seq :]:
            self._state = fold(self._state, event)
            payload = event.payload
            match payload:
                case events.RoundOpened():
                    self._print(
                        Text(f"── {self._prefix}Round {payload.round} of at most {self._state.round_limit} ──\n", "dim")
                    )
                case events.Steered():
                    self._print(Text.assemble((f"✓ {payload.by.name}: ", "bold"), payload.text or "(deleted)", "\n"))
            for passage in narrate(payload, self._state):
                self._show(passage, framed=isinstance(payload, events.Summarized | events.Concluded))

    def _show(self, passage: Passage, *, framed: bool) -> None:
        body = as_rich(passage.markdown, "none" if passage.speaker else "yellow")
        if not passage.speaker:
            self._print(Padding(body, (0, 0, 1, 0), expand=False))
            return
        name = Text(self._prefix + passage.speaker.name, self._colour(passage.speaker.name))
        if framed:
            footnote = [Text(f"\n{passage.footnote}", "dim")] if passage.footnote else []
            self._print(Panel(Group(body, *footnote), title=name, title_align="left"))
        else:
            self._print(Group(Text.assemble(name, "  ", (passage.footnote, "dim")), Padding(body, (0, 0, 1, 2))))

    def _colour(self, name: str) -> str:
        names = [agent.name for agent in self._state.classroom.agents]
        return f"bold {_COLOURS[names.index(name) % len(_COLOURS)]}" if name in names else "bold"

    def _print(self, renderable: RenderableType) -> None:
        with out.use_theme(_THEME):
            out.print(renderable, width=_WIDTH)
