"""A Slack and a model that misbehave at random."""

import asyncio
import json
import random
import re
from collections import Counter
from contextlib import suppress

from aiohttp import web

from tests.fakes.model import ballot, calling, completion, default_reply, error, usual_text
from tests.fakes.slack import FakeSlack, NotAcknowledged
from tests.fakes.slack_api import Fault

OUTPUT_LIMIT, MODEL_TIMEOUT = 200, 1.5
_METHODS = ("chat.postMessage",) * 4 + (
    "chat.update",
    "conversations.replies",
    "conversations.history",
    "reactions.add",
)
_TROUBLES = {
    429: "Slack 429s",
    500: "Slack 5xx",
    503: "Slack 5xx",
    "internal_error": "Slack 5xx",
    "lost": "lost replies",
}


class MoodySlack(FakeSlack):
    def __init__(self, chance, counts):
        super().__init__()
        self._chance, self._counts = chance, counts
        self.calm, self.patience, self._echo_delay = False, 3, 0
        self.has_lost_a_post = False

    async def misbehave(self):
        self.faults.append(Fault("chat.postMessage", "lost"))
        while not self.calm:
            await asyncio.sleep(self._chance.uniform(0, 0.6))
            method, kind = self._chance.choice(_METHODS), self._chance.choice([*_TROUBLES, "lost"])
            if all(fault.method != method for fault in self.faults):
                self.faults.append(Fault(method, kind, retry_after=1))
            if self._chance.random() < 0.04 and (socket := self.pick_socket()):
                self._counts["dropped sockets"] += 1
                with suppress(TimeoutError):
                    await asyncio.wait_for(socket.close(), 0.5)
        self.faults.clear()

    async def _fail(self, fault, request, answer):
        self._counts[_TROUBLES[fault.kind]] += 1
        self.has_lost_a_post |= (fault.method, fault.kind) == ("chat.postMessage", "lost")

        def answer_with_a_slow_echo():
            # A prompt echo tells Homeroom that the post arrived, and spares it the search.
            self._echo_delay = self._chance.choice((0, 5))
            answer()
            self._echo_delay = 0

        return await super()._fail(fault, request, answer_with_a_slow_echo)

    def chat_delete(self, arguments):
        self._counts["doubles deleted"] += 1
        return super().chat_delete(arguments)

    def on_posted(self, message):
        self._echoes = {echo for echo in self._echoes if not echo.done()}
        self._echoes.add(asyncio.create_task(self._echo_after(self._echo_delay, message)))

    async def _echo_after(self, seconds, message):
        await asyncio.sleep(seconds)
        await self.insist(lambda: self.event(dict(message)))

    def pick_socket(self):
        return self._chance.choice(self.open_sockets) if self.open_sockets else None

    async def insist(self, send):
        """Until it is acknowledged, and now and then once more, as Slack does with events."""
        while True:
            with suppress(NotAcknowledged, TimeoutError):
                answer = await send()
                if self.calm or self._chance.random() < 0.8:
                    return answer
                self._counts["repeated events"] += 1
            await asyncio.sleep(0.1)


def unrelated_vector(text):
    """No case recalls another, whose number the model would take for its own."""
    chance = random.Random(text)
    return [chance.gauss() for _ in range(64)]


class MoodyModel:
    """It bills nearly the worst case, even when nobody is left to hear the reply, and keeps its own account."""

    def __init__(self, chance, counts):
        self._chance, self._counts = chance, counts
        self.calm = False
        # Tokens by the number in the question.
        self.billed = Counter()

    async def __call__(self, call):
        luck = 1 if self.calm else self._chance.random()
        (number,) = {int(digits) for digits in re.findall(r"Case (\d+)", call.prompt)}
        if luck < 0.02:
            self._counts["model errors"] += 1
            return error(500)
        usage = (len(call.prompt), OUTPUT_LIMIT)
        self.billed[number] += sum(usage)
        if luck < 0.04:
            self._counts["model timeouts"] += 1
            await asyncio.sleep(2 * MODEL_TIMEOUT)
        await asyncio.sleep(self._chance.uniform(0, 0.2))
        if luck < 0.08:
            self._counts["rubbish replies"] += 1
            junk = (web.Response(text="<html>"), completion("\n\n", usage=usage), completion('{"\x00": [', usage=usage))
            return self._chance.choice(junk)
        if call.offered and not call.results:
            return calling(("refund", {"order": number}))
        return completion(self._text(call), usage=usage)

    def _text(self, call):
        """Some counts are close, and turns carry a claim and cite any reply."""
        if call.kind == "ballot":
            return ballot("Postgres" if self._chance.random() < 0.8 else "DynamoDB")
        if call.kind == "turn":
            claim = {"text": f"Load doubles in {call.round}0 days.", "key": "", "expires_hours": 0}
            return json.dumps(default_reply(call) | {"claims": [claim], "cites": [1]})
        return usual_text(call)
