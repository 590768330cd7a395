"""Fetching what people have attached or pointed at in Slack."""

import asyncio
from urllib.parse import urljoin, urlsplit

import aiohttp

from bot.slack.client.api import OutcomeUnknown, Refused, SlackError
from bot.slack.outbound import conversations, sources
from bot.slack.outbound.files import TRANSFER
from bot.slack.workspace import Workspace
from orchestration.base import limits
from orchestration.base.errors import Refusal
from orchestration.files.reading import downloaded
from orchestration.files.store import Fetched
from orchestration.log.events import Attachment
from orchestration.text.language import tr

TRIES = 3
_FILE_HOSTS = ("files.slack.com", "files-origin.slack.com", "files.slack-gov.com")


async def fetch(workspace: Workspace, file: Attachment, channel: str) -> Fetched:
    """For a session in that channel. Raises Refusal."""
    source = file.source or ""
    for attempt in range(TRIES):
        await asyncio.sleep(attempt * workspace.timing.first_retry)
        try:
            if messages := sources.Messages.of(source):
                return await conversations.read(workspace, messages, channel)
            if "/" not in source:
                source = sources.address_of((await workspace.api.call_patiently("files.info", file=source))["file"])
            return Fetched(await _download(workspace, file.name, source), at=file.at)
        except Refused as refused:
            fix = (
                tr("Invite Homeroom to its channel")
                if refused.code == "not_in_channel"
                else tr("`homeroom doctor` checks access")
            )
            raise Refusal(
                tr("Slack did not hand over {name} ({code}). {fix}.", name=file.name, code=refused.code, fix=fix)
            ) from None
        except (SlackError, aiohttp.ClientError, TimeoutError):
            continue
    raise Refusal(tr("Slack did not answer, so {name} could not be fetched. Attach it again.", name=file.name))


async def _download(workspace: Workspace, name: str, url: str, redirects: int = 3) -> bytes:
    api = workspace.api
    if not _is_file_host(workspace, url):  # The token goes to Slack alone.
        raise Refusal(tr("{name} is kept outside Slack. Attach the file itself.", name=name))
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
            raise Refusal(
                tr("Slack did not hand over {name}. It is deleted, or the app lacks the scope files:read.", name=name)
            )
        return await downloaded(name, response.content.iter_chunked(limits.FILE_BYTES // 10))


def _is_file_host(workspace: Workspace, url: str) -> bool:
    address, api = urlsplit(url), urlsplit(workspace.api.client.base_url)
    return (address.scheme == "https" and address.netloc in _FILE_HOSTS) or address[:2] == api[:2]
