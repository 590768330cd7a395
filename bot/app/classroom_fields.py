"""From the fields of a classroom's form, in Slack or on the web, to its definition. An agent's are `SLOT.KEY`."""

from collections.abc import Mapping
from typing import Any

from orchestration.base import limits
from orchestration.modes.registry import choosable, without_foreign_keys

APPROVALS = {"final": "The verdict", "every_round": "Every round or stage", "never": "Nothing"}
_SHOWN = ("description", "mode", "instructions", "max_rounds", "approval")


def modes() -> dict[str, str]:
    return {name: mode.label for name, mode in choosable().items()}


def definition_from(
    values: Mapping[str, Any], base: dict[str, Any], agent_keys: tuple[str, ...]
) -> tuple[dict[str, Any], list[int]]:
    """What the form shows comes from its filled fields, the rest from `base`. Also the slot of each agent kept."""
    before = base.get("agents", [])
    slots = [slot for slot in range(limits.AGENTS) if values.keys() & {f"{slot}.name", f"{slot}.role"}]
    renamed = {agent["name"]: values.get(f"{slot}.name") for slot, agent in enumerate(before)}
    agents = []
    for slot in slots:
        stored = before[slot] if slot < len(before) else {}
        agent = {key: value for key, value in stored.items() if key not in agent_keys}
        agent |= {key: values[f"{slot}.{key}"] for key in agent_keys if f"{slot}.{key}" in values}
        agent["skills"] = [skill for skill in agent.get("skills", "").replace("，", ",").split(",") if skill.strip()]
        if "after" in agent:
            agent["after"] = _follow(agent["after"], renamed)
        if subscription := agent.get("subscribe"):
            agent["subscribe"] = subscription | {"senders": _follow(subscription.get("senders", []), renamed)}
        agents.append(agent)
    unseen = {key: value for key, value in base.items() if key not in _SHOWN}
    definition = unseen | {key: values[key] for key in _SHOWN if key in values} | {"agents": agents}
    definition = without_foreign_keys(definition)
    # A change of mode drops the old one's keys. Skills that were just typed stay, to be refused with the reason.
    for slot, kept, agent in zip(slots, definition["agents"], agents, strict=True):
        if agent["skills"] and not (slot < len(before) and before[slot].get("skills")):
            kept["skills"] = agent["skills"]
    return definition, slots


def _follow(names: list[str], renamed: dict[str, str | None]) -> list[str]:
    return [*filter(None, (renamed.get(name, name) for name in names))]
