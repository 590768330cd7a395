"""Random classrooms, replies and clicks against the pure core: the fold, the mode and the actions."""

import asyncio
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from bot.narration.document import document
from bot.slack.views.card import Lookups, card
from bot.slack.views.posts import Post, Shown
from orchestration.base.errors import Refusal
from orchestration.engine.schedule import next_steps
from orchestration.log import ballots, events, steps
from orchestration.log.fold import fold, replay
from orchestration.log.verdict import Estimate, Usage
from orchestration.modes.debate.steps import Cast, Frame, Group, Speak, Summarize
from orchestration.modes.debate.verdict import verdict
from orchestration.modes.registry import define
from orchestration.people import actions
from tests.conftest import AGENTS
from tests.fakes import block_kit
from tests.orchestration.conftest import ANN

USAGE = Usage(calls=0, input_tokens=0, output_tokens=0, unconfirmed_tokens=0, cost=None)

classrooms = st.builds(
    lambda **keys: define(keys),
    agents=st.sampled_from([AGENTS[:1], AGENTS]),
    max_rounds=st.integers(1, 4),
    summarize_every=st.integers(0, 2),
    order=st.sampled_from(["parallel", "in_turn"]),
    approval=st.sampled_from(["never", "final", "every_round"]),
    stop_early=st.booleans(),
)


class Log:
    def __init__(self, classroom):
        models = {member.name: "m" for member in classroom.members}
        money = {
            "budget": classroom.budget,
            "estimate": Estimate(
                expected_tokens=1, most_tokens=2, expected_cost=None, most_cost=None, enough=classroom.budget
            ),
        }
        started = events.Started(
            by=ANN, question="A or B?", classroom_name="c", classroom=classroom, models=models, **money
        )
        self.events = [events.Event("1", "s", 1, 0, started)]
        self.state = replay(self.events)

    async def append(self, decide, event_id=None):
        if payload := decide(self.state):
            stored = events.from_stored(payload.model_dump(mode="json"))
            self.events.append(events.Event("", "s", self.state.seq + 1, 0, stored))
            self.state = fold(self.state, self.events[-1])


def result(step, state, random):
    match step:
        case steps.Record():
            return step.payload
        case Speak() | Summarize() | Frame() | Cast() if random.random() < 0.04:
            scope = random.choice(["session", "month", *(["agent"] if isinstance(step, Speak) else [])])
            return events.OutOfBudget(scope=scope, member=getattr(step, "agent", "Moderator"))
        case Speak() | steps.Conclude() if state.turns and not state.out_of_budget and random.random() < 0.05:
            return events.Overflowed(step=step.key, up_to=state.turns[-1].seq)
        case steps.Compact():
            return events.Compacted(covers=step.up_to, points=["So far."])
        case Frame():
            checkable = random.random() < 0.3
            return events.Framed(
                agent="Moderator", open_ended=False, options=["A", "B"], questions=[], checkable=checkable
            )
        case Cast():
            answer = random.choice(["A", "A", "A", "B", "C", None])
            return events.Balloted(count=step.count.seq, index=step.index, model="m", answer=answer)
        case Group():
            return events.Grouped(agent="Moderator", same=random.choice([{}, {"C": "B"}]))
        case Speak() if random.random() < 0.2:
            return events.Passed(agent=step.agent, task="turn", number=step.round, why="Down.")
        case Speak():
            said = {"text": f"Costs {random.randrange(9)} euros", "position": random.choice(["A", "B", "C", None])}
            return events.Spoke(agent=step.agent, round=step.round, model="m", heard=state.newest_note, **said)
        case steps.Answer():
            return events.Answered(agent=step.agent, note=step.note.seq, to=ANN, text="So.")
        case Summarize():
            return events.Summarized(
                agent="Moderator", round=step.round, agreed=[], refuted=[], disputed=["x y"], goal="g"
            )
    whole = dict(verdict(state, "No reply.")) | {"stop_reason": state.closed, "whiteboard": [], "usage": USAGE}
    return events.Concluded(agent="Moderator", verdict=whole)


async def play(log, random):
    def click():
        outcome = random.choice(["approve", "send_back", "send_back"])
        return random.choice(
            [
                lambda: actions.act(log, "interrupt", ANN),
                lambda: actions.act(log, "resume", ANN),
                lambda: actions.act(log, "extend", ANN, admin=True),
                lambda: actions.act(log, "wrap_up", ANN),
                lambda: actions.steer(log, ANN, random.choice(["More", "Ada?"])),
                lambda: actions.act(log, outcome, ANN, request=log.state.approvals.request or 0, note="Again"),
            ]
        )()

    for move in range(900):
        wanted = next_steps(log.state)
        assert wanted or log.state.status != "running", "a running session wants nothing"
        if move < 60 and (not wanted or random.random() < 0.2):
            with suppress(Refusal):
                await click()
        elif wanted:
            step = random.choice(wanted)
            await log.append(lambda state, step=step: result(step, state, random))
        else:
            return
    raise AssertionError("the session never came to rest")


@given(classrooms, st.randoms(use_true_random=True))
def test_every_session_comes_to_rest_within_its_limits_and_can_be_shown(classroom, random):
    log = Log(classroom)
    asyncio.run(play(log, random))
    state = log.state
    reopenings = sum(d.outcome == "sent_back" for d in state.payloads(events.Decided)) + sum(
        isinstance(e.payload, events.Extended) for e in log.events
    )
    assert state.round <= classroom.max_rounds + reopenings
    spoken = [(turn.payload.round, turn.payload.agent) for turn in state.turns]
    assert len(spoken) == len(set(spoken))
    assert all(len(count.ballots) <= ballots.MOST_BALLOTS for count in ballots.counts(state))
    if state.verdict and state.verdict.option:
        against = {
            agent
            for option, held in state.verdict.final_vote.items()
            if option != state.verdict.option
            for agent in held
        }
        assert against == {each.agent for each in state.verdict.dissent}

    shown, posts = Shown(replay(log.events[:1]), "thread"), []
    for event in log.events[1:]:
        shown, acts = shown.advance(event)
        posts += [act for act in acts if isinstance(act, Post)]
    assert len({post.key for post in posts}) == len(posts)
    assert not any(
        block_kit.problem(blocks) for blocks in (card(state, Lookups(USAGE))["blocks"], *(p.blocks for p in posts))
    )
    assert sum(len(block_kit.notified({"blocks": post.blocks})) for post in posts) <= 1
    assert document(log.events, USAGE).startswith("# A or B?")
