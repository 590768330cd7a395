"""From what someone asks for to the first event of their session."""

from bot.ask import Ask
from bot.wiring import Homeroom
from orchestration import launch
from orchestration.budgets.caps import Budget
from orchestration.directory import Directory
from orchestration.errors import Refusal
from orchestration.events import Person, Started


def plan(
    homeroom: Homeroom,
    directory: Directory,
    ask: Ask,
    by: Person,
    *,
    admin: bool,
    channel: str | None = None,
    brief: str = "",
    follows: str | None = None,
) -> Started:
    question = ask.question
    name, classroom = directory.named(ask.classroom)
    if ask.chat is not None:
        name, agent = directory.agent_named(ask.chat, name)
        if not admin:  # Anyone could simply ask the agent for it.
            agent = agent.model_copy(update={"briefing": None})
        classroom, question = directory.classrooms[name].alone(agent, "chat"), f"A chat with {agent.name}"
    nested = {} if ask.chat else directory.nested_in(name)
    classroom = classroom.with_limits(ask.rounds, ask.every)
    if classroom.mode == "auto":  # The flags are meant for whichever it chooses.
        nested = {key: room.with_limits(ask.rounds, ask.every) for key, room in nested.items()}
    about = {
        "by": by,
        "classroom_name": name,
        "channel": channel,
        "brief": brief,
        "follows": follows,
        "files": ask.files,
    }

    def started(budget: Budget) -> Started:
        return launch.started(homeroom.door, classroom, nested, budget, question, **about)

    budget, month = classroom.budget, homeroom.config.budgets.month
    if ask.budget is not None:
        budget = budget.at(ask.budget, priced=bool(started(budget).estimate.most_cost))
        if budget.exceeds(classroom.budget) and not admin:
            raise Refusal(f"Only an admin can go past the budget of “{name}”, which is ${classroom.budget.usd:.2f}.")
    return started(Budget(usd=min(budget.usd, month.usd), tokens=min(budget.tokens, month.tokens)))


async def for_operator(homeroom: Homeroom, ask: Ask, by: Person) -> Started:
    return plan(homeroom, await homeroom.directory(), ask, by, admin=True)


async def with_models_loaded(homeroom: Homeroom, ask: Ask, by: Person) -> Started:
    """For the operator's terminal. Only once they are loaded is it known which embedded model serves."""
    draft = await for_operator(homeroom, ask, by)
    for classroom in (draft.classroom, *draft.nested.values()):
        await homeroom.door.prepare(classroom)
    return await for_operator(homeroom, ask, by)
