import asyncio
import json
import re
import sys
from pathlib import Path

import pytest
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from orchestration.prompts import prompt
from tests.bot.conftest import only
from tests.conftest import AGENTS, SHOP
from tests.fakes.loopback import serve, until
from tests.fakes.model import calling, completion, default_reply, error, turn

pytestmark = only("none")


async def test_launch_is_idempotent_and_the_list_pages_and_filters(bot, api):
    await bot.start()
    once = {"json": {"question": "计费 100%?"}, "headers": {"Idempotency-Key": "k"}}
    ids = {report["id"] for report in await asyncio.gather(*(api("POST", "/api/sessions", **once) for _ in range(3)))}
    await api("POST", "/api/sessions", 409, json={"question": "Another?"}, headers=once["headers"])
    ids |= {(await api.ask(f"Search {n}?"))["id"] for n in range(2)}
    first = await api("GET", "/api/sessions?limit=2")
    second = await api("GET", f"/api/sessions?limit=2&cursor={first['next']}")
    assert sorted(each["id"] for each in first["items"] + second["items"]) == sorted(ids) and second["next"] is None
    for query, found in (("q=计费", 1), ("q=%25", 1), ("q=SEARCH&classroom=test", 2), ("status=failed", 0)):
        assert len((await api("GET", f"/api/sessions?{query}"))["items"]) == found


async def test_the_stream_resumes_and_ends_with_the_session(bot, api, configure):
    configure(approval="never")
    await bot.start()
    session = (await api.ask())["id"]
    stream = await api("GET", f"/api/sessions/{session}/stream", headers={"Last-Event-ID": "4"})
    whole = await api("GET", f"/api/sessions/{session}/export?format=json")
    assert [json.loads(data) for data in re.findall(r"event: event\ndata: (.*)", stream)] == whole["events"][4:]
    assert stream.endswith("event: end\ndata: {}\n\n")


async def test_a_turn_opens_with_its_exact_messages_and_retries_after_the_template_changes(
    bot, api, model, monkeypatch
):
    replies = iter(
        [lambda: error(500), lambda: "Not JSON", lambda: completion(json.dumps(turn("So.")), reasoning_content="Hmm")]
    )
    model.script = lambda call: next(replies)() if (call.agent, call.round) == ("Ada", 2) else None
    await bot.start()
    session = (await api.ask())["id"]
    monkeypatch.setattr(prompt, "_RULES", "Changed.")
    seq = [each["seq"] for each in await api.events(session, "spoke") if each["sender"] == "Ada"][-1]
    attempts = (await api("GET", f"/api/sessions/{session}/turns/{seq}"))["attempts"]
    assert [each["parameters"] | {"messages": each["messages"]} for each in attempts] == [
        call.body for call in model.of("turn", "Ada", 2)
    ]
    assert [(a["retry"], bool(a["error"]), a["reasoning"]) for a in attempts] == [
        (False, True, ""),
        (True, False, ""),
        (True, False, "Hmm"),
    ]
    assert not any(call.body.get("stream") for call in model.calls)


async def test_a_fork_takes_a_turn_again_and_leaves_the_original(bot, api, model, configure, stored):
    configure(models={"other": {"model": "other"}})
    await bot.start()
    session = (await api.ask("Zanzibar or Timbuktu?"))["id"]
    before, calls = await api("GET", f"/api/sessions/{session}/export?format=json"), len(model.calls)
    early, *_, last = await api.events(session, "spoke")
    change = {"seq": last["seq"], "instruction": "Assume no budget", "role": "Counts cents.", "model": "other"}
    await api("POST", f"/api/sessions/{session}/forks", 409, json=change | {"model": "missing"})
    fork = await api.at_rest((await api("POST", f"/api/sessions/{session}/forks", json=change))["id"])
    again, *_ = model.calls[calls:]
    assert (again.agent, again.body["model"]) == (last["sender"], "other") and "Counts cents." in again.prompt
    assert (
        "Assume no budget" in again.prompt
        and fork["usage"]["calls"] == len(model.calls) - calls
        and fork["forked_from"] == session
    )
    assert await api("GET", f"/api/sessions/{session}/export?format=json") == before
    assert (await api("GET", f"/api/sessions/{fork['id']}/turns/{early['seq']}"))["attempts"]
    await api("DELETE", f"/api/sessions/{session}")
    await api("GET", f"/api/sessions/{fork['id']}", 404)
    assert b"Zanzibar" not in stored()


