"""The pages of one session. A shared link reaches these, and only these."""

import json
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from bot.web import downloads
from bot.web.operator import OPERATOR, Named, Operator, TheOperator
from bot.web.pages import pictures
from bot.web.pages.rendering import fragment, page
from bot.web.pages.transcript import Transcript
from orchestration.classrooms.classroom import DEFAULT_MODEL
from orchestration.engine.schedule import agents_at_work, next_steps
from orchestration.log import events, positions
from orchestration.people.offers import offered
from orchestration.reports.inspection import open_event
from orchestration.sessions.session import Session
from storage import calls, decisions

router = APIRouter(prefix="/sessions/{session_id}")
WATCHED_SECONDS = 5


@router.get("")
async def session_page(request: Request, operator: TheOperator, session: Named) -> Response:
    transcript = Transcript(session.events)
    entries, state = transcript.catch_up(session.events), transcript.state
    operator.homeroom.live.watch_for(session.id, WATCHED_SECONDS)
    # One that has ended opens on its answer.
    at = state.last_seq(events.Concluded if state.verdict else events.Answered)
    answer = [each for each in entries if each.seq == at and state.ended and (state.verdict or state.is_short_answer)]
    logged = await operator.homeroom.database.read(partial(decisions.get, session_id=session.id))
    about: dict[str, Any] = {
        "answer": answer,
        "talk": [each for each in entries if each not in answer],
        "logged": logged,
    }
    return page(request, "session.html", seq=state.seq, **about, **await _standing(operator, session))


@router.get("/live")
async def live(request: Request, operator: TheOperator, session: Named, after: int = 1) -> Response:
    """Answered at once: a browser has only six connections to a site, and each open stream would hold one."""
    operator.homeroom.live.watch_for(session.id, WATCHED_SECONDS)
    state, parts = session.state, {}
    if after < state.seq:
        entries = Transcript(session.events, after).catch_up(session.events)
        standing = await _standing(operator, session)
        parts = {name: fragment(request, f"parts/{name}.html", **standing) for name in ("standing", "controls")}
        parts["entries"] = fragment(request, "parts/entries.html", entries=entries)
    drafts = [{"agent": agent, "text": text} for agent, text in operator.homeroom.live.drafts(session.id) if text]
    busy = bool(next_steps(state)) and not state.batched
    now = {"seq": state.seq, "parts": parts, "drafts": drafts, "busy": busy, "ended": state.ended and not busy}
    return Response(json.dumps(now), media_type="application/json")


@router.get("/turns/{seq}")
async def turn_page(request: Request, operator: TheOperator, session: Named, seq: int) -> Response:
    homeroom = operator.homeroom
    opened = await open_event(
        homeroom.database, homeroom.sessions, session, seq, private="grant" not in request.path_params
    )
    transcript = Transcript(session.events, seq - 1)
    entries = transcript.catch_up(session.events[:seq])
    models = [
        name for name in {DEFAULT_MODEL: None, **homeroom.config.models} if name != homeroom.config.memory.embeddings
    ]
    member = transcript.state.classroom.member(opened.agent)
    return page(request, "turn.html", state=session.state, opened=opened, entries=entries, member=member, models=models)


@router.get("/pictures")
async def pictures_page(request: Request, operator: TheOperator, session: Named) -> Response:
    state = session.state
    paid = await operator.homeroom.database.read(partial(calls.of_session, session_id=session.id))
    drawn: dict[str, Any] = {"positions": pictures.positions(state), "graph": pictures.graph(state)}
    return page(
        request,
        "pictures.html",
        state=state,
        timeline=pictures.timeline(state, paid),
        spend=pictures.spend_by_agent(state, paid),
        sizes=pictures,
        **drawn,
    )


@router.get("/files/{file_id}")
async def file(operator: TheOperator, session: Named, file_id: str) -> Response:
    return downloads.made_file(await operator.made_file(session, file_id))


async def _standing(operator: Operator, session: Session) -> dict[str, Any]:
    sessions, state = operator.homeroom.sessions, session.state
    root = await sessions.get(state.start.above[0].session) if state.start.above else session
    return {
        "state": state,
        "usage": await operator.homeroom.ledger.usage(session.id),
        "family": [each.state for each in await sessions.family(root)],
        "forks": [each.state for each in await sessions.forks(session)],
        "at_work": agents_at_work(state),
        "offers": offered(state, OPERATOR),
        "options": positions.options(state) if state.verdict else [],
    }
