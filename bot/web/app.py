"""The routes."""

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from slack_bolt.adapter.fastapi.async_handler import AsyncSlackRequestHandler

from bot.slack.service import SlackService
from bot.wiring import Homeroom
from storage import log
from storage.database import StorageError

MOST_REQUEST_BYTES = 1024 * 1024


def web_app(homeroom: Homeroom, slack: SlackService) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.get("/healthz")
    async def health() -> Response:
        problems = [await slack.socket.problem() if slack.socket else None]
        try:
            await homeroom.database.read(log.count_running_in_channels)
        except StorageError:
            problems.append("The database cannot be read.")
        found = [problem for problem in problems if problem]
        return JSONResponse({"ok": not found, "problems": found}, 503 if found else 200)

    # Without a secret no request could be verified, so the route does not exist.
    if homeroom.settings.slack_signing_secret:
        handler = AsyncSlackRequestHandler(slack.app)

        @app.post("/slack/events")
        async def slack_events(request: Request) -> Response:
            if int(request.headers.get("content-length", MOST_REQUEST_BYTES + 1)) > MOST_REQUEST_BYTES:
                return JSONResponse({"error": f"Send a Content-Length of at most {MOST_REQUEST_BYTES} bytes."}, 413)
            return await handler.handle(request)

    return app
