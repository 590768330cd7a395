"""A remote agent's turn as a call like any other: charged, stored and retried, at a price that nobody knows."""

import asyncio
from importlib import import_module
from importlib.util import find_spec
from urllib.parse import urlsplit

from orchestration.base.background import in_background
from orchestration.classrooms.classroom import Agent
from orchestration.models import traces
from orchestration.models.errors import ProviderError
from orchestration.models.ledger import Charge, Ledger, Payer
from orchestration.models.requests import Reply, Request
from orchestration.text.size import estimate_tokens
from storage.extras import install_command

# In tokens, and in characters.
ROOM, LONGEST_REPLY = 24_000, 8_000
USUAL_TIMEOUT = 120


def label(agent: Agent) -> str:
    return f"the remote agent at {urlsplit(agent.remote or '').hostname}"


def check_installed() -> None:
    if not find_spec("a2a"):
        raise ProviderError(f"A remote agent needs the extra “a2a”. Run: {install_command('a2a')}")


async def ask(agent: Agent, key: str | None, request: Request, payer: Payer, ledger: Ledger) -> Reply:
    """One attempt. Its tokens are our own estimate, so that the token caps bind it too."""
    check_installed()
    a2a = await in_background(lambda: import_module("orchestration.models.a2a"))
    messages, name = request.messages(ROOM), label(agent)
    text = "\n\n".join(message["content"] for message in messages)
    owners = {line: owner for message in messages for line, owner in message.get("owners", {}).items()}
    body = {"model": name, "messages": [{"role": "user", "content": text}]}
    keep, sent = (
        traces.keeper(payer.session or "", body, owners, request.read_at),
        Charge(estimate_tokens(text), 0, None),
    )
    timeout = agent.timeout or USUAL_TIMEOUT
    async with ledger.reserve(payer, name, Charge(sent.tokens, LONGEST_REPLY, None), keep, timeout) as booking:
        try:
            whole = await a2a.exchange(agent.remote, key, text, timeout)
        except asyncio.CancelledError:
            booking.cut_off(sent, by_person=payer.cancelled_by_person())
            raise
        except ProviderError as error:
            booking.cut_off(sent, error=str(error))
            raise
        said = whole[:LONGEST_REPLY] + "…" * bool(whole[LONGEST_REPLY:])
        written = min(estimate_tokens(said), LONGEST_REPLY)
        booking.settle(Charge(sent.tokens, written, None), said=(traces.packed(said), b""))
    return Reply(said, "stop", name, starter=False, bounded=False, calls=[], reasoning="", reasoned=False, echo=None)
