"""Recording changes to classrooms and their grants: which keys changed, and never a role's or a briefing's words."""

import hashlib
import json
from typing import Any

from bot.app.config import Config, load_config
from orchestration.modes.registry import as_written
from storage import audit
from storage.database import Transaction

Definition = dict[str, Any]
# Their values say who may decide, and what an agent can reach.
_NAMED_IN_FULL = ("approvers", "quorum", "approval", "channels", "tools", "remote", "grants")


def record(
    transaction: Transaction, by_id: str, by_name: str, name: str, before: Definition, after: Definition
) -> None:
    """An empty definition is one that does not exist."""
    if before != after:
        kind, detail = (
            "deleted" if not after else "changed" if before else "made",
            _changes(_traits(before), _traits(after)),
        )
        audit.record(transaction, by_id, by_name, kind, name, detail=detail)


def record_the_file(transaction: Transaction, config: Config) -> None:
    """At a start: what differs from the start before. Nobody knows who edited the file."""
    known, built_in = audit.last_configured(transaction), load_config(None).classrooms
    now = {name: _traits(as_written(room)) for name, room in config.classrooms.items() if room != built_in.get(name)}
    for name in {*known, *now}:
        if (before := known.get(name, {})) != (after := now.get(name, {})):
            detail = _changes(before, after) if after else f"It is no longer in the file. {_changes(before, after)}"
            audit.record(transaction, "config", "The config file", audit.CONFIGURED, name, detail=detail, traits=after)


def _traits(definition: Definition) -> dict[str, Any]:
    keys = {key: (key, value) for key, value in definition.items() if key != "agents"}
    for agent in definition.get("agents", []):
        keys |= {f"{agent.get('name')}'s {key}": (key, value) for key, value in agent.items()}
    return {label: {"is": value} if key in _NAMED_IN_FULL else _digest(value) for label, (key, value) in keys.items()}


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:8]


def _changes(before: dict[str, Any], after: dict[str, Any]) -> str:
    changed = [label for label in before | after if before.get(label) != after.get(label)]
    named = [label for label in changed if isinstance(before.get(label) or after.get(label), dict)]
    said = [f"{label}: {_value(before.get(label))} → {_value(after.get(label))}." for label in named]
    others = [label for label in changed if label not in named]
    return " ".join([*said, *([f"Changed: {', '.join(others)}."] if before and after and others else [])])


def _value(trait: dict[str, Any] | None) -> str:
    value = trait["is"] if trait else "unset"
    return ", ".join(value) if isinstance(value, list) else str(value)
