"""A classroom's definition as the fields of a form, in Slack or on the web, and back.

An agent's fields are named `SLOT.KEY`. A field that is absent, or comes back as it was shown, changes nothing. Whatever
else an edit takes away is listed, for the person to confirm.
"""

import hashlib
import io
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML

from bot.app.config_file import ConfigFile
from orchestration.base import limits
from orchestration.base.errors import Refusal
from orchestration.classrooms.definition import DEFAULT_MODE
from orchestration.modes.pipeline.flow import graph
from orchestration.modes.registry import choosable, define, without_foreign_keys
from orchestration.text.words import one_line

Definition = dict[str, Any]

APPROVALS = {"final": "The verdict", "every_round": "Every round or stage", "never": "Nothing"}
YES_OR_NO = {"no": "No", "yes": "Yes"}
# In `after`, where an empty field means the stage before.
NOBODY = "-"
# It holds, as YAML, every key that has no field of its own.
MORE = "more"
KEYS = ("description", "mode", "instructions", "max_rounds", "approval", "approvers", "quorum")
AGENT_KEYS = ("name", "role", "avatar", "model", "briefing", "skills", "tools", "after", "output", "approval")
_LISTS, _PARAGRAPHS = ("approvers", "skills", "tools", "after"), ("instructions", "role", "briefing")


