"""The routes, behind the guard."""

import logging
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from slack_bolt.adapter.fastapi.async_handler import AsyncSlackRequestHandler
from starlette.exceptions import HTTPException
from starlette.routing import compile_path

from bot.app.access import Access
from bot.app.wiring import Homeroom
from bot.slack.service import SlackService
from bot.web import api, pages, prometheus
from bot.web.guard import Guard, wants_a_page
from bot.web.operator import Operator, TheOperator
from bot.web.pages.rendering import error_page
from orchestration.base.errors import NotFound, Refusal
from orchestration.models.errors import ProviderError
from storage import log
from storage.database import StorageError

logger = logging.getLogger(__name__)


def web_app(homeroom: Homeroom, slack: SlackService | None, access: Access) -> FastAPI:
    # FastAPI's own documentation pages load from a CDN.
    app = FastAPI(
        title="Homeroom", version=version("homeroom"), openapi_url="/api/openapi.json", docs_url=None, redoc_url=None
    )
    app.state.operator = Operator(homeroom)
    app.add_middleware(Guard, access=access)
    for kind in (Refusal, ProviderError, StorageError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _explain)
    app.add_exception_handler(405, _name_the_methods)
    app.include_router(api.router)
    app.include_router(pages.router, include_in_schema=False)

    @app.get("/healthz", include_in_schema=False)
    async def health() -> Response:
        problems = [await slack.socket.problem() if slack and slack.socket else None]
        try:
            await homeroom.database.read(log.count_running_served)
        except StorageError:
            problems.append("The database cannot be read.")
        found = [problem for problem in problems if problem]
        return JSONResponse({"ok": not found, "problems": found}, 503 if found else 200)

    @app.get("/metrics", include_in_schema=False)
    async def metrics(operator: TheOperator) -> Response:
        return Response(prometheus.as_text(await operator.metrics()), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    # Without a secret no request could be verified, so the route does not exist.
    if slack and homeroom.settings.slack_signing_secret:
        handler = AsyncSlackRequestHandler(slack.app)

        @app.post("/slack/events", include_in_schema=False)
        async def slack_events(request: Request) -> Response:
            return await handler.handle(request)

    return app


async def _name_the_methods(request: Request, _: Exception) -> Response:
    """FastAPI itself would name those of the first matching route only."""
    paths = request.app.openapi()["paths"]
    matching = (methods for path, methods in paths.items() if compile_path(path)[0].match(request.url.path))
    allowed = ", ".join(method.upper() for method in next(matching, ["get"]))
    if wants_a_page(request):
        return error_page(request, "This address cannot be opened by itself.", 405)
    return JSONResponse({"detail": f"This address takes {allowed}."}, 405, {"Allow": allowed})


async def _explain(request: Request, error: Exception) -> Response:
    status, detail = 404 if isinstance(error, NotFound) else 409, str(error)
    if isinstance(error, HTTPException):
        status, detail = error.status_code, "There is no such page." if error.status_code == 404 else error.detail
    elif not isinstance(error, Refusal | ProviderError):
        status, detail = 500, "Homeroom met a fault of its own. The server's log has the details."
    if isinstance(error, StorageError):
        logger.error("%s", error)
        status, detail = 503, "The database cannot be used, so nothing was done. The server's log has the cause."
    if isinstance(error, RequestValidationError):
        faults = (
            f"{'.'.join(map(str, each['loc'][1:] or each['loc']))}: {each['msg']}." for each in error.errors()[:5]
        )
        unread = "json" not in request.headers.get("content-type", "json") and request.url.path.startswith("/api/")
        status, detail = 422, "Send JSON, with `Content-Type: application/json`." if unread else " ".join(faults)
    detail = detail.encode(errors="replace").decode()
    return error_page(request, detail, status) if wants_a_page(request) else JSONResponse({"detail": detail}, status)
