"""What a session is likely to cost, and the most that it can."""

from collections.abc import Iterator, Mapping

from orchestration.budgets.caps import Budget
from orchestration.classrooms import Classroom, Member
from orchestration.models.catalog import Catalog
from orchestration.text.size import estimate_tokens
from orchestration.verdict import Estimate

# Tokens: the fixed part of a prompt, a turn of 120 words with its fields, a summary or verdict, and a stage's work.
INSTRUCTIONS, TURN, SUMMARY, WORK = 550, 260, 350, 800
# In bytes, which is how a worst case is counted: a short prompt, and what a turn in flight adds to the verdict's.
WORST_PROMPT, TURN_ALLOWANCE = 3000, 1500
# With early stopping, a debate and a review are taken to last this long.
USUAL_ROUNDS, USUAL_DRAFTS = 4, 2
USUAL_TOOL_STEPS = 2


# The tokens that each model, by its name, is sent and writes.
Traffic = dict[str, tuple[int, int]]


def estimate(
    catalog: Catalog, classroom: Classroom, nested: Mapping[str, Classroom], budget: Budget, given: str
) -> Estimate:
    """`given` is the text that every prompt will carry: the question and the brief."""
    base, agents, moderator = INSTRUCTIONS + estimate_tokens(given), len(classroom.agents), classroom.moderator
    calls = _calls(classroom, nested, base)
    costs = [catalog.get(name).cost(*tokens) for name, tokens in calls.items()]
    # The token cap spent wholly on the dearest model's output, fallbacks included, unless the money cap is lower.
    names = {room.model_of(member) for room in (classroom, *nested.values()) for member in room.callers}
    models = [model for name in names for model in catalog.with_fallback(name)]
    ceilings = [model.cost(*tokens) for model in models for tokens in ((budget.tokens, 0), (0, budget.tokens))]
    tokens, cost = (
        sum(map(sum, calls.values())),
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


def _calls(classroom: Classroom, nested: Mapping[str, Classroom], base: int) -> Traffic:
    traffic: Traffic = {}
    inner = {
        name: _calls(nested[name], nested, base) for name in {agent.classroom for agent in classroom.agents} if name
    }
    if classroom.mode == "auto":  # Its dearest choice.
        plain = [agent for agent in classroom.agents if not agent.classroom]
        alone = classroom.model_copy(update={"mode": "debate" if len(plain) > 1 else "pipeline", "agents": plain})
        inner[""] = _calls(alone, {}, base)
        return max(inner.values(), key=lambda each: sum(map(sum, each.values())))
    for member, sent, written in _turns(classroom):
        calls = 1 + USUAL_TOOL_STEPS * bool(getattr(member, "tools", None))
        own = {classroom.model_of(member): (calls * (base + sent) + (calls - 1) * WORK, written + (calls - 1) * TURN)}
        for name, tokens in inner.get(getattr(member, "classroom", None) or "", own).items():
            before = traffic.get(name, (0, 0))
            traffic[name] = (before[0] + tokens[0], before[1] + tokens[1])
    return traffic


def _turns(classroom: Classroom) -> Iterator[tuple[Member, int, int]]:
    """Who is called, with the tokens that it reads of the others and that it writes."""
    agents, moderator = classroom.speakers, classroom.moderator
    if classroom.mode == "debate":
        yield from _debate(classroom)
    elif classroom.mode == "review":
        for _ in range(min(classroom.max_rounds, USUAL_DRAFTS)):
            yield from ((agent, WORK, TURN if index else WORK) for index, agent in enumerate(agents))
    else:
        yield from ((agent, WORK, WORK) for agent in agents)
    if classroom.mode == "coordinator":
        yield from ((moderator, len(agents) * TURN, written) for written in (SUMMARY, TURN, WORK))


def _debate(classroom: Classroom) -> Iterator[tuple[Member, int, int]]:
    rounds = min(classroom.max_rounds, USUAL_ROUNDS) if classroom.stop_early else classroom.max_rounds
    agents, moderator = classroom.speakers, classroom.moderator
    every = min(classroom.summarize_every or 3, 3)
    yield moderator, 0, TURN // 2
    for past in range(rounds):
        yield from ((agent, _history(agent, past, len(agents), every), TURN) for agent in agents)
        if classroom.order == "chosen" and past:
            yield from ((moderator, _history(moderator, past, len(agents), every), TURN // 4) for _ in agents)
        if (past + 1) % every == 0 or past + 1 == rounds:
            yield moderator, SUMMARY + min(every, past + 1) * len(agents) * TURN, SUMMARY


def _history(member: Member, past_rounds: int, agents: int, every: int) -> int:
    turns = past_rounds * agents
    if member.memory.strategy == "full" or past_rounds < every:
        return turns * TURN
    if member.memory.strategy == "window":
        return min(turns, member.memory.size) * TURN
    return SUMMARY + (past_rounds % every + (every <= 2)) * agents * TURN
