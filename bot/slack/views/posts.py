"""What each event becomes in Slack. Pure, so that a restarted delivery makes the same posts under the same keys."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal

from bot.narration import evidence, hand_off, spending
from bot.narration.passages import Passage, narrate, questions
from bot.narration.standing import when_heard
from bot.slack.client.api import Json
from bot.slack.views import blocks, brevity, buttons, owning, rich_text
from orchestration.log import events, team
from orchestration.log.events import Event, Payload
from orchestration.log.fold import fold
from orchestration.log.state import State
from orchestration.log.verdict import MadeFile
from orchestration.text.language import speaking, tr
from orchestration.text.words import clip

Display = Literal["thread", "in_channel", "quiet"]

# Like a pressed button, these change which buttons make sense, so each ends in a message that offers them.
_OFFER_BUTTONS = (events.Summarized, events.RoundHeld, events.Concluded, events.Failed, events.Reminded, events.Lapsed)


@dataclass(frozen=True)
class Post:
    key: str
    blocks: list[Json]
    # A name and avatar. Such a post is never edited, since an edit would take them away.
    identity: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Retire:
    """Take the buttons off an earlier post, now that newer ones stand below it."""

    post: Post


@dataclass(frozen=True)
class React:
    ts: str
    # Posted if the reaction cannot be added.
    otherwise: Post


@dataclass(frozen=True)
class AskToReconcile:
    """Ask whether the decision just approved replaces an earlier one, which only a look-up can name."""

    key: str
    earlier: str
    buttons: Json


@dataclass(frozen=True)
class MarkSuperseded:
    """Say so in the earlier decision's thread."""

    key: str
    earlier: str
    # None where it was reopened, and so nobody was asked.
    by: str | None


@dataclass(frozen=True)
class Redraw:
    """The card of the decision that this session reopens, which says so while this one is open."""

    session: str


@dataclass(frozen=True)
class Upload:
    file: MadeFile


Act = Post | Upload | Retire | React | AskToReconcile | MarkSuperseded | Redraw


