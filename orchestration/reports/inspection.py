"""One event opened: every call behind it, as it was sent and as it came back."""

import re
from functools import partial
from typing import Any

from pydantic import BaseModel

from orchestration.base.errors import NotFound
from orchestration.log import events, evidence
from orchestration.models import traces
from orchestration.sessions.session import Session
from orchestration.sessions.store import Sessions
from orchestration.text import words
from storage import calls
from storage.database import Database
from storage.tables import CallRow

WITHHELD = "[withheld: it may show a private briefing]"


class Attempt(BaseModel):
    model: str
    retry: bool
    started_at: float
    seconds: float | None
    error: str | None
    input_tokens: int
    output_tokens: int
    # Otherwise the tokens and cost are the worst case.
    confirmed: bool
    cost: float | None
    parameters: dict[str, Any]
    messages: list[dict[str, Any]]
    reply: str
    reasoning: str


class OpenedCall(BaseModel):
    call: events.ToolCall
    result: events.ToolReturned | None


class Opened(BaseModel):
    seq: int
    agent: str
    can_fork: bool
    attempts: list[Attempt]
    tool_calls: list[OpenedCall]


async def open_event(database: Database, sessions: Sessions, session: Session, seq: int, *, private: bool) -> Opened:
    """Without `private`, nothing is given from another session, or that may give a briefing away."""
    event = session.events[seq - 1] if 0 < seq <= len(session.events) else None
    if not (event and isinstance(event.payload, events.ByAgent)):
        raise NotFound(f"Event {seq} of this session is not a member's turn.")
    origin = session.state.start.origin
    if origin and seq < origin.seq:
        return await open_event(database, sessions, await sessions.get(origin.session), seq, private=private)
    # A step that was sent back or resumed runs again under the same key.
    before = (other for other in session.events[: seq - 1] if other.step == event.step)
    since = max(
        (other.at for other in before if isinstance(other.payload, events.Contribution | events.Concluded)), default=0
    )
    paid = await database.read(partial(calls.made_by, session_id=session.id))
    rows = [row for row in paid if row.step == event.step and since <= row.started_at <= event.at]
    agent = event.payload.agent
    rooms = (session.state.classroom, session.state.start.classroom)
    briefing = next((m.briefing for room in rooms for m in room.members if m.name == agent and m.briefing), None)
    # Whoever has read a disclosed passage may repeat it in a raw reply.
    disclosed = [item.text for item in evidence.pooled(session.state) if item.kind == "briefing" and item.seq < seq]
    briefing = "\n".join(filter(None, [briefing, *words.sentences(briefing or ""), *disclosed]))
    own = (f"{session.id}:", *(file.id for file in session.state.attachments))
    attempts, load = [], partial(traces.load, withheld=lambda owner: not (private or owner.startswith(own)))
    for row in rows:
        if exchange := await database.read(partial(load, call_id=row.id)):
            attempts.append(_attempt(row, exchange, None if private else briefing))
    uses = [use for use in session.state.tool_uses if use.step == event.step]
    return Opened(
        seq=seq,
        agent=agent,
        can_fork=event.payload.forkable,
        attempts=attempts,
        tool_calls=[OpenedCall(call=use.call, result=use.result) for use in uses],
    )


def _attempt(row: CallRow, exchange: traces.Exchange, secret: str | None) -> Attempt:
    messages, reply = exchange.messages, exchange.reply
    thoughts = re.findall(r"(?is)<think(?:ing)?>(.*?)(?:</think|$)", reply)
    reasoning = exchange.reasoning or "\n".join(thoughts).strip()
    if secret:
        messages = [
            message | {"content": WITHHELD if message["role"] == "assistant" else _without(secret, message["content"])}
            for message in messages
        ]
        reply, reasoning = WITHHELD, reasoning and WITHHELD
    figures = row.model_dump(include=set(Attempt.model_fields))
    seconds = row.ended_at and row.ended_at - row.started_at
    return Attempt(
        **figures, seconds=seconds, parameters=exchange.parameters, messages=messages, reply=reply, reasoning=reasoning
    )


def _without(secret: str, text: str) -> str:
    """Line by line, since one of its lines may have been erased."""
    # Prompts hold it on one line; those that were stored in format 1 hold it as it was typed.
    lines = {form for line in secret.split("\n") if line.strip() for form in (line.strip(), words.one_line(line))}
    for line in sorted(lines, key=len, reverse=True):
        text = text.replace(line, WITHHELD)
    return text
