"""Sizes past which Homeroom refuses. The manual lists them."""

from orchestration.errors import Refusal

# The most that a text field in a Slack form holds.
TEXT_CHARACTERS = 3000
REPLIES = 100
AGENTS = 12
ROUNDS = 50
SUBTASKS = 12
# Levels of classrooms below the one that is asked.
NESTING = 3


def check_length(what: str, text: str) -> None:
    if len(text) > TEXT_CHARACTERS:
        raise Refusal(f"The {what} has {len(text):,} characters; the limit is {TEXT_CHARACTERS:,}. Shorten it.")
