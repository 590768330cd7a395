"""Sizes past which Homeroom refuses. The manual lists them."""

from orchestration.base.errors import Refusal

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
# Of one file, in a prompt.
FILE_CHARACTERS = 20_000
# Levels of classrooms below the one that is asked.
NESTING = 3


def check_length(what: str, text: str) -> None:
    if len(text) > TEXT_CHARACTERS:
        raise Refusal(f"The {what} has {len(text):,} characters; the limit is {TEXT_CHARACTERS:,}. Shorten it.")


def check_files(count: int) -> None:
    if count > FILES:
        raise Refusal(f"A session takes at most {FILES} files. Attach those that matter.")
