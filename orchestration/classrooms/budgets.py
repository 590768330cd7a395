"""What may be spent, and by whom."""

import math
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from orchestration.base.definitions import Definition
from orchestration.base.errors import Refusal
from orchestration.text.language import marked, tr

Scope = Literal["agent", "session", "above", "channel", "month"]

# A cap given in dollars alone gets this many tokens for each, so that it holds for a model of unknown price too.
TOKENS_PER_DOLLAR = 200_000


_SPENT: dict[Scope, str] = {
    "agent": marked("The budget set for the agent is used up."),
    "session": marked("The session's budget has no room for the worst case of a call and of the verdict."),
    "above": marked("The budget that it shares with the session above has no room for another call."),
    "channel": marked("This channel's budget for today is used up. It renews at midnight UTC."),
    "month": marked("The workspace's budget for this month is used up. It renews on the 1st; `budgets.month` sets it."),
}


def explain(scope: Scope) -> str:
    return tr(_SPENT[scope])


class Budget(Definition):
    usd: Annotated[float, Field(gt=0, le=1e9)]
    tokens: Annotated[int, Field(gt=0, le=10**15)]

    @model_validator(mode="before")
    @classmethod
    def _match_the_missing_half(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("usd"), str):
            given = given | {"usd": given["usd"].removeprefix("$")}
        with suppress(TypeError, ValueError, OverflowError):  # The fields' own checks word these better.
            if isinstance(given, dict) and given.keys() == {"usd"}:
                return given | {"tokens": max(1, round(float(given["usd"]) * TOKENS_PER_DOLLAR))}
            if isinstance(given, dict) and given.keys() == {"tokens"}:
                return given | {"usd": int(given["tokens"]) / TOKENS_PER_DOLLAR}
        return given

    @classmethod
    def of(cls, usd: float) -> "Budget":
        return cls(usd=usd, tokens=round(usd * TOKENS_PER_DOLLAR))

    def exceeds(self, other: "Budget") -> bool:
        return self.usd > other.usd or self.tokens > other.tokens

    def at(self, usd: float, *, priced: bool) -> "Budget":
        """Under `--budget`. Tokens rise with it, and fall with it too where no price lets the dollars bind."""
        share = usd / self.usd
        return Budget(usd=usd, tokens=max(1, round(self.tokens * (max(share, 1) if priced else share))))


def shortfall(budget: Budget, needed: Budget) -> str:
    """The halves of `needed` that the budget lacks, and the flag that would give them."""
    lacking = [f"${needed.usd:g}"] * (needed.usd > budget.usd)
    usd = needed.usd
    if needed.tokens > budget.tokens:
        lacking.append(tr("{tokens} tokens", tokens=f"{needed.tokens:,}"))
        usd = max(usd, budget.usd * needed.tokens / budget.tokens)  # Under `--budget`, tokens follow the dollars.
    return tr(
        "{lacking}, which `--budget {usd}` would give",
        lacking=" and ".join(lacking),
        usd=f"{math.ceil(usd * 100) / 100:.2f}",
    )


def check_room(budget: Budget, least: Budget) -> None:
    if least.exceeds(budget):
        raise Refusal(
            tr(
                "A budget of ${usd} or {tokens} tokens is too small for one round and the verdict. They need room"
                " for {shortfall}, up to `budgets.month`.",
                usd=f"{budget.usd:g}",
                tokens=f"{budget.tokens:,}",
                shortfall=shortfall(budget, least),
            )
        )


class Above(Definition):
    """A session that another is nested in. Its caps bind that one too."""

    session: str
    member: str
    budget: Budget
    member_budget: Budget | None


class WorkspaceBudgets(Definition):
    channel_day: Budget = Budget.of(20)
    month: Budget = Budget.of(100)
