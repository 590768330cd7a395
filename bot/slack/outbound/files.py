"""Fetching what people attach in Slack, and uploading what code makes."""

import asyncio
from contextlib import suppress
from urllib.parse import quote, urljoin, urlsplit

import aiohttp

from bot.slack.client.api import Identity, Json, OutcomeUnknown, Refused, SlackError
from bot.slack.workspace import Workspace
from orchestration.base import limits
from orchestration.base.errors import Refusal
from orchestration.files.reading import check_size
from orchestration.files.store import attachment
from orchestration.log.events import Attachment
from orchestration.log.verdict import MadeFile
from orchestration.text.words import is_marked_aside
from storage import threads
from storage.database import Transaction

TRIES = 3
USUAL_THREAD_BYTES = 4000
TRANSFER = aiohttp.ClientTimeout(total=120)
_FILE_HOSTS = ("files.slack.com", "files-origin.slack.com", "files.slack-gov.com")
_THREAD = "thread:"


def attachments(files: list[Json]) -> list[Attachment]:
    """A file from another organisation comes as an id alone."""
    return [attachment(f.get("name") or "file", _address(f) or f.get("id", ""), f.get("size")) for f in files]


def _address(file: Json) -> str:
    return str(file.get("url_private_download") or file.get("url_private") or "")


def link_to(source: str, identity: Identity) -> str | None:
    """Where a person can open an attachment. Slack's own address asks them to sign in."""
    if source.startswith(_THREAD):
        channel, ts = source.removeprefix(_THREAD).split(":")
        return identity.link(channel, ts)
    return quote(source, safe=":/%?=&") if "://" in source else None


def thread_as_attachment(channel: str, ts: str) -> Attachment:
    return attachment("the earlier thread", f"{_THREAD}{channel}:{ts}", USUAL_THREAD_BYTES)


def thread_of(files: list[Attachment]) -> str | None:
    return next(
        (file.source.rpartition(":")[2] for file in files if file.source and file.source.startswith(_THREAD)), None
    )


async def fetch(workspace: Workspace, file: Attachment) -> bytes:
    """Raises Refusal."""
    source = file.source or ""
    for attempt in range(TRIES):
        await asyncio.sleep(attempt * workspace.timing.first_retry)
        try:
            if source.startswith(_THREAD):
                return await _transcript(workspace, *source.removeprefix(_THREAD).split(":"))
            if "/" not in source:
                source = _address((await workspace.api.call_patiently("files.info", file=source))["file"])
            return await _download(workspace, file.name, source)
        except Refused as refused:
            raise Refusal(
                f"Slack did not hand over {file.name} ({refused.code}). `homeroom doctor` checks access."
            ) from None
        except (SlackError, aiohttp.ClientError, TimeoutError):
            continue
    raise Refusal(f"{file.name} could not be fetched from Slack. Attach it again.")


async def upload(workspace: Workspace, session_id: str, channel: str, thread: str | None, file: MadeFile) -> None:
    """Safe to repeat: Slack's id for the upload is stored before it is shared, and Slack shares one only once."""
    api, database, key = workspace.api, workspace.homeroom.database, f"file.{file.id}"
    if not (row := await workspace.homeroom.files.get(file.id)):
        return
    if slack_id := await workspace.outbox.ts_of(session_id, key):
        with suppress(Refused):
            await _share(workspace, slack_id, file.name, channel, thread)
        return
    slot = await api.call_patiently("files.getUploadURLExternal", filename=file.name, length=len(row.data))
    try:
        async with api.http.post(
            slot["upload_url"],
            data=row.data,
            timeout=TRANSFER,
        ) as response:
            if not response.ok:
                raise (OutcomeUnknown if response.status >= 500 else Refused)(f"HTTP {response.status}")
    except (aiohttp.ClientError, TimeoutError) as error:
        raise OutcomeUnknown(type(error).__name__) from error

    def record(transaction: Transaction) -> bool:
        threads.record_attempt(transaction, session_id, key, channel, None)
        return bool(
            threads.record_arrival(transaction, session_id, key, slot["file_id"], echoed=False) == slot["file_id"]
        )

    if await database.write(record, as_owner=True):
        await _share(workspace, slot["file_id"], file.name, channel, thread)


async def _share(workspace: Workspace, slack_id: str, name: str, channel: str, thread: str | None) -> None:
    shared = [{"id": slack_id, "title": name}]
    await workspace.api.call_patiently(
        "files.completeUploadExternal", files=shared, channel_id=channel, thread_ts=thread
    )


async def _download(workspace: Workspace, name: str, url: str, redirects: int = 3) -> bytes:
    api = workspace.api
    if not _is_file_host(workspace, url):  # The token goes to Slack alone.
        raise Refusal(f"{name} is kept outside Slack, and links are not fetched. Attach the file itself.")
    headers = {"Authorization": f"Bearer {api.client.token}"}
    async with api.http.get(
        url,
        headers=headers,
        allow_redirects=False,
        timeout=TRANSFER,
    ) as response:
        # Enterprise Grid redirects to another file host. A redirect to anywhere else is to the sign-in page.
        onward = urljoin(url, response.headers["Location"]) if "Location" in response.headers else ""
        if redirects and _is_file_host(workspace, onward):
            return await _download(workspace, name, onward, redirects - 1)
        if response.status >= 500 or response.status == 429:
            raise OutcomeUnknown(f"HTTP {response.status}")
        # Without access, Slack answers with its sign-in page. A real HTML file comes as a download.
        sign_in = response.content_type == "text/html" and not response.content_disposition
        if response.status != 200 or sign_in:
            raise Refusal(f"Slack did not hand over {name}. It is deleted, or the app lacks the scope files:read.")
        data = bytearray()
        async for chunk in response.content.iter_chunked(limits.FILE_BYTES // 10):
            data += chunk
            check_size(name, len(data))
        return bytes(data)


def _is_file_host(workspace: Workspace, url: str) -> bool:
    address, api = urlsplit(url), urlsplit(workspace.api.client.base_url)
    return (address.scheme == "https" and address.netloc in _FILE_HOSTS) or address[:2] == api[:2]


async def _transcript(workspace: Workspace, channel: str, ts: str) -> bytes:
    lines = []
    async for message in workspace.api.messages(channel, thread=ts):
        text = await workspace.people.decode(message.get("text") or "")
        if not is_marked_aside(text) and (message.get("username") or message.get("user") != workspace.identity.user_id):
            who = message.get("username") or await workspace.people.name(message.get("user", ""))
            files = "".join(
                f" (with the file {file.get('name', '')}, not included)" for file in message.get("files", [])
            )
            lines.append(f"{who}: {text}{files}")
    return "\n\n".join(lines).encode()
