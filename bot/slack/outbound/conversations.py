"""Reading a thread, a linked message or a forward, where the session's channel may see it."""

from bot.slack.client import message_words
from bot.slack.client.api import Json, Refused
from bot.slack.outbound import sources
from bot.slack.workspace import Workspace
from orchestration.base.errors import Refusal
from orchestration.files.formats import messages
from orchestration.files.store import Fetched
from orchestration.text.language import tr
from orchestration.text.words import is_marked_aside


def _not_read(why: str) -> str:
    return tr("The linked message was not read: {why}. Forward it here, if everyone here may see it.", why=why)


async def read(workspace: Workspace, source: sources.Messages, here: str) -> Fetched:
    """Raises Refusal or SlackError."""
    if source.channel != here:
        await _check_visible(workspace, source.channel, here)
    found = []
    async for message in workspace.api.messages(source.channel, thread=source.ts):
        if source.kind == "thread" or message["ts"] == source.ts:
            found.append(message | {"channel": source.channel})
            if source.kind != "thread":
                break
    if source.kind == "inside":
        inside = [each for message in found for each in await _inside(workspace, message)]
        return Fetched(messages.packed(inside), messages.SUFFIX)
    # Its own notices and buttons say nothing, unlike its agents' turns.
    found = [
        m for m in found if source.kind == "message" or m.get("username") or m.get("user") != workspace.identity.user_id
    ]
    kept = [(message, text) for message in found if (text := await text_of(workspace, message))]
    read = [await _as_message(workspace, message, text, source.pointed_at) for message, text in kept]
    # Where there are too many files, those of the message that was pointed at come first, and then the newest.
    by_need = sorted((message for message, _ in reversed(kept)), key=lambda message: message["ts"] != source.pointed_at)
    files = {file["id"]: file for message in by_need for file in message_words.files_in(message)}
    return Fetched(messages.packed(read), messages.SUFFIX, files=sources.files(list(files.values())))


async def text_of(workspace: Workspace, message: Json) -> str:
    """Empty for an aside."""
    names = ", ".join(file.get("name") or tr("a file") for file in message_words.files_in(message))
    text = await workspace.people.decode(message_words.whole(message))
    return (
        "" if is_marked_aside(text) else tr("{text} (with {names})", text=text, names=names).strip() if names else text
    )


async def _as_message(workspace: Workspace, message: Json, text: str, pointed_at: str = "") -> messages.Message:
    ts = message["ts"]
    app = message.get("username") or (message.get("bot_profile") or {}).get("name")
    who = app or (await workspace.people.name(message["user"]) if "user" in message else tr("An app"))
    link = workspace.identity.link(message["channel"], ts, message.get("thread_ts"))
    return messages.Message(ts, who, float(ts), link, text, pointed_at=ts == pointed_at)


async def _inside(workspace: Workspace, message: Json) -> list[messages.Message]:
    decode = workspace.people.decode
    table = await _as_message(workspace, message, await decode(message_words.beside_the_text(message)))
    found = [table] if table.text else []
    for forward in message_words.forwards(message):
        text, at = await decode(message_words.of_attachment(forward)), float(forward.get("ts") or table.at)
        found.append(messages.Message(table.id, message_words.author_of(forward), at, table.link, text))
    return found


async def _check_visible(workspace: Workspace, there: str, here: str) -> None:
    """Everyone here could open the message themselves: its channel is public, and they are all full members."""
    api = workspace.api
    try:
        source = (await api.call_patiently("conversations.info", channel=there))["channel"]
        if not source.get("is_channel") or source.get("is_private") or source.get("is_mpim"):
            raise Refusal(_not_read(tr("it is not in a public channel")))
        channel = (await api.call_patiently("conversations.info", channel=here))["channel"]
        is_shared = any(channel.get(key) for key in ("is_shared", "is_ext_shared", "is_pending_ext_shared"))
        members = {member async for member in api.paged("conversations.members", "members", channel=here)}
        if is_shared or not await workspace.people.are_all_members(members):
            raise Refusal(_not_read(tr("this channel has guests or people from outside")))
    except Refused as refused:
        if refused.code == "missing_scope":
            why = tr("without the scopes channels:read and groups:read, Homeroom cannot check who may see it")
        else:
            why = (
                tr("it is not in a public channel")
                if refused.code == "channel_not_found"
                else tr("Slack said {code}", code=refused.code)
            )
        raise Refusal(_not_read(why)) from None
