"""The one place where settings, storage and orchestration are put together."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from bot.config import Config, load_config
from bot.settings import Settings
from orchestration.classrooms import Classroom
from orchestration.models.catalog import Catalog
from orchestration.models.door import Door
from orchestration.models.embedded import Embedded
from orchestration.sessions import Sessions
from storage.database import Database


@dataclass(frozen=True)
class Homeroom:
    settings: Settings
    config: Config
    database: Database
    sessions: Sessions
    door: Door

    def models_of(self, classroom: Classroom) -> dict[str, str]:
        return {member.name: self.door.label(classroom.model_of(member)) for member in classroom.members}


@asynccontextmanager
async def open_homeroom(settings: Settings, announce: Callable[[str], None]) -> AsyncIterator[Homeroom]:
    """`announce` is given what the operator should know, such as a download."""
    config = load_config(settings.config_file)
    database = Database(settings.database_url)
    sessions = Sessions(database)
    door = Door(Catalog(config.models, settings.variables), Embedded(settings.model_cache, announce), database)
    following = asyncio.create_task(sessions.follow_other_processes())
    try:
        yield Homeroom(settings, config, database, sessions, door)
    finally:
        following.cancel()
        await door.close()
        await database.close()