@dataclass(frozen=True)
class Shown:
    """A session as far as Slack has been shown it."""

    state: State
    display: str
    link: evidence.Link = evidence.no_link
    live_buttons: Post | None = None
    # The posts whose buttons answer a hold, by its seq.
    hold_posts: tuple[tuple[int, Post], ...] = ()
    # The post whose buttons take the team's votes, or ask how the decision turned out.
    asking: Post | None = None
    asker_mentioned: bool = False
    # Messages since a person last acted, and the turns that have been left to Details for there being too many.
    talk: int = 0
    held_back: int = 0

    def advance(self, event: Event[Payload]) -> tuple["Shown", list[Act]]:
        with speaking(self.state.language):
            after, acts = self._advance(event)
        talk = (
            0 if isinstance(event.payload, events.ByPerson) else self.talk + sum(isinstance(act, Post) for act in acts)
        )
        after, state = replace(after, talk=talk), after.state
        is_answered = state.last(team.LookedBack) if state.last(team.LookBackAsked) else not team.open_vote(state)
        if self.asking and is_answered:
            after, acts = replace(after, asking=None), [*acts, _answered(self.asking, state)]
        if state.start.reopens and state.start.follows and (event.seq == 2 or state.ended != self.state.ended):
            acts.append(Redraw(state.start.follows))
        still_open = after.state.approvals.open_requests
        acts += [_retired(post) for seq, post in after.hold_posts if seq not in still_open]
        return replace(after, hold_posts=tuple(each for each in after.hold_posts if each[0] in still_open)), acts

    def _advance(self, event: Event[Payload]) -> tuple["Shown", list[Act]]:
        state, payload = fold(self.state, event), event.payload
        after, acts = replace(self, state=state), list[Act]()
        # The floor goes to the people and comes back as a pause would, so it changes the buttons too.
        floor_moved = state.asks_the_team != self.state.asks_the_team
        if isinstance(payload, events.Steered):
            acts += _acknowledge(payload, state) if payload.text else []
        if isinstance(payload, events.ToolReturned):
            acts += map(Upload, payload.files)
        if isinstance(payload, events.Compared):
            rivals = enumerate(payload.rivals)
            return after, [AskToReconcile(f"reconcile.{id}", id, buttons.for_rival(state, at)) for at, id in rivals]
        if isinstance(payload, events.Reconciled):
            return after, _reconciled(payload, state)
        if isinstance(payload, team.Voted) or payload == team.LookBackAsked(skipped=True):
            return after, []
        if isinstance(payload, team.VoteOpened | team.LookBackAsked):
            asking = _asking(payload, state)
            return replace(after, asking=asking), [asking]
        quiet = self.display == "quiet"
        passages = self._worth_saying(payload, state, quiet)
        most, is_a_summary = brevity.allowance(state), isinstance(payload, events.Summarized)
        if most and (is_a_summary or brevity.is_talk(payload) or isinstance(payload, events.RoundOpened)):
            # The last message is kept for a summary.
            if passages and self.talk + (not is_a_summary) >= most:
                return replace(after, held_back=self.held_back + isinstance(payload, events.Spoke)), acts
            return after, [*acts, *self._posts(passages, state)]
        if state.is_short_answer and isinstance(payload, events.Rerouted):
            return replace(after, live_buttons=None), [_retired(self.live_buttons)] if self.live_buttons else []
        pressed = isinstance(payload, events.ByPerson) and not isinstance(payload, events.Steered | events.Forked)
        if not (floor_moved or pressed or isinstance(payload, (*_OFFER_BUTTONS, events.Held))):
            return after, [*acts, *self._posts(passages, state)]
        # A notice carries the buttons itself; after a member's words they get a message of their own.
        apart = [each for each in passages if each.speaker or len(each.markdown) > rich_text.MESSAGE_CHARACTERS - 400]
        acts += self._posts(apart, state)
        lead = [rich_text.block(passage.markdown) for passage in passages if passage not in apart]
        mention = _needs_a_person(payload, state) and not self.asker_mentioned
        after = replace(after, asker_mentioned=self.asker_mentioned or mention)
        if isinstance(payload, events.Reminded):
            lead = [_reminder(state)]
        elif mention or not lead:
            lead = [_invitation(state, mention), *lead]
        if hand_off.is_due(payload, state):
            lead = [
                blocks.line(
                    {"type": "user", "user_id": state.handed_to}, blocks.text(" " + tr("This is handed to you."))
                ),
                *lead,
            ]
        if isinstance(payload, events.Held):
            post = Post(f"{state.seq}.hold", [*lead, *buttons.for_hold(state, state.seq)])
            return replace(after, hold_posts=(*self.hold_posts, (state.seq, post))), [*acts, post]
        offered = buttons.for_state(state, details=isinstance(payload, events.Concluded) and not state.ended)
        controls = Post(f"{state.seq}.buttons", lead + offered)
        acts += [controls, *([_retired(self.live_buttons)] if self.live_buttons else [])]
        return replace(after, live_buttons=controls if offered else None), acts

    def _worth_saying(self, payload: Payload, state: State, quiet: bool) -> list[Passage]:
        if quiet and isinstance(payload, events.Framed):  # A question to the team is never talk.
            return [Passage(asks, state.classroom.moderator) for asks in [questions(payload)] if asks]
        if brevity.is_needless(payload, state) or (quiet and brevity.is_talk(payload)):
            return []
        return narrate(payload, state, alone=quiet, link=self.link, brief=True)

    def _posts(self, passages: list[Passage], state: State) -> list[Post]:
        posts: list[Post] = []
        for passage in passages:
            pages = [[block] for block in rich_text.messages(passage.markdown)]
            # In a channel, several sessions may be talking at once.
            topic = clip(state.start.question, 50) if self.display == "in_channel" else ""
            if footnote := " · ".join(filter(None, [passage.footnote, topic])):
                pages[-1].append(blocks.context(footnote))
            for page in pages:
                posts.append(Post(f"{state.seq}.{len(posts)}", page, _identity(passage, state)))
        return posts


def _asking(payload: team.VoteOpened | team.LookBackAsked, state: State) -> Post:
    key, said = f"{state.seq}.asking", rich_text.block(narrate(payload, state)[0].markdown)
    if isinstance(payload, team.VoteOpened):
        return Post(key, [said, owning.vote_buttons(state)])
    decision = blocks.line(
        {"type": "user", "user_id": team.looks_back(state)}, blocks.text(f" {clip(team.decision_words(state), 300)}")
    )
    return Post(key, [decision, said, owning.look_back_buttons(state)])


