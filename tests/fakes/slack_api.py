"""A strict Slack Web API: scopes, membership, limits, paging, and faults on demand."""

import asyncio
import itertools
import re
import time
from dataclasses import dataclass

from aiohttp import web

from tests.fakes import block_kit

BOT_TOKEN, APP_TOKEN, SIGNING_SECRET = "xoxb-test", "xapp-test", "0123456789abcdef0123456789abcdef"
TEAM, BOT_USER, BOT_ID, CHANNEL = "T1", "UBOT", "BBOT", "C1"
PAGE = 5

_SCOPE_OF = {
    "chat.postMessage": "chat:write",
    "chat.postEphemeral": "chat:write",
    "chat.update": "chat:write",
    "chat.delete": "chat:write",
    "conversations.history": "channels:history",
    "conversations.replies": "channels:history",
    "conversations.info": "channels:read",
    "conversations.members": "channels:read",
    "conversations.open": "im:write",
    "users.conversations": "channels:read",
    "reactions.add": "reactions:write",
    "users.info": "users:read",
    "users.list": "users:read",
    "files.info": "files:read",
    "files.getUploadURLExternal": "files:write",
    "files.completeUploadExternal": "files:write",
}


class Refuse(Exception):
    pass


@dataclass
class Fault:
    """`kind` is an HTTP status, an error code, "lost" (done, then the connection drops) or "late" (the reverse)."""

    method: str
    kind: int | str
    matches: object = lambda arguments: True
    retry_after: int = 0


