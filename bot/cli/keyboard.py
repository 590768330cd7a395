"""The line at the foot of a live debate: steer, interrupt and decide by typing."""

import re
import textwrap
from functools import partial

from prompt_toolkit import PromptSession
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.patch_stdout import patch_stdout

from bot.app.config import Config
from bot.app.family import Family
from bot.cli import writing
from bot.cli.shell import out
from bot.narration.standing import describe, when_heard
from orchestration.base.errors import Refusal, suggest
from orchestration.engine.schedule import agents_at_work
from orchestration.files import links
from orchestration.log import positions
from orchestration.log.events import Person, Steered, Terms
from orchestration.log.state import State
from orchestration.people import actions, owning
from orchestration.people.offers import ACTIONS, offered
from orchestration.sessions.session import Session
from orchestration.text.language import tr
from orchestration.text.options import match_option
from orchestration.text.words import is_marked_aside

# By the word after the slash.
_COMMANDS = {action.usage.split()[0][1:]: action for action in ACTIONS.values()}
_FOR_THE_WHOLE = r"(?i)\s*/(?:interrupt|stop|wrap)"


async def listen(family: Family, person: Person, config: Config) -> None:
    """Act on each line. Returns when the person leaves, which keeps the session for `resume`."""
    prompt: PromptSession[str] = PromptSession(
        partial(_foot, family, person), refresh_interval=writing.REFRESH_SECONDS, erase_when_done=True
    )
    with patch_stdout(raw=True):
        while True:
            try:
                line = await prompt.prompt_async()
            except EOFError:
                return
            except KeyboardInterrupt:
                if family.at_rest or family.root.state.is_chat:
                    return
                line = "/interrupt"
            try:
                await obey(family.root if re.match(_FOR_THE_WHOLE, line) else _facing(family), person, line, config)
            except Refusal as refusal:
                out.print(str(refusal), style="red")


def _foot(family: Family, person: Person) -> StyleAndTextTuples:
    state, lines = _facing(family).state, writing.lines(family, out.width)
    drafts: StyleAndTextTuples = [part for name, text in lines for part in (("bold", name), ("", f"{text}\n"))]
    situation = describe(state) if drafts else _situation(state)
    # The prompt cuts, and does not wrap, the lines above its last.
    wrapped = textwrap.fill(hints(state, person), out.width - 1)
    return [*drafts, ("fg:ansibrightblack", f"{situation}\n{wrapped}\n"), ("bold", "> ")]


def _facing(family: Family) -> Session:
    """The session that a line is for: a nested one while it needs a person."""
    if not family.root.state.paused_seq:
        for session in family.sessions.values():
            state = session.state
            if state.approvals.open_requests or (not state.ended and (state.asks_the_team or state.failure)):
                return session
    return family.root


async def obey(session: Session, person: Person, line: str, config: Config) -> None:
    line = line.strip()
    if is_marked_aside(line):
        out.print("That was an aside, so the agents do not see it.", style="dim")
        return
    if line.lower() in _COMMANDS:
        raise Refusal(f"Type /{line.lower()} to do that. Any other text goes to the agents.")
    if not line.startswith("/"):
        await actions.steer(session, person, line, files=config.pages_at(links.written_in(line)))
        reply = session.state.last(Steered)
        if line and reply and (later := when_heard(reply, session.state)):
            out.print(later, style="dim")
        return
    # The buttons' full names work too.
    line = re.sub(r"(?i)^/send[ -]?back\b", "/back", re.sub(r"(?i)^/wrap[ -]?up\b", "/wrap", line))
    word, _, rest = line.removeprefix("/").partition(" ")
    word, rest, state = word.lower(), rest.strip(), session.state
    if word == "help":
        out.print(hints(state, person))
        return
    if word == "dissent":
        await owning.dissent(session, person, rest)
        return
    rest, terms = _with_terms(rest) if word == "approve" else (rest, None)
    if word not in _COMMANDS:
        raise Refusal(f"There is no /{word}. {suggest(f'/{word}', [f'/{name}' for name in _COMMANDS])}")
    action, waiting, options = _COMMANDS[word], state.approvals.open_requests, positions.options(state)
    if action.outcome and not waiting:
        raise Refusal(f"Nothing is waiting for a decision. {hints(state, person)}")
    if rest and action.outcome == "approved" and (not options or state.approvals.held_at(waiting[0])):
        raise Refusal("There are no options to choose from here. Type /approve alone.")
    option, note = (match_option(rest, options), "") if rest and action.outcome == "approved" else (None, rest)
    if rest and not (option or note):
        raise Refusal(f"“{rest}” is not one of the options. {suggest(rest, options)}")
    await actions.act(
        session, action.name, person, admin=True, request=[*waiting, 0][0], option=option, note=note, terms=terms
    )


def _with_terms(typed: str) -> tuple[str, Terms | None]:
    option, *flags = re.split(r"(?:^|\s)--(if|owner|on)[\s=]+", typed)
    given = {name: value.strip(" \"'") for name, value in zip(flags[::2], flags[1::2], strict=True)}
    return option, owning.terms(given.get("if", ""), owning.typed_owner(given.get("owner", "")), given.get("on", ""))


def _situation(state: State) -> str:
    thinking = agents_at_work(state)
    return describe(state) + (f" · thinking: {', '.join(thinking)}" if thinking else "")


def hints(state: State, person: Person) -> str:
    """Of several decisions that wait, the commands answer the oldest."""
    request = [*state.approvals.open_requests, 0][0]
    held = state.approvals.held_at(request)
    has_options = not held and bool(positions.options(state))
    commands = [
        offer.action.usage.removesuffix("" if has_options else " [OPTION]")
        + ("" if offer.label == tr(offer.action.label) else f" ({offer.label.lower()})")
        for offer in offered(state, person)
        if offer.request in (0, request)
    ]
    if request:
        return (f"For “{held.title}”: " if held else "") + " · ".join([*commands, "Ctrl-D decides later"])
    if state.is_chat:
        return " · ".join(["Type to talk", *commands, "Ctrl-D ends the chat"])
    return " · ".join(
        [
            "Type to steer or to question an agent",
            *commands,
            *([] if state.halted else ["Ctrl-C pauses"]),
            "Ctrl-D leaves",
        ]
    )
