"""A Slack workspace: the Web API, both transports, and people who type and click."""

import asyncio
import hashlib
import hmac
import json
import time
import uuid
from contextlib import suppress
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

from tests.fakes import block_kit
from tests.fakes.loopback import serve, until
from tests.fakes.slack_api import CHANNEL, SIGNING_SECRET, SlackApi


class NotAcknowledged(Exception):
    pass


class FakeSlack(SlackApi):
    def __init__(self):
        super().__init__()
        # Set for HTTP mode; otherwise payloads go down the newest socket.
        self.request_url = None
        self.sockets, self.open_sockets = [], []
        # How each next socket misbehaves: "no_hello", or "no_events" (it greets and answers pings only).
        self.next_sockets = []
        self.echo_posts = True
        # Seconds to wait for an acknowledgement.
        self.patience = 10
        self._deaf = set()
        self._acks, self._response_urls, self._echoes = {}, {}, set()

    async def start(self):
        app = web.Application(client_max_size=2**24)
        app.router.add_post("/api/{method}", self.handle)
        app.router.add_post("/respond/{id}", self._respond)
        app.router.add_route("*", "/files/{id}", self.transfer)
        app.router.add_get("/socket", self._socket)
        self._runner, self.address = await serve(app)
        self.url = f"{self.address}/api/"
        self.http = aiohttp.ClientSession()

    async def stop(self):
        self.echo_posts = False
        for echo in self._echoes:
            echo.cancel()
        await self.http.close()
        await self._runner.cleanup()

    # What people do

    async def command(self, text, user="UANN", channel=CHANNEL, trigger=None):
        """Returns what only that person is shown."""
        payload = {"command": "/homeroom", "text": text, "user_id": user, "channel_id": channel, "team_id": self.team}
        answer = await self.send("slash_commands", payload | self.interaction(user, trigger))
        if answer:
            self.check(answer)
            self.notified += block_kit.notified(answer)
            self.private.append(answer | {"channel": channel, "ts": self.stamp()})
        return answer and block_kit.words(answer)

    async def click(self, label, message=None, user="UANN", option=None, trigger=None):
        """A person presses only what they see, and a card is edited after the post that it reports."""
        message = message or await self.offers(label)
        element = await until(lambda: self._shown(message, label, option))
        action = {key: element[key] for key in ("type", "action_id", "value") if key in element}
        if option:
            action["selected_option"] = next(o for o in element["options"] if o["text"]["text"] == option)
        payload = {
            "type": "block_actions",
            "user": {"id": user},
            "team": {"id": self.team},
            "channel": {"id": message["channel"]},
            "container": {"type": "message", "message_ts": message["ts"], "thread_ts": message.get("thread_ts")},
            "actions": [action | {"block_id": "b", "action_ts": self.stamp()}],
        }
        await self.send("interactive", payload | self.interaction(user, trigger))

    @staticmethod
    def _shown(message, label, option):
        element = block_kit.buttons(message).get(label)
        choices = [each["text"]["text"] for each in (element or {}).get("options", [])]
        return element if not option or option in choices else None

    async def submit(self, user="UANN", view=None, **typed):
        """Submit the newest form. Returns its errors."""
        answer = await self.send("interactive", self._form_payload("view_submission", user, view, typed))
        if answer and answer["response_action"] == "update":
            return self.views_update({"view_id": (view or self.views[-1])["id"], "view": answer["view"]})
        return answer and answer["errors"]

    async def shortcut(self, message, user="UANN"):
        payload = {"type": "message_action", "callback_id": "ask_about_thread", "message": message}
        where = {"user": {"id": user}, "team": {"id": self.team}, "channel": {"id": message["channel"]}}
        await self.send("interactive", payload | where | self.interaction(user))

    async def choose(self, label, message=None, user="UANN"):
        """From a card's overflow menu."""
        await self.click("…", message or self.card, user, option=label)

    async def press(self, label, user="UANN"):
        """A button in the newest form."""
        actions = [block_kit.controls(self.views[-1])[label] | {"block_id": "b"}]
        await self.send("interactive", self._form_payload("block_actions", user, None, {}) | {"actions": actions})

    async def change(self, user="UANN", **typed):
        """Change fields of the newest form, without submitting it."""
        actions = [{"type": "number_input", "action_id": name, "block_id": name} for name in typed]
        await self.send("interactive", self._form_payload("block_actions", user, None, typed) | {"actions": actions})

    def _form_payload(self, kind, user, view, typed):
        view, values = view or self.views[-1], {}
        for block in (block for block in view["blocks"] if block["type"] == "input"):
            element, value = block["element"], typed.get(block["block_id"])
            if element["type"] == "static_select":
                chosen = next((o for o in element["options"] if o["value"] == value), element.get("initial_option"))
                state = {"selected_option": chosen}
            elif element["type"] in ("users_select", "datepicker"):
                state = {"selected_user" if element["type"] == "users_select" else "selected_date": value}
            elif element["type"] == "multi_users_select":
                state = {"selected_users": element.get("initial_users", []) if value is None else value}
            elif element["type"] == "file_input":
                state = {"files": value or []}
            else:
                state = {"value": element.get("initial_value") if value is None else value or None}
            values[block["block_id"]] = {element["action_id"]: {"type": element["type"], **state}}
        filled = view | {"state": {"values": values}}
        return {"type": kind, "user": {"id": user}, "team": {"id": self.team}, "view": filled}

    async def edit(self, message, text, deliver=True):
        before, now = dict(message), self.stamp()
        message.update(text=text, edited={"user": message["user"], "ts": now})
        event = self._change(message, "message_changed", now) | {"message": dict(message), "previous_message": before}
        if deliver:
            await self.event(event)
        return event

    async def delete(self, message, deliver=True):
        self.messages.remove(message)
        gone = {"deleted_ts": message["ts"], "previous_message": message}
        if deliver:
            await self.event(self._change(message, "message_deleted", self.stamp()) | gone)

    def _change(self, message, subtype, ts):
        return {"type": "message", "subtype": subtype, "hidden": True, "channel": message["channel"], "ts": ts}

    async def say(self, text, user="UANN", channel=CHANNEL, deliver=True, **more):
        """In the channel itself, or in a direct message."""
        self.messages.append(
            message := {"type": "message", "channel": channel, "ts": self.stamp(), "user": user, "text": text} | more
        )
        if deliver:
            await self.event(message)
        return message

    async def reply(self, text, user="UANN", to=None, deliver=True, **more):
        to = to or self.card
        return await self.say(text, user, to["channel"], deliver, thread_ts=to["ts"], **more)

    async def event(self, event):
        await self.send("events_api", {"type": "event_callback", "team_id": self.team, "event": event})

    def interaction(self, user, trigger=None):
        self.triggers.add(trigger := trigger or uuid.uuid4().hex)
        self._response_urls[trigger] = [user] * 5
        return {"trigger_id": trigger, "response_url": f"{self.address}/respond/{trigger}"}

    # What people see

    @property
    def cards(self):
        return [m for m in self.messages if m.get("metadata", {}).get("event_payload", {}).get("key") == "card"]

    @property
    def card(self):
        return self.cards[-1]

    def thread(self, card=None):
        return [message for message in self.messages if message.get("thread_ts") == (card or self.card)["ts"]]

    def saying(self, text):
        return [message for message in self.messages if "bot_id" in message and text in block_kit.words(message)]

    async def says(self, text):
        return (await until(lambda: self.saying(text)))[-1]

    async def card_says(self, text):
        await until(lambda: self.cards and text in block_kit.words(self.card))

    async def offers(self, label):
        """A copy of the newest message with that button, as a client that has not refreshed keeps it."""
        return dict((await until(lambda: [m for m in self.messages if label in block_kit.buttons(m)]))[-1])

    async def whispered(self, user, text):
        await until(lambda: any(to == user and text in said for to, said in self.whispers))

    # Transports

    async def send(self, kind, payload):
        if self.request_url:
            return await self._send_http(kind, payload)
        socket = await until(self.pick_socket)
        if socket in self._deaf:
            raise NotAcknowledged
        self._acks[envelope := uuid.uuid4().hex] = ack = asyncio.get_running_loop().create_future()
        try:
            await socket.send_json({"type": kind, "envelope_id": envelope, "payload": payload})
            return await asyncio.wait_for(ack, self.patience)
        except (TimeoutError, ConnectionError) as error:
            raise NotAcknowledged from error

    def pick_socket(self):
        return next((socket for socket in reversed(self.open_sockets) if not socket.closed), None)

    async def _send_http(self, kind, payload, secret=SIGNING_SECRET, age=0):
        if kind == "events_api":
            body, content_type = json.dumps(payload), "application/json"
        else:
            fields = payload if kind == "slash_commands" else {"payload": json.dumps(payload)}
            body, content_type = urlencode(fields), "application/x-www-form-urlencoded"
        now = str(int(time.time()) - age)
        signature = hmac.new(secret.encode(), f"v0:{now}:{body}".encode(), hashlib.sha256).hexdigest()
        headers = {
            "Content-Type": content_type,
            "X-Slack-Request-Timestamp": now,
            "X-Slack-Signature": f"v0={signature}",
        }
        try:
            async with self.http.post(self.request_url, data=body, headers=headers) as response:
                if response.status != 200:
                    raise NotAcknowledged(response.status)
                return json.loads(await response.text() or "null")
        except aiohttp.ClientError as error:
            raise NotAcknowledged from error

    def apps_connections_open(self, _):
        return {"url": f"{self.address.replace('http', 'ws')}/socket"}

    async def _socket(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        flaw = self.next_sockets.pop(0) if self.next_sockets else None
        if flaw:
            self._deaf.add(socket)
        if flaw != "no_hello":
            await socket.send_json({"type": "hello"})
        self.sockets.append(socket)
        self.open_sockets.append(socket)
        try:
            async for frame in socket:
                answer = json.loads(frame.data)
                if not (ack := self._acks.pop(answer["envelope_id"])).done():
                    ack.set_result(answer.get("payload"))
        finally:  # One whose process was killed never counts as closed.
            self.open_sockets.remove(socket)
        return socket

    async def _respond(self, request):
        if not (uses := self._response_urls[request.match_info["id"]]):
            return web.Response(status=404, text="used_url")
        body = await request.json()
        self.check(body)
        if body.get("replace_original") is not False:
            self.violations.append("a response would replace the message that was clicked")
        self.whispers.append((uses.pop(), block_kit.words(body)))
        return web.Response(text="ok")

    def on_posted(self, message):
        async def echo():
            with suppress(NotAcknowledged, TimeoutError):
                await self.event(dict(message))

        if self.echo_posts:
            self._echoes.add(asyncio.create_task(echo()))
