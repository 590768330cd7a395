"""Links that a person wrote: finding them in a text, and fetching them from public addresses only."""

import asyncio
import ipaddress
import mimetypes
import re
import socket
from email.utils import mktime_tz, parsedate_tz
from pathlib import PurePath
from typing import TYPE_CHECKING

from yarl import URL

from orchestration.base import limits, network
from orchestration.base.errors import Refusal
from orchestration.files.reading import downloaded
from orchestration.log.events import Attachment
from orchestration.text.language import tr
from orchestration.text.words import HAN, clip

if TYPE_CHECKING:
    import aiohttp

SECONDS, MOST_REDIRECTS = 20, 5
USUAL_TOKENS = 2000
PAGE = "page:"
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
# Chinese belongs to an address only where it starts a part of it, and otherwise is the sentence going on.
_LINK = re.compile(
    rf"(?i)https?://(?:[^\s<>()\[\]\"“”`|，。；！？、（）{HAN}]|(?<=[/=#])[{HAN}]+|\([^\s<>()]*\)|\[\w*\])+(?<![.,;:!?'*])"
)
_SIGN_IN_ADDRESS = re.compile(r"(?i)(?:^|[/.])(?:log-?in|sign[-_]?in|sso|oauth2?|authorize|servicelogin)(?:$|[/.])")
# These hold an IPv4 address inside, which a gateway would connect to.
_TRANSLATED = [*map(ipaddress.ip_network, ("::/96", "::ffff:0:0:0/96", "64:ff9b::/32", "2002::/16", "2001::/32"))]
# Older versions of Python call some of the first global. The second is Azure's way into its host.
_RESERVED = [*map(ipaddress.ip_network, ("192.0.0.0/24", "168.63.129.16/32", "fec0::/10"))]


def written_in(text: str) -> list[str]:
    """An address in backticks is an example, and no request to read it."""
    return list(dict.fromkeys(_LINK.findall(_CODE.sub(" ", text))))


def attachments(addresses: list[str], refused: str = "") -> list[Attachment]:
    """`refused` is why none of them may be fetched."""
    if refused and addresses:
        return [_unread(addresses, refused)]
    pages = [
        Attachment(name=_name(each), source=PAGE + each, tokens=USUAL_TOKENS, is_file=False)
        for each in addresses[: limits.LINKS]
    ]
    rest = addresses[limits.LINKS :]
    return pages + (
        [_unread(rest, tr("A message may have {links} links. Send more in a reply.", links=limits.LINKS))]
        if rest
        else []
    )


def address_of(file: Attachment) -> str | None:
    return file.source.removeprefix(PAGE) if file.source and file.source.startswith(PAGE) else None


def _name(address: str) -> str:
    """Without a password or a query, which may be a secret."""
    return clip(re.sub(r"(?i)^https?://(?:[^/?#]*@)?|[?#].*", "", address).rstrip("/"), 80)


def _unread(addresses: list[str], why: str) -> Attachment:
    names = clip(", ".join(map(_name, addresses)), 200)
    return Attachment(
        name=names,
        source=f"unread:{names}",
        is_file=False,
        problem=tr("Not read: {names}. {why}", names=names, why=why),
    )


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return ip.is_global and not ip.is_multicast and not any(ip in each for each in (*_TRANSLATED, *_RESERVED))


class _NotPublic(OSError):
    pass


def _public_socket(found: "aiohttp.AddrInfoType") -> socket.socket:
    """It is given the very address that is about to be connected to, so a name cannot change its answer in between."""
    family, kind, protocol, _, address = found
    if not is_public(str(address[0])):
        raise _NotPublic(0, "not public")
    return socket.socket(family, kind, protocol)


async def fetch(name: str, address: str) -> tuple[bytes, str, float | None]:
    """Its bytes, the suffix to read them by, and when it was last changed. Raises Refusal."""
    import aiohttp  # Slow to import, and most sessions have no link.

    connector = aiohttp.TCPConnector(socket_factory=_public_socket, ssl=network.certificates())
    try:
        async with (
            aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar()) as http,
            asyncio.timeout(SECONDS),
        ):
            return await _follow(http, name, URL(address))
    except TimeoutError:
        why = tr("It did not arrive within {seconds} s.", seconds=SECONDS)
    except aiohttp.ClientSSLError:
        why = tr("It has no certificate that this machine trusts.")
    except aiohttp.ClientConnectorError as error:
        why = (
            tr("Only public addresses are fetched.")
            if "not public" in str(error.os_error)
            else tr("It cannot be reached.")
        )
    except (aiohttp.ClientError, ValueError):
        why = tr("It is no web address, or its server broke off.")
    raise _not_read(name, why)


async def _follow(http: "aiohttp.ClientSession", name: str, url: URL) -> tuple[bytes, str, float | None]:
    for redirects in range(MOST_REDIRECTS + 1):
        if url.scheme not in ("http", "https"):
            raise _not_read(name, tr("It leads to something other than a web page."))
        if redirects and _SIGN_IN_ADDRESS.search(f"{url.host}{url.path}"):
            raise _not_read(name, tr("It needs a sign-in."))
        async with http.get(url.with_user(None), allow_redirects=False, headers={"User-Agent": "Homeroom"}) as response:
            if 300 <= response.status < 400 and "Location" in response.headers:
                url = url.join(URL(response.headers["Location"]))
                continue
            return await _body(name, response)
    raise _not_read(name, tr("It redirects over {most} times.", most=MOST_REDIRECTS))


async def _body(name: str, response: "aiohttp.ClientResponse") -> tuple[bytes, str, float | None]:
    if response.status in (401, 403, 407):
        raise _not_read(name, tr("It needs a sign-in, or turns programs away."))
    if response.status != 200:
        private = tr(" A private page can answer so too.") * (response.status == 404)
        raise _not_read(name, tr("Its server answered {status}.{private}", status=response.status, private=private))
    data = await downloaded(name, response.content.iter_chunked(1 << 16))
    # A server that does not know a file's type calls it one of these.
    is_vague = response.content_type in ("text/plain", "application/octet-stream")
    named = PurePath(getattr(response.content_disposition, "filename", None) or response.url.name).suffix.lower()
    suffix = (None if is_vague else mimetypes.guess_extension(response.content_type)) or named or ".txt"
    if suffix in (".html", ".htm") and _asks_for_a_password(data):
        raise _not_read(name, tr("It needs a sign-in."))
    changed = parsedate_tz(response.headers.get("Last-Modified"))
    return data, suffix, mktime_tz(changed) if changed else None


def _asks_for_a_password(html: bytes) -> bool:
    """Many pages have a sign-in box in a corner, so one with several paragraphs is read all the same."""
    return bool(re.search(rb"(?i)type=[\"']?password", html)) and html.lower().count(b"</p>") < 8


def _not_read(name: str, why: str) -> Refusal:
    return Refusal(tr("{name} was not read. {why} Attach it as a file.", name=name, why=why))
