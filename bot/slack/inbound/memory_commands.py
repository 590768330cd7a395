"""`/homeroom recall` and `/homeroom forget`."""

from datetime import UTC, datetime
from functools import partial

from bot.narration import memories
from bot.narration.markdown import bullets, literal
from bot.slack.client.api import Json, SlackError
from bot.slack.inbound.command_text import Forget
from bot.slack.views import blocks, card, forms, rich_text
from bot.slack.workspace import Workspace
from orchestration.base import limits
from orchestration.base.errors import Refusal
from orchestration.log.events import Person
from orchestration.log.state import State
from orchestration.memory.channel import SEARCH_MARGIN
from orchestration.models.errors import ProviderError
from orchestration.models.ledger import OverBudget, Payer
from orchestration.people.forgetting import forget
from orchestration.text.words import count
from storage import forgetting, log, threads
from storage.database import StorageError

RESULTS = 5
SESSIONS_OFFERED = 25
_NOTHING_FOUND = "This channel remembers nothing like that. To debate a question that starts with “recall”, quote it."
_WHOLE_CHANNEL = "channel"
_ADMINS_ONLY = "Only an admin can forget a whole channel."


async def start_recall(workspace: Workspace, text: str, command: Json) -> None:
    """The answer follows the acknowledgement, since a search may have to load a model."""
    limits.check_length("search", text)
    channel = command["channel_id"]

    async def search() -> None:
        try:
            payer = Payer("recall", "memory", channel)
            found = await workspace.homeroom.memory.search(channel, text, RESULTS, payer, SEARCH_MARGIN)
            lines = [memories.entry(memory, await workspace.link_to(channel, memory.id)) for memory in found]
            answer = bullets("Nearest in this channel's memory", lines) or _NOTHING_FOUND
        except (ProviderError, OverBudget, StorageError) as error:
            answer = literal(f"The memory cannot be searched. {error}")
        await workspace.answer_later(command, blocks.message(rich_text.messages(answer)))

    workspace.later(search())


async def forget_form(workspace: Workspace, by: Person, request: Forget, carried: Json) -> Json:
    """Nothing is forgotten until this form is submitted."""
    channel, admin = carried["channel"], await workspace.people.is_admin(by.id)
    everything = {_WHOLE_CHANNEL: "Everything in this channel"}
    if request.channel:
        if not admin:
            raise Refusal(_ADMINS_ONLY)
        return forms.forget(everything, carried)
    if request.session or request.ts:
        return forms.forget(_choices([await _named(workspace, by, channel, request)]), carried)
    newest = await workspace.homeroom.sessions.newest(SESSIONS_OFFERED, channel)
    if not (own := [state for state in newest if admin or state.start.by.id == by.id]):
        raise Refusal("There is no recent session here that you may forget. For an older one, add the id on its card.")
    return forms.forget(_choices(own) | (everything if admin else {}), carried)


async def on_forget_form(workspace: Workspace, by: Person, view: Json) -> None:
    values, carried = forms.submitted(view)
    homeroom, channel, chosen = workspace.homeroom, carried["channel"], values[forms.TEXT]
    if chosen != _WHOLE_CHANNEL:
        with_buttons = [(await _named(workspace, by, channel, Forget(session=chosen))).id]
    elif await workspace.people.is_admin(by.id):
        with_buttons = await homeroom.database.read(partial(log.open_in_channels, channel=channel))
    else:
        raise Refusal(_ADMINS_ONLY)
    cards = [await workspace.outbox.ts_of(session_id, card.KEY) for session_id in with_buttons]
    select = partial(forgetting.in_channel, channel=channel, only=None if chosen == _WHOLE_CHANNEL else chosen)
    forgotten = await forget(homeroom.database, homeroom.sessions, select, by)

    async def report() -> None:
        told = f"Homeroom has forgotten {count(forgotten, 'session')}. The messages in Slack stay until deleted."
        await workspace.api.whisper(blocks.notice(told), user=by.id, thread=None, **carried)
        for ts in filter(None, cards):
            try:
                await workspace.outbox.edit(channel, ts, partial(blocks.notice, f"Forgotten, as {by.name} asked."))
            except SlackError:  # Its buttons say so too, when pressed.
                continue

    workspace.later(report())


async def _named(workspace: Workspace, by: Person, channel: str, request: Forget) -> State:
    database, session_id = workspace.homeroom.database, request.session
    if request.ts:
        session_id = await database.read(partial(threads.session_of_message, channel=channel, ts=request.ts))
    here = await database.read(partial(forgetting.in_channel, channel=channel, only=session_id)) if session_id else []
    if not here:
        raise Refusal(
            "This channel has no such session. Give the whole id at the foot of its card, or a link to the card. "
            "A nested session is forgotten with the one above it."
        )
    state = (await workspace.homeroom.sessions.get(here[0])).state
    if state.start.by.id != by.id and not await workspace.people.is_admin(by.id):
        raise Refusal(f"Only {state.start.by.name}, who asked, or an admin can forget that session.")
    return state


def _choices(states: list[State]) -> dict[str, str]:
    return {s.id: f"{datetime.fromtimestamp(s.started_at, UTC):%b %d} · {s.start.question}" for s in states}
