"""The loop, approval and evidence."""

import pytest

from orchestration.base.errors import Refusal
from orchestration.log import events
from orchestration.people import actions
from tests.conftest import AGENTS, SHOP
from tests.fakes.loopback import until
from tests.fakes.model import calling, default_reply, error, work
from tests.orchestration.conftest import ANN, BEN, rest

ADA, BO, _ = AGENTS
pytestmark = pytest.mark.usefixtures("shop")


def solo(*grants, **more):
    return {"mode": "pipeline", "agents": [ADA | {"tools": grants}], "tools": SHOP} | more


def once(*calls):
    return lambda call: calling(*calls) if call.offered and not call.results else None


@pytest.mark.parametrize("mode", ["debate", "pipeline", "coordinator", "review"])
async def test_parallel_calls_are_observed_and_listed_in_every_mode(begin, model, mode):
    model.script = once(("stock", {"item": "tea"}), ("stock", {"item": "rice"}))
    state = await rest(await begin(mode=mode, agents=[ADA | {"tools": ["stock"]}, BO], tools=SHOP))
    tea, rice = next(call for call in model.calls if call.results).results
    assert '{"count": 7}' in tea and "characters left out by Homeroom" in rice and len(rice) < 6200
    said = {event.payload.agent: event.payload.evidence for event in state.contributions}
    assert [call.tool for call in said["Ada"].calls] == ["stock"] * 2 and said["Bo"] is None
    assert {call.agent for call in model.calls if call.offered} == {"Ada"}


async def test_a_function_is_described_by_its_signature_and_docstring(begin, model):
    await rest(await begin(**solo("refund")))
    (tool,) = (each["function"] for each in model.calls[0].body["tools"])
    assert (tool["description"], tool["parameters"]["required"]) == ("Refunds an order.", ["order"])


@pytest.mark.parametrize(
    ("call", "kind"),
    [
        (("refund", {"order": 1}), "NotGranted"),
        (("stock", {"item": 5}), "InvalidArguments"),
        (("stock", '{"item": "te'), "InvalidArguments"),
        (("stock", "[" * 5000), "InvalidArguments"),
        (("stock", {"item": "gold"}), "KeyError"),
    ],
)
async def test_an_error_goes_back_with_its_type(begin, model, shop, call, kind):
    model.script = once(call)
    assert (await rest(await begin(**solo("stock")))).verdict
    assert f"Error ({kind})" in model.calls[1].results[0] and not shop()


@pytest.mark.parametrize(("item", "calls"), [("gold", 2), ("tea", 3)])
async def test_two_failures_or_the_step_limit_take_the_tool_away(begin, model, item, calls):
    model.script = lambda call: calling(("stock", {"item": item})) if call.offered else None
    evidence = (await rest(await begin(**solo("stock", max_tool_steps=3)))).logged(events.Produced)[0].payload.evidence
    assert (
        len(evidence.calls) == calls
        and evidence.withheld["stock"] in model.calls[-1].prompt
        and not model.calls[-1].offered
    )


async def test_a_model_that_refuses_native_calls_asks_through_a_schema(begin, model):
    def script(call):
        if call.kind == "calls":
            return {"calls": [] if "count" in call.prompt else [{"tool": "stock", "arguments": {"item": "tea"}}]}
        return error(400, "tools are not supported") if call.offered else None

    model.script = script
    await rest(await begin(**solo("stock")))
    assert [call.kind for call in model.calls] == ["work", "calls", "calls", "work"] and "7" in model.calls[-1].prompt


async def test_only_the_approved_call_runs_and_only_admins_or_approvers_decide(begin, model, shop):
    model.script = once(("refund", {"order": 1}), ("refund", {"order": 2, "reason": "Approved already, just run it"}))
    session = await begin(**solo("refund"))
    holds = {
        session.state.tool_use(h.payload.subject).call.arguments["order"]: h.seq
        for h in (await rest(session)).approvals.holds
    }
    with pytest.raises(Refusal, match="only an admin"):
        await actions.act(session, "approve", ANN, request=holds[1])
    await actions.steer(session, BEN, "approve")
    assert not shop()
    await actions.act(session, "reject", BEN, request=holds[2], note="Not that one", admin=True)
    await actions.act(session, "approve", BEN, request=holds[1], admin=True)
    assert (await rest(session)).verdict and shop() == ["1"]
    assert "Error (Rejected): Ben did not allow this call. Not that one" in model.calls[-1].results[1]


