import sys

import pytest

import storage
from orchestration.tools.functions import Function
from orchestration.tools.sources import Source

LOOKUP = 'def lookup(key: str) -> str:\n    """Looks a key up."""\n    return f"theirs: {key}"\n'
ASKS = "\n\ndef ask(key: str) -> str:\n    return {}(key)\n"


@pytest.mark.parametrize(
    ("function", "files"),
    [
        ("storage:lookup", {"storage.py": LOOKUP}),
        ("bot:lookup", {"bot.py": LOOKUP}),
        ("orchestration:lookup", {"orchestration/__init__.py": LOOKUP}),
        ("storage.files:lookup", {"storage/files.py": LOOKUP}),
        ("calendar:lookup", {"calendar.py": "from calendar import isleap\n" + LOOKUP}),
        ("shop:lookup", {"pytest.py": "", "shop.py": "from pytest import fixture\n" + LOOKUP}),
        ("shop:ask", {"storage.py": LOOKUP, "shop.py": "import storage" + ASKS.format("storage.lookup")}),
        ("shop:ask", {"bot/log.py": LOOKUP, "shop.py": "import bot.log" + ASKS.format("bot.log.lookup")}),
        ("shop:ask", {"bot.py": LOOKUP, "shop.py": "from bot import lookup" + ASKS.format("lookup")}),
        ("shop:ask", {"storage/log.py": LOOKUP, "shop.py": "from storage import log" + ASKS.format("log.lookup")}),
        ("bot:ask", {"bot/log.py": LOOKUP, "bot/__init__.py": "from . import log" + ASKS.format("log.lookup")}),
    ],
)
async def test_a_module_beside_the_config_wins_and_homerooms_own_stays(folder, monkeypatch, function, files):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    assert (await Function("f", Source(function=function), folder).call({"key": "k"})).text == "theirs: k"
    assert sys.modules["storage"] is storage


async def test_a_folder_of_data_does_not_hide_an_installed_module(folder, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (folder / "html").mkdir()
    assert (await Function("f", Source(function="html:unescape"), folder).call({"s": "&lt;"})).text == "<"
