"""Whatever a model or a person writes is shown in Slack, the web view, the terminal and exports, and is not live."""

import io
import re
from html.parser import HTMLParser

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console

from bot.cli.rendering import as_rich
from bot.narration import work
from bot.narration.markdown import literal, quoted
from bot.narration.written import inline, written
from bot.slack.views import blocks, rich_text
from bot.web.pages.rendering import as_html
from orchestration.modes.review.flow import Reviewed
from tests.fakes import block_kit
from tests.fakes.model import turn, without_ballots

# Any Markdown viewer, with all that it would run or fetch left on.
VIEWER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HARMLESS = "p br strong em s code pre ul ol li blockquote table thead tbody tr th td h1 h2 h3 h4 h5 h6 a"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.counters, self.links = "", [], []
        self.feed(str(html))

    def handle_starttag(self, tag, attributes):
        assert tag in HARMLESS.split()
        if tag in ("ol", "ul"):
            self.counters.append(int(dict(attributes).get("start", 1)) if tag == "ol" else None)
        elif tag == "li" and self.counters[-1] is not None:
            self.text += f"{self.counters[-1]}. "
            self.counters[-1] += 1
        elif tag == "a":
            self.links.append(dict(attributes)["href"])

    def handle_endtag(self, tag):
        if tag in ("ol", "ul"):
            self.counters.pop()

    def handle_data(self, data):
        self.text += data


def read(html):
    page = Page(html)
    assert all(link.startswith("http") and link.split("%")[0] in page.text for link in page.links)
    return page.text


def in_slack(markdown):
    text = ""
    for page in rich_text.messages(markdown):
        assert block_kit.problem([page]) is None and block_kit.notified(blocks.message([page])) == []
        assert all(node["url"] == node["text"] for node in block_kit.nodes(page) if "url" in node)
        for element in page["elements"]:
            items = element["elements"] if element.get("style") == "ordered" else []
            numbered = [
                f"{n}. {rich_text.plain_text(item)}" for n, item in enumerate(items, element.get("offset", 0) + 1)
            ]
            text += "\n".join(numbered or [rich_text.plain_text(element)]) + "\n"
    return text


def in_terminal(markdown, width=2000):
    console = Console(file=io.StringIO(), width=width)
    console.print(as_rich(markdown, "none"))
    return console.file.getvalue()


def everywhere(markdown):
    return [in_slack(markdown), read(as_html(markdown)), in_terminal(markdown), read(VIEWER.render(quoted(markdown)))]


EXACT = [
    "3*24*30 = 2160 hours",
    "__main__.py and _private_",
    "2**10 + 3**2",
    "(a+b)*(c+d)*(e)",
    "单价*数量*天数",
    "count(*) - count(*)",
    "*.py, src/**/*.ts",
    "f(*args, **kwargs)",
    r"C:\temp\*.log \\host\d$ \d+\.\d+",
    "a &lt; b &amp;&amp; c &#60;",
    "List<T> <img src=x onerror=go()>",
    "<!here> <@U1> <https://example.com|x>",
    "rows[i](x) rows[:100:] 10:100:5 :100:",
    "[x](javascript:go()) [1]: note",
    "x ~ 5 ~ y || z",
    "https://example.com/a_b_c?q=1&r=2",
]
AT_A_LINES_START = [
    "> 5 ms",
    ">= 3",
    "+ 4",
    "===",
    "---",
    "2024.",
    "007. Bond",
    "# of users",
    "# Issue #",
    "\n|a|b|\n|-|-|\n|1|2|>|",
    "100\n- 20\n= 80",
]
MARKUP = [
    "*",
    "**",
    "_",
    "`",
    "```",
    "~~",
    "\n",
    "\n\n",
    "\t",
    "    ",
    "- ",
    "1. ",
    "3) ",
    "> ",
    "# ",
    "|",
    "\n|-|-|\n",
]
MARKUP += ["[", "](", ")", "![", "\\", " ", ":", "<img src=x>", "<!here>", "http://e.co/x", "&amp;"]
anything = st.lists(st.sampled_from([*MARKUP, *"qé字7=+/<%^"]), max_size=30).map("".join)


