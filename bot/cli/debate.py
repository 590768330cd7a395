"""`ask` and `resume`: run a session and show it here."""

import asyncio
import getpass
import json
import sys
from contextlib import suppress

from filelock import Timeout

from bot.cli import keyboard, shell
from bot.cli.transcript import Transcript
from bot.wiring import Homeroom
from orchestration import actions, events, runner
from orchestration.modes import next_steps
from orchestration.report import report
from orchestration.sessions import POLL_SECONDS, Session
from orchestration.state import State


async def ask(
    homeroom: Homeroom, question: str, name: str | None, rounds: int | None, every: int | None, yes: bool, as_json: bool
) -> int:
    question = actions.check_question(question)
    name, classroom = homeroom.config.classroom_named(name)
    classroom = classroom.with_limits(rounds, every)
    await homeroom.door.prepare(classroom)
    started = events.Started(
        by=_operator(),
        question=question,
        classroom_name=name,
        classroom=classroom,
        models=homeroom.models_of(classroom),
    )
    return await _attend(homeroom, await actions.start(homeroom.sessions, started), yes, as_json)


async def resume(homeroom: Homeroom, session_id: str, yes: bool, as_json: bool) -> int:
    session = await homeroom.sessions.find(session_id)
    state = session.state
    if state.start.channel and not state.ended:
        shell.announce("This is a Slack session: `homeroom serve` runs it, and this terminal follows along.")
    if not state.ended and (state.paused_seq or state.failure):
        await actions.resume(session, _operator())
    return await _attend(homeroom, session, yes, as_json)


def _operator() -> events.Person:
    try:
        return events.Person(id="terminal", name=getpass.getuser())
    except (KeyError, OSError):  # A container's user may have no name.
        return events.Person(id="terminal", name="operator")


async def _attend(homeroom: Homeroom, session: Session, yes: bool, as_json: bool) -> int:
    """Stay with a session until it ends, or needs a person who is not there, or the person leaves."""
    interactive = sys.stdin.isatty() and sys.stdout.isatty() and not as_json
    transcript = None if as_json else Transcript(session)
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(_watch(session, transcript, yes, interactive))]
            if interactive:
                tasks.append(group.create_task(keyboard.listen(session, _operator())))
            if not session.state.start.channel:
                tasks.append(group.create_task(_run_when_ours(homeroom, session)))
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                task.cancel()
    finally:
        if transcript:
            transcript.catch_up()
        if not session.state.ended:
            shell.announce(_how_to_go_on(session.state))
    if as_json:
        print(json.dumps(report(session.state, await homeroom.door.usage(session.id)), indent=2))
    return shell.EXIT_FAILED if session.state.failure else 0


async def _watch(session: Session, transcript: Transcript | None, yes: bool, interactive: bool) -> None:
    while True:
        change = session.next_change()
        state = session.state
        if transcript:
            transcript.catch_up()
        if session.shown_seq < state.seq:
            session.mark_shown(state.seq)
        elif yes and state.request:
            await actions.decide(session, _operator(), state.request, "approved")
        elif state.ended or state.failure or not (interactive or next_steps(state)):
            return
        else:
            await change.wait()


async def _run_when_ours(homeroom: Homeroom, session: Session) -> None:
    """Run the session for as long as no other terminal does."""
    lock = homeroom.database.lock(session.id)
    while True:
        with suppress(Timeout), lock:
            await runner.run(session, homeroom.door)
        await asyncio.sleep(POLL_SECONDS)


def _how_to_go_on(state: State) -> str:
    command = f"homeroom resume {state.id}"
    if state.failure:
        return f"Nothing is lost. Once that is mended, go on with: {command}"
    if state.request:
        return f"This session waits for a decision. Decide with: {command} (add --yes to approve)"
    return f"This session is saved. Go on with: {command}"
