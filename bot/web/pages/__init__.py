"""The web view: pages rendered on the server."""

import hmac
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import FileResponse, RedirectResponse

from bot.web.guard import COOKIE
from bot.web.pages import classrooms, decisions, oversight, reading, steering

_TYPED = ("question", "text", "note", "conditions", "instruction", "role")


async def _check_form_seal(request: Request) -> None:
    """Another site can make a signed-in browser post a form, but cannot read the seal that ours carry."""
    seal = request.state.form_seal
    if request.method == "POST" and seal:
        form = await request.form()
        given, request.state.typed = str(form.get("seal", "")), [form[name] for name in _TYPED if form.get(name)]
        if not hmac.compare_digest(given.encode(errors="replace"), seal.encode()):
            raise HTTPException(403, "This form is from another site or an earlier sign-in. Reload the page.")


router = APIRouter(dependencies=[Depends(_check_form_seal)])
for part in (steering, reading, decisions, classrooms, oversight):
    router.include_router(part.router)
router.include_router(reading.router, prefix="/shared/{grant}")


@router.post("/logout")
async def sign_out() -> RedirectResponse:
    response = RedirectResponse("/login?out", 303)
    response.delete_cookie(COOKIE)
    return response


@router.get("/static/{name}")
@router.get("/shared/{grant}/sessions/{session_id}/static/{name}")
async def static(name: Literal["style.css", "page.js", "icon.svg"]) -> FileResponse:
    return FileResponse(Path(__file__).parents[1] / "static" / name)
