"""What the API takes and gives, besides the report."""

from datetime import datetime
from typing import Annotated, Generic, TypeVar

from fastapi import Header, Query
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, JsonValue

from bot.app.ask import Ask
from orchestration.base import limits
from orchestration.log.events import Outcome, Person
from orchestration.log.state import Status
from orchestration.log.team import TurnedOut

T = TypeVar("T")

Text = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)]
Name = Annotated[str, Field(max_length=200)]
Key = Annotated[
    str | None, Header(alias="Idempotency-Key", max_length=200, description="A repeat under one key counts once.")
]
Limit = Annotated[int, Query(ge=1, le=200)]
Cursor = Annotated[float | None, Query(allow_inf_nan=False, description="The `next` of the page before.")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Problem(BaseModel):
    detail: str


class Page(BaseModel, Generic[T]):
    items: list[T]
    # The cursor of the next page, or null on the last.
    next: float | None


class Question(Body):
    question: Text = ""
    classroom: Name | None = None
    rounds: Annotated[int, Field(ge=1, le=limits.ROUNDS)] | None = None
    every: Annotated[int, Field(ge=0, le=limits.ROUNDS)] | None = None
    budget: Annotated[float, Field(ge=0.0001, le=1e6, description="US dollars")] | None = None

    def as_ask(self) -> Ask:
        return Ask(self.question, self.classroom, self.rounds, self.every, self.budget)


class File(Body):
    name: Name
    content: Annotated[Base64Bytes, Field(strict=False)]


class Launch(Question):
    question: Text = Field()
    files: Annotated[list[File], Field(max_length=limits.FILES)] = []


class Chat(Body):
    agent: Annotated[
        Name, Field(min_length=1, description="A name, or CLASSROOM/NAME. Replies to the session go to it.")
    ]


class Reply(Body):
    text: Text


class Decision(Body):
    request: Annotated[int, Field(description="From the report's `waiting_for`.")]
    outcome: Outcome
    option: Name | None = None
    note: Text = ""
    conditions: Text = ""
    owner: Name = ""
    look_back_on: Annotated[Name, Field(description="As 2027-03-31.")] = ""


class LookBack(Body):
    turned_out: TurnedOut
    note: Text = ""


class Fork(Body):
    seq: Annotated[int, Field(description="The turn to take again.")]
    instruction: Text = ""
    role: Text | None = None
    model: Name | None = None


class Listed(BaseModel):
    id: str
    question: str
    classroom: str
    channel: str | None
    status: Status
    started_at: datetime
    by: Person


class Stored(BaseModel):
    name: str
    # 0 for one that is built in or from the config file, and so cannot be changed.
    version: int
    # As PUT takes it.
    definition: dict[str, JsonValue]


class Import(Body):
    yaml: str
    replace: bool = False


class ToolListed(BaseModel):
    name: str
    description: str
    safe: bool
    read_only_hint: bool
