"""Taking a decision up again, from Slack or the web view, in the place where it was made."""

from functools import partial

from bot.app import planning
from bot.app.ask import Ask
from bot.app.wiring import Homeroom
from orchestration.log.events import Attachment, Person
from orchestration.log.state import State
from orchestration.people import actions, owning
from orchestration.sessions.session import Session
from storage import channels, threads
from storage.database import Transaction
from storage.tables import ThreadRow


async def reopen(
    homeroom: Homeroom, earlier: State, by: Person, evidence: str, files: list[Attachment], action_id: str | None
) -> Session:
    """It takes the classroom as that is now, and so its present approvers."""
    channel = earlier.start.channel
    chosen = await homeroom.database.read(partial(channels.get, channel=channel or ""))
    ask = Ask(earlier.start.question, earlier.start.classroom_name, files=tuple(files))
    started = planning.plan(
        homeroom,
        await homeroom.directory(channel),
        ask,
        by,
        admin=False,
        channel=channel,
        brief=chosen.brief,
        brief_at=chosen.brief_at,
        follows=earlier.id,
    )

    def place(transaction: Transaction, session_id: str) -> None:
        actions.check_capacity(transaction, homeroom.config.slack.max_sessions, channel)
        if channel:
            thread = ThreadRow(session_id=session_id, channel=channel, display=chosen.display, response_url=None)
            threads.create(transaction, thread)

    return await owning.reopen(homeroom.sessions, started, evidence, action_id, place)