async def test_a_fork_never_repeats_a_side_effect_by_itself(bot, api, model, configure, shop):
    tools = {"refund": SHOP["refund"] | {"safe": True}}
    configure(mode="pipeline", agents=[AGENTS[0], AGENTS[1] | {"tools": ["refund"]}], tools=tools)
    model.script = lambda call: calling(("refund", {"order": 1})) if call.offered and not call.results else None
    await bot.start()
    session = (await api.ask())["id"]
    for product, waits_for in zip(await api.events(session, "produced"), ("tool", "verdict"), strict=True):
        fork = await api.at_rest(
            (await api("POST", f"/api/sessions/{session}/forks", json={"seq": product["seq"]}))["id"]
        )
        assert [each["topic"] for each in fork["waiting_for"]] == [waits_for] and shop() == ["1"]


async def test_a_fork_of_a_nested_step_starts_its_own_session(bot, api, configure):
    configure(
        mode="pipeline",
        agents=[{"name": "Part", "classroom": "inner"}],
        others={"inner": {"agents": AGENTS, "max_rounds": 1}},
    )
    await bot.start()
    original = await api.ask()
    (product,) = await api.events(original["id"], "produced")
    fork = await api.at_rest(
        (await api("POST", f"/api/sessions/{original['id']}/forks", json={"seq": product["seq"]}))["id"]
    )
    assert fork["verdict"] and len({*fork["children"], *original["children"]}) == 2


async def test_the_web_takes_over_a_terminal_session_only_once_it_acts_on_it(bot, api, cli):
    waiting = json.loads((await cli("ask", "Postgres or DynamoDB?", "--json"))[1])
    await bot.start()
    decision = {"request": waiting["waiting_for"][0]["request"], "outcome": "sent_back", "note": "Again"}
    await api("POST", f"/api/sessions/{waiting['id']}/decisions", json=decision)
    assert (await api.at_rest(waiting["id"]))["rounds"] == 3


@pytest.mark.parametrize("wrong", [{"moderator": {"briefing": 0}}, {"max_rounds": "3"}, {"stop_early": 0}])
async def test_a_classroom_of_the_wrong_types_is_refused(bot, api, wrong):
    await bot.start()
    definition = {"agents": [{"name": "Ada", "role": "r"}]}
    refusal = await api("PUT", "/api/classrooms/mine", 422, json=definition | wrong)
    assert next(iter(wrong)) in str(refusal)
    assert (await api("PUT", "/api/classrooms/mine", json=definition))["version"] == 1


async def test_classrooms_round_trip_through_yaml_with_their_tools(bot, api, configure, shop):
    configure(tools=SHOP)
    await bot.start()
    text = "classrooms:\n  outer: {agents: [{name: In, classroom: 店}]}\n"
    text += "  店: {agents: [{name: Ada, role: r, tools: [%s]}]}"
    assert "no “refnd”" in (await api("POST", "/api/classrooms", 409, json={"yaml": text % "refnd"}))["detail"]
    await api("GET", "/api/classrooms/outer", 404)
    await api("POST", "/api/classrooms", json={"yaml": text % "refund"})
    before, exported = await api("GET", "/api/classrooms/店"), await api("GET", "/api/classrooms/店/yaml")
    await api("POST", "/api/classrooms", 409, json={"yaml": exported})
    (after,) = await api("POST", "/api/classrooms", json={"yaml": exported, "replace": True})
    assert after == before | {"version": 2} and after["definition"]["agents"][0]["tools"] == ["refund"]
    await api("PUT", "/api/classrooms/店?version=1", 409, json=after["definition"])
    await api("DELETE", "/api/classrooms/店", 409)
    await api("DELETE", "/api/classrooms/decision", 409)
    assert {tool["name"] for tool in await api("GET", "/api/tools")} == {"refund", "stock", "python"}


