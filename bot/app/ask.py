"""A request for a session, as the terminal, a slash command and the form all make it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from orchestration.base.errors import Refusal
from orchestration.log.events import Attachment
from orchestration.text.words import fold_case

# The choice in a form that names no classroom.
FITTING = "*"


@dataclass(frozen=True)
class Ask:
    question: str
    classroom: str | None = None
    rounds: int | None = None
    every: int | None = None
    # US dollars.
    budget: float | None = None
    # In place of a question: the agent to talk with.
    chat: str | None = None
    files: tuple[Attachment, ...] = ()

    @property
    def leaves_the_effort_open(self) -> bool:
        return self.classroom is None and self.rounds is None and self.every is None and self.chat is None


def parse_budget(typed: str | None) -> float | None:
    if typed is None:
        return None
    # A comma before three digits could be either a decimal mark or a thousands mark.
    found = re.fullmatch(r"(?:\$|usd ?)?(\d{0,6}(?:\.\d{1,8}|,\d{1,2})|\d{1,6}) ?(?:\$|usd)?", fold_case(typed).strip())
    usd = float(found[1].replace(",", ".")) if found else 0
    if not usd:
        raise Refusal(f"The budget is an amount of US dollars above zero, such as 0.50, not “{typed[:40]}”.")
    return usd


def parse_count(what: str, typed: str | None) -> int | None:
    if typed is None:
        return None
    if not re.fullmatch(r"\d{1,9}", typed):
        raise Refusal(f"{what} takes a whole number, such as 3, not “{typed[:40]}”.")
    return int(typed)


def from_form(question: str, typed: Mapping[str, str]) -> Ask:
    filled = {name: value for name, value in typed.items() if value}
    classroom = filled.get("classroom")
    rounds, every = parse_count("The round limit", filled.get("rounds")), parse_count("Summing up", filled.get("every"))
    return Ask(question, None if classroom == FITTING else classroom, rounds, every, parse_budget(filled.get("budget")))
