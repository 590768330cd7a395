"""Sizes past which Homeroom refuses. The manual lists them."""

from orchestration.base.errors import Refusal
from orchestration.text.language import tr

# The most that a text field in a Slack form holds.
TEXT_CHARACTERS = 3000
REPLIES = 100
AGENTS = 12
ROUNDS = 50
SUBTASKS = 12
CALLS_AT_ONCE = 8
ARGUMENT_BYTES = 20_000
FILES = 10
FILE_BYTES = 10 * 1024 * 1024
# Of the text that is read out of one file.
FILE_CHARACTERS = 30_000_000
PAGES = 1000
# Scanned pages of one file, each of which costs a model call.
SCANS = 20
# In one message.
LINKS = 5
# Files, links and threads together.
SOURCES = 20
# In characters: a session's only file is given whole up to the first, and several are up to the second in all.
WHOLE_ALONE, WHOLE_TOGETHER = 20_000, 12_000
# Levels of classrooms below the one that is asked.
NESTING = 3


def check_length(what: str, text: str) -> None:
    if len(text) > TEXT_CHARACTERS:
        what = {"question": tr("question"), "reply": tr("reply"), "note": tr("note")}.get(what, what)
        raise Refusal(
            tr(
                "The {what} has {number} characters; the limit is {most}. Shorten it.",
                what=what,
                number=f"{len(text):,}",
                most=f"{TEXT_CHARACTERS:,}",
            )
        )


def check_files(count: int) -> None:
    if count > FILES:
        raise Refusal(tr("A session takes at most {files} files. Attach those that matter.", files=FILES))


def checked_markup(what: str, text: str) -> str:
    """Before any work on a text whose mentions and links make it longer than it reads."""
    if len(text) > 3 * TEXT_CHARACTERS:
        check_length(what, text)
    return text
