"""What the door is asked, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from orchestration.classrooms.classroom import Agent
from orchestration.log.events import Echo
from orchestration.models.completions import AskedCall, Listener
from orchestration.models.ledger import Payer
from orchestration.models.messages import Message


@dataclass(frozen=True)
class Request:
    payer: Payer
    model: str
    # Given the tokens that there is room for; raises TooLong. It is called as each attempt leaves,
    # so that a call that queued still carries what people said meanwhile.
    messages: Callable[[int], list[Message]]
    # The name of what is asked, such as "turn".
    task: str = ""
    # The JSON schema of the reply, given whether lengths should be bounded too.
    schema: Callable[[bool], dict[str, Any]] | None = None
    # The schema is someone's own: it cannot be sent as strict, and a refusal of it says nothing about the provider.
    own_schema: bool = False
    temperature: float | None = None
    tools: list[dict[str, Any]] | None = None
    # When the replies, files and memories in its prompt were read.
    read_at: float = 0
    # Asked as each attempt leaves. If it gives a listener, that is given the reply so far as it grows.
    listener: Callable[[], Listener | None] = lambda: None
    # It goes to this agent, and not to `model`.
    remote: Agent | None = None


@dataclass(frozen=True)
class Reply:
    text: str
    finish_reason: str | None
    model: str
    starter: bool
    # Its schema bounded the lengths.
    bounded: bool
    calls: list[AskedCall]
    reasoning: str
    reasoned: bool
    # What must go back with the results of `calls`.
    echo: Echo | None
