"""The tables. Times are seconds since the epoch. A change here needs a migration."""

from typing import Any

from sqlalchemy import JSON, Index, UniqueConstraint
from sqlmodel import Field, SQLModel


class SessionRow(SQLModel, table=True):
    """An index over the log, rewritten with each append so that nobody must fold a log to find work."""

    __tablename__ = "sessions"

    id: str = Field(primary_key=True)
    launch_key: str = Field(unique=True)
    channel: str | None = Field(index=True)
    status: str = Field(index=True)
    last_seq: int
    # Nothing is left to run or to deliver. Every append clears it, and the session's owner sets it.
    settled: bool = Field(default=False, index=True)
    created_at: float


class EventRow(SQLModel, table=True):
    __tablename__ = "events"
    __table_args__ = (UniqueConstraint("session_id", "id"),)

    session_id: str = Field(primary_key=True, foreign_key="sessions.id")
    seq: int = Field(primary_key=True)
    id: str
    sender: str
    addressee: str | None
    at: float
    payload: dict[str, Any] = Field(sa_type=JSON)


class CallRow(SQLModel, table=True):
    """One attempt at a model call. It holds the worst case until the provider confirms the real figures."""

    __tablename__ = "calls"

    id: str = Field(primary_key=True)
    session_id: str = Field(foreign_key="sessions.id", index=True)
    step: str
    agent: str
    model: str
    started_at: float
    ended_at: float | None = None
    error: str | None = None
    confirmed: bool = False
    input_tokens: int
    output_tokens: int
    cost: float | None


class ChannelRow(SQLModel, table=True):
    __tablename__ = "channels"

    id: str = Field(primary_key=True)
    classroom: str | None = None
    display: str = "thread"
    brief: str = ""


class ThreadRow(SQLModel, table=True):
    """Where a session shows in Slack, and how much of its log has arrived there."""

    __tablename__ = "threads"

    session_id: str = Field(primary_key=True, foreign_key="sessions.id")
    channel: str
    display: str
    response_url: str | None
    delivered_seq: int = 0


class MessageRow(SQLModel, table=True):
    """A Slack message, written before it is posted. Without `ts`, nobody knows yet whether it arrived."""

    __tablename__ = "messages"
    __table_args__ = (Index("ix_messages_channel_ts", "channel", "ts"),)

    session_id: str = Field(primary_key=True, foreign_key="sessions.id")
    key: str = Field(primary_key=True)
    channel: str
    attempted_at: float
    ts: str | None = None
