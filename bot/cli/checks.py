"""`doctor`: try everything that a debate depends on."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial

from bot.app.config import Config, load_config
from bot.app.settings import Settings
from bot.app.wiring import open_telemetry, open_toolbox
from bot.cli.findings import show
from bot.cli.shell import EXIT_FAILED, announce
from bot.cli.tool_checks import check_tools
from bot.slack.client import manifest
from bot.slack.client.api import http_session
from bot.slack.client.timing import Timing
from bot.slack.service import check_tokens
from orchestration.base.errors import Refusal
from orchestration.classrooms.classroom import DEFAULT_MODEL
from orchestration.evaluation import checkup
from orchestration.models import providers
from orchestration.models.catalog import Catalog, ModelEntry
from orchestration.models.door import Door
from orchestration.models.embedded import Embedded
from orchestration.models.errors import ProviderError, UnusableReply
from orchestration.models.prices import Tokens
from storage.database import Database

SMALL_WINDOW = 8192


def doctor() -> int:
    return 0 if asyncio.run(_check_all(Settings.load())) else EXIT_FAILED


async def _check_all(settings: Settings) -> bool:
    config = Config()

    async def check_config() -> str:
        nonlocal config
        config = load_config(settings.config_file)
        if telemetry := open_telemetry(settings):
            telemetry.close()
        return f"{settings.config_file or 'no file'}; classrooms: {', '.join(config.classrooms)}"

    passed = [await show("Config", check_config), await show("Database", partial(_check_database, settings))]
    passed.append(await show("Slack", partial(_check_slack, settings)))
    for name in dict.fromkeys([DEFAULT_MODEL, *config.models]):
        if name != config.memory.embeddings:
            passed.append(await show(f"Model {name}", partial(check_model, settings, config, name)))
    passed.append(await show("Memory", partial(_check_embeddings, settings, config)))
    async with aclosing(open_toolbox(settings, config)) as toolbox:
        passed.append(await check_tools(config, toolbox))
    return all(passed)


async def _check_database(settings: Settings) -> str:
    database = Database(settings.database_url)  # Opening it takes the write lock and checks the format.
    await database.close()
    return database.label


async def _check_slack(settings: Settings) -> str:
    if not settings.wants_slack:
        return "not set up, which the terminal and the web view do not need; `homeroom init` sets it up"
    async with http_session(Timing()) as http:
        _, identity = await check_tokens(settings, http)
    transport = "Socket Mode" if settings.slack_app_token else "HTTP mode (only Slack can try the signing secret)"
    scopes = "scopes not reported" if identity.scopes is None else "all scopes granted"
    if advice := manifest.what_to_add(identity):
        return f"@{identity.user_name} in {identity.team}, {transport}. {advice}"
    return f"@{identity.user_name} in {identity.team}, {scopes}, {transport}"


async def check_model(settings: Settings, config: Config, name: str) -> str:
    built_in = load_config(None).classrooms
    rooms = [room for key, room in config.classrooms.items() if room != built_in.get(key)]
    needs_tools = any(agent.tools and room.model_of(agent) == name for room in rooms for agent in room.agents)
    async with _door(settings, config) as door:
        try:
            reply = await checkup.try_turn(door, name)
        except UnusableReply as error:
            raise Refusal(f"{door.label(name)} answers, but could not take a turn. {error}") from error
        try:
            tools = f" and {await checkup.try_tool(door, name)}"
        except (UnusableReply, ProviderError) as error:
            tools = f", but failed at a tool call: {str(error).rstrip('.')}"
            if needs_tools:
                raise Refusal(f"{reply.model} took a turn{tools}. Give the agents with tools another model.") from error
        dialect = door.dialect(name)
    remarks = [f"{reply.model} answers: it took a turn{tools}"]
    if dialect.window < SMALL_WINDOW:
        fix = "OLLAMA_CONTEXT_LENGTH" if dialect.model.provider == providers.OLLAMA else "the server's context size"
        remarks.append(f"its window is only {dialect.window:,} tokens, so files and talk get shortened: raise {fix}")
    if dialect.model.cost(Tokens(1, 1)) is None:
        remarks.append("only token caps bind it until it is given a `price`")
    return "; ".join(remarks)


async def _check_embeddings(settings: Settings, config: Config) -> str:
    async with _door(settings, config) as door:
        model = door.catalog.embedder(config.memory.embeddings)
        await door.embed(model, ["OK"], checkup.NOBODY)
    return f"searched with {model.id}"


@asynccontextmanager
async def _door(settings: Settings, config: Config) -> AsyncIterator[Door]:
    """For real calls, with no fallback to hide a failure."""
    listed = {DEFAULT_MODEL: ModelEntry(), **config.models}
    entries = {key: entry.model_copy(update={"fallback": None, "retries": 0}) for key, entry in listed.items()}
    door = Door(Catalog(entries, settings.variables), Embedded(settings.model_cache, announce), ledger=None)
    try:
        yield door
    finally:
        await door.close()
