"""People who know only what Slack shows them, and who keep a note of all that was acknowledged."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from tests.fakes.block_kit import controls, words
from tests.fakes.slack import NotAcknowledged

CLASSROOMS = ("debate", "debate", "tight", "refunds")
CASES_A_CHANNEL = 8
WAYS = ("command", "command", "mention", "direct")


@dataclass
class Case:
    number: int
    classroom: str
    way: str
    card: dict | None = None
    # The message whose thread it is in: its card, or the message that asked for it.
    root: dict | None = None
    # Each press of a control: its button, its trigger, and when it was sent and acknowledged.
    presses: list[tuple[str, str, float, float]] = field(default_factory=list)
    replies: list[str] = field(default_factory=list)
    # The request that each Approve named, and when it was sent and acknowledged.
    approvals: list[tuple[int, float, float]] = field(default_factory=list)
    # Once Stop or Approve has been pressed, a reply could cross the end.
    stopping: bool = False
    deciding: bool = False
    done: bool = False

    @property
    def channel(self):
        """A message has a channel to itself, where it is never refused for there being too many sessions."""
        if self.way == "command":
            return f"C{self.number // CASES_A_CHANNEL}"
        return f"{'D' if self.way == 'direct' else 'CM'}{self.number}"

    @property
    def question(self):
        return f"Case {self.number}: Postgres or DynamoDB?"

    @property
    def session(self):
        return self.card["metadata"]["event_payload"]["session"]


class People:
    def __init__(self, slack, chance):
        self._slack, self._chance = slack, chance
        self.cases = []

    async def keep_asking(self):
        """One case after another, until the faults stop."""
        while not self._slack.calm:
            self.cases.append(case := Case(len(self.cases), self._chance.choice(CLASSROOMS), self._chance.choice(WAYS)))
            await self._launch(case)
            while controls(case.card):
                await asyncio.sleep(self._chance.uniform(0.2, 1))
                with suppress(NotAcknowledged, TimeoutError):
                    await self._act(case)
            case.done = True

    async def _launch(self, case):
        slack = self._slack
        slack.joined.add(case.channel)
        text, where = f"{case.question} --classroom {case.classroom}", {"channel": case.channel}
        if case.way == "command":
            while await slack.insist(partial(slack.command, text, trigger=f"launch{case.number}", **where)):
                await asyncio.sleep(0.5)  # Refused, with the reason.
        else:
            await self._speak_to_it(case, text if case.way == "direct" else f"<@UBOT> {text}")
        while not case.card:
            await asyncio.sleep(0.2)
            case.card = next((card for card in slack.cards[-200:] if case.question in words(card)), None)
        case.root = case.root or case.card
        if case.number % CASES_A_CHANNEL == CASES_A_CHANNEL - 1:
            await slack.insist(partial(slack.command, "digest now", trigger=f"digest{case.number}", **where))

    async def _speak_to_it(self, case, text):
        slack = self._slack
        case.root = await slack.say(text, channel=case.channel, deliver=False)
        await slack.insist(partial(slack.event, case.root))

    async def _press(self, case, label):
        trigger, sent_at = f"press{case.number}.{len(case.presses)}.{time.time()}", time.time()
        await self._slack.insist(partial(self._slack.click, label, dict(case.card), user="UADMIN", trigger=trigger))
        case.presses.append((label, trigger, sent_at, time.time()))

    async def _act(self, case):
        slack, luck = self._slack, self._chance.random()
        offers = {
            label: dict(message) for message in (*slack.thread(case.root), case.card) for label in controls(message)
        }
        click = partial(slack.click, user="UADMIN")
        if "It went through" in offers:
            await click("It went through", offers["It went through"])
        elif "Approve" in offers:
            request, sent_at = controls(offers["Approve"])["Approve"]["value"].split(":")[1], time.time()
            case.deciding = True
            await click("Approve", offers["Approve"])
            case.approvals.append((int(request), sent_at, time.time()))
        elif "Resume" in (on_card := controls(case.card)) or "Extend budget" in on_card:
            case.stopping |= "Resume" not in on_card or "used up" in words(case.card)
            await self._press(case, "Stop" if case.stopping else "Resume")
        elif "Interrupt" in on_card and luck < 0.04:
            await self._press(case, "Interrupt")
        elif "Interrupt" in on_card and luck < 0.05 and not case.replies:
            case.stopping = True
            await self._press(case, "Stop")
        elif "Interrupt" in on_card and luck < 0.2 and not (case.replies[1:] or case.stopping or case.deciding):
            text = f"Mind fact {len(case.replies)} of this one"
            reply = await slack.reply(f"<@UBOT> {text}" if case.way == "mention" else text, to=case.root, deliver=False)
            await slack.insist(partial(slack.event, reply))
            case.replies.append(text)
