"""Drafting a classroom's agents from one line."""

from orchestration.classrooms.classroom import DEFAULT_MODEL
from orchestration.models.door import Door
from orchestration.models.ledger import Payer
from orchestration.models.structured import ask_for
from orchestration.modes.mode import Mode
from orchestration.prompts import forms, values
from orchestration.prompts.forms import Field
from orchestration.prompts.parts import language_of, quote, two_messages
from orchestration.prompts.values import Fields
from orchestration.text.words import clip

MOST_AGENTS = 5
_AGENT = [
    Field("name", "one or two words for its role, not a person's name", forms.text(24, 2, values.phrase)),
    Field("role", "two sentences on what it looks at and how", forms.SENTENCE),
]
_FORM = forms.form("agents", Field("agents", f"3 to {MOST_AGENTS}", forms.records("agent", *_AGENT, most=4, least=3)))


async def draft_agents(door: Door, payer: Payer, description: str, mode: Mode) -> list[dict[str, str]]:
    """Raises ProviderError, UnusableReply or OverBudget."""
    task = [f"The team wants: {quote(description)}", f"Draft its agents: {mode.cast}.", _FORM.instructions]
    messages = two_messages(["You design classrooms of AI agents."], [[*task, language_of(description)]])
    return (await ask_for(door, _FORM.request(payer, DEFAULT_MODEL, lambda _: messages), _read))[0]


def _read(reply: Fields) -> list[dict[str, str]]:
    pairs = ((clip(each["name"], 40), clip(each["role"], 600)) for each in _FORM.read(reply)["agents"])
    agents = {name.casefold(): {"name": name, "role": role} for name, role in pairs if name and role}
    agents.pop("moderator", None)
    if not agents:
        raise ValueError('"agents" is empty')
    return list(agents.values())[:MOST_AGENTS]
