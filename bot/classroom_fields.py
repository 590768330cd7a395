"""From the fields of a classroom's form, in Slack or on the web, to its definition. An agent's are `SLOT.KEY`."""

from collections.abc import Mapping
from typing import Any

from orchestration import limits
from orchestration.classrooms import AGENT_KEY_MODES

MODES = {
    "debate": "Debate: argue, then vote",
    "pipeline": "Pipeline: fixed stages",
    "coordinator": "Coordinator: a lead splits the task",
    "review": "Review: the first writes, the rest review",
    "auto": "Auto: pick one of them for each question",
}
APPROVALS = {"final": "The verdict", "every_round": "Every round or stage", "never": "Nothing"}
_SHOWN = ("description", "mode", "instructions", "max_rounds", "approval")


def definition_from(
    values: Mapping[str, Any], base: dict[str, Any], agent_keys: tuple[str, ...]
) -> tuple[dict[str, Any], list[int]]:
    """What the form shows comes from its filled fields, the rest from `base`. Also the slot of each agent kept."""
    before = base.get("agents", [])
    slots = [slot for slot in range(limits.AGENTS) if values.keys() & {f"{slot}.name", f"{slot}.role"}]
    renamed = {agent["name"]: values.get(f"{slot}.name") for slot, agent in enumerate(before)}
    # After a change of mode, the keys of the old one would be refused.
    dropped = {*agent_keys, *(key for key, modes in AGENT_KEY_MODES.items() if values.get("mode") not in modes)}
    agents = []
    for slot in slots:
        agent = {
            key: value for key, value in (before[slot] if slot < len(before) else {}).items() if key not in dropped
        }
        agent |= {key: values[f"{slot}.{key}"] for key in agent_keys if f"{slot}.{key}" in values}
        agent["skills"] = [skill for skill in agent.get("skills", "").replace("，", ",").split(",") if skill.strip()]
        if "after" in agent:
            agent["after"] = _follow(agent["after"], renamed)
        if subscription := agent.get("subscribe"):
            agent["subscribe"] = subscription | {"senders": _follow(subscription.get("senders", []), renamed)}
        agents.append(agent)
    unseen = {key: value for key, value in base.items() if key not in _SHOWN}
    return unseen | {key: values[key] for key in _SHOWN if key in values} | {"agents": agents}, slots


def _follow(names: list[str], renamed: dict[str, str | None]) -> list[str]:
    return [now for name in names if (now := renamed.get(name, name))]
