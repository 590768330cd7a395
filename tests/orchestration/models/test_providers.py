"""What real providers send, each replayed from a fake."""

import json

import pytest
from aiohttp import web

from orchestration.log.events import Compacted
from orchestration.models import door, failures
from orchestration.models.catalog import Catalog
from orchestration.models.errors import TooLong
from orchestration.models.ledger import Payer
from orchestration.models.prices import Tokens
from orchestration.models.requests import Request
from orchestration.people import actions
from tests.conftest import AGENTS, SHOP
from tests.fakes.model import KEY, calling, completion, default_reply, error, turn, usual_text
from tests.orchestration.conftest import ANN, rest
from tests.orchestration.models.test_models import GOOD, ada_says, adas_turn

CLERK = {"mode": "pipeline", "tools": SHOP, "agents": [AGENTS[0] | {"tools": ["stock", "refund"]}]}
ASK_STOCK = ("stock", {"item": "tea"})


def changed(response, **fields):
    return web.json_response(json.loads(response.body) | fields)


def events(*chunks):
    body = ": OPENROUTER PROCESSING\n\n" + "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
    return web.Response(text=body + "data: [DONE]\n\n", content_type="text/event-stream")


async def watched(begin, model, **classroom):
    release = model.hold(lambda call: call.kind == "frame")
    session = await begin(**classroom)
    with begin.homeroom.live.watching(session.id):
        release.set()
        return await rest(session)


def thinker(needs):
    def script(call):
        if (limit := call.body["max_tokens"]) < needs:
            return completion("", "length", (500, limit), reasoning_content="Hmm.")
        return completion(usual_text(call), usage=(500, needs), reasoning_content="Hmm.")

    return script


@pytest.mark.parametrize(
    ("name", "needs", "calls"), [("deepseek-flash", 5000, 11), ("small", 5000, 12), ("small", 9000, 23)]
)
async def test_a_model_that_reasons_at_length_gets_its_turns(begin, model, monkeypatch, name, needs, calls):
    monkeypatch.setenv("HOMEROOM_MODEL", name)
    model.script = thinker(needs)
    state = await rest(await begin(**({"budget": {"usd": 2}} if needs > 8000 else {})))
    assert (len(state.turns), state.verdict.caveats, len(model.calls)) == (6, [], calls)
    assert model.calls[-1].body["reasoning_effort"] == "low"


async def test_an_output_limit_that_is_set_holds_and_is_named(begin, model):
    model.script = thinker(5000)
    state = await rest(await begin(models={"default": {"max_tokens": 900}}))
    assert "Its reasoning used up the output limit" in state.failure and len(model.of("turn")) == 3
    assert {call.body["max_tokens"] for call in model.calls} == {900}


@pytest.mark.parametrize(("tells", "cut_to"), [(True, 2050), (False, 2050), (False, 4096)])
async def test_a_prompt_that_ollama_cuts_is_sent_again_within_the_window(begin, model, monkeypatch, tells, cut_to):
    monkeypatch.setenv("HOMEROOM_MODEL", "deepseek-r1:8b")
    model.loaded = [{"name": "deepseek-r1:8b", "context_length": 4096}] * tells

    def script(call):
        tokens, reply = len(call.prompt.split()) + 100, default_reply(call)
        if call.kind == "turn":
            reply["argument"] = "Cut." if tokens > 4096 else f"{call.agent} {call.round}: " + "it is so " * 500
        response = completion(json.dumps(reply), usage=(cut_to if tokens > 4096 else tokens, 20))
        return changed(response, system_fingerprint="fp_ollama")

    model.script = script
    state = await rest(await begin(max_rounds=3, stop_early=False))
    assert len(state.turns) == 9 and "Cut." not in [each.payload.text for each in state.turns]
    assert state.logged(Compacted) and state.verdict.usage.cost == 0


@pytest.mark.parametrize(
    ("address", "name", "free"),
    [
        ("http://gpu-box:11434", "deepseek-r1", True),
        ("http://localhost:8080/v1", "SmolLM3-3B.gguf", True),
        ("http://localhost:4000/v1", "gpt-4o-mini", False),
        ("http://localhost:11434/v1", "gpt-oss:120b-cloud", False),
    ],
)
def test_a_model_on_ones_own_machine_is_free_but_not_one_behind_a_proxy(address, name, free):
    found = Catalog({}, {"OPENAI_BASE_URL": address, "HOMEROOM_MODEL": name}).get("default")
    assert (found.cost(Tokens(1000, 1000)) == 0) == free and found.base_url.endswith("/v1")


