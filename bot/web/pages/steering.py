"""The operator's pages for sessions: the list, launching, acting, branching and comparing."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from starlette.datastructures import FormData, UploadFile

from bot.app import planning
from bot.app.ask import Ask, from_form
from bot.narration import exports, spending
from bot.narration.passages import narrate
from bot.web import downloads
from bot.web.guard import wants_a_page
from bot.web.operator import OPERATOR, Control, Named, Operator, TheOperator
from bot.web.pages.rendering import Field, page, to_session
from orchestration.base.errors import Refusal
from orchestration.log import events
from orchestration.log.events import Outcome
from orchestration.models.errors import ProviderError
from orchestration.people import forks, owning
from orchestration.sessions.session import Session

router = APIRouter()

PAGE = 30


@router.get("/")
async def home(
    request: Request,
    operator: TheOperator,
    q: str = "",
    status: str = "",
    classroom: str = "",
    before: float | None = None,
) -> Response:
    found, following = await operator.search(q, {"status": status, "classroom": classroom}, before, PAGE)
    filters = {"q": q, "status": status, "classroom": classroom}
    names = (await operator.homeroom.directory()).classrooms
    return page(
        request,
        "sessions.html",
        states=[each.state for each in found],
        following=following,
        filters=filters,
        names=names,
    )


@router.get("/new")
async def launch_page(request: Request, operator: TheOperator) -> Response:
    return await _launch_form(request, operator, FormData(request.query_params))


@router.post("/estimate")
async def estimate(request: Request, operator: TheOperator) -> Response:
    return PlainTextResponse(await _cost(operator, await request.form()))


@router.post("/sessions")
async def launch(request: Request, operator: TheOperator) -> Response:
    form = await request.form()
    uploads = [each for each in form.getlist("files") if isinstance(each, UploadFile) and each.filename]
    try:
        contents = [(upload.filename or "", await upload.read()) for upload in uploads]
        return to_session(await operator.launch(_asked(form), contents, str(form.get("key", "")) or None, typed=True))
    except (Refusal, ProviderError) as refusal:
        if not wants_a_page(request):  # The page's script shows it, and the files stay chosen.
            raise
        return await _launch_form(request, operator, form, str(refusal) + " Choose the files again." * bool(uploads))


@router.post("/chats")
async def chat(operator: TheOperator, agent: Field, key: Field = "") -> Response:
    return to_session(await operator.launch(Ask("", chat=agent), [], f"{key}:{agent}" if key else None))


@router.post("/sessions/{session_id}/replies")
async def steer(operator: TheOperator, session: Named, text: Field = "", key: Field = "") -> Response:
    await operator.steer(session, text.replace("\r\n", "\n"), key or None, typed=True)
    return to_session(session)


@router.post("/sessions/{session_id}/controls")
async def control(operator: TheOperator, session: Named, control: Annotated[Control, Form()]) -> Response:
    await operator.control(session, control)
    return to_session(session)


@router.post("/sessions/{session_id}/decisions")
async def decide(
    operator: TheOperator,
    session: Named,
    request: Annotated[int, Form()],
    outcome: Annotated[Outcome, Form()],
    option: Field = "",
    note: Field = "",
    conditions: Field = "",
    owner: Field = "",
    look_back_on: Field = "",
) -> Response:
    if outcome == "approved" and note.strip():
        raise Refusal("A note goes with Send back or Reject. To approve, empty it.")
    terms = owning.terms(conditions, owning.typed_owner(owner), look_back_on)
    await operator.decide(session, request, outcome, option or None, note, terms)
    return to_session(session)


@router.post("/sessions/{session_id}/forks")
async def fork(
    operator: TheOperator,
    session: Named,
    seq: Annotated[int, Form()],
    instruction: Field = "",
    role: Field = "",
    model: Field = "",
    key: Field = "",
) -> Response:
    return to_session(await operator.fork(session, seq, forks.Change(instruction, role, model), key or None))


@router.post("/sessions/{session_id}/forget")
async def forget(operator: TheOperator, session: Named) -> Response:
    await operator.forget(session)
    return RedirectResponse("/", 303)


@router.get("/sessions/{session_id}/export")
async def export(operator: TheOperator, session: Named, format: exports.Format = "md") -> Response:
    return await downloads.exported(operator, session, format)


@router.get("/sessions/{session_id}/compare/{other_id}")
async def compare(request: Request, operator: TheOperator, session: Named, other_id: str) -> Response:
    sides = []
    for each in (session, await operator.homeroom.sessions.get(other_id)):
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


async def _cost(operator: Operator, form: FormData) -> str:
    try:
        plan = await planning.for_operator(operator.homeroom, _asked(form), OPERATOR)
    except (Refusal, ProviderError) as refusal:
        return str(refusal)
    return spending.expected(plan.estimate, plan.budget)


async def _launch_form(request: Request, operator: Operator, form: FormData, problem: str = "") -> Response:
    values = {"directory": await operator.homeroom.directory(), "form": form, "cost": await _cost(operator, form)}
    return page(request, "launch.html", 409 if problem else 200, problem=problem, **values)
