import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest
import typer
from dotenv import dotenv_values

from bot.cli import setup
from orchestration.models.catalog import Catalog
from orchestration.models.prices import Tokens
from tests.conftest import AGENTS
from tests.fakes.model import KEY, calling
from tests.fakes.slack_api import APP_TOKEN, BOT_TOKEN, SIGNING_SECRET


def manifest_in(out):
    return json.loads(parse_qs(urlsplit(re.search(r"https://api\S+", out)[0]).query)["manifest_json"][0])


def forget_model(monkeypatch):
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "HOMEROOM_MODEL"):
        monkeypatch.delenv(name)


async def test_init_tries_each_answer_and_leaves_a_setup_that_doctor_passes(cli, slack, model, folder, monkeypatch):
    forget_model(monkeypatch)
    (folder / ".env").write_text("MINE=kept\n")
    answers = [
        APP_TOKEN,
        "xoxb-revoked",
        f' "{BOT_TOKEN}" ',
        APP_TOKEN,
        "9",
        model.url,
        "sk-bad",
        "small",
        "other",
        model.url,
        KEY,
        "small",
    ]
    code, out, _ = await cli("init", typed="\n".join(answers) + "\n")
    assert code == 0 and all(
        said in out for said in ("starts with xoxb-", "invalid_auth", "did not accept the API key")
    )
    assert set(manifest_in(out)["oauth_config"]["scopes"]["bot"]) == slack.scopes
    saved = dotenv_values(".env")
    assert [saved[name] for name in ("MINE", "SLACK_BOT_TOKEN", "OPENAI_API_KEY")] == ["kept", BOT_TOKEN, KEY]
    assert (folder / ".env").stat().st_mode & 0o077 == 0 and (folder / "homeroom.yaml").exists()
    with (folder / "homeroom.yaml").open("a") as config:
        config.write("models: {vectors: {model: vectors}}\nmemory: {embeddings: vectors}\n")
    code, out, _ = await cli("doctor")
    assert (code, out.count("✓")) == (0, 6)


async def test_init_for_http_mode_keeps_an_existing_config(cli, slack, model, folder, configure, monkeypatch):
    forget_model(monkeypatch)
    before = (folder / "homeroom.yaml").read_bytes()
    typed = "\n".join([BOT_TOKEN, SIGNING_SECRET, "9", model.url, "", "small", ""])
    code, out, _ = await cli("init", "--url", "https://bot.example.com/", typed=typed)
    settings = manifest_in(out)["settings"]
    assert (code, settings["socket_mode_enabled"]) == (0, False)
    assert settings["interactivity"]["request_url"] == "https://bot.example.com/slack/events"
    assert (folder / "homeroom.yaml").read_bytes() == before


async def test_init_sets_up_a_model_without_slack(cli, model, folder, monkeypatch):
    forget_model(monkeypatch)
    code, out, _ = await cli("init", "--no-slack", typed="\n".join(["other", model.url, KEY, "small", ""]))
    assert code == 0 and "homeroom ask" in out and "Slack" not in out and (folder / "homeroom.yaml").exists()
    assert dotenv_values(".env") == {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": model.url, "HOMEROOM_MODEL": "small"}


async def test_doctor_reports_every_fault_with_its_fix(cli, slack, model, configure, monkeypatch):
    configure(
        models={"cheap": {"model": "m", "base_url": model.url, "api_key_env": "CHEAP_KEY", "fallback": "default"}}
    )
    slack.scopes.remove("chat:write.customize")
    for name, value in {
        "SLACK_BOT_TOKEN": BOT_TOKEN,
        "SLACK_APP_TOKEN": APP_TOKEN,
        "HOMEROOM_DATABASE_URL": "x",
    }.items():
        monkeypatch.setenv(name, value)
    code, out, _ = await cli("doctor")
    assert code == 1 and "✓ Model default: small answers" in out
    for fix in ("sqlite:///homeroom.db", "lacks the scopes chat:write.customize. Add them", "CHEAP_KEY is not set"):
        assert fix in out


@pytest.mark.parametrize(
    "name", ["OpenAI", "Anthropic", "Gemini", "DeepSeek", "OpenRouter", "Azure", "Ollama", "Embedded"]
)
def test_each_choice_of_init_has_defaults_that_make_a_priced_model(name, monkeypatch):
    def answer(question, default=None, **_):
        offered.append(default)
        return (
            name
            if question == "Which"
            else default or ("https://ours.openai.azure.com/" if "endpoint" in question else "new")
        )

    offered = []
    monkeypatch.setenv("OPENAI_API_KEY", "openais-key")
    monkeypatch.setattr(typer, "prompt", answer)
    found = Catalog({}, {key: value for key, value in setup._ask_model().items() if value}).get("default")
    assert (found.provider.title if found.provider else "Embedded") == name
    assert found.cost(Tokens(1000, 1000)) is not None and found.local == (name in ("Ollama", "Embedded"))
    assert ("openais-key" in offered) == (name == "OpenAI")
    assert name != "Azure" or found.base_url == "https://ours.openai.azure.com/openai/v1"


async def test_doctor_tries_a_turn_and_a_tool_call_with_its_result(cli, model, configure):
    configure(agents=[AGENTS[0] | {"tools": ["python"]}, AGENTS[1]])
    model.script = lambda call: (
        calling(("count_bugs", {"project": "billing"})) if call.offered and not call.results else None
    )
    assert "✓ Model default: small answers: it took a turn and called a tool" in (await cli("doctor"))[1]
    assert "response_format" in model.of("turn")[0].body and model.calls[-1].results[0].endswith("7")
    model.script = lambda call: None
    assert "✗ Model default: small took a turn, but failed at a tool call" in (await cli("doctor"))[1]
    model.script = lambda call: "OK"
    assert "✗ Model default: small answers, but could not take a turn" in (await cli("doctor"))[1]
