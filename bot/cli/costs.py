"""`estimate`, and the monthly warning in the terminal."""

import json

from bot.app import planning
from bot.app.ask import Ask
from bot.app.wiring import Homeroom
from bot.cli.shell import announce, operator, out
from bot.narration import spending
from orchestration.models.ledger import WARN_AT
from orchestration.modes.registry import mode_of
from orchestration.text.words import count


async def estimate(homeroom: Homeroom, ask: Ask, *, as_json: bool) -> None:
    plan = await planning.for_operator(homeroom, ask, operator())
    if as_json:
        about = {"classroom": plan.classroom_name, "budget": plan.budget.model_dump()}
        print(json.dumps(about | plan.estimate.model_dump(), indent=2))
        return
    classroom, models = plan.classroom, ", ".join(dict.fromkeys(plan.models.values()))
    rounds = f", at most {count(classroom.max_rounds, 'round')}" if mode_of(classroom).has_rounds else ""
    size = f"{classroom.mode}, {count(len(classroom.agents), 'member')}{rounds}"
    lines = [
        f"{plan.classroom_name}: {size}, on {models}",
        spending.expected(plan.estimate, plan.budget),
        f"The session's budget is {spending.cap(plan.budget)}, whichever comes first.",
        spending.month_so_far(*await homeroom.ledger.month_so_far(), homeroom.config.budgets.month),
    ]
    if plan.estimate.most_cost is None:
        lines.append("To see and cap dollars, give the model a `price` in the config.")
    out.print("\n".join(lines), soft_wrap=True)


async def warn_near_monthly_cap(homeroom: Homeroom) -> None:
    if await homeroom.ledger.month_share() >= WARN_AT:
        announce(spending.month_warning(*await homeroom.ledger.month_so_far(), homeroom.config.budgets.month))
