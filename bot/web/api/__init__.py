"""The HTTP API."""

from fastapi import APIRouter, Depends
from fastapi.security import HTTPBearer

from bot.web.api import classrooms, decisions, oversight, sessions
from bot.web.api.shapes import Problem

_PROBLEMS = {
    400: "The body is not JSON",
    401: "No token, or a wrong one",
    404: "There is no such thing, or it has been forgotten",
    409: "Refused: `detail` gives the cause and the fix",
    413: "Too large",
    422: "It does not fit the schema",
    503: "The database cannot be used",
}

# The guard checks the token. The dependency only puts it in the OpenAPI document.
router = APIRouter(
    prefix="/api",
    dependencies=[Depends(HTTPBearer(auto_error=False))],
    responses={status: {"model": Problem, "description": about} for status, about in _PROBLEMS.items()},
)
for part in (sessions, decisions, classrooms, oversight):
    router.include_router(part.router)