class SlackApi:
    def __init__(self):
        self.scopes = {
            *_SCOPE_OF.values(),
            "commands",
            "chat:write.customize",
            "groups:history",
            "groups:read",
            "im:history",
        }
        self.joined = {CHANNEL, "C2"}
        self.channels, self.members = {CHANNEL: {"name": "team"}, "C2": {"name": "other"}}, ["UANN", "UBEN"]
        self.bot_user, self.team = BOT_USER, TEAM
        self.users = {
            "UANN": {"real_name": "Ann", "tz": "America/New_York"},
            "UBEN": {"real_name": "Ben"},
            "UGUEST": {"real_name": "Gus", "is_restricted": True},
            "UOTHER": {"real_name": "Olga", "team_id": "T2", "is_admin": True},
            "ULEFT": {"real_name": "Gil", "is_admin": True, "deleted": True},
            "UADMIN": {"real_name": "Adele", "is_admin": True},
        }
        self.messages, self.whispers, self.views, self.notified = [], [], [], []
        self.requests, self.violations, self.faults, self.late = [], [], [], []
        self.triggers = set()
        # Messages that only one person sees, and each person's Home tab.
        self.private, self.homes = [], {}
        # Bytes by id, and the uploads that have been shared.
        self.files, self.uploads = {}, []
        self._limited_until = {}
        self._ticks = itertools.count(1)

    def on_posted(self, message):
        """Called for each message that lands."""

    def stamp(self):
        return f"{int(time.time())}.{next(self._ticks):06d}"

    def find(self, ts):
        return next((message for message in self.messages if message["ts"] == ts), None)

    async def handle(self, request):
        method = request.match_info["method"]
        is_json = request.content_type == "application/json"
        arguments = await request.json() if is_json else dict(await request.post())
        self.requests.append((method, arguments))
        if is_json and method.startswith(("conversations.", "users.")):
            self.violations.append(f"{method} takes no JSON")
        if time.monotonic() < self._limited_until.get((method, arguments.get("channel")), 0):
            self.violations.append(f"{method} came before Retry-After had passed")
        fault = next((f for f in self.faults if f.method == method and f.matches(arguments)), None)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if fault:
            self.faults.remove(fault)
            return await self._fail(fault, request, lambda: self._answer(method, arguments, token))
        return web.json_response(
            self._answer(method, arguments, token), headers={"x-oauth-scopes": ",".join(self.scopes)}
        )

    async def _fail(self, fault, request, answer):
        if fault.kind == 429:
            key = (fault.method, self.requests[-1][1].get("channel"))
            self._limited_until[key] = time.monotonic() + fault.retry_after
            headers = {"Retry-After": str(fault.retry_after)}
            return web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers=headers)
        if isinstance(fault.kind, int):
            return web.Response(status=fault.kind, text="<html>Trouble</html>", content_type="text/html")
        if fault.kind not in ("lost", "late", "hang"):
            return web.json_response({"ok": False, "error": fault.kind})
        if fault.kind == "late":
            self.late.append(answer)
        else:
            answer()
        if fault.kind == "hang":
            await asyncio.Event().wait()
        request.transport.close()
        return web.Response()

    def _answer(self, method, arguments, token):
        try:
            if token != (APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN):
                raise Refuse("invalid_auth")
            if method in _SCOPE_OF and _SCOPE_OF[method] not in self.scopes:
                raise Refuse("missing_scope")
            known = {*self.joined, *self.users, *(self.channels if method == "conversations.info" else ())}
            if "channel" in arguments and arguments["channel"] not in known:
                raise Refuse("not_in_channel")
            return {"ok": True, **(getattr(self, method.replace(".", "_"))(arguments) or {})}
        except Refuse as refusal:
            return {"ok": False, "error": str(refusal)}

    def check(self, message, most_text=40_000):
        problem = message.get("blocks") and block_kit.problem(message["blocks"])
        if problem or not 0 < len(message.get("text", "").encode()) <= most_text:
            self.violations.append(f"bad message: {problem or 'text'}")
            raise Refuse("invalid_blocks" if problem else "msg_too_long")

    def auth_test(self, _):
        identity = {"user_id": self.bot_user, "user": "homeroom", "bot_id": BOT_ID}
        return {"team": "Example", "team_id": self.team, "url": "https://example.slack.com/", **identity}

    def users_info(self, arguments):
        if arguments["user"] not in self.users:
            raise Refuse("user_not_found")
        return {"user": {"id": arguments["user"], "team_id": self.team, **self.users[arguments["user"]]}}

    def users_list(self, arguments):
        start = int(arguments.get("cursor", 0))
        members = [self.users_info({"user": user})["user"] for user in self.users][start : start + PAGE]
        cursor = str(start + PAGE) if start + PAGE < len(self.users) else ""
        return {"members": members, "response_metadata": {"next_cursor": cursor}}

    def chat_postMessage(self, arguments):
        self.check(arguments)
        if arguments.get("unfurl_links") is not False or arguments.get("unfurl_media") is not False:
            self.violations.append("a post may unfurl")
        if arguments["channel"] in self.joined and not re.fullmatch(r"\w+", arguments["metadata"]["event_type"]):
            self.violations.append("bad event_type")
        kept = ["channel", "thread_ts", "text", "blocks", "metadata"]
        kept += ["username", "icon_emoji", "icon_url"] if "chat:write.customize" in self.scopes else []
        message = {name: arguments[name] for name in kept if name in arguments}
        message |= {"type": "message", "ts": self.stamp(), "bot_id": BOT_ID}
        message |= {"subtype": "bot_message"} if "username" in message else {"user": self.bot_user}
        self.messages.append(message)
        self.notified += block_kit.notified(arguments)
        self.on_posted(message)
        return {"ts": message["ts"], "channel": message["channel"]}

    def chat_update(self, arguments):
        self.check(arguments, most_text=4000)
        if not (message := self.find(arguments["ts"])):
            raise Refuse("message_not_found")
        if "username" in message:
            self.violations.append("an edit took away an agent's name")
        message.update(text=arguments["text"], blocks=arguments["blocks"])

    def chat_delete(self, arguments):
        if not (message := self.find(arguments["ts"])):
            raise Refuse("message_not_found")
        self.messages.remove(message)

    def chat_postEphemeral(self, arguments):
        self.check(arguments)
        self.whispers.append((arguments["user"], block_kit.words(arguments)))
        self.private.append(arguments | {"ts": self.stamp()})

    def reactions_add(self, arguments):
        if not (message := self.find(arguments["timestamp"])):
            raise Refuse("message_not_found")
        reactions = message.setdefault("reactions", [])
        if arguments["name"] in reactions:
            raise Refuse("already_reacted")
        reactions.append(arguments["name"])

    def views_open(self, arguments):
        view = arguments["view"]
        if arguments["trigger_id"] not in self.triggers:
            raise Refuse("expired_trigger_id")
        too_long = len(view["title"]["text"]) > 24 or len(view.get("private_metadata", "")) > 3000
        if problem := block_kit.problem(view["blocks"], 100) or too_long:
            self.violations.append(f"bad view: {problem}")
            raise Refuse("invalid_arguments")
        self.views.append(view | {"id": f"V{len(self.views)}"})

    def file(self, name, data):
        self.files[file_id := f"F{len(self.files)}"] = data
        return {"id": file_id, "name": name, "size": len(data), "url_private": f"{self.address}/files/{file_id}"}

    async def transfer(self, request):
        if request.method == "POST":
            self.files[request.match_info["id"]] = await request.read()
            return web.Response(text="OK")
        if request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}" or "files:read" not in self.scopes:
            return web.Response(text="<html>Sign in</html>", content_type="text/html")
        if onward := request.query.get("onward"):
            raise web.HTTPFound(onward)
        return web.Response(body=self.files[request.match_info["id"]])

    def files_info(self, arguments):
        return {"file": {"url_private": f"{self.address}/files/{arguments['file']}"}}

    def files_getUploadURLExternal(self, arguments):
        slot = self.file(arguments["filename"], b"")
        return {"file_id": slot["id"], "upload_url": slot["url_private"]}

    def files_completeUploadExternal(self, arguments):
        (file,) = arguments["files"]
        if any(upload["id"] == file["id"] for upload in self.uploads):
            raise Refuse("file_not_found")
        self.uploads.append(file | {"thread_ts": arguments.get("thread_ts"), "data": self.files[file["id"]]})

    def views_update(self, arguments):
        if problem := block_kit.problem(arguments["view"]["blocks"], 100):
            self.violations.append(f"bad view: {problem}")
        next(view for view in self.views if view["id"] == arguments["view_id"]).update(arguments["view"])

    def conversations_info(self, arguments):
        return {"channel": {"is_channel": True, "name": "unnamed", **self.channels.get(arguments["channel"], {})}}

    def conversations_open(self, arguments):
        self.joined.add(channel := f"D{arguments['users']}")
        return {"channel": {"id": channel}}

    def users_conversations(self, arguments):
        return {"channels": [{"id": CHANNEL}] if arguments["user"] in self.members else []}

    def views_publish(self, arguments):
        if problem := block_kit.problem(arguments["view"]["blocks"], 100):
            self.violations.append(f"bad view: {problem}")
        self.homes[arguments["user_id"]] = block_kit.words(arguments["view"])

    def conversations_members(self, _):
        return {"members": self.members}

    def conversations_history(self, arguments):
        top = [m for m in reversed(self.messages) if m["channel"] == arguments["channel"] and "thread_ts" not in m]
        counted = [m | {"reply_count": sum(r.get("thread_ts") == m["ts"] for r in self.messages)} for m in top]
        return self._page(counted, arguments)

    def conversations_replies(self, arguments):
        if not self.find(arguments["ts"]):
            raise Refuse("thread_not_found")
        return self._page([m for m in self.messages if arguments["ts"] in (m["ts"], m.get("thread_ts"))], arguments)

    def _page(self, messages, arguments):
        messages = [m for m in messages if float(m["ts"]) > float(arguments.get("oldest", 0))]
        start = int(arguments.get("cursor", 0))
        hidden = {"channel"} | (set() if arguments.get("include_all_metadata") in ("true", "1") else {"metadata"})
        page = [{k: v for k, v in message.items() if k not in hidden} for message in messages[start : start + PAGE]]
        cursor = str(start + PAGE) if start + PAGE < len(messages) else ""
        return {"messages": page, "has_more": bool(cursor), "response_metadata": {"next_cursor": cursor}}
