"""`ask` and `resume`: run a session and show it here."""

import asyncio
import json
import sys
from contextlib import suppress

from filelock import Timeout

from bot.ask import Ask
from bot.cli import costs, keyboard, shell
from bot.cli.shell import operator
from bot.cli.transcript import Transcript
from bot.narration import spending
from bot.wiring import Homeroom
from orchestration import actions, runner
from orchestration.modes import next_steps
from orchestration.report import report
from orchestration.sessions import POLL_SECONDS, Session
from orchestration.state import State


async def ask(homeroom: Homeroom, asked: Ask, yes: bool, as_json: bool) -> int:
    actions.check_question(asked.question)
    await homeroom.door.prepare(homeroom.plan(asked, operator(), admin=True).classroom)
    # Planned again, since only now is it known which embedded model serves.
    started = homeroom.plan(asked, operator(), admin=True)
    return await _attend(homeroom, await actions.start(homeroom.sessions, started), yes, as_json)


async def resume(homeroom: Homeroom, session_id: str, extend: bool, yes: bool, as_json: bool) -> int:
    session = await homeroom.sessions.find(session_id)
    state = session.state
    if state.start.channel and not state.ended:
        shell.announce("This is a Slack session: `homeroom serve` runs it, and this terminal follows along.")
    if extend:
        await actions.extend(session, operator(), admin=True)
    elif not state.ended and (state.paused_seq or state.failure):
        await actions.resume(session, operator())
    return await _attend(homeroom, session, yes, as_json)


async def _attend(homeroom: Homeroom, session: Session, yes: bool, as_json: bool) -> int:
    """Stay with a session until it ends, or needs a person who is not there, or the person leaves."""
    interactive = sys.stdin.isatty() and sys.stdout.isatty() and not as_json
    transcript = None if as_json else Transcript(session)
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(_watch(session, transcript, yes, interactive))]
            if interactive:
                tasks.append(group.create_task(keyboard.listen(session, operator())))
            if not session.state.start.channel:
                tasks.append(group.create_task(_run_when_ours(homeroom, session)))
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                task.cancel()
    finally:
        if transcript:
            transcript.catch_up()
        if not session.state.ended or session.state.extendable:
            shell.announce(_how_to_go_on(session.state))
    await costs.warn_near_monthly_cap(homeroom)
    if as_json:
        print(json.dumps(report(session.state, await homeroom.ledger.usage(session.id)), indent=2))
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
            await actions.decide(session, operator(), state.request, "approved")
        elif state.ended or state.failure or not (interactive or next_steps(state)):
            return
        else:
            await change.wait()


async def _run_when_ours(homeroom: Homeroom, session: Session) -> None:
    """Run the session for as long as no other terminal does."""
    lock = homeroom.database.lock(session.id)
    while True:
        with suppress(Timeout), lock:
            await runner.run(session, homeroom.services)
        await asyncio.sleep(POLL_SECONDS)


def _how_to_go_on(state: State) -> str:
    command = f"homeroom resume {state.id}"
    if state.extendable:
        decide = f"\nOr decide now with: {command} (add --yes to approve)" if state.request else ""
        more = spending.cap(state.extended_budget)
        return f"This session ran out of budget. Raise it to {more} with: {command} --extend{decide}"
    if state.failure:
        return f"Nothing is lost. Once that is mended, go on with: {command}"
    if state.request:
        return f"This session waits for a decision. Decide with: {command} (add --yes to approve)"
    return f"This session is saved. Go on with: {command}"