def gemini(status, message):
    return web.json_response([{"error": {"code": status, "message": message}}], status=status)


@pytest.mark.parametrize(
    ("response", "said", "attempts"),
    [
        (lambda: error(429, type="insufficient_quota", code="credit_balance_exhausted"), "out of credit", 1),
        (lambda: error(400, "Your credit balance is too low to access the Anthropic API."), "out of credit", 1),
        (lambda: error(200, "Rate limit exceeded", code=429), "over its rate limit", 6),
        (lambda: error(200, "Slow down", code="rate_limit_exceeded"), "over its rate limit", 6),
        (lambda: error(401, "Your IP is not authorized"), "Your IP is not", 1),
        (lambda: error(200, "Provider error", code=502, metadata={"raw": "Overloaded"}), "Overloaded", 3),
        (lambda: completion('{"options": ["A"], "questions": [', "error"), "broke off its reply", 3),
        (lambda: error(403, "Country, region, or territory not supported"), "“Country, region", 1),
        (lambda: error(403, "It requires moderation. Your input was flagged"), "content filter of small", 1),
        (lambda: error(400, "The response was filtered", code="content_filter"), "content filter of small", 1),
        (lambda: gemini(400, "API key not valid. Please pass a valid API key."), "Check OPENAI_API_KEY", 1),
        (lambda: error(404, "model 'small' not found, try pulling it first"), "try pulling it", 1),
    ],
)
async def test_an_error_names_its_real_cause(begin, model, response, said, attempts):
    model.script = lambda call: response()
    assert said in (await rest(await begin())).failure and len(model.calls) == attempts


@pytest.mark.parametrize(
    "last",
    [
        {"error": {"code": 429, "message": "Slow down"}, "choices": [{"delta": {}, "finish_reason": "error"}]},
        {"choices": [{"delta": {}, "finish_reason": "error"}]},
        {"choices": []},
    ],
)
async def test_half_a_streamed_reply_is_never_used(begin, model, last):
    half = {"choices": [{"delta": {"content": '{"argument": "Half", "position": "Postgres"'}}]}
    model.script = ada_says(events(half, last), GOOD)
    state = await watched(begin, model)
    assert adas_turn(state).text == "Ledgers need transactions." and state.verdict.usage.unconfirmed_tokens > 2000


async def test_content_may_be_a_list_of_parts_in_a_stream_too(begin, model):
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "Secret"}]}, {"type": "text", "text": GOOD}]
    chunks = [{"choices": [{"delta": {"content": [part]}}]} for part in parts]
    model.script = ada_says(events(*chunks, {"choices": [{"delta": {}, "finish_reason": "stop"}]}), completion(parts))
    state = await watched(begin, model)
    assert [each.payload.text for each in state.turns if each.payload.agent == "Ada"] == [
        "Ledgers need transactions."
    ] * 2
    assert model.of("turn", "Ada")[0].body["stream"]


async def test_a_rate_limit_with_no_stated_wait_is_waited_out_for_a_minute(begin, model, monkeypatch):
    waits, sleep = [], door.asyncio.sleep
    monkeypatch.setattr(door, "FIRST_RETRY_SECONDS", 0.5)
    monkeypatch.setattr(door.asyncio, "sleep", lambda s: sleep(waits.append(s) or 0) if s >= 2 else sleep(s))
    model.script = lambda call: error(429) if sum(waits) < 60 else None
    assert (await rest(await begin(max_rounds=1))).verdict


def test_a_stated_wait_is_read_from_the_header_or_the_words():
    found = Catalog({}, {"OPENAI_API_KEY": "key"}).get("default")
    assert failures.explain(found, 429, {}, {"retry-after": "1.5"}).wait == 1.5
    assert failures.explain(found, 429, [{"error": {"message": "Please retry in 23.4s."}}], {}).wait == 23.4


