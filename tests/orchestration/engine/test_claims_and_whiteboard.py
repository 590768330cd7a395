"""Claims and the whiteboard."""

import pytest

from orchestration.log import claims, events
from orchestration.people import actions
from tests.conftest import AGENTS
from tests.fakes.loopback import until
from tests.fakes.model import work
from tests.orchestration.conftest import ANN, rest

ADA, BO, CY = AGENTS
LOAD = "Peak load is 900 writes per second"
SIDE_BY_SIDE = {"mode": "pipeline", "agents": [ADA, BO | {"after": []}, CY | {"after": ["Ada", "Bo"]}]}


@pytest.mark.parametrize(
    ("claimed", "label"),
    [
        (LOAD, "fact, from the question"),
        ("Peak load is 9,000 writes per second", "Ada's estimate"),
        ("Postgres is the safer store", "Ada's opinion"),
    ],
)
async def test_only_code_calls_a_claim_a_fact(begin, model, claimed, label):
    claim = {"text": claimed, "mark": "fact", "source": "Postgres database studies"}
    model.script = lambda call: work("Sums.", claims=[claim]) if call.agent == "Ada" else None
    state = await rest(await begin(f"{LOAD}. Which database?", mode="pipeline"))
    assert [claims.label(each) for each in state.claims] == [label]
    assert label in model.of("work", "Bo")[0].prompt and "database studies" not in state.verdict.model_dump_json()


async def clash(begin, model, keep, values=("9,000 euros", "12k euros"), **rules):
    """Ada and Bo write one key at once, and Ada's write lands first."""
    release = model.hold(lambda call: (call.kind, call.agent) == ("work", "Bo"))
    written = dict(zip(("Ada", "Bo"), values, strict=True))

    def script(call):
        if call.kind == "keep":
            return {"keep": keep[call.agent], "why": "Closer to the quote."}
        return (
            work("Sums.", claims=[{"text": written[call.agent], "key": "Q3 budget"}]) if call.agent in written else None
        )

    model.script = script
    session = await begin(**SIDE_BY_SIDE, whiteboard=rules)
    await until(lambda: session.state.logged(events.Produced) and model.in_flight)
    release.set()
    await rest(session)
    return session


@pytest.mark.parametrize(
    ("keep", "value", "version"),
    [
        ({"Bo": "current"}, "9,000 euros", 1),
        ({"Bo": "proposed", "Moderator": "current"}, "9,000 euros", 1),
        ({"Bo": "proposed", "Moderator": "proposed"}, "12k euros", 2),
    ],
)
async def test_a_stale_write_is_reread_and_a_real_conflict_goes_to_the_moderator(begin, model, keep, value, version):
    entry = (await clash(begin, model, keep, amount=50_000)).state.board.entries()["q3 budget"]
    assert [call.agent for call in model.of("keep")] == list(keep)
    assert entry.version == version and value in entry.claim.text and value in model.of("work", "Cy")[0].prompt


@pytest.mark.parametrize("rules", [{"high_stakes": ["Budget"]}, {"amount": 10_000}])
async def test_a_high_stakes_conflict_goes_to_a_person(begin, model, rules):
    session = await clash(begin, model, {"Bo": "proposed"}, **rules)
    assert not model.of("work", "Cy") and session.state.board.entries()["q3 budget"].author == "Ada"
    await actions.act(session, "approve", ANN, request=session.state.approvals.holds[0].seq)
    (entry,) = (await rest(session)).verdict.whiteboard
    assert (entry.author, entry.version) == ("Bo", 2)


async def test_the_same_value_twice_is_no_conflict(begin, model):
    await clash(begin, model, {}, values=("9,000 euros", "9,000 Euros."))
    assert not model.of("keep")


async def test_an_expired_entry_is_not_offered_as_fact(begin, model, clock):
    rate = {"text": "The rate is 1.08", "key": "rate", "expires_hours": 1}
    model.script = lambda call: work("Sums.", claims=[rate]) if call.agent == "Ada" else None
    session = await begin("The rate is 1.08. What is due?", mode="pipeline", agents=[ADA, BO | {"approval": True}, CY])
    hold = (await rest(session)).approvals.holds[0]
    clock(hours=2)
    await actions.act(session, "approve", ANN, request=hold.seq)
    await rest(session)
    assert "[fact, from the question" in model.of("work", "Bo")[0].prompt
    assert "[expired, by Ada" in (cy := model.of("work", "Cy")[0].prompt) and "[fact" not in cy
