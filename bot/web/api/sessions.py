"""`/api/sessions`."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Response
from fastapi.responses import StreamingResponse

from bot.app import planning
from bot.app.ask import Ask
from bot.narration import exports
from bot.web import downloads, streams
from bot.web.api import shapes
from bot.web.api.shapes import Cursor, Key, Limit, Page
from bot.web.operator import OPERATOR, Control, Named, Operator, TheOperator
from orchestration.log.state import Status
from orchestration.log.verdict import Estimate
from orchestration.people import forks, owning
from orchestration.reports.inspection import Opened, open_event
from orchestration.reports.report import EventRecord, Export, Report, event_record, moment, report
from orchestration.sessions.session import Session

router = APIRouter(tags=["sessions"])

_ANY_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"*/*": {}}}}


async def _report(operator: Operator, session: Session) -> Report:
    return report(session.state, await operator.homeroom.ledger.usage(session.id))


@router.get("/sessions")
async def list_sessions(
    operator: TheOperator,
    q: Annotated[str, Query(description="Words that the question holds, or an id.")] = "",
    status: Status | None = None,
    classroom: str | None = None,
    channel: str | None = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[shapes.Listed]:
    """The outermost sessions, newest first."""
    found, following = await operator.search(
        q, {"status": status, "classroom": classroom, "channel": channel}, cursor, limit
    )
    items = [
        shapes.Listed(
            id=state.id,
            question=state.start.question,
            classroom=state.start.classroom_name,
            channel=state.start.channel,
            status=state.status,
            started_at=moment(state.started_at),
            by=state.start.by,
        )
        for state in (session.state for session in found)
    ]
    return Page(items=items, next=following)


@router.post("/sessions", status_code=201)
async def launch(operator: TheOperator, body: shapes.Launch, key: Key = None) -> Report:
    return await _report(
        operator, await operator.launch(body.as_ask(), [(file.name, file.content) for file in body.files], key)
    )


@router.post("/chats", status_code=201)
async def chat(operator: TheOperator, body: shapes.Chat, key: Key = None) -> Report:
    """Try one agent alone."""
    return await _report(operator, await operator.launch(Ask("", chat=body.agent), [], key))


@router.post("/estimate")
async def estimate(operator: TheOperator, body: shapes.Question) -> Estimate:
    return (await planning.for_operator(operator.homeroom, body.as_ask(), OPERATOR)).estimate


@router.get("/sessions/{session_id}")
async def read_report(operator: TheOperator, session: Named) -> Report:
    return await _report(operator, session)


@router.delete("/sessions/{session_id}", status_code=204)
async def forget(operator: TheOperator, session: Named) -> None:
    """Erase it for good, with its nested sessions and its forks."""
    await operator.forget(session)


@router.get("/sessions/{session_id}/events")
async def list_events(
    session: Named, cursor: Annotated[float, Query(ge=0, le=1e9)] = 0, limit: Limit = 200
) -> Page[EventRecord]:
    """Those after the seq `cursor`."""
    later = session.events[int(cursor) :]
    return Page(items=[*map(event_record, later[:limit])], next=later[limit - 1].seq if later[limit:] else None)


@router.get(
    "/sessions/{session_id}/stream",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def stream(
    operator: TheOperator,
    session: Named,
    after: Annotated[int, Query(ge=0)] = 0,
    last_event_id: Annotated[int | None, Header(ge=0)] = None,
) -> Response:
    """Server-sent events: an `event` for each in the log, with its seq as id; `drafts` of text still being written; and
    `end`. It resumes from `Last-Event-ID`.
    """

    async def chunks(sent: int) -> AsyncIterator[str]:
        async for extra in streams.changes(operator.homeroom, session):
            new, sent = session.events[sent:], max(sent, len(session.events))
            yield (
                "".join(streams.sse("event", event_record(event).model_dump_json(), event.seq) for event in new) + extra
            )

    return streams.response(chunks(after if last_event_id is None else last_event_id))


@router.get("/sessions/{session_id}/turns/{seq}")
async def open_turn(operator: TheOperator, session: Named, seq: int) -> Opened:
    """The exact messages, raw reply, reasoning, tool calls and retries behind an event."""
    return await open_event(operator.homeroom.database, operator.homeroom.sessions, session, seq, private=True)


@router.get("/sessions/{session_id}/export", responses={200: {"model": Export, "content": {"text/markdown": {}}}})
async def export(operator: TheOperator, session: Named, format: exports.Format = "md") -> Response:
    return await downloads.exported(operator, session, format)


@router.get("/sessions/{session_id}/files/{file_id}", response_class=Response, responses=_ANY_FILE)
async def read_file(operator: TheOperator, session: Named, file_id: str) -> Response:
    return downloads.made_file(await operator.made_file(session, file_id))


@router.post("/sessions/{session_id}/replies")
async def steer(operator: TheOperator, session: Named, body: shapes.Reply, key: Key = None) -> Report:
    await operator.steer(session, body.text, key)
    return await _report(operator, session)


@router.post("/sessions/{session_id}/decisions")
async def decide(operator: TheOperator, session: Named, body: shapes.Decision) -> Report:
    terms = owning.terms(body.conditions, owning.typed_owner(body.owner), body.look_back_on)
    await operator.decide(session, body.request, body.outcome, body.option, body.note, terms)
    return await _report(operator, session)


@router.post("/sessions/{session_id}/dissent")
async def dissent(operator: TheOperator, session: Named, body: shapes.Reply) -> Report:
    """An empty text withdraws it."""
    await operator.dissent(session, body.text)
    return await _report(operator, session)


@router.post("/sessions/{session_id}/outcome")
async def look_back(operator: TheOperator, session: Named, body: shapes.LookBack) -> Report:
    await operator.look_back(session, body.turned_out, body.note)
    return await _report(operator, session)


@router.post("/sessions/{session_id}/reopen", status_code=201)
async def reopen(operator: TheOperator, session: Named, body: shapes.Reply, key: Key = None) -> Report:
    """`text` is the new evidence."""
    return await _report(operator, await operator.reopen(session, body.text, key))


@router.post("/sessions/{session_id}/forks", status_code=201)
async def fork(operator: TheOperator, session: Named, body: shapes.Fork, key: Key = None) -> Report:
    return await _report(
        operator, await operator.fork(session, body.seq, forks.Change(body.instruction, body.role, body.model), key)
    )


@router.post("/sessions/{session_id}/controls/{control}")
async def control(operator: TheOperator, session: Named, control: Control) -> Report:
    await operator.control(session, control)
    return await _report(operator, session)
