"""The tables. Times are seconds since the epoch. A change here needs a migration."""

from typing import Any

from sqlalchemy import JSON, BigInteger, Index, Integer, String, UniqueConstraint, text
from sqlmodel import Field, SQLModel

# How the id of a channel of direct messages begins.
DIRECT = "D"
# For a key that is looked up by range, which a language's own order would break.
_BYTE_ORDERED = String().with_variant(String(collation="C"), "postgresql")


def _partial_index(name: str, where: str, *columns: str) -> Index:
    return Index(name, *columns, sqlite_where=text(where), postgresql_where=text(where))


class SessionRow(SQLModel, table=True):
    """An index over the log, rewritten with each append so that nobody must fold a log to find work."""

    __tablename__ = "sessions"
    __table_args__ = (
        _partial_index("ix_sessions_unsettled", "served AND NOT settled", "created_at"),
        _partial_index(
            "ix_sessions_held", "held_tokens > 0", "channel", "updated_at", "id", "held_tokens", "held_cost"
        ),
    )

    id: str = Field(primary_key=True)
    launch_key: str = Field(unique=True)
    channel: str | None = Field(index=True)
    parent: str | None = Field(default=None, foreign_key="sessions.id", index=True)
    # The session that it was forked from. It holds a copy of that one's log, and so is erased with it.
    origin: str | None = Field(default=None, foreign_key="sessions.id", index=True)
    question: str
    # The question, as it is searched.
    words: str = ""
    asker: str = Field(default="", index=True)
    classroom: str
    mode: str = ""
    # `serve` runs it: it is from Slack, or the web view has started it or acted on it.
    served: bool
    status: str = Field(index=True)
    last_seq: int
    # Nothing is left to run or to deliver. Every append clears it, and the session's owner sets it.
    settled: bool = False
    # After its work has failed: when it is next tried, which every append brings forward, and the last wait.
    retry_at: float = 0
    retry_wait: float = 0
    # The channel's memory has all of the log. Every append clears it too.
    remembered: bool = Field(default=False, index=True)
    created_at: float = Field(index=True)
    updated_at: float = Field(index=True)
    # When time alone next changes something: a reminder, a lapse or a look back.
    due_at: float | None = Field(default=None, index=True)
    # Kept back for the verdict, out of the budgets that it shares with other sessions.
    held_tokens: int = Field(default=0, sa_type=BigInteger)
    held_cost: float = 0


class EventRow(SQLModel, table=True):
    __tablename__ = "events"
    __table_args__ = (UniqueConstraint("session_id", "id"), Index("ix_events_act_at", "act", "at"))

    session_id: str = Field(primary_key=True, foreign_key="sessions.id")
    seq: int = Field(primary_key=True)
    id: str
    sender: str
    addressee: str | None
    # A person did this, here and not in a session that it was forked from.
    act: bool
    at: float
    payload: dict[str, Any] = Field(sa_type=JSON)


class CallRow(SQLModel, table=True):
    """One attempt at a model call. It holds the worst case until the provider confirms the real figures."""

    __tablename__ = "calls"
    __table_args__ = (Index("ix_calls_channel_started_at", "channel", "started_at"),)

    id: str = Field(primary_key=True)
    # None for a call that serves the memory, a classroom's draft, or a ballot of `eval`.
    session_id: str | None = Field(foreign_key="sessions.id", index=True)
    channel: str | None
    step: str
    agent: str
    model: str
    started_at: float
    retry: bool = False
    ended_at: float | None = None
    error: str | None = None
    confirmed: bool = False
    input_tokens: int = Field(sa_type=BigInteger)
    output_tokens: int = Field(sa_type=BigInteger)
    cost: float | None


class TraceRow(SQLModel, table=True):
    __tablename__ = "traces"

    call_id: str = Field(primary_key=True, foreign_key="calls.id")
    # All three are compressed with zlib, or empty. The prompt is the ids of its parts in order, eight bytes each.
    prompt: bytes
    reply: bytes = b""
    reasoning: bytes = b""


