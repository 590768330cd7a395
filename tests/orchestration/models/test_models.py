import json

import pytest
from aiohttp import web

from orchestration.log import positions
from orchestration.models import providers
from orchestration.models.catalog import Catalog, ModelEntry
from orchestration.models.embedded import weights
from orchestration.models.errors import ProviderError
from orchestration.people import actions
from tests.conftest import AGENTS
from tests.fakes.loopback import until
from tests.fakes.model import KEY, completion, error, turn
from tests.orchestration.conftest import ANN, rest, turns_in

GOOD = json.dumps(turn("Ledgers need transactions.", "DynamoDB", 0.8))


def ada_says(*replies):
    queue = list(replies)
    return lambda call: queue.pop(0) if call.agent == "Ada" and queue else None


def adas_turn(state):
    return next(spoke for spoke in turns_in(state, 1) if spoke.agent == "Ada")


@pytest.mark.parametrize(
    "reply",
    [
        f"Sure! Here it is:\n```json\n{GOOD}\n```\nHope that helps.",
        f'<think>Secret: maybe {{"position": "Postgres"}}?</think>{GOOD}',
        f"Secret musings</think>{GOOD}",
        GOOD.replace("Ledgers", "<think>Secret</think>Ledgers"),
        GOOD.replace("Ledgers", "\\u001b\\u0000\\ud800Ledgers"),
        GOOD[:-1],
        "{'Argument': 'Ledgers need transactions.', 'Position': '**dynamo\\\\_db**.', 'Confidence': '80%',}",
    ],
)
async def test_untidy_replies_are_read_without_a_second_call(begin, model, reply):
    model.script = ada_says(reply)
    spoke = adas_turn(await rest(await begin()))
    assert (spoke.text, spoke.position, spoke.confidence) == ("Ledgers need transactions.", "DynamoDB", 0.8)
    assert len(model.of("turn", "Ada", 1)) == 1
    assert not any("Secret" in call.prompt for call in model.calls)


async def test_an_unreadable_reply_gets_one_repair(begin, model):
    model.script = ada_says('{"argument": "No position."}', GOOD)
    assert adas_turn(await rest(await begin())).position == "DynamoDB"
    assert '"position" names no option' in model.of("turn", "Ada", 1)[1].body["messages"][-1]["content"]


async def test_prose_that_survives_the_repair_is_shown_but_casts_no_vote(begin, model):
    model.script = ada_says("<think>Critic or Analyst?</think>Planner", "Still prose")
    spoke = adas_turn(await rest(await begin()))
    assert (spoke.text, spoke.position) == ("Planner", None)


async def test_blank_replies_get_one_retry_and_if_all_pass_the_session_says_why(begin, model):
    model.script = lambda call: "\n\n"
    state = await rest(await begin())
    assert len(model.of("turn", "Ada")) == 2
    assert (state.status, state.turns) == ("failed", ())
    assert state.failure == "No agent could answer in round 1. Its reply was blank."


async def test_a_provider_that_dies_mid_debate_fails_the_session_until_it_is_resumed(begin, model):
    model.script = lambda call: error(503) if call.round == 2 else None
    session = await begin()
    assert "small at 127.0.0.1 is failing (HTTP 503)" in (await rest(session)).failure
    assert len(model.of("turn", "Ada", 2)) == 3
    model.script = lambda call: None
    await actions.act(session, "resume", ANN)
    state = await rest(session)
    assert (len(state.turns), state.verdict.caveats) == (6, [])


@pytest.mark.parametrize(
    ("response", "said", "attempts"),
    [
        (lambda: error(401, f"Bad key {KEY}"), "did not accept the API key. Check OPENAI_API_KEY.", 1),
        (lambda: error(404), "Check the address and the model's name", 1),
        (lambda: error(429, code="insufficient_quota"), "out of credit", 1),
        (lambda: error(429), "over its rate limit", 6),
        (lambda: error(400, f"context too long for {KEY}"), "refused the request: context too long", 1),
        (lambda: web.Response(text="<html>Welcome</html>", content_type="text/html"), "not a model's reply", 3),
        (lambda: web.json_response({"choices": []}), "not a model's reply", 3),
    ],
)
async def test_provider_errors_are_plain_and_hold_no_key(begin, model, response, said, attempts):
    model.script = lambda call: response()
    failure = (await rest(await begin())).failure
    assert said in failure and KEY not in failure
    assert len(model.calls) == attempts


async def test_a_dead_provider_costs_nothing(begin, model):
    await model.stop()
    session = await begin()
    assert "cannot be reached" in (await rest(session)).failure
    assert (await begin.homeroom.ledger.usage(session.id)).input_tokens == 0


async def test_refused_parameters_are_dropped_and_remembered(begin, model):
    complaints = {
        "max_tokens": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        "temperature": "Unsupported value: 'temperature' does not support 0.3.",
        "response_format": "This response type is unavailable now",
    }
    model.script = lambda call: next((error(400, said) for name, said in complaints.items() if name in call.body), None)
    state = await rest(await begin(models={"default": {"temperature": 0.3}}))
    assert state.verdict.option == "Postgres"
    assert (len(model.of("frame")), len(model.of("turn"))) == (4, 6)


