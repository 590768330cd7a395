"""One line from a model: its emphasis, code, addresses and emoji are kept, and all else is shown as it was written.

Markdown's own rules would read 3*24*30 and __main__.py as emphasis, and would not read **建议：**先 as bold.
"""

import re
import unicodedata

from rich.emoji import Emoji, NoEmoji

from bot.narration.markdown import WEB_ADDRESS, escaped
from orchestration.text.words import UNSPACED

# A letter or digit of a script that puts spaces between its words.
_SPACED = rf"[^\W{UNSPACED}\uac00-\ud7af]"
_INSIDE = r"(?:`[^`]{0,300}`|[^`]){1,600}?"
_SPAN = re.compile(
    "|".join(
        [
            r"(?<!`)(?P<ticks>`{1,3})(?!`)(?P<code>.{1,1000}?)(?<!`)(?P=ticks)(?!`)",
            rf"(?P<address>{WEB_ADDRESS})",
            # Beside a number, a name or a slash, stars are a power, a product or a file pattern.
            rf"(?<!{_SPACED})(?<![)\]*~/\\])(?P<mark>\*\*\*?|~~)(?![\s*~/.,)])(?P<strong>{_INSIDE})(?<![\s*~/\\])"
            rf"(?:(?<=[:：])(?P=mark)|(?P=mark)(?!{_SPACED}|\())(?![*~])",
            r"(?<![^\s(“\"])(?<!\d )\*(?P<slanted>[^\W\d_][^*`]{0,300})(?<=[\w.!?)”\"])\*(?![^\s.,;:!?)”\"]| \d)",
        ]
    )
)
_LINK = re.compile(rf"(?<![\w\])])!?\[([^\[\]]{{1,300}})\]\(({WEB_ADDRESS})\)")
# With no letter, digit or bracket beside it, as there is in 10:100:5 or rows[:100:].
_EMOJI = re.compile(rf"(?<!{_SPACED})(?<![\[/]):(?!\d+:)([a-z0-9_+-]{{1,40}}):(?!{_SPACED}|\])")
_AS_A_PICTURE = "\ufe0f"


def marked_up(line: str) -> str:
    parts, done = [], 0
    for span in _SPAN.finditer(line):
        parts += [_plain(line[done : span.start()]), _span(span)]
        done = span.end()
    return "".join([*parts, _plain(line[done:])])


def with_links_spelt_out(line: str) -> str:
    """A label could hide where a link leads, and an image would be fetched."""
    pieces = re.split(r"(`[^`]*`)", line)
    return "".join(piece if number % 2 else _LINK.sub(r"\1 (\2)", piece) for number, piece in enumerate(pieces))


def with_emoji(text: str) -> str:
    def picture(found: re.Match[str]) -> str:
        try:
            character = str(Emoji(found[1]))
        except NoEmoji:
            return found[0]
        narrow = len(character) == 1 and unicodedata.east_asian_width(character) != "W"
        return character + _AS_A_PICTURE * narrow

    return _EMOJI.sub(picture, text)


def _plain(text: str) -> str:
    return escaped(with_emoji(text))


def _span(span: re.Match[str]) -> str:
    if span["ticks"]:
        return span[0]
    if span["address"]:
        return f"<{span[0]}>"
    mark, inside = span["mark"] or "*", span["strong"] or span["slanted"]
    before, after = span.string[: span.start()][-1:], span.string[span.end() :][:1]
    # CommonMark sees no mark between punctuation and a letter, so the punctuation goes outside.
    lead = len(inside) - len(re.sub(r"^[\W_]+", "", inside)) if before.isalnum() else 0
    end = len(re.sub(r"[\W_]+$", "", inside)) if after.isalnum() else len(inside)
    if lead >= end or "`" in inside[:lead] + inside[end:]:
        return marked_up(inside)
    return f"{_plain(inside[:lead])}{mark}{marked_up(inside[lead:end])}{mark}{_plain(inside[end:])}"
