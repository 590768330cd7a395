"""From what a model wrote to Markdown that shows all of it, in order, with nothing in it live."""

import re
from collections.abc import Callable, Iterator

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.tree import SyntaxTreeNode

from bot.narration.markdown import escaped, fenced, no_block, parse, quoted
from bot.narration.spans import marked_up, with_emoji, with_links_spelt_out
from orchestration.text import words

_Rule = Callable[[StateBlock, int, int, bool], bool]

# Deeper lists and quotes leave no room for their text.
MOST_NESTING = 6
# After a fence, these name the code's language. Any other word there is the start of the code.
_LANGUAGE = re.compile(
    r"bash|c|cpp|csharp|css|csv|diff|dockerfile|go|hcl|html|ini|java|javascript|js|json|jsx|kotlin|markdown|md|php|"
    r"plaintext|powershell|py|python|ruby|rust|scala|sh|shell|sql|swift|text|toml|ts|tsx|typescript|xml|yaml|yml"
)
_PLAIN_WORDS = re.compile(r"[^\W\d_][^\\`*_\[\]<>~|&#:\n]*")
# What may be markup. Every other character must come out as it went in.
_MAYBE_MARKUP = re.compile(r"[\s*~`#>|:\ufe0f-]")


def written(text: str) -> str:
    """A turn, an answer or a piece of work, with its paragraphs, lists, tables and code."""
    text = re.sub(r"\r\n?", "\n", text)
    if _PLAIN_WORDS.fullmatch(text):
        return text
    lines, blocks = text.split("\n"), SyntaxTreeNode(_BLOCKS.parse(text)).children
    starts = [block.map[0] for block in blocks if block.map]
    sources = ("\n".join(lines[start:end]) for start, end in zip(starts, [*starts[1:], None], strict=False))
    return "\n\n".join(map(_faithfully, blocks, sources))


def inline(text: str) -> str:
    """A sentence: its emphasis and code are kept, but it stays on its line."""
    line = words.one_line(text)
    if _PLAIN_WORDS.fullmatch(line):
        return line
    markdown = _line(line)
    return markdown if _shows(markdown, line) else no_block(escaped(line))


def _unless(rule: _Rule, is_text: Callable[[StateBlock, int], object]) -> _Rule:
    return lambda state, line, end, silent: not is_text(state, line) and rule(state, line, end, silent)


def _source(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _is_arithmetic(state: StateBlock, line: int) -> object:
    """A sum that is set out on several lines."""
    under_a_number = line and state.listIndent < 0 and re.search(r"\d\s*$", _source(state, line - 1))
    return re.match(r"\+|[-*] +[$€£]?\d" if under_a_number else r"\+", _source(state, line))


def _is_comparison(state: StateBlock, line: int) -> object:
    return re.match(r">\s*(?:[=>]|[-$€£]?\d)", _source(state, line))


def _is_number_sign(state: StateBlock, line: int) -> object:
    return re.search(r"^# of |\s#+\s*$", _source(state, line))


def _has_surplus_cells(table: str) -> bool:
    cells = [len(re.split(r"(?<!\\)\|", row.strip().removeprefix("|").removesuffix("|"))) for row in table.split("\n")]
    return max(cells) > cells[0]


_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["reference", "lheading", "hr"])
_BLOCKS.core.ruler.enableOnly(["normalize", "block"])
_ENDS = ["paragraph", "reference", "blockquote"]
_BLOCKS.block.ruler.at("heading", _unless(rules_block.heading, _is_number_sign), {"alt": _ENDS})
_BLOCKS.block.ruler.at("list", _unless(rules_block.list_block, _is_arithmetic), {"alt": _ENDS})
_BLOCKS.block.ruler.at("blockquote", _unless(rules_block.blockquote, _is_comparison), {"alt": [*_ENDS, "list"]})


class _CannotShow(Exception):
    pass


def _faithfully(block: SyntaxTreeNode, source: str) -> str:
    """Markdown drops a table's surplus cells, and renumbers lists. A block that would change is shown as typed."""
    if block.type == "table" and _has_surplus_cells(source):
        return fenced(source.rstrip())
    try:
        markdown = _block(block, 0)
        if block.type in ("fence", "code_block") or _shows(markdown, source):
            return markdown
    except _CannotShow:
        pass
    return "  \n".join(no_block(escaped(line.strip())) for line in source.split("\n") if line.strip())


def _block(node: SyntaxTreeNode, depth: int) -> str:
    if depth > MOST_NESTING:
        raise _CannotShow
    match node.type:
        case "fence" | "code_block":
            first, code = node.info.strip(), node.content.rstrip("\n")
            if _LANGUAGE.fullmatch(first.lower()) and code.strip():
                return fenced(code, first)
            return fenced(f"{first}\n{code}".strip("\n"))
        case "blockquote" if node.children:
            return quoted("\n\n".join(_block(child, depth + 1) for child in node.children))
        case "bullet_list" | "ordered_list":
            return "\n".join(_item(item, depth) for item in node.children)
        case "table":
            rows = [[_text(cell).replace("|", "\\|").replace("\\\\|", "\\|") for cell in row] for row in _rows(node)]
            return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])
        case "heading" if _text(node):
            return f"{node.markup} {_text(node)}"
        case "paragraph":
            return _text(node)
    raise _CannotShow


def _rows(table: SyntaxTreeNode) -> Iterator[list[SyntaxTreeNode]]:
    return (row.children for part in table.children for row in part.children)


def _item(item: SyntaxTreeNode, depth: int) -> str:
    # Slack numbers only an item that starts with text, and only from 1.
    if not (item.children and item.children[0].type == "paragraph") or item.info.startswith("0"):
        raise _CannotShow
    marker = f"{item.info}{item.markup} "
    text = _block(item.children[0], depth + 1)
    for child in item.children[1:]:
        text += ("\n" if child.type == "bullet_list" else "\n\n") + _block(child, depth + 1)
    return marker + text.replace("\n", "\n" + " " * len(marker))


def _text(node: SyntaxTreeNode) -> str:
    return "  \n".join(_line(line.strip()) for line in node.children[0].content.split("\n") if line.strip())


def _line(line: str) -> str:
    return no_block(marked_up(with_links_spelt_out(line)))


def _shows(markdown: str, source: str) -> bool:
    """Whether a reader of the Markdown sees all that the source says, and nothing live."""
    shown = "".join(_shown(SyntaxTreeNode(parse(markdown))))
    meant = "\n".join(map(with_links_spelt_out, source.split("\n")))
    return _MAYBE_MARKUP.sub("", with_emoji(shown)) == _MAYBE_MARKUP.sub("", with_emoji(meant))


def _shown(node: SyntaxTreeNode) -> Iterator[str]:
    for number, child in enumerate(node.children):
        if node.type == "ordered_list":
            yield f"{int(node.attrs.get('start', 1)) + number}{child.markup}"
        yield from (
            _shown(child) if child.children else [f" {child.info} {child.content} " if child.block else child.content]
        )
