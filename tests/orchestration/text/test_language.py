import ast
import re
from pathlib import Path
from string import Formatter

import polib

from bot.app.config import load_config
from orchestration.text.language import speaking, tr, tr_count

ROOT = Path(__file__).parents[3]


def messages():
    """Each text that the source has translated, with its plural if it has one."""
    found = {}
    for file in sorted([*ROOT.glob("bot/**/*.py"), *ROOT.glob("orchestration/**/*.py")]):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("tr", "tr_count", "marked"):
                found[tuple(each.value for each in node.args[:2] if isinstance(each, ast.Constant))] = None
    for file in sorted(ROOT.glob("bot/web/templates/**/*.html")):
        found |= dict.fromkeys((text,) for text in re.findall(r'\btr\("([^"]+)"', file.read_text(encoding="utf-8")))
    debates = (room for room in load_config(None).classrooms.values() if room.mode == "debate")
    found |= dict.fromkeys((agent.name,) for room in debates for agent in room.agents)
    return [*filter(None, found)]


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name is not None}


def test_the_catalogue_has_every_text_with_its_placeholders_and_no_other():
    catalogue = {
        entry.msgid: entry.msgstr or entry.msgstr_plural[0]
        for entry in polib.pofile(ROOT / "orchestration/text/locales/zh.po")
    }
    assert catalogue.keys() == {text for text, *_ in messages()}
    assert [text for text, chinese in catalogue.items() if placeholders(text) != placeholders(chinese)] == []


def test_values_are_never_read_as_placeholders():
    with speaking("zh"):
        assert tr("Stopped by {name}.", name="{name} {0}") == "{name} {0} 已停止本次讨论。"
        assert tr_count("{n} page", "{n} pages", 1200) == "1,200 页"
    assert tr_count("{n} page", "{n} pages", 1) == "1 page"