async def test_hidden_thinking_and_cached_input_are_charged_as_they_are_billed(begin, model):
    usage = {"prompt_tokens": 35, "completion_tokens": 12, "total_tokens": 109}
    usage["prompt_tokens_details"] = {"cached_tokens": 30}
    model.script = lambda call: changed(completion(usual_text(call)), usage=usage)
    price = {"input": 2, "output": 10, "cached_input": 0.2}
    spent = (await rest(await begin(models={"default": {"price": price}}))).verdict.usage
    assert spent.output_tokens == 11 * 74 and spent.cost == pytest.approx(11 * (5 * 2 + 30 * 0.2 + 740) / 1e6)
    listed = Catalog({}, {"OPENAI_API_KEY": "key"}).get("default")
    assert listed.cost(Tokens(1000, 0, cache_read=900)) < listed.cost(Tokens(1000, 0)) < listed.highest_cost(1000, 0)


@pytest.mark.parametrize(
    "refusal",
    [
        lambda: error(400, "Something went wrong"),
        lambda: error(400, "Failed to generate JSON.", code="json_validate_failed"),
        lambda: error(400, "Invalid schema for response_format 'frame': 'oneOf' is not supported."),
        lambda: error(400, "max_tokens is too large: 2000. This model supports at most 1024 completion tokens"),
    ],
)
async def test_one_refusal_does_not_turn_schemas_off(begin, model, refusal):
    model.script = lambda call: refusal() if len(model.calls) == 1 else None
    assert (await rest(await begin())).verdict
    assert all("response_format" in call.body for call in model.calls[2:] if call.kind != "ballot")


@pytest.mark.parametrize(
    "complaint",
    [
        "Invalid 'tools': array too long. Expected an array with maximum length 128",
        "Unknown field 'const' in tool 0",
        "'max_tokens' is not supported in api version 1999-06-01",
    ],
)
async def test_a_refusal_about_something_else_teaches_nothing(begin, model, shop, complaint):
    model.script = lambda call: error(400, complaint) if len(model.calls) == 1 else None
    await rest(await begin(**CLERK))
    learnt = begin.homeroom.door.dialect("default")
    assert (learnt.lacks, learnt.output_limit(), learnt.room(2000)) == (set(), 2000, 30_000)


async def test_a_prompt_that_cannot_shrink_to_ollamas_window_is_not_sent_for_ever(model, open_app, monkeypatch):
    monkeypatch.setenv("HOMEROOM_MODEL", "qwen3:4b")
    model.loaded = [{"name": "qwen3:4b", "context_length": 4096}]
    model.script = lambda call: changed(completion("Yes."), system_fingerprint="fp_ollama")
    request = Request(Payer("eval", "Ada"), "default", lambda room: [{"role": "user", "content": "word " * 5000}])
    with pytest.raises(TooLong):
        await (await open_app()).door.ask(request)
    assert len(model.calls) == 2


async def test_what_has_worked_is_never_turned_off(begin, model):
    model.script = ada_says(error(400, "response_format is not supported by the provider that was chosen"))
    await rest(await begin())
    assert sum("response_format" not in call.body for call in model.calls if call.kind != "ballot") == 1


async def test_a_smaller_output_limit_is_learnt(begin, model):
    refusal = "Invalid max_tokens value, the valid range of max_tokens is [1, 1024]"
    model.script = lambda call: error(400, refusal) if call.body["max_tokens"] > 1024 else None
    assert (await rest(await begin())).verdict and len(model.calls) == 12


async def test_a_miswritten_tool_call_does_not_turn_tools_off(begin, model, shop):
    failed = error(400, "Failed to call a function. Please adjust your prompt.", code="tool_use_failed")
    model.script = lambda call: failed if len(model.calls) == 1 else {"calls": []} if call.kind == "calls" else None
    assert (await rest(await begin(**CLERK))).verdict
    await rest(await begin(again=True))
    assert model.calls[-1].offered == ["stock", "refund"]


async def test_reasoning_and_signatures_go_back_with_tool_results_but_stay_out_of_the_log(begin, model, shop):
    signature, sealed = {"google": {"thought_signature": "c2ln"}}, [{"type": "reasoning.encrypted", "data": "ZW5j"}]

    def script(call):
        if not call.results:
            asked = json.loads(calling(("refund", {"order": 1})).body)["choices"][0]["message"]["tool_calls"]
            asked[0]["extra_content"] = signature
            return completion(
                None, "tool_calls", tool_calls=asked, reasoning_content="Secret", reasoning_details=sealed
            )
        return None

    model.script = script
    session = await begin(**CLERK)
    await actions.act(session, "approve", ANN, request=(await rest(session)).approvals.holds[0].seq, admin=True)
    assert (await rest(session)).verdict and len(model.calls) == 2
    sent = model.calls[1].body["messages"][-2]
    assert (sent["reasoning_content"], sent["reasoning_details"]) == ("Secret", sealed)
    assert sent["tool_calls"][0]["extra_content"] == signature and "Secret" not in str(session.events)


