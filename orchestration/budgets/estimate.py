"""What a session is likely to cost, and the most that it can."""

from orchestration.budgets.caps import Budget
from orchestration.classrooms import Classroom, Member
from orchestration.models.catalog import Catalog
from orchestration.text.size import estimate_tokens
from orchestration.verdict import Estimate

# Tokens: the fixed part of a prompt, a turn of 120 words with its fields, and a summary or verdict.
INSTRUCTIONS, TURN, SUMMARY = 450, 200, 350
# In bytes, which is how a worst case is counted: a short prompt, and what a turn in flight adds to the verdict's.
WORST_PROMPT, TURN_ALLOWANCE = 3000, 1500
# With early stopping, a debate is taken to last this long.
USUAL_ROUNDS = 4


def estimate(catalog: Catalog, classroom: Classroom, budget: Budget, given: str = "") -> Estimate:
    """`given` is the text that every prompt will carry: the question and the brief."""
    rounds = min(classroom.max_rounds, USUAL_ROUNDS) if classroom.stop_early else classroom.max_rounds
    base, agents, moderator = INSTRUCTIONS + estimate_tokens(given), len(classroom.agents), classroom.moderator
    every = min(classroom.summarize_every or 3, 3)
    calls: list[tuple[Member, int, int]] = [(moderator, base, TURN // 2)]
    for past in range(rounds):
        calls += [(agent, base + _history(agent, past, agents, every), TURN) for agent in classroom.agents]
        if (past + 1) % every == 0 or past + 1 == rounds:
            calls.append((moderator, base + SUMMARY + min(every, past + 1) * agents * TURN, SUMMARY))
    costs = [catalog.get(classroom.model_of(member)).cost(sent, written) for member, sent, written in calls]
    # The token cap spent wholly on the dearest model's output, fallbacks included, unless the money cap is lower.
    models = [model for member in classroom.members for model in catalog.with_fallback(classroom.model_of(member))]
    ceilings = [model.cost(*tokens) for model in models for tokens in ((budget.tokens, 0), (0, budget.tokens))]
    tokens, cost = (
        sum(sent + written for _, sent, written in calls),
        None if None in costs else sum(filter(None, costs)),
    )
    # A call goes out only while its own worst case and the verdict's still fit.
    model = catalog.get(classroom.model_of(moderator))
    spare = (2 * WORST_PROMPT + TURN_ALLOWANCE * agents, 2 * model.output_limit)
    return Estimate(
        expected_tokens=tokens,
        most_tokens=budget.tokens,
        expected_cost=cost,
        most_cost=None if None in ceilings else min(max(filter(None, ceilings), default=0), budget.usd),
        enough=Budget(usd=max((cost or 0) + (model.cost(*spare) or 0), 0.01), tokens=tokens + sum(spare)),
    )


def _history(member: Member, past_rounds: int, agents: int, every: int) -> int:
    turns = past_rounds * agents
    if member.memory.strategy == "full" or past_rounds < every:
        return turns * TURN
    if member.memory.strategy == "window":
        return min(turns, member.memory.size) * TURN
    return SUMMARY + (past_rounds % every + (every <= 2)) * agents * TURN
