"""`init`: from nothing to working tokens, a working model and a config."""

import asyncio
import re
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.resources import files

import typer
from dotenv import set_key

from bot.app.config import load_config
from bot.app.settings import CONFIG_FILE, ENV_FILE, Settings
from bot.cli import checks, findings
from bot.cli.shell import announce, out
from bot.slack.client import manifest
from bot.slack.client.api import SlackApi, http_session
from bot.slack.client.timing import Timing
from orchestration.base.errors import Refusal
from orchestration.classrooms.classroom import DEFAULT_MODEL
from orchestration.models import providers
from orchestration.models.catalog import EMBEDDED

Answers = dict[str, str]

_ABOUT = {
    "Ollama": ": a model that you have pulled, with no key",
    "Embedded": ": no key and nothing to install, but a download of gigabytes, and slow without a strong processor",
    "Other": ": any OpenAI-compatible provider, or a server such as llama.cpp's",
}


def init(public_url: str | None, *, with_slack: bool) -> None:
    if with_slack:
        _set_up_slack(public_url)
    elif public_url:
        raise Refusal("--url is the address that Slack calls. Leave it out with --no-slack.")
    _heading("Choose the model")
    _until_it_works("Model", _ask_model, _try_model)
    _heading("Start")
    if Settings.load().config_file is None:
        CONFIG_FILE.write_bytes((files("bot.cli") / "example_config.yaml").read_bytes())
        out.print(f"Wrote {CONFIG_FILE}, with commented examples.")
    out.print(
        "For better verdicts, name a second model in the config, and give a classroom `models: [default, other]`."
    )
    question = "Postgres or DynamoDB for our billing service?"
    if with_slack:
        out.print(f"Your answers are in {ENV_FILE}. Run `homeroom serve`, then in a Slack channel:\n")
        out.print(f"  /invite @Homeroom\n  /homeroom {question}")
    else:
        out.print(f"Your answers are in {ENV_FILE}. Run `homeroom serve` for the web view, or:\n")
        out.print(f'  homeroom ask "{question}"')


def _set_up_slack(public_url: str | None) -> None:
    if public_url and not public_url.startswith("https://"):
        raise Refusal("--url must start with https://, since Slack calls no other address.")
    _heading("Create the Slack app")
    out.print("To use only the terminal or the web view, press Ctrl-C and run `homeroom init --no-slack`.")
    out.print("Open this link, pick your workspace, press Create, then Install to Workspace:\n")
    out.print(manifest.creation_link(public_url), soft_wrap=True)
    _heading("Give its tokens")
    _until_it_works("Bot token", lambda: _ask_secret("SLACK_BOT_TOKEN", manifest.BOT_TOKEN_PLACE), _try_bot_token)
    if public_url:
        place = "the Signing Secret from the app's Basic Information page"
        _until_it_works(
            "Signing secret", lambda: _ask_secret("SLACK_SIGNING_SECRET", place) | {"SLACK_APP_TOKEN": ""}, _try_secret
        )
    else:
        _until_it_works("App token", lambda: _ask_secret("SLACK_APP_TOKEN", manifest.APP_TOKEN_PLACE), _try_app_token)


def _heading(title: str) -> None:
    out.print(f"\n{title}", style="bold")


def _until_it_works(subject: str, ask: Callable[[], Answers], check: Callable[[Settings], Awaitable[str]]) -> None:
    """Each answer is saved as soon as it works, so that leaving halfway loses nothing. An empty one unsets."""
    while True:
        answers = ask()
        trial = Settings({name: value for name, value in {**Settings.load().variables, **answers}.items() if value})
        if asyncio.run(findings.show(subject, partial(check, trial))):
            break
    ENV_FILE.touch(mode=0o600)
    ENV_FILE.chmod(0o600)
    for name, value in answers.items():
        if value or name in Settings.load().variables:
            set_key(ENV_FILE, name, value)
        if Settings.load().variables.get(name, "") != value:
            announce(f"{name} is also set in this shell, which wins over {ENV_FILE}. Unset it there.")


def _ask_secret(variable: str, description: str, *, required: bool = True, may_keep: bool = True) -> Answers:
    current = Settings.load().variables.get(variable) if required and may_keep else None
    hint = " (Enter keeps the current one)" if current else "" if required else " (Enter for none)"
    default = current if required else ""
    typed = typer.prompt(f"Paste {description}{hint}", default, hide_input=sys.stdin.isatty(), show_default=False)
    return {variable: typed.strip().strip("\"'“”")}


def _ask_model() -> Answers:
    titles = [*(provider.title for provider in providers.KNOWN), "Embedded", "Other"]
    for number, title in enumerate(titles, start=1):
        out.print(f"  {number}  {title}{_ABOUT.get(title, '')}")
    choices = {key: title for number, title in enumerate(titles, start=1) for key in (str(number), title.lower())}
    while not (title := choices.get(typer.prompt("Which", "1").strip(" .").lower(), "")):
        out.print(f"Type a number from 1 to {len(titles)}.")
    if title == "Embedded":
        return {"HOMEROOM_MODEL": EMBEDDED}
    if title == "Other":
        address = typer.prompt("Its address, such as http://localhost:8080/v1").strip()
        key = _ask_secret("OPENAI_API_KEY", "its API key", required=False)
        return key | {"OPENAI_BASE_URL": address, "HOMEROOM_MODEL": typer.prompt("Model").strip()}
    return _ask_provider(providers.KNOWN[titles.index(title)])


def _ask_provider(provider: providers.Provider) -> Answers:
    address = provider.address
    if provider == providers.AZURE:
        address = typer.prompt("Its endpoint, such as https://NAME.openai.azure.com").strip()
    elif provider == providers.OLLAMA:
        address = typer.prompt("Its address", address).strip()
    key = {"OPENAI_API_KEY": ""}
    if provider != providers.OLLAMA:
        # One provider's key must never be tried on another.
        same = Settings.load().variables.get("OPENAI_BASE_URL", providers.OPENAI.address) == address
        key = _ask_secret("OPENAI_API_KEY", f"your {provider.title} API key", may_keep=same)
    model = typer.prompt("Deployment" if provider == providers.AZURE else "Model", provider.model).strip()
    if provider == providers.OPENAI:
        return key | {"OPENAI_BASE_URL": "", "HOMEROOM_MODEL": "" if model == provider.model else model}
    return key | {"OPENAI_BASE_URL": address, "HOMEROOM_MODEL": model}


async def _try_bot_token(settings: Settings) -> str:
    async with http_session(Timing()) as http:
        identity = await manifest.check_bot_token(
            SlackApi(settings.slack_bot_token or "", settings.slack_api_url, http)
        )
    return f"@{identity.user_name} in {identity.team}"


async def _try_app_token(settings: Settings) -> str:
    async with http_session(Timing()) as http:
        await manifest.check_app_token(SlackApi(settings.slack_app_token or "", settings.slack_api_url, http))
    return "Socket Mode is ready"


async def _try_secret(settings: Settings) -> str:
    if not re.fullmatch("[0-9a-f]{32}", settings.slack_signing_secret or ""):
        raise Refusal("A signing secret is 32 characters from 0-9 and a-f. Press Show beside it, and copy it again.")
    return "it has the right form; once `homeroom serve` runs, verify the address under Event Subscriptions"


async def _try_model(settings: Settings) -> str:
    return await checks.check_model(settings, load_config(settings.config_file), DEFAULT_MODEL)
