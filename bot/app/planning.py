"""From what someone asks for to the first event of their session."""

from typing import Literal

from bot.app.ask import Ask
from bot.app.config import load_config
from bot.app.wiring import Homeroom
from orchestration.base import limits
from orchestration.base.errors import Refusal
from orchestration.classrooms.budgets import Budget
from orchestration.classrooms.classroom import CHAT, Classroom
from orchestration.engine import launch
from orchestration.log.events import Effort, Person, Started
from orchestration.modes.registry import mode_of
from orchestration.people.directory import Directory
from orchestration.text import words
from orchestration.text.language import language_in, speaking, tr

# Whether Homeroom fits the effort to a request: never; for a command or a form; or for a mention or a direct message.
Routing = Literal["never", "command", "conversation"]


def plan(
    homeroom: Homeroom,
    directory: Directory,
    ask: Ask,
    by: Person,
    *,
    admin: bool,
    channel: str | None = None,
    brief: str = "",
    brief_at: float | None = None,
    follows: str | None = None,
    routing: Routing = "never",
) -> Started:
    question = ask.question
    limits.check_length("question", words.clean(question))
    name, classroom = directory.named(ask.classroom)
    if ask.chat is not None:
        name, agent = directory.agent_named(ask.chat, name)
        if not admin:  # Anyone could simply ask the agent for it.
            agent = agent.model_copy(update={"briefing": None})
        classroom, question = directory.classrooms[name].alone(agent, CHAT), f"A chat with {agent.name}"
    nested = {} if ask.chat else directory.nested_in(name)
    classroom = _with_flags(_in_the_language_of(question, classroom), ask)
    if mode_of(classroom).choices:  # The flags are meant for whichever it chooses.
        nested = {key: _with_flags(room, ask) for key, room in nested.items()}
    about = {
        "by": by,
        "classroom_name": name,
        "channel": channel,
        "brief": brief,
        "brief_at": brief_at,
        "follows": follows,
        "files": ask.files,
        "efforts": _efforts(classroom, routing),
    }

    def started(budget: Budget) -> Started:
        return launch.started(homeroom.door, classroom, nested, budget, question, **about)

    budget, month = classroom.budget, homeroom.config.budgets.month
    if ask.budget is not None:
        budget = budget.at(ask.budget, priced=bool(started(budget).estimate.most_cost))
        if budget.exceeds(classroom.budget) and not admin:
            raise Refusal(f"Only an admin can go past the budget of “{name}”, which is ${classroom.budget.usd:.2f}.")
    return started(Budget(usd=min(budget.usd, month.usd), tokens=min(budget.tokens, month.tokens)))


def _in_the_language_of(question: str, classroom: Classroom) -> Classroom:
    """The names that Homeroom itself has given: the moderator's, and those of a built-in debate's agents."""
    is_built_in = classroom.mode == "debate" and any(
        classroom.agents == room.agents for room in load_config(None).classrooms.values()
    )
    with speaking(language_in(question)):
        agents = [each.model_copy(update={"name": tr(each.name)}) if is_built_in else each for each in classroom.agents]
        name = tr("Moderator") if classroom.moderator.name == "Moderator" else classroom.moderator.name
    if name in (each.name for each in agents) or any(getattr(each, "subscribe", None) for each in agents):
        return classroom
    return classroom.model_copy(
        update={"agents": agents, "moderator": classroom.moderator.model_copy(update={"name": name})}
    )


def _efforts(classroom: Classroom, routing: Routing) -> list[Effort]:
    """A classroom with tools, briefings or another mode is set up for its work, so only conversation skips it."""
    if routing != "never" and classroom.is_plain_debate:
        return ["answer", "debate", "review", "ask"]
    return ["answer", "debate"] if routing == "conversation" else []


def _with_flags(classroom: Classroom, ask: Ask) -> Classroom:
    if ask.rounds is not None and not 1 <= ask.rounds <= limits.ROUNDS:
        raise Refusal(f"--rounds takes a whole number from 1 to {limits.ROUNDS}, not {ask.rounds}.")
    if ask.every is not None and not 0 <= ask.every <= limits.ROUNDS:
        raise Refusal(f"--every takes a whole number from 0 (no summaries) to {limits.ROUNDS}, not {ask.every}.")
    changes = {"max_rounds": ask.rounds, "summarize_every": ask.every}
    return classroom.model_copy(update={key: value for key, value in changes.items() if value is not None})


async def for_operator(homeroom: Homeroom, ask: Ask, by: Person, routing: Routing = "never") -> Started:
    return plan(homeroom, await homeroom.directory(), ask, by, admin=True, routing=routing)


async def with_models_loaded(homeroom: Homeroom, ask: Ask, by: Person) -> Started:
    """For the operator's terminal. Only once they are loaded is it known which embedded model serves."""
    draft = await for_operator(homeroom, ask, by)
    for classroom in (draft.classroom, *draft.nested.values()):
        await homeroom.door.prepare(classroom)
    return await for_operator(homeroom, ask, by)
