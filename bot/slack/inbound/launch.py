"""Starting a session in a channel, from a command, the form or a follow-up."""

from dataclasses import replace
from typing import NamedTuple

from bot.app import planning
from bot.app.ask import FITTING, Ask, from_form
from bot.narration import spending
from bot.slack.client.api import Json
from bot.slack.outbound import sources
from bot.slack.views import forms
from bot.slack.workspace import Channel, Workspace
from orchestration.base.errors import Refusal
from orchestration.files.reading import check_size
from orchestration.log.events import Attachment, Person, Started
from orchestration.log.state import State
from orchestration.models.errors import ProviderError
from orchestration.people import actions
from storage import threads
from storage.database import Transaction
from storage.tables import ThreadRow


class Place(NamedTuple):
    """Where a request was made in a message: its thread, which may be the message itself, and that message."""

    root: str
    ts: str


async def launch(
    workspace: Workspace,
    ask: Ask,
    by: Person,
    channel: Channel,
    action_id: str,
    *,
    response_url: str | None = None,
    follows: State | None = None,
    place: Place | None = None,
) -> None:
    homeroom = workspace.homeroom
    actions.check_question(ask.question or "chat" * bool(ask.chat))
    ask = replace(ask, files=(*ask.files, *sources.linked_in(workspace, ask.question)))
    started = await _plan(workspace, ask, by, channel, follows, in_conversation=bool(place))

    def open_thread(transaction: Transaction, session_id: str) -> None:
        actions.check_capacity(transaction, homeroom.config.slack.max_sessions, channel.id)
        display = "thread" if ask.chat else channel.chosen.display
        thread = ThreadRow(session_id=session_id, channel=channel.id, display=display, response_url=response_url)
        thread.root, thread.asked_in = place or (None, None)
        threads.create(transaction, thread)

    await actions.start(homeroom.sessions, started, action_id, open_thread)


async def launch_form(workspace: Workspace, ask: Ask, by: Person, channel: Channel, carried: Json) -> Json:
    plan = await _plan(workspace, ask, by, channel)
    ask, takes_files = (
        replace(ask, classroom=FITTING if plan.efforts else plan.classroom_name),
        workspace.identity.has("files:read"),
    )
    return forms.launch(channel.directory, ask, _cost(plan), carried, takes_files=takes_files)


async def on_shortcut(workspace: Workspace, by: Person, body: Json) -> None:
    thread = body["message"].get("thread_ts") or body["message"]["ts"]
    carried = {"channel": body["channel"]["id"], "response_url": body.get("response_url"), "thread": thread}
    carried["pointed_at"] = body["message"]["ts"]
    form = await launch_form(workspace, Ask(""), by, await workspace.channel(carried["channel"]), carried)
    await workspace.api.call("views.open", trigger_id=body["trigger_id"], view=form)


async def on_launch_form_change(workspace: Workspace, by: Person, view: Json) -> None:
    values, carried = forms.submitted(view)
    try:
        cost = _cost(await _plan(workspace, _asked(values), by, await workspace.channel(carried["channel"])))
    except (Refusal, ProviderError) as error:
        cost = str(error)
    await workspace.api.call("views.update", view_id=view["id"], view=forms.with_cost(view, cost))


async def on_launch_form(workspace: Workspace, by: Person, view: Json) -> None:
    values, carried = forms.submitted(view)
    action_id = f"form:{view['id']}"
    thread = (
        [sources.thread(carried["channel"], carried["thread"], carried["pointed_at"])] if "thread" in carried else []
    )
    ask = replace(_asked(values), files=(*thread, *checked_files(view)))
    channel = await workspace.channel(carried["channel"])
    await launch(workspace, ask, by, channel, action_id, response_url=carried["response_url"])


def checked_files(view: Json) -> list[Attachment]:
    attached = forms.submitted_files(view)
    for file in attached:
        check_size(file.get("name", "A file"), file.get("size", 0))
    return sources.files(attached)


async def _plan(
    workspace: Workspace,
    ask: Ask,
    by: Person,
    channel: Channel,
    follows: State | None = None,
    *,
    in_conversation: bool = False,
) -> Started:
    chosen, directory = channel.chosen, channel.directory
    inherited = follows.start.classroom_name if follows else chosen.classroom
    if not ask.question:  # The form and a chat do not depend on a classroom that is gone, or kept elsewhere.
        inherited = next(
            (n for n in (inherited, directory.default, *directory.classrooms) if n in directory.classrooms), None
        )
    # A channel that has picked a classroom has named it, but a mention there may still be a plain question.
    is_named = inherited not in (None, directory.default) and not in_conversation
    routing: planning.Routing = "conversation" if in_conversation else "command"
    return planning.plan(
        workspace.homeroom,
        directory,
        replace(ask, classroom=ask.classroom or inherited),
        by,
        admin=await workspace.people.is_admin(by.id),
        channel=channel.id,
        brief=chosen.brief,
        brief_at=chosen.brief_at,
        follows=follows.id if follows else None,
        routing=routing if ask.leaves_the_effort_open and not is_named else "never",
    )


def _asked(values: dict[str, str]) -> Ask:
    return from_form(values.get(forms.TEXT, ""), values)


def _cost(started: Started) -> str:
    return spending.expected(started.estimate, started.budget)
