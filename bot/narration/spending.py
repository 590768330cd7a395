"""Tokens and money in words. An unknown price is never shown as zero."""

from orchestration.classrooms.budgets import Budget, shortfall
from orchestration.log.verdict import Estimate, Usage
from orchestration.text.language import tr, tr_count


def dollars(amount: float) -> str:
    if 0 < amount < 0.0001:
        return tr("under $0.0001")
    return f"${amount:.4f}" if 0 < amount < 0.1 and round(amount, 4) != round(amount, 2) else f"${amount:,.2f}"


def _tokens(number: int) -> str:
    return tr_count("{n} token", "{n} tokens", number)


def amount(tokens: int, cost: float | None) -> str:
    price = tr("price unknown") if cost is None else dollars(cost) if cost else tr("free")
    return f"{_tokens(tokens)} ({price})"


def spent(usage: Usage) -> str:
    total = amount(usage.input_tokens + usage.output_tokens, usage.cost)
    total = tr("at most {amount}", amount=total) if usage.unconfirmed_tokens else total
    return tr_count("{amount} in {n} call", "{amount} in {n} calls", usage.calls, amount=total)


def expected(estimate: Estimate, budget: Budget) -> str:
    usual = amount(round(estimate.expected_tokens, -2), estimate.expected_cost)
    text = tr(
        "Expected: about {usual} · At most: {amount}",
        usual=usual,
        amount=amount(estimate.most_tokens, estimate.most_cost),
    )
    if estimate.least and estimate.least.exceeds(budget):
        text += tr(
            " · ⚠️ The budget is too small to start: one round needs {shortfall}",
            shortfall=shortfall(budget, estimate.least),
        )
    elif estimate.enough.exceeds(budget):
        needed = shortfall(budget, estimate.enough)
        text += tr(
            " · ⚠️ The budget may end it early: with room for worst cases, it needs about {needed}", needed=needed
        )
    return text


def cap(budget: Budget) -> str:
    return tr("{dollars} or {tokens}", dollars=dollars(budget.usd), tokens=_tokens(budget.tokens))


def month_so_far(tokens: int, cost: float, budget: Budget) -> str:
    return tr(
        "This month the workspace has used {tokens} of {token_cap}, and {dollars} of {dollar_cap} on models "
        "with a known price.",
        tokens=f"{tokens:,}",
        token_cap=_tokens(budget.tokens),
        dollars=dollars(cost),
        dollar_cap=dollars(budget.usd),
    )


def month_warning(tokens: int, cost: float, budget: Budget) -> str:
    return (
        f"Homeroom is near its monthly budget. {month_so_far(tokens, cost, budget)} "
        "At either cap, sessions stop until the 1st. `budgets.month` in the config sets them."
    )