async def test_a_model_that_takes_no_tools_on_this_api_is_refused_only_at_first(begin, model, shop):
    def script(call):
        if call.offered and call.body.get("reasoning_effort") == "none":
            return error(400, "Unsupported value: 'reasoning_effort' does not support 'none' with this model.")
        if call.offered:
            return error(400, "Function tools with reasoning_effort are not supported. Use /v1/responses.")
        if call.kind == "calls":
            return {"calls": [] if model.of("calls")[1:] else [{"tool": "stock", "arguments": ASK_STOCK[1]}]}
        return None

    model.script = script
    state = await rest(await begin(**CLERK))
    assert state.verdict and len(state.tool_uses) == 1 and sum(bool(call.offered) for call in model.calls) == 2


async def test_an_azure_deployment_keeps_its_query_and_no_provider_gets_openais_own_headers(begin, model, monkeypatch):
    address = model.url.replace("/v1", "/openai/deployments/ours/chat/completions?api-version=2025-04-01")
    monkeypatch.setenv("OPENAI_BASE_URL", address)
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Private: 1")
    assert (await rest(await begin(channel=None))).verdict
    request = model.calls[0].request
    assert (request.query["api-version"], request.headers["api-key"]) == ("2025-04-01", KEY)
    assert "private" not in str(request.headers).lower()


async def test_geminis_wording_of_a_prompt_that_is_too_long_leads_to_compaction(begin, model):
    def script(call):
        if len(call.prompt) > 12_000:
            return gemini(400, "The input token count (9000) exceeds the maximum number of tokens allowed (4096).")
        return turn(f"{call.agent} {call.round} " + "ledger " * 600) if call.kind == "turn" else None

    model.script = script
    state = await rest(await begin(stop_early=False))
    assert len(state.turns) == 6 and state.logged(Compacted) and state.verdict.reasons


async def test_no_tools_schema_lists_an_empty_text(begin, model, shop, folder):
    with (folder / "shop.py").open("a") as module:
        module.write('\nfrom typing import Literal\ndef pick(size: Literal["", "big"]) -> str:\n    return size\n')
    await rest(
        await begin(
            **CLERK | {"tools": {"pick": {"function": "shop:pick"}}, "agents": [AGENTS[0] | {"tools": ["pick"]}]}
        )
    )
    assert model.calls[0].offered == ["pick"] and "enum" not in json.dumps(model.calls[0].body["tools"])


@pytest.mark.parametrize(
    ("sent", "shown"),
    [
        *(
            (same, same)
            for same in (r"Use C:\temp\new now", r"C:\Program Files\tool\bin", r"src\tests\new.py", r".\run")
        ),
        *((same, same) for same in (r"3 \times \frac{1}{2} \neq \beta", r"\bword\b \d+", r"C:\users\nick")),
        (r"C:\\temp\\new\nnext", "C:\\temp\\new\nnext"),
        (r"Option C:\nuse it\n\tnow \u00e9 \"x\"", 'Option C:\nuse it\n\tnow é "x"'),
        (r"src\new\test.py or e:\tools", r"src\new\test.py or e:\tools"),
        *(
            (json.dumps(text)[1:-1], text)
            for text in ("Vendor A:\n- cheap\nQ:\n1. fast", "I choose B:\nthe cost", "cd ..\nls", "a\tcost\ttotal.usd")
        ),
        (r"import os\nos.path\ntotal.py", "import os\nos.path\ntotal.py"),
        *(
            (same, same)
            for same in ("Put the scratchpad in a `<thinking>` tag. But do not ship it.", "End on x</think> or so")
        ),
        ("Wrap it as <think>this</think> here.", "Wrap it as <think>this</think> here."),
    ],
)
async def test_a_turn_loses_no_letter_to_an_escape_or_a_tag(begin, model, sent, shown):
    model.script = ada_says(f'Here: {{"argument": "{sent}", "position": "DynamoDB", "claims": [{{"text": "So"}}]}}')
    spoke = adas_turn(await rest(await begin(max_rounds=1)))
    assert (spoke.text, spoke.position) == (shown, "DynamoDB")
