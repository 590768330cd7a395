"""Server-sent events."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi.responses import StreamingResponse

from bot.app.wiring import Homeroom
from orchestration.engine.schedule import next_steps
from orchestration.sessions.session import Session

DRAFT_SECONDS = 0.1
# Proxies close a connection that says nothing.
HEARTBEAT_SECONDS = 15


def sse(name: str, data: str, event_id: int | None = None) -> str:
    """`data` is JSON, which has no line break to end the event early."""
    return (f"id: {event_id}\n" if event_id else "") + f"event: {name}\ndata: {data}\n\n"


def response(chunks: AsyncIterator[str]) -> StreamingResponse:
    return StreamingResponse(chunks, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


async def changes(homeroom: Homeroom, session: Session) -> AsyncIterator[str]:
    """Yields at once and whenever the log may have grown, with what else is to be sent. It ends with the session."""
    drafted = "[]"
    with homeroom.live.watching(session.id):
        while True:
            change, busy, over = session.next_change(), bool(next_steps(session.state)), session.state.ended
            written = homeroom.live.drafts(session.id)
            drafts = json.dumps([{"agent": agent, "text": text} for agent, text in written if text])
            yield sse("drafts", drafts) if drafts != drafted else "" if busy else ": waiting\n\n"
            if over and not busy:
                yield sse("end", "{}")
                return
            drafted = drafts
            with suppress(TimeoutError):
                async with asyncio.timeout(DRAFT_SECONDS if busy else HEARTBEAT_SECONDS):
                    await change.wait()
