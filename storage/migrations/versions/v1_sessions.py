"""Format 1: sessions, their logs and calls, channels, classrooms, Slack delivery, spending, memory and schedules."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

BYTE_ORDERED = sa.String().with_variant(sa.String(collation="C"), "postgresql")
UNSETTLED, HELD, OWNED = map(sa.text, ("served AND NOT settled", "held_tokens > 0", "owner IS NOT NULL"))


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("launch_key", sa.String, nullable=False, unique=True),
        sa.Column("channel", sa.String, index=True),
        sa.Column("parent", sa.String, sa.ForeignKey("sessions.id"), index=True),
        sa.Column("origin", sa.String, sa.ForeignKey("sessions.id"), index=True),
        sa.Column("question", sa.String, nullable=False),
        sa.Column("classroom", sa.String, nullable=False),
        sa.Column("served", sa.Boolean, nullable=False),
        sa.Column("status", sa.String, nullable=False, index=True),
        sa.Column("last_seq", sa.Integer, nullable=False),
        sa.Column("settled", sa.Boolean, nullable=False),
        sa.Column("retry_at", sa.Float, nullable=False),
        sa.Column("retry_wait", sa.Float, nullable=False),
        sa.Column("remembered", sa.Boolean, nullable=False, index=True),
        sa.Column("created_at", sa.Float, nullable=False, index=True),
        sa.Column("updated_at", sa.Float, nullable=False, index=True),
        sa.Column("due_at", sa.Float, index=True),
        sa.Column("held_tokens", sa.BigInteger, nullable=False),
        sa.Column("held_cost", sa.Float, nullable=False),
        sa.Index("ix_sessions_unsettled", "created_at", sqlite_where=UNSETTLED, postgresql_where=UNSETTLED),
        sa.Index(
            "ix_sessions_held",
            *("channel", "updated_at", "id", "held_tokens", "held_cost"),
            sqlite_where=HELD,
            postgresql_where=HELD,
        ),
    )
    op.create_table(
        "events",
        sa.Column("session_id", sa.String, sa.ForeignKey("sessions.id"), primary_key=True),
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False),
        sa.Column("sender", sa.String, nullable=False),
        sa.Column("addressee", sa.String),
        sa.Column("act", sa.Boolean, nullable=False),
        sa.Column("at", sa.Float, nullable=False),
        sa.Column("payload", sa.JSON, nullable=False),
        sa.UniqueConstraint("session_id", "id"),
        sa.Index("ix_events_act_at", "act", "at"),
    )
    op.create_table(
        "calls",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("session_id", sa.String, sa.ForeignKey("sessions.id"), index=True),
        sa.Column("channel", sa.String),
        sa.Column("step", sa.String, nullable=False),
        sa.Column("agent", sa.String, nullable=False),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("started_at", sa.Float, nullable=False),
        sa.Column("retry", sa.Boolean, nullable=False),
        sa.Column("ended_at", sa.Float),
        sa.Column("error", sa.String),
        sa.Column("confirmed", sa.Boolean, nullable=False),
        sa.Column("input_tokens", sa.BigInteger, nullable=False),
        sa.Column("output_tokens", sa.BigInteger, nullable=False),
        sa.Column("cost", sa.Float),
        sa.Index("ix_calls_channel_started_at", "channel", "started_at"),
    )
    op.create_table(
        "traces",
        sa.Column("call_id", sa.String, sa.ForeignKey("calls.id"), primary_key=True),
        sa.Column("prompt", sa.LargeBinary, nullable=False),
        sa.Column("reply", sa.LargeBinary, nullable=False),
        sa.Column("reasoning", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "parts",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True, autoincrement=False),
        sa.Column("session_id", sa.String, sa.ForeignKey("sessions.id"), nullable=False, index=True),
        sa.Column("owner", sa.String),
        sa.Column("text", sa.String, nullable=False),
        sa.Index("ix_parts_owner", "owner", sqlite_where=OWNED, postgresql_where=OWNED),
    )
    op.create_table(
        "erasures",
        sa.Column("owner", BYTE_ORDERED, primary_key=True),
        sa.Column("at", sa.Float, nullable=False),
    )
    op.create_table(
        "files",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("session_id", sa.String, sa.ForeignKey("sessions.id"), nullable=False, index=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("text", sa.String, nullable=False),
        sa.Column("image", sa.LargeBinary, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "channels",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("classroom", sa.String),
        sa.Column("display", sa.String, nullable=False),
        sa.Column("brief", sa.String, nullable=False),
    )
    op.create_table(
        "classrooms",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("owner", sa.String, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("definition", sa.JSON, nullable=False),
    )
    op.create_table(
        "threads",
        sa.Column("session_id", sa.String, sa.ForeignKey("sessions.id"), primary_key=True),
        sa.Column("channel", sa.String, nullable=False),
        sa.Column("display", sa.String, nullable=False),
        sa.Column("response_url", sa.String),
        sa.Column("delivered_seq", sa.Integer, nullable=False),
        sa.Column("edited_seq", sa.Integer, nullable=False),
    )
    op.create_table(
        "messages",
        sa.Column("owner", sa.String, primary_key=True),
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("channel", sa.String, nullable=False),
        sa.Column("attempted_at", sa.Float, nullable=False),
        sa.Column("ts", sa.String),
        sa.Column("echoed", sa.Boolean, nullable=False),
        sa.Index("ix_messages_channel_ts", "channel", "ts"),
    )
    op.create_table(
        "lanes",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("free_at", sa.Float, nullable=False),
        sa.Column("changed_at", sa.Float, nullable=False),
    )
    op.create_table(
        "secrets",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("value", sa.String, nullable=False),
    )
    op.create_table(
        "spending",
        sa.Column("account", BYTE_ORDERED, primary_key=True),
        sa.Column("tokens", sa.BigInteger, nullable=False),
        sa.Column("cost", sa.Float, nullable=False),
    )
    op.create_table(
        "memories",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("channel", sa.String, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("at", sa.Float, nullable=False),
        sa.Column("week", sa.String, nullable=False),
        sa.Column("month", sa.String, nullable=False),
        sa.Column("title", sa.String, nullable=False),
        sa.Column("summary", sa.String, nullable=False),
        sa.Column("outcome", sa.String),
        sa.Column("decision", sa.String),
        sa.Column("decided_by", sa.String),
        sa.Column("decided_at", sa.Float),
        sa.Column("superseded_by", sa.String),
        sa.Column("embedder", sa.String, nullable=False, index=True),
        sa.Column("vector", sa.LargeBinary, nullable=False),
        sa.Index("ix_memories_channel_embedder", "channel", "embedder"),
    )
    op.create_table(
        "schedules",
        sa.Column("channel", sa.String, primary_key=True),
        sa.Column("cron", sa.String, nullable=False),
        sa.Column("zone", sa.String, nullable=False),
        sa.Column("next_at", sa.Float, nullable=False),
        sa.Column("reported_until", sa.Float, nullable=False),
    )
    op.create_table(
        "notices",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("to", sa.String, nullable=False),
        sa.Column("since", sa.Float, nullable=False),
        sa.Column("until", sa.Float, nullable=False),
        sa.Column("zone", sa.String, nullable=False),
        sa.Column("done", sa.Boolean, nullable=False, index=True),
    )
