import re

from hypothesis import example, given
from hypothesis import strategies as st

from bot.narration.markdown import literal
from bot.narration.written import inline, written
from bot.slack.views import blocks, rich_text
from tests.fakes import block_kit

MARKUP = [
    "*",
    "**",
    "_",
    "`",
    "```",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "> ",
    "# ",
    "[",
    "](",
    ")",
    "<!here>",
    "<@U1>",
    "|",
    " ",
    "\\",
    "&amp;",
    "---",
    "字",
]
markdown = st.lists(st.sampled_from([*MARKUP, "WORD", "WORD " * 400]), max_size=25).map("".join)


def test_markdown_becomes_styles_lists_quotes_and_code():
    source = "# Title\n**bold** *it* ~~no~~ `x<y` [site](https://example.com) https://example.org/a."
    source += "\n\n3. three\n   - inner\n\n> said\n\n|a|bb|\n|-|-|\n|ccc|d|"
    section, ordered, inner, quote, table = rich_text.block(source)["elements"]
    styled = {run["text"]: run.get("url") or next(iter(run.get("style", {})), None) for run in section["elements"]}
    assert [styled[text] for text in ("Title", "bold", "it", "no", "x<y")] == [
        "bold",
        "bold",
        "italic",
        "strike",
        "code",
    ]
    assert (styled["site"], styled["https://example.org/a"]) == ("https://example.com", "https://example.org/a")
    assert (ordered["style"], ordered["offset"], inner["style"], inner["indent"]) == ("ordered", 2, "bullet", 1)
    assert quote["type"] == "rich_text_quote"
    assert rich_text.plain_text(table) == "a    bb\nccc  d"


def test_only_web_addresses_become_links():
    block = rich_text.block("[open](slack://open) ![pic](https://example.com/p.png)")
    assert [node["url"] for node in block_kit.nodes(block) if "url" in node] == ["https://example.com/p.png"]
    assert rich_text.plain_text(block) == "open (slack://open) pic"


@given(markdown.filter(str.strip))
@example("*" * 800 + "WORD" + "*" * 800)
@example("> " * 40 + "WORD")
@example("```WORD WORD\nWORD")
@example("|a|\n|-|\n|WORD|WORD|")
def test_any_text_arrives_whole_as_valid_blocks_and_notifies_nobody(source):
    pages = rich_text.messages(written(source))
    for page in pages:
        assert block_kit.problem([page]) is None
        assert block_kit.notified(blocks.message([page])) == []
        assert len(rich_text.plain_text(page)) <= rich_text.MESSAGE_CHARACTERS
    assert "".join(map(rich_text.plain_text, pages)).count("WORD") >= source.count("WORD")


@given(markdown.filter(str.strip))
def test_literal_text_is_shown_as_typed_and_inline_text_keeps_to_its_item(source):
    assert rich_text.plain_text(rich_text.block(literal(source))) == re.sub(r"\s+", " ", source).strip()
    (listed,) = rich_text.block(f"- {inline(source)} end\n- next")["elements"]
    assert (listed["indent"], len(listed["elements"])) == (0, 2)