class PartRow(SQLModel, table=True):
    """A line or paragraph of a session's prompts, under a hash of the session's id, its owner and the text."""

    __tablename__ = "parts"
    __table_args__ = (_partial_index("ix_parts_owner", "owner IS NOT NULL", "owner"),)

    id: int = Field(primary_key=True, sa_type=BigInteger().with_variant(Integer, "sqlite"))
    session_id: str = Field(foreign_key="sessions.id", index=True)
    # The reply, file or memory that it quotes.
    owner: str | None
    text: str


class ErasureRow(SQLModel, table=True):
    """When a part's owner was last erased, for a prompt that was being composed at that moment.

    Under the empty owner: the oldest erasure whose bytes may still be in an SQLite file.
    """

    __tablename__ = "erasures"

    owner: str = Field(primary_key=True, sa_type=_BYTE_ORDERED)
    at: float


class FileRow(SQLModel, table=True):
    __tablename__ = "files"

    id: str = Field(primary_key=True)
    session_id: str = Field(foreign_key="sessions.id", index=True)
    name: str
    data: bytes
    # How to read one that has no file's name, such as a web page or a thread.
    suffix: str | None = None
    # The name under which its source reports edits and deletions.
    watched_as: str | None = Field(default=None, index=True)


class PassageRow(SQLModel, table=True):
    __tablename__ = "passages"

    file_id: str = Field(primary_key=True, foreign_key="files.id")
    number: int = Field(primary_key=True)
    place: str
    # The page, line or row on which it ends.
    position: int
    text: str
    # A message's own.
    at: float | None
    link: str | None


class RenditionRow(SQLModel, table=True):
    """Something made from a file: an image as it is sent, a table as plain CSV, or the index of its words."""

    __tablename__ = "renditions"

    file_id: str = Field(primary_key=True, foreign_key="files.id")
    kind: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    data: bytes


class ChannelRow(SQLModel, table=True):
    __tablename__ = "channels"

    id: str = Field(primary_key=True)
    classroom: str | None = None
    display: str = "thread"
    brief: str = ""
    brief_at: float | None = None


class ClassroomRow(SQLModel, table=True):
    """A classroom that someone made in a form."""

    __tablename__ = "classrooms"

    name: str = Field(primary_key=True)
    owner: str
    # Counts its edits, so that two people's cannot overwrite each other.
    version: int
    definition: dict[str, Any] = Field(sa_type=JSON)


class ThreadRow(SQLModel, table=True):
    """Where a session shows in Slack, and how much of its log has arrived there."""

    __tablename__ = "threads"

    session_id: str = Field(primary_key=True, foreign_key="sessions.id")
    channel: str
    display: str
    response_url: str | None
    # For a session that was asked for in a message: the thread that it is answered in, and that message.
    root: str | None = Field(default=None, index=True)
    asked_in: str | None = None
    delivered_seq: int = 0
    # The buttons that the log up to here has made stale have been taken off.
    edited_seq: int = 0


class MessageRow(SQLModel, table=True):
    """A Slack message, written before it is posted. Without `ts`, nobody knows yet whether it arrived."""

    __tablename__ = "messages"
    __table_args__ = (Index("ix_messages_channel_ts", "channel", "ts"),)

    # A session's id or a notice's.
    owner: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    channel: str
    attempted_at: float
    ts: str | None = None
    # Its event has reached one of our processes.
    echoed: bool = False


class LaneRow(SQLModel, table=True):
    """A rate limit of Slack's, which all processes keep together."""

    __tablename__ = "lanes"

    name: str = Field(primary_key=True)
    # When the calls made so far would have ended, at an even pace.
    free_at: float
    changed_at: float


class SecretRow(SQLModel, table=True):
    """What the processes that share a PostgreSQL database must agree on. No backup holds it."""

    __tablename__ = "secrets"

    name: str = Field(primary_key=True)
    value: str


class SpendRow(SQLModel, table=True):
    """The running total of a month, a channel's day, a session, or an agent in one."""

    __tablename__ = "spending"

    account: str = Field(primary_key=True, sa_type=_BYTE_ORDERED)
    tokens: int = Field(sa_type=BigInteger)
    cost: float


