"""The one place where settings, storage and orchestration are put together."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial

from bot import own_classrooms
from bot.ask import Ask
from bot.config import Config, load_config
from bot.settings import CONFIG_FILE, Settings
from orchestration import launch
from orchestration.budgets.caps import Budget
from orchestration.budgets.ledger import Ledger
from orchestration.directory import Directory
from orchestration.errors import Refusal
from orchestration.events import Person, Started
from orchestration.files.store import Files
from orchestration.live import Live
from orchestration.memory.channel import ChannelMemory
from orchestration.models.catalog import Catalog
from orchestration.models.door import Door
from orchestration.models.embedded import Embedded
from orchestration.models.errors import ProviderError
from orchestration.sessions import Sessions
from orchestration.tasks.caller import Services
from orchestration.tools.toolbox import Toolbox
from storage.database import Database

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
        return Services(self.door, self.ledger, self.memory, self.sessions, self.toolbox, self.files, self.live)

    async def directory(self, channel: str | None = None) -> Directory:
        return (await self.database.read(partial(own_classrooms.directory, config=self.config))).for_channel(channel)

    async def prepare_models(self) -> None:
        for name, classroom in (await self.directory()).classrooms.items():
            try:
                await self.door.prepare(classroom)
            except ProviderError as error:
                if name in self.config.classrooms:
                    raise
                # It was made in a form, and only a running Homeroom can mend it.
                logger.warning("The classroom “%s” cannot run until it is edited. %s", name, error)

    async def plan_here(self, ask: Ask, by: Person) -> Started:
        """For the operator's terminal, with the models loaded: only then is it known which embedded one serves."""
        plan = await self.plan(ask, by, admin=True)
        for classroom in (plan.classroom, *plan.nested.values()):
            await self.door.prepare(classroom)
        return await self.plan(ask, by, admin=True)

    async def plan(
        self,
        ask: Ask,
        by: Person,
        *,
        admin: bool,
        channel: str | None = None,
        brief: str = "",
        follows: str | None = None,
    ) -> Started:
        """The first event of the session asked for."""
        directory, question = await self.directory(channel), ask.question
        name, classroom = directory.named(ask.classroom)
        if ask.chat is not None:
            name, agent = directory.agent_named(ask.chat, name)
            if not admin:  # Anyone could simply ask the agent for it.
                agent = agent.model_copy(update={"briefing": None})
            classroom, question = directory.classrooms[name].alone(agent, "chat"), f"A chat with {agent.name}"
        nested = {} if ask.chat else directory.nested_in(name)
        classroom = classroom.with_limits(ask.rounds, ask.every)
        if classroom.mode == "auto":  # The flags are meant for whichever it chooses.
            nested = {key: room.with_limits(ask.rounds, ask.every) for key, room in nested.items()}
        about = {
            "by": by,
            "classroom_name": name,
            "channel": channel,
            "brief": brief,
            "follows": follows,
            "files": ask.files,
        }

        def started(budget: Budget) -> Started:
            return launch.started(self.door, classroom, nested, budget, question, **about)

        budget, month = classroom.budget, self.config.budgets.month
        if ask.budget is not None:
            budget = budget.at(ask.budget, priced=bool(started(budget).estimate.most_cost))
            if budget.exceeds(classroom.budget) and not admin:
                raise Refusal(
                    f"Only an admin can go past the budget of “{name}”, which is ${classroom.budget.usd:.2f}."
                )
        return started(Budget(usd=min(budget.usd, month.usd), tokens=min(budget.tokens, month.tokens)))


def open_toolbox(settings: Settings, config: Config) -> Toolbox:
    folder = (settings.config_file or CONFIG_FILE).absolute().parent
    return Toolbox(config.tools, config.sandbox, folder, settings.variables)


@asynccontextmanager
async def open_homeroom(settings: Settings, announce: Callable[[str], None]) -> AsyncIterator[Homeroom]:
    """`announce` is given what the operator should know, such as a download."""
    config = load_config(settings.config_file)
    database = Database(settings.database_url)
    sessions = Sessions(database)
    ledger = Ledger(database, config.budgets)
    door = Door(Catalog(config.models, settings.variables), Embedded(settings.model_cache, announce), ledger)
    memory = ChannelMemory(database, sessions, door, config.memory)
    toolbox = open_toolbox(settings, config)
    telemetry = None
    if endpoint := settings.traces_endpoint:
        from bot.telemetry import Telemetry  # Slow to import, and seldom wanted.

        telemetry = Telemetry(endpoint, settings.variables)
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
