"""Bringing one session's thread and card up to date with its log."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from bot.narration import memories
from bot.narration.markdown import bullets
from bot.slack.client.api import Json, OutcomeUnknown, RateLimited, Refused, SlackError
from bot.slack.outbound import files, sources
from bot.slack.views import blocks, card, rich_text
from bot.slack.views.posts import Act, AskToReconcile, MarkSuperseded, Post, React, Redraw, Retire, Shown, Upload
from bot.slack.workspace import Workspace
from orchestration.base.errors import NotFound
from orchestration.engine.schedule import next_steps
from orchestration.files import links
from orchestration.log import events
from orchestration.log.evidence import Item
from orchestration.log.fold import replay
from orchestration.people import actions
from orchestration.sessions.session import Session
from orchestration.text.language import spoken, tr
from storage import decisions, threads
from storage.tables import ThreadRow

logger = logging.getLogger(__name__)

T = TypeVar("T")

LONGEST_RETRY_SECONDS = 30
ACKNOWLEDGEMENT = "eyes"


class Delivery:
    def __init__(self, workspace: Workspace, session: Session, thread: ThreadRow) -> None:
        self._workspace = workspace
        self._session = session
        self._thread = thread
        self._card_ts: str | None = None
        self._shown = Shown(replay(session.events[:1]), thread.display, self._link)
        # Posts that are to lose their buttons, each with the seq that made them stale.
        self._retiring: list[tuple[int, Post]] = []
        for event in session.events[1 : thread.delivered_seq]:
            self._shown, acts = self._shown.advance(event)
            if event.seq > thread.edited_seq:
                self._retiring += [(event.seq, act.post) for act in acts if isinstance(act, Retire)]
        self._edited_seq = thread.edited_seq
        # What the card says and the seq that it was last compared with, if this process has set it.
        self._card: Json | None = None
        self._card_seq = 0

    async def run(self) -> int:
        """Deliver until the session wants nothing and all is shown. Returns that seq; raises Refused if it cannot."""
        spoken.set(self._session.state.language)
        try:
            await self._open()
            await self._follow()
        except Refused as refused:
            await self._give_up(refused)
            if not (self._card_ts is None and self._session.state.ended):
                raise
            while next_steps(self._session.state):
                await self._session.next_change().wait()  # The session above is still to be told.
            return self._session.state.seq
        return self._shown.state.seq

    def _link(self, item: Item) -> str | None:
        """To the reply, file or thread, or to the card, which links to each earlier session that was given."""
        if item.excerpt and item.excerpt.link:
            return item.excerpt.link
        if item.origin and (not item.message or item.origin.startswith(links.PAGE)):
            return sources.link_to(item.origin, self._workspace.identity)
        ts = item.message or (self._card_ts if item.kind == "memory" else None)
        return ts and self._workspace.identity.link(self._thread.channel, ts)

    async def _open(self) -> None:
        if self._thread.asked_in and self._thread.delivered_seq == 0:
            with suppress(SlackError):
                await self._acknowledge(self._thread.asked_in)
        await self._post_the_card(self._shown)
        self._session.mark_shown(self._shown.state.seq)

    async def _post_the_card(self, shown: Shown) -> None:
        """Under a request it waits to know what it will be, so that a short answer is one message."""
        state, thread, outbox = shown.state, self._thread, self._workspace.outbox
        if self._card_ts or self._is_unseen:
            return
        is_new = not await outbox.ts_of(state.id, card.KEY)
        may_be_short = (state.is_routing or state.is_short_answer) and not (state.ended or state.halted)
        if is_new and thread.asked_in and may_be_short:
            return
        # A follow-up that is a debate of its own gets a thread of its own.
        if is_new and not state.is_short_answer and await self._is_under_a_post_of_ours():
            await self._workspace.homeroom.database.write(partial(threads.move_out, session_id=state.id))
            thread.root = None
        content = card.card(state, await self._look_up(), shown.held_back)
        self._card_ts = await self._persist(
            partial(outbox.post, state.id, card.KEY, thread.channel, thread.root, content)
        )
        if not thread.root and (is_new or thread.delivered_seq < state.seq):
            await self._point_here("pointer", *await self._origin(), tr("its own thread"))
        if is_new:
            self._card = content

    async def _is_under_a_post_of_ours(self) -> bool:
        """Slack need not be asked: any doubt about the thread's owner was settled when the request arrived."""
        if not (root := self._thread.root):
            return False
        owner = partial(threads.session_of_message, channel=self._thread.channel, ts=root)
        return bool(await self._workspace.homeroom.database.read(owner))

    @property
    def _is_unseen(self) -> bool:
        stopped = self._session.state.last(events.Stopped)
        return bool(stopped and stopped.unseen)

    async def _origin(self) -> tuple[str | None, str]:
        """The thread that this session came out of, if any, and what to say there."""
        start = self._session.state.start
        if start.above:
            return await self._root_of(start.above[-1].session), tr(
                "{member} is working in ", member=start.above[-1].member
            )
        if start.follows:
            reopened = tr("{name} has reopened this decision, in ", name=start.by.name)
            return await self._root_of(start.follows), reopened if start.reopens else tr(
                "The follow-up has started in "
            )
        return sources.thread_of(start.files), tr("{name} has asked Homeroom about this, in ", name=start.by.name)

    async def _root_of(self, session_id: str) -> str | None:
        thread = await self._workspace.homeroom.database.read(partial(threads.find, session_id=session_id))
        return await self._workspace.root_of(thread) if thread else None

    async def _acknowledge(self, ts: str) -> None:
        await self._workspace.api.call(
            "reactions.add", channel=self._thread.channel, timestamp=ts, name=ACKNOWLEDGEMENT
        )

    async def _follow(self) -> None:
        session = self._session
        # Edits have a rate limit of their own, so they run beside the posts and never hold them up.
        editing: asyncio.Task[None] | None = None
        try:
            while not session.forgotten:
                await self._workspace.homeroom.database.right_of_way.give_way()
                change = session.next_change()
                if editing and editing.done():
                    editing.result()
                    editing = None
                if not editing and (self._retiring or self._card_seq < self._shown.state.seq):
                    editing = asyncio.create_task(self._edit_one())
                    editing.add_done_callback(lambda _: session.notify())
                if self._shown.state.seq < session.state.seq:
                    await self._deliver(session.events[self._shown.state.seq])
                elif editing or next_steps(session.state):
                    await change.wait()
                elif self._edited_seq < self._shown.state.seq:
                    await self._save_position()
                else:
                    return
        finally:
            if editing:
                editing.cancel()

    async def _deliver(self, event: events.Event[events.Payload]) -> None:
        shown, acts = self._shown.advance(event)
        await self._post_the_card(shown)
        for act in acts:
            if not self._is_unseen:
                await self._carry_out(act)
        self._shown = shown
        await self._save_position()
        self._session.mark_shown(shown.state.seq)

    async def _look_up(self) -> card.Lookups:
        workspace, state, channel = self._workspace, self._shown.state, self._thread.channel
        recalled = await workspace.homeroom.memory.recalled_for(state, channel)
        origin = state.start.above[-1].session if state.start.above else state.start.follows
        logged = partial(decisions.get, session_id=state.id)
        own = await workspace.homeroom.database.read(logged) if state.approvals.decision else None
        superseded_by = own.row.superseded_by if own else None
        reopened_as = own.row.reopened_as if own and own.status == "reopened" else None
        return card.Lookups(
            await workspace.homeroom.ledger.usage(state.id),
            origin and await workspace.link_to(channel, origin),
            [memories.heading(memory, await workspace.link_to(channel, memory.id)) for memory in recalled],
            # One that has been forgotten still supersedes it.
            superseded_by
            and (await workspace.link_to(channel, superseded_by) or await workspace.link_to(channel, state.id)),
            reopened_as and await workspace.link_to(channel, reopened_as),
            bool(self._thread.root),
            self._link,
        )

    async def _edit_one(self) -> None:
        outbox, channel = self._workspace.outbox, self._thread.channel
        seq = self._shown.state.seq
        if self._is_unseen or not self._card_ts:
            self._card_seq, self._retiring = seq, []
        elif self._card_seq < seq:
            lookups = await self._look_up()

            def compose() -> Json:
                return card.card(self._shown.state, lookups, self._shown.held_back)

            if self._card != compose():
                gone = asyncio.Event()
                self._card = await self._persist(partial(outbox.edit, channel, self._card_ts, compose, gone.set))
                if gone.is_set():
                    await actions.abandon(self._session)
            self._card_seq = seq
        else:
            last = len(self._retiring) - 1
            _, post = self._retiring[last]
            if ts := await outbox.ts_of(self._session.id, post.key):
                await self._persist(partial(outbox.edit, channel, ts, partial(blocks.message, post.blocks)))
            del self._retiring[last]

    async def _carry_out(self, act: Act) -> None:
        workspace, channel = self._workspace, self._thread.channel
        thread = self._thread.root or (None if self._thread.display == "in_channel" else self._card_ts)
        match act:
            case Upload(file=file):
                try:
                    if row := await workspace.homeroom.files.get(file.id):
                        about = (self._session.id, f"file.{file.id}", channel, thread, file.name, row.data)
                        await self._persist(partial(files.upload, workspace, *about))
                except Refused as refused:
                    why = tr(
                        "Slack refused {name} ({code}). `homeroom files {id}` saves it.",
                        name=file.name,
                        code=refused.code,
                        id=self._session.id,
                    )
                    await self._carry_out(Post(f"unsent.{file.id}", [blocks.line(blocks.text(why))]))
            case Post():
                message = blocks.message(act.blocks) | act.identity
                await self._persist(partial(workspace.outbox.post, self._session.id, act.key, channel, thread, message))
            case Retire(post=post):
                self._retiring.append((self._shown.state.seq + 1, post))
            case AskToReconcile():
                for earlier in await workspace.homeroom.memory.get(channel, [act.earlier]):
                    if not earlier.superseded_by:
                        entry = memories.entry(earlier, await workspace.link_to(channel, earlier.id))
                        asked = bullets(tr("Does this replace an earlier decision?"), [entry])
                        await self._carry_out(Post(act.key, [rich_text.block(asked), act.buttons]))
            case MarkSuperseded():
                lead = tr("{by} confirmed that this decision is superseded by ", by=act.by)
                lead = lead if act.by else tr("This decision is superseded by ")
                await self._point_here(act.key, await self._root_of(act.earlier), lead, tr("a later one"))
                await self._redraw(act.earlier)
            case Redraw():
                await self._redraw(act.session)
            case React():
                try:
                    await self._persist(partial(self._acknowledge, act.ts))
                except (Refused, RateLimited) as error:
                    if str(error) not in ("already_reacted", "message_not_found"):
                        await self._carry_out(act.otherwise)

    async def _redraw(self, session_id: str) -> None:
        """The card of a session that has ended, and that nobody delivers any more."""
        workspace = self._workspace
        thread = await workspace.homeroom.database.read(partial(threads.find, session_id=session_id))
        if thread and (ts := await workspace.outbox.ts_of(session_id, card.KEY)):
            with suppress(NotFound):
                other = Delivery(workspace, await workspace.homeroom.sessions.get(session_id), thread)
                compose = partial(card.card, other._shown.state, await other._look_up(), other._shown.held_back)
                await self._persist(partial(workspace.outbox.edit, thread.channel, ts, compose))

    async def _point_here(self, key: str, earlier_ts: str | None, lead: str, label: str) -> None:
        """Post a link to this session in another thread."""
        workspace, channel = self._workspace, self._thread.channel
        if earlier_ts:
            link = {"type": "link", "url": await workspace.link_to(channel, self._session.id), "text": label}
            pointer = blocks.message([blocks.line(blocks.text(lead), link, blocks.text("."))])
            await self._persist(partial(workspace.outbox.post, self._session.id, key, channel, earlier_ts, pointer))

    async def _persist(self, call: Callable[[], Awaitable[T]]) -> T:
        """Repeat a call that is safe to repeat until its outcome is known."""
        wait = self._workspace.timing.first_retry
        while True:
            try:
                return await call()
            except OutcomeUnknown as error:
                logger.warning("No clear answer from Slack (%s); trying again", error)
                await asyncio.sleep(wait)
                wait = min(2 * wait, LONGEST_RETRY_SECONDS)

    async def _save_position(self) -> None:
        seq = self._shown.state.seq
        self._edited_seq = min((stale - 1 for stale, _ in self._retiring), default=seq)
        advance = partial(threads.advance, session_id=self._session.id, seq=seq, edited_seq=self._edited_seq)
        await self._workspace.homeroom.database.write(advance)

    async def _give_up(self, refused: Refused) -> None:
        """Spend no more model calls on a session that nobody can see, and tell the asker why."""
        state, unseen = self._session.state, self._card_ts is None
        if state.ended or state.failure:
            return
        why = explain_refusal(refused.code, self._workspace.identity.user_name)
        logger.warning("Session %s: %s", state.id, why)
        advice = (
            tr("{why} Then ask again:\n{question}", why=why, question=state.start.question)
            if unseen
            else tr("{why} Then press Resume.", why=why)
        )
        await self._workspace.api.whisper(
            blocks.notice(advice),
            response_url=self._thread.response_url,
            channel=self._thread.channel,
            user=state.start.by.id,
            thread=None,
        )
        await self._session.append(lambda now: None if now.ended else events.Failed(why=why, final=unseen))


def explain_refusal(code: str, bot_name: str) -> str:
    if code in ("not_in_channel", "channel_not_found"):
        return tr(
            "Homeroom is not in this conversation. Invite it to a channel with /invite @{bot}, or send"
            " it a direct message.",
            bot=bot_name.capitalize(),
        )
    if code == "is_archived":
        return tr("This channel is archived. Unarchive it.")
    return tr(
        "Slack refused Homeroom's post ({code}). Whoever runs Homeroom can check its access with `homeroom doctor`.",
        code=code,
    )
