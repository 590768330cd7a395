"""`ask`, `resume` and `chat`: run a session and show it here."""

import asyncio
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from bot.app import planning
from bot.app.ask import Ask
from bot.app.family import Display, Family
from bot.app.wiring import Homeroom
from bot.cli import costs, keyboard, shell, writing
from bot.cli.attachments import read_attachments
from bot.cli.shell import operator
from bot.cli.transcript import Transcript
from bot.narration import spending
from bot.narration.standing import describe
from orchestration.base.errors import Refusal
from orchestration.files import links
from orchestration.files.store import save_uploads
from orchestration.log.events import Attachment
from orchestration.log.state import State
from orchestration.people import actions
from orchestration.reports.report import report
from orchestration.sessions.session import Session
from orchestration.text.language import spoken


async def ask(homeroom: Homeroom, asked: Ask, paths: list[Path], yes: bool, as_json: bool) -> int:
    actions.check_question(asked.question)
    contents = read_attachments(paths)
    asked = replace(asked, files=(*contents, *homeroom.config.pages_at(links.written_in(asked.question))))
    return await _attend(homeroom, await _start(homeroom, asked, contents), yes, as_json)


async def chat(homeroom: Homeroom, agent: str) -> int:
    session = await _start(homeroom, Ask("", chat=agent), {})
    if not _interactive():
        text = sys.stdin.read()
        await actions.steer(session, operator(), text, files=homeroom.config.pages_at(links.written_in(text)))
    try:
        return await _attend(homeroom, session, False, False)
    finally:
        with suppress(Refusal):  # Already stopped.
            await actions.act(session, "stop", operator())


async def resume(homeroom: Homeroom, session_id: str, extend: bool, yes: bool, as_json: bool) -> int:
    session = await homeroom.sessions.find(session_id)
    if above := session.state.start.above:
        session = await homeroom.sessions.get(above[0].session)
    if session.state.start.channel and not session.state.ended:
        shell.announce("This is a Slack session: `homeroom serve` runs it, and this terminal follows along.")
    if extend:
        await actions.act(session, "extend", operator(), admin=True)
    for each in await homeroom.sessions.family(session):
        await actions.expire_calls(each)
        if not each.state.ended and each.state.halted:
            await actions.act(each, "resume", operator())
    return await _attend(homeroom, session, yes, as_json)


async def _start(homeroom: Homeroom, asked: Ask, contents: dict[Attachment, bytes]) -> Session:
    plan = await planning.with_models_loaded(homeroom, asked, operator())

    return await actions.start(homeroom.sessions, plan, alongside=partial(save_uploads, uploads=contents))


def _interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


async def _attend(homeroom: Homeroom, session: Session, yes: bool, as_json: bool) -> int:
    """Stay with a session until it ends, or needs a person who is not there, or the person leaves."""
    spoken.set(session.state.language)
    interactive = _interactive() and not as_json
    screen = shell.out if sys.stdout.isatty() and not as_json else shell.err if sys.stderr.isatty() else None
    display: Display | None = None if as_json else lambda each: Transcript(each).catch_up
    family = Family(homeroom, session, runs=not session.state.start.channel, watched=bool(screen), display=display)
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(family.run()), group.create_task(_watch(family, yes, interactive))]
            if interactive:
                tasks.append(group.create_task(keyboard.listen(family, operator(), homeroom.config)))
            elif screen:
                tasks.append(group.create_task(writing.show(family, screen)))
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                task.cancel()
    finally:
        family.show()
        state = session.state
        if (not state.ended or state.extendable) and not state.is_chat:
            shell.announce(_how_to_go_on(state))
    if state.files_made:
        shell.announce(f"Save its files with: homeroom files {state.id} --to FOLDER")
    await costs.warn_near_monthly_cap(homeroom)
    if as_json:
        print(report(state, await homeroom.ledger.usage(session.id)).model_dump_json(indent=2, ensure_ascii=True))
    return (
        shell.EXIT_FAILED if any(each.state.failure and not state.verdict for each in family.sessions.values()) else 0
    )


async def _watch(family: Family, yes: bool, interactive: bool) -> None:
    while True:
        await family.changed.wait()
        family.changed.clear()
        for session in list(family.sessions.values()) if yes else []:
            # A tool call, a conflict or a result that fell short needs a person who has looked at it.
            routine = [hold.seq for hold in session.state.approvals.holds if hold.payload.topic == "approval"]
            request = session.state.approvals.request or next(iter(routine), None)
            if request:
                await actions.act(session, "approve", operator(), request=request)
                break
        else:
            state = family.root.state
            if family.at_rest and (state.ended or state.failure or not interactive):
                return


def _how_to_go_on(state: State) -> str:
    command = f"homeroom resume {state.id}"
    if state.extendable:
        decide = f"\nOr decide now with: {command} (add --yes to approve)" if state.approvals.request else ""
        more = spending.cap(state.extended_budget)
        return f"This session ran out of budget. Raise it to {more} with: {command} --extend{decide}"
    if state.failure:
        return f"Nothing is lost. Once that is mended, go on with: {command}"
    if state.approvals.request:
        return f"This session waits for a decision. Decide with: {command} (add --yes to approve)"
    if state.status == "waiting":
        return f"{describe(state)}. This session is saved. Go on in a terminal with: {command}"
    return f"This session is saved. Go on with: {command}"
