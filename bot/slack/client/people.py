"""Who someone is, whether they may act, and what their message says."""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from bot.app.config import Config
from bot.slack.client.api import Identity, Json, Refused, SlackApi, SlackError
from bot.slack.client.timing import Timing
from orchestration.base.errors import Refusal
from orchestration.log.events import Person
from orchestration.text import words
from orchestration.text.language import tr

CACHE_SECONDS = 60
# Mentions past this many in one message are not looked up.
MOST_MENTIONS = 10

_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_MENTION = re.compile(r"<([@#])(\w+)\|?>")


def readable(text: str, names: dict[str, str]) -> str:
    """Slack's markup as the person saw it while typing."""

    def as_typed(markup: re.Match[str]) -> str:
        target, label = markup[1], markup[2]
        if target[0] == "@":
            return f"@{label or names.get(target[1:], 'someone')}"
        if target[0] == "#":
            return f"#{label or names.get(target[1:], target[1:])}"
        if target[0] == "!":
            return label or f"@{target[1:]}"
        if not label:
            return target
        # Slack makes a link of a bare example.com or setup.py.
        return (
            label
            if label == target or ("/" not in label and label == re.sub(r"^\w+:/*", "", target))
            else f"{label} ({target})"
        )

    # Slack escapes these three only, so `html.unescape` would wrongly change "a&copy=1".
    return _MARKUP.sub(as_typed, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


class LookupFailed(Exception):
    """Slack did not say who someone is, so nothing was done for them. Asking again may work."""


@dataclass(frozen=True)
class _Profile:
    person: Person
    guest: bool
    external: bool
    admin: bool
    zone: str


class People:
    def __init__(self, api: SlackApi, identity: Identity, config: Config, timing: Timing) -> None:
        self._api = api
        self._identity = identity
        self._options = config.slack
        self._listed_admins = config.admins
        self._timing = timing
        self._channel_names: dict[str, str] = {}
        self._looking_up: dict[str, asyncio.Task[_Profile]] = {}
        self._known: dict[str, tuple[float, _Profile]] = {}

    async def authorize(self, user_id: str) -> Person:
        """Anyone who sees a button can click it, so every action starts here."""
        profile = await self._profile(user_id)
        if profile.external and not self._options.allow_external:
            raise Refusal(
                tr("People from other organisations cannot use Homeroom here. Ask a member of this workspace.")
            )
        if profile.guest and not self._options.allow_guests:
            raise Refusal(tr("Guests cannot use Homeroom here. Ask a full member of this workspace."))
        return profile.person

    async def is_admin(self, user_id: str) -> bool:
        return (await self._profile(user_id)).admin

    async def admins(self) -> list[str]:
        found = list(self._listed_admins)
        with suppress(Refused):
            async for user in self._api.paged("users.list", "members"):
                if self._read(user["id"], user).admin and not user.get("deleted"):
                    found.append(user["id"])
        return list(dict.fromkeys(found))

    async def zone(self, user_id: str) -> ZoneInfo:
        name = (await self._profile(user_id)).zone
        try:
            return ZoneInfo(name)
        except (KeyError, ValueError) as error:
            raise Refusal(f"Homeroom does not know your time zone, {name}. Pick another in Slack.") from error

    async def decode(self, text: str) -> str:
        """`readable`, with the names of the people and channels mentioned."""
        mentioned = list(dict.fromkeys(_MENTION.findall(text)))[:MOST_MENTIONS]
        names = await asyncio.gather(*((self.name if sign == "@" else self._channel)(key) for sign, key in mentioned))
        return readable(text, {key: name for (_, key), name in zip(mentioned, names, strict=True)})

    async def are_all_members(self, user_ids: set[str]) -> bool:
        """Of this workspace, and no guests. Raises SlackError."""
        unseen = set(user_ids)
        async for user in self._api.paged("users.list", "members"):
            profile = self._read(user["id"], user)
            if not (profile.guest or profile.external):
                unseen.discard(user["id"])
            if not unseen:
                break
        return not unseen

    async def _channel(self, channel_id: str) -> str:
        """Its id, where its name cannot be had or is not for everyone."""
        if channel_id not in self._channel_names and self._identity.has("channels:read"):
            with suppress(SlackError, TimeoutError):
                async with asyncio.timeout(self._timing.lookup):
                    channel = (await self._api.call("conversations.info", channel=channel_id))["channel"]
                self._channel_names[channel_id] = channel_id if channel.get("is_private") else channel["name"]
        return self._channel_names.get(channel_id, channel_id)

    async def name(self, user_id: str) -> str:
        try:
            return (await self._profile(user_id)).person.name
        except LookupFailed:
            return "someone"

    async def _profile(self, user_id: str) -> _Profile:
        known = self._known.get(user_id)
        if known and known[0] > time.monotonic():
            return known[1]
        # Several requests of one person share a look-up.
        if user_id not in self._looking_up:
            self._looking_up[user_id] = task = asyncio.create_task(self._look_up(user_id))
            task.add_done_callback(lambda _: self._looking_up.pop(user_id))
        return await asyncio.shield(self._looking_up[user_id])

    async def _look_up(self, user_id: str) -> _Profile:
        try:
            async with asyncio.timeout(self._timing.lookup):
                user = (await self._api.call("users.info", user=user_id))["user"]
        except (SlackError, TimeoutError) as error:
            if not (isinstance(error, Refused) and error.code in ("user_not_found", "user_not_visible")):
                raise LookupFailed("Slack did not say who you are, so nothing was done. Please try again.") from error
            user = {"is_stranger": True}
        profile = self._read(user_id, user)
        self._known[user_id] = (time.monotonic() + CACHE_SECONDS, profile)
        return profile

    def _read(self, user_id: str, user: Json) -> _Profile:
        name = user.get("profile", {}).get("display_name") or user.get("real_name") or user.get("name") or "someone"
        enterprise = user.get("enterprise_user", {}).get("enterprise_id")
        ours = user.get("team_id") == self._identity.team_id or (
            enterprise and enterprise == self._identity.enterprise_id
        )
        return _Profile(
            Person(id=user_id, name=words.clip(words.clean(name), 80)),
            guest=bool(user.get("is_restricted") or user.get("is_ultra_restricted")),
            external=bool(user.get("is_stranger") or not ours),
            admin=user_id in self._listed_admins or bool(ours and (user.get("is_admin") or user.get("is_owner"))),
            zone=user.get("tz") or "UTC",
        )