async def test_each_agent_has_its_own_model_and_the_default_key_stays_with_its_provider(begin, model):
    own = {"model": "big", "base_url": model.url, "temperature": 0.1, "max_tokens": 99, "extra": {"top_k": 5}}
    await rest(await begin(models={"own": own}, agents=[AGENTS[0] | {"model": "own", "temperature": 1.5}, AGENTS[1]]))
    ada, bo = model.of("turn", "Ada")[0], model.of("turn", "Bo")[0]
    assert [ada.body[name] for name in ("model", "temperature", "max_tokens", "top_k")] == ["big", 1.5, 99, 5]
    assert (ada.key, bo.key, bo.body["model"]) == ("none", KEY, "small")


async def test_a_timeout_goes_to_the_fallback(begin, model):
    model.hold(lambda call: call.body["model"] == "slow")
    models = {"slow": {"model": "slow", "timeout": 0.05, "retries": 0, "fallback": "default"}}
    state = await rest(await begin(models=models, agents=[AGENTS[0] | {"model": "slow"}]))
    assert adas_turn(state).model == "small"


async def test_calls_in_flight_are_capped_and_a_queued_turn_hears_a_reply(begin, model):
    release = model.hold(lambda call: call.kind == "turn")
    session = await begin(models={"default": {"max_in_flight": 2}})
    await until(lambda: len(model.of("turn")) == 2)
    await actions.steer(session, ANN, "Mind the audit")
    release.set()
    await rest(session)
    assert model.most_in_flight == 2
    assert "Mind the audit" in model.of("turn")[2].prompt


async def test_cost_is_unknown_without_a_price_and_usage_is_bounded_without_a_report(begin, model):
    assert (await rest(await begin())).verdict.usage.cost is None
    priced = await rest(await begin(models={"default": {"price": {"input": 1, "output": 10}}}))
    assert priced.verdict.usage.cost == pytest.approx(11 * (100 + 200) / 1e6)
    model.script = ada_says(completion(GOOD, usage=False))
    assert (await rest(await begin())).verdict.usage.unconfirmed_tokens > 2000


@pytest.mark.parametrize(
    ("environment", "model_id", "base_url"),
    [
        ({}, "embedded", None),
        ({"OPENAI_API_KEY": "k"}, providers.OPENAI.model, providers.OPENAI.address),
        ({"OPENAI_API_KEY": "k", "HOMEROOM_MODEL": "hf:a/b/c.gguf"}, "hf:a/b/c.gguf", None),
        ({"HOMEROOM_MODEL": "~/models/x.GGUF"}, "~/models/x.GGUF", None),
        ({"OPENAI_BASE_URL": "http://localhost:1/v1/", "HOMEROOM_MODEL": "x.gguf"}, "x.gguf", "http://localhost:1/v1"),
        ({"HOMEROOM_MODEL": "cheap"}, "qwen", "https://llm.example.com/v1"),
    ],
)
def test_the_default_model_follows_the_environment(environment, model_id, base_url):
    entries = {"cheap": ModelEntry(model="qwen", base_url="https://llm.example.com/v1/chat/completions")}
    found = Catalog(entries, environment).get("default")
    assert (found.id, found.base_url) == (model_id, base_url)


def test_a_configured_provider_is_never_replaced_by_the_embedded_model():
    with pytest.raises(ProviderError, match="OPENAI_API_KEY is not set"):
        Catalog({}, {"HOMEROOM_MODEL": "gpt-x"}).get("default")
    with pytest.raises(ProviderError, match="CHEAP_KEY is not set"):
        Catalog({"default": ModelEntry(api_key_env="CHEAP_KEY")}, {}).get("default")


@pytest.mark.parametrize(
    ("name", "fix"), [("hf:owner/repo", "hf:OWNER/REPO/FILE.gguf"), ("gone.gguf", "no model file")]
)
def test_a_named_local_model_that_is_missing_is_an_error(folder, name, fix):
    with pytest.raises(ProviderError, match=fix):
        weights.find(Catalog({}, {"HOMEROOM_MODEL": name}).get("default"), folder, print)


async def test_a_damaged_model_file_is_named(folder, monkeypatch, open_app):
    (folder / "bad.gguf").write_bytes(b"GGUF nonsense")
    monkeypatch.setenv("HOMEROOM_MODEL", "bad.gguf")
    homeroom = await open_app()
    with pytest.raises(ProviderError, match=r"bad\.gguf could not be loaded"):
        await homeroom.door.prepare(homeroom.config.classrooms["decision"])


@pytest.mark.parametrize("cut", ["Secret musings with no closing tag", '{"argument": "So.", "position": "Postg'])
async def test_a_reply_cut_off_by_the_limit_is_neither_a_turn_nor_a_vote(begin, model, cut):
    model.script = ada_says(completion(cut, "length"), completion(cut, "length"))
    state = await rest(await begin())
    assert "Raise the model's `max_tokens`" in state.missed_turns[0].why
    assert positions.options(state) == ["Postgres", "DynamoDB"] and "Secret" not in str(state.turns)


async def test_a_hosted_models_text_is_whole_at_any_length(begin, model):
    said = "It fits. " + "x" * 591
    model.script = ada_says({"argument": said, "position": "Postgres"})
    assert adas_turn(await rest(await begin())).text == said


async def test_one_bad_schema_does_not_turn_schemas_off(begin, model):
    model.script = lambda call: error(400, "Invalid schema") if len(model.calls) == 1 else None
    await rest(await begin('A 27" or a 32" screen?'))
    assert ["response_format" in call.body for call in model.calls if call.kind != "ballot"][:3] == [True, False, True]