class FieldRefusal(Refusal):
    """`path` is where in the definition the fault is."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path


@dataclass(frozen=True)
class Edit:
    definition: Definition
    # The slot of each of its agents.
    slots: list[int]
    losses: list[str]

    @property
    def confirmation(self) -> str:
        """What a form sends back once it has shown exactly these losses. Empty if there are none."""
        return hashlib.sha256(json.dumps(self.losses).encode()).hexdigest()[:12] if self.losses else ""


def modes() -> dict[str, str]:
    return {name: mode.label for name, mode in choosable().items()}


def shown(definition: Definition) -> dict[str, str]:
    """With the empty fields of every free slot."""
    own = {"mode": DEFAULT_MODE, "approval": "final"} | {k: v for k, v in definition.items() if k != "agents"}
    fields, agents = _fields(own, KEYS), definition.get("agents", [])
    for slot in range(limits.AGENTS):
        agent = {"approval": False} | (agents[slot] if slot < len(agents) else {})
        fields |= {f"{slot}.{key}": text for key, text in _fields(agent, AGENT_KEYS).items()}
    return fields


def edited(base: Definition, typed: Mapping[str, str]) -> Edit:
    """Raises FieldRefusal for a field that cannot be read."""
    was, before = shown(base), base.get("agents", [])
    changed = {field: text for field in was if field in typed and (text := _tidy(field, typed[field])) != was[field]}
    now = was | changed
    slots = [slot for slot in range(limits.AGENTS) if _is_filled(slot, now, changed, slot < len(before))]
    names = [now[f"{slot}.name"] for slot in slots]
    origins = _origins(before, slots, now)
    agents = [_changed(_starting_point(before, slot, origins[slot], now), changed, f"{slot}.", names) for slot in slots]
    losses = [_removal(agent) for slot, agent in enumerate(before) if slot not in origins.values()]
    losses += [_move(before[origin], slot) for slot, origin in origins.items() if origin is not None and origin != slot]
    # The order of stages goes by their places, and a subscription by who is who.
    in_its_place = {
        agent.get("name"): now[f"{slot}.name"] if slot in slots else None for slot, agent in enumerate(before)
    }
    known_as = dict.fromkeys(in_its_place) | {
        before[at].get("name"): now[f"{slot}.name"] for slot, at in origins.items() if at is not None
    }
    for slot, agent in zip(slots, agents, strict=True):
        if slot < len(before) and f"{slot}.after" not in changed:
            losses += _keep_order(agent, base, before[slot].get("name"), in_its_place)
        if f"{slot}.{MORE}" not in changed:
            losses += _keep_senders(agent, known_as)
    definition = _changed(base, changed, "", names) | {"agents": agents}
    return Edit(
        definition, slots, [*losses, *_drop_other_modes_keys(definition, changed, [f"{slot}." for slot in slots])]
    )


def _origins(before: list[Definition], slots: list[int], now: dict[str, str]) -> dict[int, int | None]:
    """Which of the old agents each slot holds. An agent whose name has gone to another slot has moved."""
    left = {agent.get("name"): at for at, agent in enumerate(before) if now[f"{at}.name"] != agent.get("name")}
    moved = {slot: left[now[f"{slot}.name"]] for slot in slots if now[f"{slot}.name"] in left}
    return {
        slot: moved.get(slot, slot if slot < len(before) and slot not in moved.values() else None) for slot in slots
    }


def _starting_point(before: list[Definition], slot: int, origin: int | None, now: dict[str, str]) -> Definition:
    """A briefing or a grant must never pass to another agent by staying in its slot."""
    if origin == slot:
        return before[slot]
    own = before[origin] if origin is not None else {"role": now[f"{slot}.role"]} if now[f"{slot}.role"] else {}
    return {key: value for key, value in own.items() if key != "after"}


def _move(agent: Definition, slot: int) -> str:
    own = ", ".join(f"`{key}`" for key in agent if key not in ("name", "after"))
    return f"{agent.get('name')} becomes agent {slot + 1}, with its own {own} and that place's order."


def _fields(own: Definition, keys: tuple[str, ...]) -> dict[str, str]:
    rest, yaml = {key: value for key, value in own.items() if key not in keys}, io.StringIO()
    if rest:
        YAML().dump(rest, yaml)
    return {key: _tidy(key, _as_text(key, own.get(key))) for key in keys} | {MORE: yaml.getvalue().strip()}


def _as_text(key: str, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if key in _LISTS and isinstance(value, list):
        return ", ".join(value) or NOBODY * (key == "after")
    return "" if value is None else json.dumps(value, ensure_ascii=False) if key == "output" else str(value)


def _tidy(field: str, text: str) -> str:
    """Without what a browser or Slack does to a text that nobody has touched."""
    key = field.rpartition(".")[2]
    if key in ("tools", "approvers"):  # Ticks come in the form's order.
        return ", ".join(sorted(re.findall(r"[^\s,]+", text)))
    return re.sub(r"\r\n?", "\n", text).strip() if key in (*_PARAGRAPHS, "output", MORE) else one_line(text)


def _is_filled(slot: int, now: dict[str, str], changed: dict[str, str], was_there: bool) -> bool:
    """Emptying its name and its role removes an agent. Anything typed in a free slot adds one."""
    is_named = bool(now[f"{slot}.name"] or now[f"{slot}.role"])
    return is_named or (not was_there and any(field.startswith(f"{slot}.") for field in changed))


def _changed(own: Definition, changed: dict[str, str], prefix: str, names: list[str]) -> Definition:
    keys, result = AGENT_KEYS if prefix else KEYS, dict(own)
    if (more := changed.get(prefix + MORE)) is not None:
        result = {key: value for key, value in own.items() if key in keys} | _read_more(more, keys, prefix)
    for key in (key for key in keys if prefix + key in changed):
        result.pop(key, None)
        if text := changed[prefix + key]:
            result[key] = _read(key, text, prefix, names)
    return result


def _read(key: str, text: str, prefix: str, names: list[str]) -> object:
    if key == "after" and (text == NOBODY or text in names):
        return [text] * (text in names)
    if key in _LISTS:
        return [each.strip() for each in re.split("[,，、]", text) if each.strip()]
    if key == "output":
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise FieldRefusal('Give a JSON schema, such as {"type": "object"}.', prefix + key) from None
    return text == "yes" if prefix and key == "approval" else text


def _read_more(text: str, keys: tuple[str, ...], prefix: str) -> Definition:
    try:
        more = ConfigFile(Path("The YAML"), text.encode(errors="replace")).data
    except Refusal as refusal:
        raise FieldRefusal(str(refusal), prefix + MORE) from None
    if not isinstance(more, dict):
        raise FieldRefusal("Give `key: value` lines here.", prefix + MORE)
    if doubled := [key for key in more if key in (*keys, "agents")]:
        raise FieldRefusal(f"`{doubled[0]}` has a field of its own. Set it there.", prefix + MORE)
    return more


def _removal(agent: Definition) -> str:
    own = ", ".join(f"`{key}`" for key in agent if key not in ("name", "role", "avatar"))
    return f"The agent {agent.get('name')} is removed" + (f", with its {own}." if own else ".")


def _keep_order(agent: Definition, base: Definition, name: str, renamed: dict[str, str | None]) -> list[str]:
    """A stage that waited for a removed one waits for what that one waited for."""
    needs = {each.get("name"): tuple(each.get("after") or ()) for each in base["agents"]}
    with suppress(ValidationError):  # A stored classroom that cannot be read is being mended.
        needs = graph(define(base)) if base.get("mode") == "pipeline" else needs

    def kept(waiting: str, seen: tuple[str, ...]) -> list[str]:
        found = ([new] if (new := renamed.get(n, n)) else kept(n, (*seen, n)) for n in needs[waiting] if n not in seen)
        return list(dict.fromkeys(each for names in found for each in names))

    gone = [need for need in needs[name] if renamed.get(need, need) is None]
    if gone or any(each.get("name") == name and "after" in each for each in base["agents"]):
        agent["after"] = kept(name, ())
    waits_for = ", ".join(agent.get("after") or ["nobody"])
    return [f"{agent.get('name')} waited for {', '.join(gone)}, and will wait for {waits_for}."] if gone else []


def _keep_senders(agent: Definition, renamed: dict[str, str | None]) -> list[str]:
    if not (senders := (agent.get("subscribe") or {}).get("senders")):
        return []
    kept = [*filter(None, (renamed.get(name, name) for name in senders))]
    agent["subscribe"] = agent["subscribe"] | {"senders": kept}
    return [f"{agent.get('name')} will subscribe to {', '.join(kept) or 'everyone'}."] * (len(kept) < len(senders))


def _drop_other_modes_keys(definition: Definition, changed: dict[str, str], prefixes: list[str]) -> list[str]:
    """One that was just typed in a field of its own stays, to be refused with the reason."""
    fitting, losses = without_foreign_keys(definition), []
    for own, kept, prefix in [
        (definition, fitting, ""),
        *zip(definition["agents"], fitting["agents"], prefixes, strict=True),
    ]:
        for key in [key for key in own if key not in kept and prefix + key not in changed]:
            whose = f"{own.get('name')}'s" if prefix else "The classroom's"
            losses.append(
                f"{whose} `{key}: {json.dumps(own.pop(key), ensure_ascii=False)}` goes, as this mode has none."
            )
    return losses


def field_at(refusal: FieldRefusal, slots: list[int]) -> str:
    """The field in which to mend it, or nothing."""
    match refusal.path:
        case ("agents", int(index), str(key), *_):
            return f"{slots[index] if slots else 0}.{key if key in AGENT_KEYS else MORE}"
        case (str(key), *_) if key != "agents":
            return key if key in (*shown({}), "name") else MORE
    return ""
