"""The gate in front of every route. What it does not know to be open is shut, so a new route starts out shut."""

import re
from urllib.parse import parse_qs

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bot.app.access import COOKIE_SECONDS, Access

COOKIE = "homeroom"
MOST_BYTES = 1024 * 1024
# For a launch, which may bring files.
MOST_UPLOAD_BYTES = 32 * 1024 * 1024

_OPEN = {("GET", "/healthz"), ("POST", "/slack/events")}
_SHARED = re.compile(r"/shared/([^/]+)/sessions/(\w+)(?:/.*)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="light dark">
<meta name="viewport" content="width=device-width"><title>Homeroom</title><h1>Homeroom</h1>"""
_SIGN_IN = """<p>Open the sign-in link that <code>homeroom serve</code> printed, or paste the operator's token.
For a link from Slack that has expired, press Details again.</p><form method="post" action="/login">
<label>Token <input name="token" type="password"></label> <button>Sign in</button>"""


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope)
        allowed = self._admit(request)
        most = MOST_UPLOAD_BYTES if allowed and scope["path"] in ("/sessions", "/api/sessions") else MOST_BYTES
        length = request.headers.get("content-length", "0")
        too_large = HTTPException(413, f"A request here may have at most {most >> 20} MB.")
        receive = _limited(receive, most, too_large)
        try:
            if not length.isdecimal() or int(length) > most:
                raise too_large
            if scope["path"] == "/login":
                answer: ASGIApp = await self._sign_in(Request(scope, receive))
            else:
                answer = self._app if allowed else _unauthorised(request)
        except HTTPException as refused:
            answer = JSONResponse({"detail": refused.detail}, refused.status_code)
            if wants_a_page(request):
                answer = HTMLResponse(f"{_HEAD}<p>{refused.detail} Go back, and send less.</p>", refused.status_code)
        await answer(scope, receive, with_headers)

    def _admit(self, request: Request) -> bool:
        """Also notes on the request what its forms must carry."""
        path, access, reads = request.scope["path"], self._access, request.method in ("GET", "HEAD")
        request.state.form_seal = None
        if (request.method, path) in _OPEN:
            return True
        if shared := _SHARED.fullmatch(path):
            return reads and access.verify(f"shared {shared[2]}", shared[1])
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and access.is_token(bearer.strip()):
            return True
        cookie = request.cookies.get(COOKIE, "")
        request.state.form_seal = access.seal(f"form {cookie}")
        # A browser sends its cookie from any site's form, and the API's requests carry no seal.
        return access.verify("cookie", cookie) and (reads or not path.startswith("/api/"))

    async def _sign_in(self, request: Request) -> Response:
        pasted = parse_qs((await request.body()).decode(errors="replace")).get("token", [""])[0].strip()
        if not (self._access.verify("sign-in", request.query_params.get("key", "")) or self._access.is_token(pasted)):
            return _unauthorised(request)
        response = RedirectResponse("/", 303)
        secure = request.url.scheme == "https" or request.url.netloc == (self._access.public_url or "").removeprefix(
            "https://"
        )
        cookie = self._access.sign("cookie", COOKIE_SECONDS)
        response.set_cookie(COOKIE, cookie, COOKIE_SECONDS, httponly=True, samesite="lax", secure=secure)
        return response


def _limited(receive: Receive, most: int, refusal: HTTPException) -> Receive:
    seen = 0

    async def counted() -> Message:
        nonlocal seen
        message = await receive()
        seen += len(message.get("body", b""))
        if seen > most:
            raise refusal
        return message

    return counted


def wants_a_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


def _unauthorised(request: Request) -> Response:
    if wants_a_page(request):
        was_tried = request.scope["path"] == "/login" and (request.method == "POST" or "key" in request.query_params)
        said = (
            "You are signed out." if "out" in request.query_params else "That token or link did not work." * was_tried
        )
        return HTMLResponse(f"{_HEAD}<p><strong>{said}</strong></p>{_SIGN_IN}", 401)
    detail = "Send the operator's token, as `Authorization: Bearer TOKEN`. `homeroom serve` says at start where it is."
    return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
