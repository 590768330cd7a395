"""The one place where settings, storage and orchestration are put together."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from bot.app import collect_garbage_less_often, own_classrooms
from bot.app.config import Config, load_config
from bot.app.settings import CONFIG_FILE, Settings
from orchestration.base.errors import Refusal
from orchestration.calling.caller import Services
from orchestration.files.store import Files
from orchestration.memory.channel import ChannelMemory
from orchestration.models.catalog import Catalog
from orchestration.models.door import Door
from orchestration.models.embedded import Embedded
from orchestration.models.errors import ProviderError
from orchestration.models.ledger import Ledger
from orchestration.people.directory import Directory
from orchestration.sessions.live import Live
from orchestration.sessions.store import Sessions
from orchestration.tools.toolbox import Toolbox
from storage.database import Database
from storage.extras import install_command

if TYPE_CHECKING:
    from bot.app.telemetry import Telemetry

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Homeroom:
    settings: Settings
    config: Config
    database: Database
    sessions: Sessions
    door: Door
    ledger: Ledger
    memory: ChannelMemory
    toolbox: Toolbox
    files: Files
    live: Live = field(default_factory=Live)

    @property
    def services(self) -> Services:
        return Services(
            self.door, self.ledger, self.memory, self.sessions, self.toolbox, self.files, self.live, self.database
        )

    async def directory(self, channel: str | None = None) -> Directory:
        return (await self.database.read(partial(own_classrooms.directory, config=self.config))).for_channel(channel)

    async def prepare_models(self) -> None:
        directory = await self.directory()
        for name, why in directory.unusable.items():
            logger.warning("The classroom “%s” %s", name, why)
        for name, classroom in directory.classrooms.items():
            try:
                await self.door.prepare(classroom)
            except ProviderError as error:
                if name in self.config.classrooms:
                    raise
                # It was made in a form, and only a running Homeroom can mend it.
                logger.warning("The classroom “%s” cannot run until it is edited. %s", name, error)


def open_toolbox(settings: Settings, config: Config) -> Toolbox:
    folder = (settings.config_file or CONFIG_FILE).absolute().parent
    return Toolbox(config.tools, config.sandbox, folder, settings.variables)


def open_telemetry(settings: Settings) -> "Telemetry | None":
    if not settings.traces_endpoint:
        return None
    try:
        from bot.app.telemetry import Telemetry
    except ModuleNotFoundError as error:
        raise Refusal(
            "OTEL_EXPORTER_OTLP_ENDPOINT asks for traces, which need the extra “otel”. "
            f"Unset the variable, or run: {install_command('otel')}"
        ) from error
    return Telemetry(settings.traces_endpoint, settings.variables)


@asynccontextmanager
async def open_homeroom(settings: Settings, announce: Callable[[str], None]) -> AsyncIterator[Homeroom]:
    """`announce` is given what the operator should know, such as a download."""
    collect_garbage_less_often()
    config, telemetry = load_config(settings.config_file), open_telemetry(settings)
    database = Database(settings.database_url)
    sessions = Sessions(database)
    ledger = Ledger(database, config.budgets)
    door = Door(Catalog(config.models, settings.variables), Embedded(settings.model_cache, announce), ledger)
    memory = ChannelMemory(database, sessions, door, config.memory)
    toolbox = open_toolbox(settings, config)
    if telemetry:
        sessions.observers.append(telemetry.on_event)
        ledger.observers.append(telemetry.on_call)
    following = asyncio.create_task(sessions.follow_other_processes())
    try:
        yield Homeroom(settings, config, database, sessions, door, ledger, memory, toolbox, Files(database))
    finally:
        following.cancel()
        await toolbox.aclose()
        await door.close()
        await database.close()
        if telemetry:
            telemetry.close()
