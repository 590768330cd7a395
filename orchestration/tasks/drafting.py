"""Drafting a classroom's agents from one line."""

from orchestration.budgets.ledger import Payer
from orchestration.classrooms import DEFAULT_MODEL, Mode
from orchestration.models.door import Door
from orchestration.models.requests import Request
from orchestration.models.structured import ask_for
from orchestration.prompting import language_of, quote, two_messages
from orchestration.tasks import fields, shapes
from orchestration.tasks.fields import Fields
from orchestration.text.words import clip

MOST_AGENTS = 5
_CASTS = {
    "pipeline": "stages in order, each working on what the one before made, the last giving the result",
    "coordinator": "workers with different skills, among whom a lead splits a task",
    "review": "an author first, then reviewers who each look for different faults",
}


async def draft_agents(door: Door, payer: Payer, description: str, mode: Mode) -> list[dict[str, str]]:
    """Raises ProviderError, UnusableReply or OverBudget."""
    task = (
        f"The team wants: {quote(description)}\n"
        f"Draft its agents: {_CASTS.get(mode, 'debaters whose roles pull sharply in different directions')}.\n"
        f'Reply with a JSON object:\n- "agents": 3 to {MOST_AGENTS}, each {{"name": one or two words for its role, '
        f'not a person\'s name, "role": two sentences on what it looks at and how}}\n{language_of(description)}'
    )
    messages = two_messages(["You design panels of AI agents."], [task])
    return (await ask_for(door, Request(payer, DEFAULT_MODEL, lambda _: messages, _schema), _read))[0]


def _schema(bounded: bool) -> shapes.Schema:
    agent = shapes.record("agent", name=shapes.text(24, bounded, least=2), role=shapes.sentence(bounded))
    return shapes.record("agents", agents=shapes.listing(agent, 4, bounded, least=3))


def _read(reply: Fields) -> list[dict[str, str]]:
    listed = fields.records(reply.get("agents"))
    pairs = ((clip(fields.phrase(each.get("name")), 40), clip(fields.line(each.get("role")), 600)) for each in listed)
    agents = {name.casefold(): {"name": name, "role": role} for name, role in pairs if name and role}
    agents.pop("moderator", None)
    if not agents:
        raise ValueError('"agents" is empty')
    return list(agents.values())[:MOST_AGENTS]
