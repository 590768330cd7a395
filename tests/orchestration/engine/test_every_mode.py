"""Random classrooms, replies, clicks and crashes, on the real runner, door and database."""

import asyncio
import random
from collections import Counter
from contextlib import suppress

import pytest

from bot.app import planning
from bot.app.ask import Ask
from bot.narration.document import document
from bot.slack.views.card import Lookups, card
from bot.slack.views.posts import Post, Shown
from orchestration.base.errors import Refusal
from orchestration.log import events
from orchestration.log.fold import replay
from orchestration.modes.registry import without_foreign_keys
from orchestration.people import actions
from orchestration.reports.report import report
from tests.fakes import block_kit
from tests.fakes.model import error
from tests.orchestration.conftest import ANN, FAMILIES, attend, rest

MODES = ("debate", "pipeline", "coordinator", "review", "auto")
TEXTS = ["", "T1", "T2", "budget", "Costs 900 euros", "Costs 40k euros a year", "Ada", "<!here> ```", "需要事务 3 次"]


def classroom(chance, mode, inner=None):
    agents = [{"name": name, "role": "Works."} for name in ("Ada", "Bo", "Cy")[: chance.randint(2, 3)]]
    for index, agent in enumerate(agents):
        keys = {"budget": {"tokens": chance.choice([100, 6000])}, "skills": ["sql"]}
        if mode == "pipeline":
            keys |= {"approval": True, "after": []}
        if mode == "debate" and index:
            keys |= {"can_speak": False, "max_consecutive": 1}
        if inner and chance.random() < 0.4:
            agent["classroom"] = inner
        elif mode == "debate":
            keys |= {"can_interrupt": True, "subscribe": {"kinds": ["answer"]}}
        elif mode in ("pipeline", "review") and not index:
            keys["output"] = {"properties": {"n": {"type": "number", "maximum": 0.5}}, "required": ["n"]}
        agent |= {key: value for key, value in keys.items() if chance.random() < (0.1 if key == "budget" else 0.3)}
    choices = {
        "order": ["parallel", "in_turn", "chosen"],
        "approval": ["never", "final", "every_round"],
        "max_rounds": [1, 2, 3],
        "parallel": [True, False],
        "read_back": [True, False],
        "whiteboard": [None, {"amount": 1000}],
        "budget": [{"tokens": 9000}, {"tokens": 200_000}, {"tokens": 200_000}],
    }
    chosen = {key: chance.choice(values) for key, values in choices.items()}
    return without_foreign_keys({"mode": mode, "agents": agents} | chosen)


def anything(chance, schema):
    if "enum" in schema:
        return chance.choice(schema["enum"])
    match schema["type"]:
        case "object":
            return {name: anything(chance, inner) for name, inner in schema["properties"].items()}
        case "array":
            return [anything(chance, schema["items"]) for _ in range(chance.randint(0, 2))]
        case "string":
            return chance.choice(TEXTS)
    return chance.random() < 0.5 if schema["type"] == "boolean" else chance.choice([0.3, 0.9, 1])


async def click(chance, session):
    state = session.state
    acts = [
        lambda: actions.act(session, "interrupt", ANN),
        lambda: actions.act(session, "resume", ANN),
        lambda: actions.act(session, "wrap_up", ANN),
        lambda: actions.steer(session, ANN, chance.choice(["More", "Ada?"])),
        lambda: actions.act(session, "extend", ANN, admin=True),
        lambda: actions.act(session, "stop", ANN),
    ]
    with suppress(Refusal):
        if state.approvals.open_requests and chance.random() < 0.8:
            (outcome,) = chance.choices(["approve", "send_back", "reject"], [5, 3, 1])
            await actions.act(session, outcome, ANN, request=chance.choice(state.approvals.open_requests), note="Again")
        else:
            await chance.choices(acts, [3, 9 if state.status != "running" else 1, 2, 4, 2, 0.5])[0]()


def check(session, usage):
    state, log = session.state, session.events
    assert replay(log) == state and "fault of its own" not in str([event.payload for event in log])
    assert state.status != "running", "it has come to rest, and needs nobody"
    reopened = sum(isinstance(event.payload, events.Extended | events.Decided) for event in log)
    assert state.round <= state.classroom.max_rounds + reopened
    assert usage.input_tokens + usage.output_tokens <= max(state.budget.tokens, state.start.budget.tokens)
    assert (
        max(Counter((t.payload.round, t.payload.agent) for t in state.turns if t.payload.cut_in).values(), default=0)
        <= 1
    )
    assert not (state.ended and any(child.open for child in state.children))
    for display in ("thread", "quiet"):
        shown, posts = Shown(replay(log[:1]), display), []
        for event in log[1:]:
            shown, acts = shown.advance(event)
            posts += [act for act in acts if isinstance(act, Post)]
            assert not block_kit.problem(card(shown.state, Lookups(usage))["blocks"])
        assert len({post.key for post in posts}) == len(posts) and not any(block_kit.problem(p.blocks) for p in posts)
        assert sum(len(block_kit.notified({"blocks": post.blocks})) for post in posts) <= 1
    assert document(log, usage) and report(state, usage).status == state.status


@pytest.mark.parametrize("seed", range(30))
async def test_every_session_ends_or_waits_on_a_person_within_its_limits(model, configure, open_app, seed):
    chance, luck = random.Random(seed), random.Random(seed)
    inner = classroom(chance, chance.choice(MODES[:4]))
    configure(
        others={"inner": inner}, models={"default": {"max_tokens": 100}}, **classroom(chance, MODES[seed % 5], "inner")
    )

    def script(call):
        if (roll := luck.random()) < 0.06:
            return error(404) if roll < 0.03 else "Just words."
        return anything(luck, call.body["response_format"]["json_schema"]["schema"])

    model.script = script
    homeroom = await open_app()
    started = planning.plan(homeroom, await homeroom.directory("C1"), Ask("A or B?"), ANN, admin=True, channel="C1")
    # Past the check at the launch, so that a small budget runs out at every point of a session.
    session = await homeroom.sessions.create(started, "launch")
    running = attend(homeroom, session)
    try:
        for _ in range(12):
            family, goal = FAMILIES[session.id], len(model.calls) + chance.randint(0, 6)
            while len(model.calls) < goal and not family.at_rest:
                await asyncio.sleep(0.003)
            if chance.random() < 0.3:  # A crash: all that is left is the database.
                running.cancel()
                await asyncio.gather(running, return_exceptions=True)
                homeroom = await open_app()
                running = attend(homeroom, session := await homeroom.sessions.get(session.id))
            else:
                await click(chance, chance.choice([session, *family.sessions.values()]))
        await asyncio.sleep(0.05)
        await homeroom.sessions.refresh_held()
        await rest(session)
        other = await open_app()
        for each in await homeroom.sessions.family(session):
            check(each, await homeroom.ledger.usage(each.id))
            assert (await other.sessions.get(each.id)).state == each.state
    finally:
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)
