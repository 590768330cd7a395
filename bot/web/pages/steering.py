"""The operator's pages for sessions: the list, launching, acting, branching and comparing."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from starlette.datastructures import FormData, UploadFile

from bot import planning
from bot.ask import Ask, from_form
from bot.narration import spending
from bot.narration.passages import narrate
from bot.web import downloads
from bot.web.desk import OPERATOR, AtDesk, Desk, Named
from bot.web.pages.rendering import page
from orchestration import events, forks
from orchestration.actions import Control
from orchestration.errors import Refusal
from orchestration.events import Outcome
from orchestration.models.errors import ProviderError
from orchestration.session import Session

router = APIRouter()

PAGE = 30
Field = Annotated[str, Form()]


def _to(session: Session) -> Response:
    return RedirectResponse(f"/sessions/{session.id}#end", 303)


@router.get("/")
async def home(
    request: Request, desk: AtDesk, q: str = "", status: str = "", classroom: str = "", before: float | None = None
) -> Response:
    found, following = await desk.search(q, {"status": status, "classroom": classroom}, before, PAGE)
    filters = {"q": q, "status": status, "classroom": classroom}
    names = (await desk.homeroom.directory()).classrooms
    return page(
        request,
        "sessions.html",
        states=[each.state for each in found],
        following=following,
        filters=filters,
        names=names,
    )


@router.get("/new")
async def launch_page(request: Request, desk: AtDesk) -> Response:
    return await _launch_form(request, desk, FormData(request.query_params))


@router.post("/estimate")
async def estimate(request: Request, desk: AtDesk) -> Response:
    return PlainTextResponse(await _cost(desk, await request.form()))


@router.post("/sessions")
async def launch(request: Request, desk: AtDesk) -> Response:
    form = await request.form()
    uploads = [each for each in form.getlist("files") if isinstance(each, UploadFile) and each.filename]
    try:
        contents = [(upload.filename or "", await upload.read()) for upload in uploads]
        return _to(await desk.launch(_asked(form), contents, str(form.get("key", "")) or None))
    except (Refusal, ProviderError) as refusal:
        return await _launch_form(request, desk, form, str(refusal) + " Choose the files again." * bool(uploads))


@router.post("/chats")
async def chat(desk: AtDesk, agent: Field) -> Response:
    return _to(await desk.launch(Ask("", chat=agent), [], None))


@router.post("/sessions/{session_id}/replies")
async def steer(desk: AtDesk, session: Named, text: Field = "", key: Field = "") -> Response:
    await desk.steer(session, text.replace("\r\n", "\n"), key or None)
    return _to(session)


@router.post("/sessions/{session_id}/controls")
async def control(desk: AtDesk, session: Named, control: Annotated[Control, Form()]) -> Response:
    await desk.control(session, control)
    return _to(session)


@router.post("/sessions/{session_id}/decisions")
async def decide(
    desk: AtDesk,
    session: Named,
    request: Annotated[int, Form()],
    outcome: Annotated[Outcome, Form()],
    option: Field = "",
    note: Field = "",
) -> Response:
    if outcome == "approved" and note.strip():
        raise Refusal("A note goes with Send back or Reject. To approve, empty it.")
    await desk.decide(session, request, outcome, option or None, note)
    return _to(session)


@router.post("/sessions/{session_id}/forks")
async def fork(
    desk: AtDesk,
    session: Named,
    seq: Annotated[int, Form()],
    instruction: Field = "",
    role: Field = "",
    model: Field = "",
    key: Field = "",
) -> Response:
    return _to(await desk.fork(session, seq, forks.Change(instruction, role, model), key or None))


@router.post("/sessions/{session_id}/forget")
async def forget(desk: AtDesk, session: Named) -> Response:
    await desk.forget(session)
    return RedirectResponse("/", 303)


@router.get("/sessions/{session_id}/export")
async def export(desk: AtDesk, session: Named, format: Literal["md", "json"] = "md") -> Response:
    return await downloads.exported(desk, session, format)


@router.get("/sessions/{session_id}/compare/{other_id}")
async def compare(request: Request, desk: AtDesk, session: Named, other_id: str) -> Response:
    sides = []
    for each in (session, await desk.homeroom.sessions.get(other_id)):
        state = each.state
        concluded = state.verdict and events.Concluded(agent=state.classroom.moderator.name, verdict=state.verdict)
        sides.append((state, narrate(concluded, state, alone=True) if concluded else [], _changes(each)))
    return page(request, "compare.html", sides=sides)


def _changes(session: Session) -> list[str]:
    """What a fork was given that its original was not."""
    if not (origin := session.state.start.origin):
        return []
    forked, *later = (event.payload for event in session.events[origin.seq - 1 :])
    assert isinstance(forked, events.Forked)
    agent = forked.classroom.member(forked.agent)
    said = [f"Instruction: {each.text}" for each in later[:1] if isinstance(each, events.Steered)]
    return [
        f"From {agent.name}'s turn, on {forked.models.get(agent.name, 'its classroom')}",
        f"Role: {agent.role}",
        *said,
    ]


def _asked(form: FormData) -> Ask:
    typed = {name: str(form.get(name, "")).strip() for name in ("question", "classroom", "rounds", "every", "budget")}
    return from_form(typed["question"], typed)


async def _cost(desk: Desk, form: FormData) -> str:
    try:
        plan = await planning.for_operator(desk.homeroom, _asked(form), OPERATOR)
    except (Refusal, ProviderError) as refusal:
        return str(refusal)
    return spending.expected(plan.estimate, plan.budget)


async def _launch_form(request: Request, desk: Desk, form: FormData, problem: str = "") -> Response:
    values = {"directory": await desk.homeroom.directory(), "form": form, "cost": await _cost(desk, form)}
    return page(request, "launch.html", 409 if problem else 200, problem=problem, **values)
