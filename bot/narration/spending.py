"""Tokens and money in words. An unknown price is never shown as zero."""

from orchestration.classrooms.budgets import Budget, shortfall
from orchestration.log.verdict import Estimate, Usage
from orchestration.text.words import count


def dollars(amount: float) -> str:
    if 0 < amount < 0.0001:
        return "under $0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.1 and round(amount, 4) != round(amount, 2) else f"${amount:,.2f}"


def amount(tokens: int, cost: float | None) -> str:
    return f"{count(tokens, 'token')} ({'price unknown' if cost is None else dollars(cost) if cost else 'free'})"


def spent(usage: Usage) -> str:
    total = amount(usage.input_tokens + usage.output_tokens, usage.cost)
    return f"{'at most ' if usage.unconfirmed_tokens else ''}{total} in {count(usage.calls, 'call')}"


def expected(estimate: Estimate, budget: Budget) -> str:
    usual = amount(round(estimate.expected_tokens, -2), estimate.expected_cost)
    text = f"Expected: about {usual} · At most: {amount(estimate.most_tokens, estimate.most_cost)}"
    if estimate.least and estimate.least.exceeds(budget):
        text += f" · ⚠️ The budget is too small to start: one round needs {shortfall(budget, estimate.least)}"
    elif estimate.enough.exceeds(budget):
        needed = shortfall(budget, estimate.enough)
        text += f" · ⚠️ The budget may end it early: with room for worst cases, it needs about {needed}"
    return text


def cap(budget: Budget) -> str:
    return f"{dollars(budget.usd)} or {count(budget.tokens, 'token')}"


def month_so_far(tokens: int, cost: float, budget: Budget) -> str:
    return (
        f"This month the workspace has used {tokens:,} of {count(budget.tokens, 'token')}, "
        f"and {dollars(cost)} of {dollars(budget.usd)} on models with a known price."
    )


def month_warning(tokens: int, cost: float, budget: Budget) -> str:
    return (
        f"Homeroom is near its monthly budget. {month_so_far(tokens, cost, budget)} "
        "At either cap, sessions stop until the 1st. `budgets.month` in the config sets them."
    )