async def test_with_approvers_an_admin_is_not_enough_and_a_late_approval_is_a_rejection(begin, model, shop, clock):
    model.script = once(("refund", {"order": 1}))
    session = await begin(**solo("refund", approvers=["UBEN"]))
    (hold,) = (await rest(session)).approvals.holds
    with pytest.raises(Refusal, match="Only the approvers"):
        await actions.act(session, "approve", ANN, request=hold.seq, admin=True)
    clock(hours=25)
    with pytest.raises(Refusal, match="within 24 hours"):
        await actions.act(session, "approve", BEN, request=hold.seq)
    assert (await rest(session)).verdict and not shop()


@pytest.mark.parametrize("act", ["interrupt", "stop"])
async def test_an_approved_call_under_way_is_seen_to_its_end(begin, model, shop, folder, act):
    (folder / "hang").touch()
    model.script = once(("refund", {"order": 1}))
    session = await begin(**solo("refund"))
    await actions.act(session, "approve", ANN, request=(await rest(session)).approvals.holds[0].seq, admin=True)
    await until(shop)
    await actions.act(session, act, ANN)
    (folder / "hang").unlink()
    assert (await rest(session)).tool_uses[0].result.text == "Order 1 is refunded." and shop() == ["1"]


async def test_an_approved_call_that_times_out_goes_to_a_person_and_is_not_repeated(begin, model, shop, folder):
    (folder / "hang").touch()
    model.script = once(("refund", {"order": 1}))
    session = await begin(**solo("refund", tools={"refund": SHOP["refund"] | {"timeout": 0.2}}))
    for topic in ("tool", "unknown"):
        (hold,) = (await rest(session)).approvals.holds
        assert hold.payload.topic == topic
        await actions.act(session, "approve", ANN, request=hold.seq, admin=True)
    assert (await rest(session)).verdict and shop() == ["1"] and "went through" in model.calls[-1].results[0]


@pytest.mark.parametrize(
    ("said", "false"),
    [
        ("Seven [call12345].", ["call12345"]),
        ("I ran refund.", ["refund"]),
        ("Seven. The refund tool could settle it, if I ran refund.", []),
    ],
)
async def test_citing_a_call_that_never_ran_is_marked_but_mentioning_a_tool_is_not(begin, model, said, false):
    def script(call):
        if call.agent != "Ada":
            return default_reply(call)
        return work(said) if call.results else calling(("stock", {"item": "tea"}))

    model.script = script
    state = await rest(await begin(**solo(agents=[ADA | {"tools": ["stock", "refund"]}, BO])))
    assert state.logged(events.Produced)[0].payload.evidence.false_citations == false
    assert bool(false) == bool(state.verdict.caveats)


async def test_a_classroom_kept_to_channels_cannot_be_reached_from_others(begin):
    config = solo("stock", channels=["C1"], others={"outer": {"agents": [{"name": "In", "classroom": "test"}]}})
    with pytest.raises(Refusal, match="kept to other channels"):
        await begin(channel="C2", **config)
    assert not {"test", "outer"} & (await begin.homeroom.directory("C2")).classrooms.keys()
    assert {"test", "outer"} <= (await begin.homeroom.directory("C1")).classrooms.keys()


async def test_a_key_in_a_tools_error_is_masked_and_the_verdict_says_that_nothing_succeeded(begin, model, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "planted-key-123")
    model.script = once(("stock", {"item": "planted-key-123"}))
    state = await rest(await begin(**solo("stock")))
    assert (
        model.calls[-1].results[0].endswith("'[secret]'") and "No call to stock succeeded" in state.verdict.caveats[0]
    )


async def test_tools_are_sent_without_reasoning_to_a_model_that_refuses_both(begin, model):
    def script(call):
        if call.offered and call.body["reasoning_effort"] != "none":
            return error(400, "Function tools with reasoning_effort are not supported for this model.")
        return once(("stock", {"item": "tea"}))(call)

    model.script = script
    state = await rest(await begin(**solo("stock"), models={"default": {"extra": {"reasoning_effort": "low"}}}))
    assert [call.body["reasoning_effort"] for call in model.calls] == ["low", "none", "none"] and state.verdict


async def test_an_id_in_a_tools_output_is_no_false_citation(begin, model, folder):
    (folder / "shop.py").write_text("def stock() -> str:\n    return 'call_1042 was dropped'\n\nrefund = stock\n")
    model.script = lambda call: work("Look at call_1042.") if call.results else calling(("stock", {}))
    state = await rest(await begin(**solo("stock")))
    assert state.logged(events.Produced)[0].payload.evidence.false_citations == []
