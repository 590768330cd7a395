"""The one place where settings, storage and orchestration are put together."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from bot.ask import Ask
from bot.config import Config, load_config
from bot.settings import Settings
from orchestration.budgets.caps import Budget
from orchestration.budgets.estimate import estimate
from orchestration.budgets.ledger import Ledger
from orchestration.errors import Refusal
from orchestration.events import Person, Started
from orchestration.memory.channel import ChannelMemory
from orchestration.models.catalog import Catalog
from orchestration.models.door import Door
from orchestration.models.embedded import Embedded
from orchestration.perform import Services
from orchestration.sessions import Sessions
from storage.database import Database


@dataclass(frozen=True)
class Homeroom:
    settings: Settings
    config: Config
    database: Database
    sessions: Sessions
    door: Door
    ledger: Ledger
    memory: ChannelMemory

    @property
    def services(self) -> Services:
        return Services(self.door, self.ledger, self.memory)

    def plan(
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
        name, classroom = self.config.classroom_named(ask.classroom)
        classroom = classroom.with_limits(ask.rounds, ask.every)
        budget = classroom.budget
        expected = estimate(self.door.catalog, classroom, budget, ask.question + brief)
        if ask.budget is not None:
            budget = budget.at(ask.budget, priced=bool(expected.most_cost))
            if budget.exceeds(classroom.budget) and not admin:
                raise Refusal(
                    f"Only an admin can go past the budget of “{name}”, which is ${classroom.budget.usd:.2f}."
                )
        month = self.config.budgets.month
        budget = Budget(usd=min(budget.usd, month.usd), tokens=min(budget.tokens, month.tokens))
        expected = estimate(self.door.catalog, classroom, budget, ask.question + brief)
        return Started(
            by=by,
            question=ask.question,
            classroom_name=name,
            classroom=classroom,
            models={member.name: self.door.label(classroom.model_of(member)) for member in classroom.members},
            channel=channel,
            brief=brief,
            budget=budget,
            estimate=expected,
            follows=follows,
        )


@asynccontextmanager
async def open_homeroom(settings: Settings, announce: Callable[[str], None]) -> AsyncIterator[Homeroom]:
    """`announce` is given what the operator should know, such as a download."""
    config = load_config(settings.config_file)
    database = Database(settings.database_url)
    sessions = Sessions(database)
    ledger = Ledger(database, config.budgets)
    door = Door(Catalog(config.models, settings.variables), Embedded(settings.model_cache, announce), ledger)
    memory = ChannelMemory(database, sessions, door, config.memory)
    following = asyncio.create_task(sessions.follow_other_processes())
    try:
        yield Homeroom(settings, config, database, sessions, door, ledger, memory)
    finally:
        following.cancel()
        await door.close()
        await database.close()
