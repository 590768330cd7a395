"""What a message brings with it, as attachments that are fetched later, and where a person can open each."""

import zlib
from typing import NamedTuple
from urllib.parse import quote

from bot.slack.client import message_words
from bot.slack.client.api import Identity, Json
from bot.slack.workspace import Workspace
from orchestration.base import limits
from orchestration.files import links
from orchestration.files.store import attachment
from orchestration.log.events import Attachment
from orchestration.text.language import tr

USUAL_BYTES = 4000


class Messages(NamedTuple):
    """A source that is no file."""

    # "thread", one "message" that was linked, or what is "inside" a reply, such as a forward or a table.
    kind: str
    channel: str
    ts: str
    # In a thread, the message that a person pointed at. Inside a reply, the version.
    pointed_at: str = ""

    @classmethod
    def of(cls, source: str | None) -> "Messages | None":
        parts = (source or "").split(":")
        return cls(*parts) if parts[0] in ("thread", "message", "inside") else None

    @property
    def watched_as(self) -> str:
        return ":".join(self[:3])

    def named(self, name: str) -> Attachment:
        return attachment(name, ":".join(self).rstrip(":"), USUAL_BYTES, watched_as=self.watched_as, is_file=False)


def thread(channel: str, ts: str, pointed_at: str = "") -> Attachment:
    return Messages("thread", channel, ts, pointed_at).named(tr("the earlier thread"))


def thread_of(files: list[Attachment]) -> str | None:
    return next((each.ts for file in files if (each := Messages.of(file.source)) and each.kind == "thread"), None)


def attached_to(message: Json) -> list[Attachment]:
    """Its files, forwards and tables."""
    name = tr("the forwarded message") if message_words.forwards(message) else tr("the pasted table")
    more = "".join(
        [*map(message_words.of_attachment, message_words.forwards(message)), message_words.beside_the_text(message)]
    )
    # After an edit it is another source, so the old one is erased and the new one read.
    version = str(zlib.crc32(more.encode(errors="replace")))
    inside = [Messages("inside", message["channel"], message["ts"], version).named(name)] if more else []
    return [*inside, *files(message_words.files_in(message))]


def linked_in(workspace: Workspace, text: str) -> list[Attachment]:
    """For what a person has written to Homeroom, once it is decoded."""
    addresses, found = links.written_in(text), dict[str, Attachment]()
    for address in addresses[:]:
        if (link := message_words.MESSAGE_LINK.match(address)) and len(found) < limits.LINKS:
            found[link[0]] = Messages("message", link[1], f"{link[2]}.{link[3]}").named(tr("the linked message"))
            addresses.remove(address)
    return [*found.values(), *workspace.homeroom.config.pages_at(addresses)]


def files(listed: list[Json]) -> list[Attachment]:
    """A file from another organisation comes as an id alone."""
    return [
        attachment(
            file.get("name") or "file",
            address_of(file) or file["id"],
            file.get("size"),
            watched_as=file_key(file["id"]),
            at=file.get("created"),
        )
        for file in listed
    ]


def file_key(slack_id: str) -> str:
    return f"file:{slack_id}"


def address_of(file: Json) -> str:
    return str(file.get("url_private_download") or file.get("url_private") or "")


def link_to(source: str, identity: Identity) -> str | None:
    """Slack's own address for a file asks people to sign in."""
    if messages := Messages.of(source):
        return identity.link(messages.channel, messages.ts)
    return quote(source.removeprefix(links.PAGE), safe=":/%?=&#") if "://" in source else None