async def test_audit_and_metrics(bot, api, model):
    failures = iter([error(504)])
    model.script = lambda call: (
        next(failures, None) if call.kind == "frame" else default_reply(call) | {"argument": "Agreed."}
    )
    await bot.start()
    for outcome in ("approved", "rejected"):
        report = await api.ask()
        await api(
            "POST",
            f"/api/sessions/{report['id']}/decisions",
            json={"request": report["waiting_for"][0]["request"], "outcome": outcome},
        )
    acts = (await api("GET", "/api/audit"))["items"]
    assert [(act["by"]["id"], act["what"].split()[0]) for act in acts if act["session"]] == [
        ("operator", word) for word in ("Rejected", "Started", "Approved", "Started")
    ]
    metrics = await api("GET", "/api/metrics")
    assert (metrics["completion_rate"], metrics["approved_share"], metrics["stop_reasons"]) == (
        1,
        0.5,
        {"max_rounds": 2},
    )
    assert (metrics["retry_tokens"], metrics["echo_tokens"], metrics["agents"][0]["mean_confidence"]) == (
        120,
        720,
        pytest.approx(0.7),
    )
    assert 'homeroom_agent_calls{agent="Ada"} 4.0' in await api("GET", "/metrics")


async def test_a_session_is_one_trace_with_no_text(bot, api, monkeypatch, cli):
    bodies = []

    async def collect(request):
        bodies.append(await request.read())
        return web.Response()

    (app := web.Application()).router.add_post("/v1/traces", collect)
    runner, address = await serve(app)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", address)
    await cli("ask", "Zanzibar or Timbuktu?", "--yes")
    await runner.cleanup()
    batches = (each for body in bodies for each in ExportTraceServiceRequest.FromString(body).resource_spans)
    spans = [span for batch in batches for scope in batch.scope_spans for span in scope.spans]
    (root,) = (span for span in spans if not span.parent_span_id)
    assert {(span.trace_id, span.parent_span_id) for span in spans if span != root} == {(root.trace_id, root.span_id)}
    assert sum(span.name == "chat small" for span in spans) == 11 and not re.search(
        b"Zanzibar|measured", b"".join(bodies)
    )


@pytest.mark.external
async def test_schemathesis_finds_no_fault(bot, api, folder):
    await bot.start()
    session = (await api.ask())["id"]
    fixed = f'[parameters]\nsession_id = "{session}"\n"path.seq" = 4\n'
    fixed += '[[operations]]\ninclude-name = "DELETE /api/sessions/{session_id}"\nenabled = false\n'
    (folder / "schemathesis.toml").write_text(fixed)
    process = await asyncio.create_subprocess_exec(
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{bot.address}/api/openapi.json"),
        *("-H", f"Authorization: Bearer {bot.access.token}", "--seed", "1", "--max-examples", "15"),
        *("--phases", "examples,coverage,fuzzing", "--exclude-path-regex", "stream$", "--no-color"),
        # A value that fits the schema can still be refused, as an unknown classroom or a clash of names is.
        *("--exclude-checks", "positive_data_acceptance"),
        stdout=asyncio.subprocess.PIPE,
    )
    output = (await process.communicate())[0].decode()
    assert process.returncode == 0, output
    assert await until(bot.healthy)


async def test_the_verdict_alone_can_be_taken_again_on_another_model(bot, api, model, configure):
    configure(models={"other": {"model": "other"}})
    await bot.start()
    session = (await api.ask())["id"]
    (verdict,), calls = await api.events(session, "concluded"), len(model.calls)
    fork = await api("POST", f"/api/sessions/{session}/forks", json={"seq": verdict["seq"], "model": "other"})
    assert (await api.at_rest(fork["id"]))["verdict"]
    assert [(call.kind, call.body["model"]) for call in model.calls[calls:]] == [("verdict", "other")]
    page = await api("GET", f"/api/sessions/{session}/events?limit=2")
    assert (await api("GET", f"/api/sessions/{session}/events?cursor={page['next']}"))["items"][0]["seq"] == 3
