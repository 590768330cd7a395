import pytest

from bot.app.settings import Settings
from storage.database import Database


@pytest.fixture
async def database():
    url = Settings.load().database_url
    opened = Database("sqlite:///new folder/数据.db" if url.startswith("sqlite") else url)
    yield opened
    await opened.close()
