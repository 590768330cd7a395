"""Uploading files."""

from contextlib import suppress

import aiohttp

from bot.slack.client.api import OutcomeUnknown, Refused
from bot.slack.workspace import Workspace
from storage import threads
from storage.database import Transaction

TRANSFER = aiohttp.ClientTimeout(total=120)


async def upload(
    workspace: Workspace, session_id: str, key: str, channel: str, thread: str | None, name: str, data: bytes
) -> None:
    """Safe to repeat: Slack's id for the upload is stored before it is shared, and Slack shares one only once."""
    api, database = workspace.api, workspace.homeroom.database
    if slack_id := await workspace.outbox.ts_of(session_id, key):
        with suppress(Refused):
            await _share(workspace, slack_id, name, channel, thread)
        return
    slot = await api.call_patiently("files.getUploadURLExternal", filename=name, length=len(data))
    try:
        async with api.http.post(
            slot["upload_url"],
            data=data,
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
        await _share(workspace, slot["file_id"], name, channel, thread)


async def _share(workspace: Workspace, slack_id: str, name: str, channel: str, thread: str | None) -> None:
    shared = [{"id": slack_id, "title": name}]
    await workspace.api.call_patiently(
        "files.completeUploadExternal", files=shared, channel_id=channel, thread_ts=thread
    )
