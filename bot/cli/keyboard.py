"""The line at the foot of a live debate: steer, interrupt and decide by typing."""

import re
from functools import partial

from prompt_toolkit import PromptSession
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.patch_stdout import patch_stdout

from bot.cli import writing
from bot.cli.family import Family
from bot.cli.shell import out
from bot.narration.standing import describe
from orchestration import actions, steps
from orchestration.errors import Refusal, suggest
from orchestration.events import Outcome, Person
from orchestration.modes import next_steps
from orchestration.session import Session
from orchestration.state import State
from orchestration.text.options import match_option
from orchestration.text.words import is_marked_aside

_CONTROLS = {name.removesuffix("-up"): act for name, act in actions.OPERATOR_CONTROLS.items()}
_FOR_THE_WHOLE = r"(?i)\s*/(?:interrupt|stop|wrap)"
_DECISIONS: dict[str, Outcome] = {"approve": "approved", "back": "sent_back", "reject": "rejected"}


async def listen(family: Family, person: Person) -> None:
    """Act on each line. Returns when the person leaves, which keeps the session for `resume`."""
    prompt: PromptSession[str] = PromptSession(
        partial(_foot, family), refresh_interval=writing.REFRESH_SECONDS, erase_when_done=True
    )
    with patch_stdout(raw=True):
        while True:
            try:
                line = await prompt.prompt_async()
            except EOFError:
                return
            except KeyboardInterrupt:
                if family.at_rest or family.root.state.classroom.mode == "chat":
                    return
                line = "/interrupt"
            try:
                await obey(family.root if re.match(_FOR_THE_WHOLE, line) else _facing(family), person, line)
            except Refusal as refusal:
                out.print(str(refusal), style="red")


def _foot(family: Family) -> StyleAndTextTuples:
    state, lines = _facing(family).state, writing.lines(family, out.width)
    drafts: StyleAndTextTuples = [part for name, text in lines for part in (("bold", name), ("", f"{text}\n"))]
    situation = describe(state) if drafts else _situation(state)
    return [*drafts, ("fg:ansibrightblack", f"{situation}\n{_hints(state)}\n"), ("bold", "> ")]


def _facing(family: Family) -> Session:
    """The session that a line is for: a nested one while it needs a person."""
    if not family.root.state.paused_seq:
        for session in family.sessions.values():
            state = session.state
            if state.open_requests or (not state.ended and (state.floor.with_people or state.failure)):
                return session
    return family.root


async def obey(session: Session, person: Person, line: str) -> None:
    line = line.strip()
    if is_marked_aside(line):
        out.print("That was an aside, so the agents do not see it.", style="dim")
        return
    if line.lower() in (*_CONTROLS, *_DECISIONS):
        raise Refusal(f"Type /{line.lower()} to do that. Any other text goes to the agents.")
    if not line.startswith("/"):
        await actions.steer(session, person, line)
        return
    # The buttons' full names work too.
    line = re.sub(r"(?i)^/send[ -]?back\b", "/back", re.sub(r"(?i)^/wrap[ -]?up\b", "/wrap", line))
    word, _, rest = line.removeprefix("/").partition(" ")
    word, rest, state = word.lower(), rest.strip(), session.state
    if word == "help":
        out.print(_hints(state))
    elif word in _CONTROLS:
        await _CONTROLS[word](session, person)
    elif word not in _DECISIONS:
        raise Refusal(f"There is no /{word}. {suggest(f'/{word}', [f'/{name}' for name in (*_CONTROLS, *_DECISIONS)])}")
    elif not state.open_requests:
        raise Refusal(f"Nothing is waiting for a decision. {_hints(state)}")
    elif word == "approve":
        option = match_option(rest, state.options()) if rest else None
        if rest and not option:
            raise Refusal(f"“{rest}” is not one of the options. {suggest(rest, state.options() or ['/approve'])}")
        await actions.decide(session, person, state.open_requests[0], "approved", option=option, admin=True)
    else:
        await actions.decide(session, person, state.open_requests[0], _DECISIONS[word], note=rest, admin=True)


def _situation(state: State) -> str:
    thinking = [step.agent for step in next_steps(state) if isinstance(step, steps.AgentStep)]
    return describe(state) + (f" · thinking: {', '.join(dict.fromkeys(thinking))}" if thinking else "")


def _hints(state: State) -> str:
    if state.request and state.extendable:
        return "/approve [OPTION] · /extend the budget · /reject [REASON] · Ctrl-D decides later"
    if state.classroom.mode == "chat":
        return "Type to talk · Ctrl-D ends the chat"
    if state.holds:
        held = state.holds[0].payload
        if held.topic == "unknown":
            return f"Did “{held.title}” go through? /approve if it did · /reject if not · Ctrl-D decides later"
        back = " · /back NOTE" if held.can_be_sent_back else ""
        return f"For “{held.title}”: /approve{back} · /reject [REASON] · Ctrl-D decides later"
    if state.request:
        back = "" if state.own_budget_is_spent else " · /back NOTE"
        return f"/approve [OPTION]{back} · /reject [REASON] · Ctrl-D decides later"
    if state.paused_seq:
        return "Type to steer or to question an agent · /resume · /wrap · /stop · Ctrl-D leaves"
    return "Type to steer · Ctrl-C interrupts · /wrap · /stop"
