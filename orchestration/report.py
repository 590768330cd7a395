"""The report: what came of a session, as plain data."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from orchestration.events import Event, Payload
from orchestration.state import State
from orchestration.verdict import Usage


def report(state: State, usage: Usage) -> dict[str, Any]:
    decision = state.decision
    return {
        "id": state.id,
        "question": state.start.question,
        "classroom": state.start.classroom_name,
        "started_at": _iso(state.started_at),
        "follows": state.start.follows,
        "status": state.status,
        "stop_reason": state.stop_reason,
        "error": state.failure,
        "mode": state.classroom.mode,
        "chosen": state.chosen and state.chosen.model_dump(include={"choice", "why", "profile"}),
        "parent": state.start.above[-1].session if state.start.above else None,
        "children": [child.delegated.child for child in state.children],
        "rounds": state.last_round,
        "conclusions": [each.model_dump() for each in state.verdict.conclusions] if state.verdict else [],
        "verdict": state.verdict.model_dump(mode="json") if state.verdict else None,
        "decision": decision.model_dump(mode="json", exclude={"kind", "request"}) if decision else None,
        "tools": [record.model_dump() for record in state.tool_records],
        "files": [file.model_dump() for file in state.files_made],
        "lapsed": state.lapsed,
        "budget": state.budget.model_dump(),
        "usage": usage.model_dump(mode="json"),
    }


def event_record(event: Event[Payload]) -> dict[str, Any]:
    return asdict(event) | {
        "at": _iso(event.at),
        "sender": event.sender,
        "addressee": event.addressee,
        "payload": event.payload.model_dump(mode="json"),
    }


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")