class MemoryRow(SQLModel, table=True):
    """A session's summary under the session's id, or a roll-up of a week or month."""

    __tablename__ = "memories"
    __table_args__ = (Index("ix_memories_channel_embedder", "channel", "embedder"),)

    id: str = Field(primary_key=True)
    channel: str
    kind: str
    # The session's seq when this was made; for a roll-up, the sum of its sources'.
    version: int
    at: float
    week: str
    month: str
    title: str
    summary: str
    outcome: str | None = None
    decision: str | None = None
    decided_by: str | None = None
    decided_at: float | None = None
    superseded_by: str | None = None
    # How the decision turned out, with the note.
    turned_out: str | None = None
    # The model that made `vector`, or empty. The vector is in signed bytes.
    embedder: str = Field(default="", index=True)
    vector: bytes = b""


class DecisionRow(SQLModel, table=True):
    """An index over the approved verdicts, written with the events that it follows."""

    __tablename__ = "decisions"
    __table_args__ = (Index("ix_decisions_channel_at", "channel", "at"),)

    id: str = Field(primary_key=True, foreign_key="sessions.id")
    channel: str | None
    asker: str
    classroom: str
    at: float = Field(index=True)
    question: str
    decision: str
    approvers: str
    conditions: str = ""
    owner: str | None = None
    # As 2027-03-31.
    look_back_on: str | None = None
    turned_out: str | None = None
    note: str = ""
    # Its texts, as they are searched.
    words: str
    superseded_by: str | None = None
    # The newest session that took it up again.
    reopened_as: str | None = None


class MarkRow(SQLModel, table=True):
    """Whether one agent, model or classroom was right on one question."""

    __tablename__ = "marks"

    # A session's id, or a question of `eval`.
    question: str = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    # "outcomes" or "eval".
    source: str
    was_right: bool
    confidence: float | None


class AuditRow(SQLModel, table=True):
    """What a person did that no session's log holds, or holds any more. It has none of a session's words."""

    __tablename__ = "audit"

    id: str = Field(primary_key=True)
    at: float = Field(index=True)
    by_id: str
    by_name: str
    kind: str
    # A session's id or a classroom's name.
    subject: str = Field(index=True)
    seq: int = 0
    # For a session, what an action decided. For a classroom, what changed.
    detail: str = ""
    # For a classroom in the config file: a digest of each of its keys, and its grants, to tell the next change by.
    traits: dict[str, Any] | None = Field(default=None, sa_type=JSON)


class BatchRow(SQLModel, table=True):
    """One attempt at a call by batch. It holds no text, and stays until the provider's files are gone."""

    __tablename__ = "batches"

    key: str = Field(primary_key=True)
    session_id: str
    # Its name in the config.
    model: str
    # Of the state behind its prompt.
    seq: int
    call_id: str = ""
    at: float = 0
    # Those that were charged.
    accounts: list[str] = Field(default_factory=list, sa_type=JSON)
    # Stored before the batch is submitted, and after.
    file_id: str | None = None
    batch_id: str | None = None


class FiguresRow(SQLModel, table=True):
    """What the metrics need of one session, as of a seq. It is a cache, and holds no text."""

    __tablename__ = "figures"

    session_id: str = Field(primary_key=True, foreign_key="sessions.id")
    seq: int
    figures: str


class ScheduleRow(SQLModel, table=True):
    __tablename__ = "schedules"

    channel: str = Field(primary_key=True)
    cron: str
    zone: str
    next_at: float
    reported_until: float


class NoticeRow(SQLModel, table=True):
    """A post that belongs to no session and must be made once. It holds no text: that is composed when it is sent."""

    __tablename__ = "notices"

    id: str = Field(primary_key=True)
    kind: str
    # A channel, or a person.
    to: str
    since: float = 0
    until: float = 0
    zone: str = "UTC"
    done: bool = Field(default=False, index=True)
