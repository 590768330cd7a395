"""Templates, and Markdown as HTML that cannot run or fetch anything."""

import json
import re
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Form, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

from bot.narration import owning, spending
from bot.narration.markdown import parse
from bot.narration.passages import narrate
from bot.narration.standing import came_from, describe, describe_models, progress
from bot.web.pages.transcript import branch_of, tone_of
from orchestration.modes.registry import mode_of
from orchestration.sessions.session import Session
from orchestration.text.words import clip

Field = Annotated[str, Form()]


class _Inert(RendererHTML):
    def image(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return str(escape(f"[image: {tokens[idx].content} {tokens[idx].attrs.get('src', '')}]"))

    def link_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        address = str(tokens[idx].attrs.get("href", ""))
        if re.fullmatch(r"#(?:entry|passage)-\d+", address):
            return f'<a href="{address}">'
        web = address.lower().startswith(("https://", "http://"))
        return f'<a href="{escape(address)}" title="{escape(address)}" rel="nofollow noreferrer">' if web else "<a>"


_RENDERER, _OPTIONS = _Inert(), MarkdownIt("commonmark", {"breaks": True}).options


def as_html(markdown: str) -> Markup:
    return Markup(_RENDERER.render(parse(markdown), _OPTIONS, {}))


TEMPLATES = Environment(
    loader=PackageLoader("bot.web"), autoescape=True, undefined=StrictUndefined, trim_blocks=True, auto_reload=False
)
TEMPLATES.filters |= {
    "markdown": as_html,
    "clip": clip,
    "when": lambda seconds: f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC",
    "pretty": lambda value: json.dumps(value, ensure_ascii=False, indent=2),
    "share": lambda share: "–" if share is None else f"{share:.0%}",
    "seconds": lambda seconds: "–" if seconds is None else f"{seconds:,.1f} s",
    "number": "{:,}".format,
}
TEMPLATES.globals |= {"spending": spending, "owning": owning, "new_key": secrets.token_hex}
TEMPLATES.globals |= {
    each.__name__: each
    for each in (branch_of, tone_of, narrate, came_from, describe, describe_models, mode_of, progress)
}


def fragment(request: Request, template: str, **values: Any) -> str:
    """`base` is what a session's own addresses start with, and under a shared link nothing else is offered."""
    grant, session_id = request.path_params.get("grant"), request.path_params.get("session_id")
    base = f"/shared/{grant}/sessions/{session_id}" if grant else f"/sessions/{session_id}"
    about = {
        "shared": bool(grant),
        "base": base,
        "seal": getattr(request.state, "form_seal", None) or "",
        "path": request.url.path,
    }
    return TEMPLATES.get_template(template).render(about | values)


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(fragment(request, template, **values).encode(errors="replace"), status)


def to_session(session: Session) -> RedirectResponse:
    return RedirectResponse(f"/sessions/{session.id}", 303)


def error_page(request: Request, detail: str, status: int) -> HTMLResponse:
    """With what was typed, for a browser that runs no script."""
    return page(request, "error.html", status, detail=detail, typed=getattr(request.state, "typed", []))