def _answered(asking: Post, state: State) -> Retire:
    if state.last(team.LookedBack):
        return _retired(asking)
    return Retire(replace(asking, blocks=[blocks.line(blocks.text(tr("This vote has closed.")))]))


def _identity(passage: Passage, state: State) -> Json:
    if not passage.speaker:
        return {}
    avatar = state.classroom.avatar_of(passage.speaker)
    return {"username": passage.speaker.name, "icon_emoji" if avatar.startswith(":") else "icon_url": avatar}


def _retired(post: Post) -> Retire:
    return Retire(replace(post, blocks=post.blocks[:-1]))


def _needs_a_person(payload: Payload, state: State) -> bool:
    if isinstance(payload, events.Concluded) or state.out_of_budget:
        return isinstance(payload, events.Concluded | events.Failed) and not state.start.above
    return isinstance(payload, events.RoundHeld | events.Failed | events.Held | events.FloorGiven | events.Routed)


def _invitation(state: State, mention: bool) -> Json:
    if state.failure or (state.approvals.holds and mention):
        words = tr("This needs your attention.")
    elif state.goes_ahead_at:
        words = tr("Reply here. Otherwise it goes ahead in ten minutes, and says what it assumes.")
    elif state.asks_the_team:
        words = tr("The moderator asks the team. Reply here, or Resume to go on without an answer.")
    elif state.ended and state.start.above:
        words = tr("This goes as a report to the session above.")
    elif state.ended:
        words = tr("The verdict is in. Mention me in this thread to follow up.")
    elif state.verdict:
        approving = tr(" Approve decides for {option}.", option=state.verdict.option) if state.verdict.option else ""
        words = (
            tr("The verdict waits for an approver.")
            if state.classroom.approvers
            else tr("The verdict waits for a decision.")
        )
        words += approving
    elif state.approvals.request:
        words = tr("Round {round} is done. Approve goes on to the next.", round=state.round)
    else:
        words = tr("Reply to steer the next round.")
    if state.extendable:
        words += tr(" Extend budget goes on, up to {cap}.", cap=spending.cap(state.extended_budget))
    if not mention:
        return blocks.line(blocks.text(words))
    return blocks.line({"type": "user", "user_id": state.start.by.id}, blocks.text(f" {words}"))


def _reminder(state: State) -> Json:
    lapses = datetime.fromtimestamp(state.lapses_at or 0, UTC)
    people = state.classroom.approvers or [state.start.by.id]
    mentions = [part for user in people for part in ({"type": "user", "user_id": user}, blocks.text(" "))]
    return blocks.line(
        *mentions,
        blocks.text(
            tr(
                "This still waits for a decision, and lapses on {date} (UTC).",
                date=lapses.strftime(tr("%A %Y-%m-%d")),
            )
        ),
    )


def _reconciled(reconciled: events.Reconciled, state: State) -> list[Act]:
    earlier, answer = reconciled.earlier, [rich_text.block(passage.markdown) for passage in narrate(reconciled, state)]
    by = None if state.start.reopens and earlier == state.start.follows else reconciled.by.name
    marks = [MarkSuperseded(f"superseded.{earlier}", earlier, by)] if reconciled.supersedes else []
    return [Retire(Post(f"reconcile.{earlier}", answer)), *marks]


def _acknowledge(steered: events.Steered, state: State) -> list[Act]:
    name, key = steered.by.name, f"{state.seq}.noted"
    if not steered.message:  # Typed elsewhere, so the thread has not seen it.
        return [
            Post(
                key, [blocks.line(blocks.text(tr("{name} replied: ", name=name), bold=True), blocks.text(steered.text))]
            )
        ]
    noted = Post(
        key,
        [
            blocks.line(
                blocks.text(tr("Noted, {name}. {when_heard}", name=name, when_heard=when_heard(steered, state)).strip())
            )
        ],
    )
    return [noted if when_heard(steered, state) else React(steered.message, noted)]