def significant(text):
    return re.sub(r"[^\w=+/<%^&\\]", "", text)


@given(anything.filter(significant))
@example("|q|é|\n|-|-|\n|1|2|3|")
@example("q\n\n\t<img src=x>")
@example("- q\n\n\t<img src=x>")
@example("1. q\n1. é\n7. 字")
@example("```42\nq")
@example("> " * 40 + "q")
def test_every_letter_digit_and_operator_is_shown_in_order_and_none_is_live(source):
    for markdown in (written(source), inline(source), literal(source)):
        assert [significant(shown) for shown in everywhere(markdown)] == [significant(source)] * 4


@given(st.lists(st.sampled_from(EXACT), min_size=1, max_size=4), st.sampled_from(["{}", "- {}", "> See {}", "## {}"]))
def test_stars_and_slashes_in_sums_and_names_are_not_markup(pieces, frame):
    for shown in everywhere(written(frame.format(" and ".join(pieces)))) + everywhere(inline(" and ".join(pieces))):
        assert " and ".join(pieces) in shown


@pytest.mark.parametrize("source", AT_A_LINES_START)
def test_an_operator_at_the_start_of_a_line_is_not_markup(source):
    for shown in everywhere(written(f"So:\n{source}")):
        assert "".join(source.split()) in "".join(shown.split())


@pytest.mark.parametrize(
    ("source", "html"),
    [
        ("**建议：**先试用", "<strong>建议</strong>：先试用"),
        ("我们选**“甲”**方案", "我们选“<strong>甲</strong>”方案"),
        (
            "**Cost: 3*24** is *low*, ~~not~~ `a*b`.",
            "<strong>Cost: 3*24</strong> is <em>low</em>, <s>not</s> <code>a*b</code>.",
        ),
        (":warning: Risky :not_one: `:x:`", "⚠️ Risky :not_one: <code>:x:</code>"),
    ],
)
def test_emphasis_and_emoji_are_kept(source, html):
    assert VIEWER.render(written(source)) == as_html(written(source)) == f"<p>{html}</p>\n"


def test_lists_tables_and_code_keep_their_form_and_a_link_shows_where_it_leads():
    html = as_html(
        written("1. a\n   - b\n2. c\n\n|x|y|\n|-|-|\n|1|2|\n\n```sql\nSELECT *\n```\n[docs](https://e.co/a)")
    )
    assert all(tag in html for tag in ("<ol>", "<ul>", "<td>2</td>", "language-sql"))
    assert "docs (https://e.co/a)" in read(html)


def test_a_reviews_ruling_does_not_open_up_its_comment():
    said = "Item | Note\n--|--\nlogo | <img src=x> | extra"
    review = Reviewed.model_construct(text=said, passed=False, changes=[])
    assert all("<img src=x> | extra" in shown for shown in everywhere(work.body(review, None, lambda _: None)))


def test_a_narrow_terminal_cuts_no_cell():
    assert in_terminal(written(f"|a|b|\n|-|-|\n|{'7' * 90}|x|"), width=40).count("7") == 90


async def test_a_session_shows_it_from_the_reply_to_the_export(cli, model, configure):
    said = "3*24*30 = 2160 in __main__.py"
    model.script = without_ballots(
        lambda call: turn(f"{said}\n\n\t<img src=x>", "2**10") if call.kind == "turn" else None
    )
    _, out, _ = await cli("ask", "Is 2*3*4 right?", "--rounds", "1", "--yes")
    _, export, _ = await cli("export", re.search(r"session (\w+)", out)[1])
    for shown in (out, read(VIEWER.render(export))):
        assert all(text in shown for text in (said, "<img src=x>", "Verdict: 2**10", "Is 2*3*4 right?"))
