"""Format 3: files have passages, approved verdicts have a log of their own, and sessions are indexed further."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from storage.searching import searchable

revision = "3"
down_revision = "2"


_SESSIONS = sa.table("sessions", *map(sa.column, ("id", "channel", "asker", "classroom", "question", "words", "mode")))
_EVENTS = sa.table("events", sa.column("session_id"), sa.column("seq"), sa.column("at"), sa.column("payload", sa.JSON))


def upgrade() -> None:
    _add_passages()
    _index_sessions()
    _add_decisions()
    _add_oversight()
    _add_batches()


def _add_passages() -> None:
    op.create_table(
        "passages",
        sa.Column("file_id", sa.String, sa.ForeignKey("files.id"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("place", sa.String, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("text", sa.String, nullable=False),
        sa.Column("at", sa.Float),
        sa.Column("link", sa.String),
    )
    renditions = op.create_table(
        "renditions",
        sa.Column("file_id", sa.String, sa.ForeignKey("files.id"), primary_key=True),
        sa.Column("kind", sa.String, primary_key=True),
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    _move_what_was_shown(renditions)
    op.drop_column("files", "text")
    op.drop_column("files", "image")
    op.add_column("files", sa.Column("suffix", sa.String))
    op.add_column("files", sa.Column("watched_as", sa.String))
    op.create_index("ix_files_watched_as", "files", ["watched_as"])
    op.add_column("channels", sa.Column("brief_at", sa.Float))


def _index_sessions() -> None:
    op.add_column("threads", sa.Column("root", sa.String))
    op.add_column("threads", sa.Column("asked_in", sa.String))
    op.create_index("ix_threads_root", "threads", ["root"])
    op.add_column("sessions", sa.Column("asker", sa.String, nullable=False, server_default=""))
    op.execute("UPDATE sessions SET asker = (SELECT sender FROM events WHERE session_id = sessions.id AND seq = 1)")
    op.create_index("ix_sessions_asker", "sessions", ["asker"])
    for name in ("words", "mode"):
        op.add_column("sessions", sa.Column(name, sa.String, nullable=False, server_default=""))
    connection, first = op.get_bind(), (_EVENTS.c.session_id == _SESSIONS.c.id) & (_EVENTS.c.seq == 1)
    mode = sa.select(_EVENTS.c.payload["classroom", "mode"].as_string()).where(first).scalar_subquery()
    connection.execute(_SESSIONS.update().values(mode=mode))
    asked = connection.execute(sa.select(_SESSIONS.c.id, _SESSIONS.c.question))
    if words := [{"session": session, "words": searchable(question)} for session, question in asked]:
        connection.execute(_SESSIONS.update().where(_SESSIONS.c.id == sa.bindparam("session")), words)


def _add_decisions() -> None:
    required = ("asker", "classroom", "question", "decision", "approvers", "conditions", "note", "words")
    optional = ("channel", "owner", "look_back_on", "turned_out", "superseded_by", "reopened_as")
    decisions = op.create_table(
        "decisions",
        sa.Column("id", sa.String, sa.ForeignKey("sessions.id"), primary_key=True),
        sa.Column("at", sa.Float, nullable=False, index=True),
        *(sa.Column(name, sa.String, nullable=name in optional) for name in (*required, *optional)),
    )
    op.create_index("ix_decisions_channel_at", "decisions", ["channel", "at"])
    op.create_table(
        "marks",
        *(sa.Column(name, sa.String, primary_key=True) for name in ("question", "kind", "name")),
        sa.Column("source", sa.String, nullable=False),
        sa.Column("was_right", sa.Boolean, nullable=False),
        sa.Column("confidence", sa.Float),
    )
    op.add_column("memories", sa.Column("turned_out", sa.String))
    if rows := _approved_verdicts():
        op.get_bind().execute(decisions.insert(), rows)


def _add_oversight() -> None:
    op.create_table(
        "audit",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("at", sa.Float, nullable=False, index=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("by_id", "by_name", "kind", "detail")),
        sa.Column("subject", sa.String, nullable=False, index=True),
        sa.Column("seq", sa.Integer, nullable=False),
        sa.Column("traits", sa.JSON),
    )
    op.create_table(
        "figures",
        sa.Column("session_id", sa.String, sa.ForeignKey("sessions.id"), primary_key=True),
        sa.Column("seq", sa.Integer, nullable=False),
        sa.Column("figures", sa.String, nullable=False),
    )


def _add_batches() -> None:
    op.create_table(
        "batches",
        sa.Column("key", sa.String, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("session_id", "model", "call_id")),
        sa.Column("seq", sa.Integer, nullable=False),
        sa.Column("at", sa.Float, nullable=False),
        sa.Column("accounts", sa.JSON, nullable=False),
        *(sa.Column(name, sa.String) for name in ("file_id", "batch_id")),
    )


def _approved_verdicts() -> list[dict[str, Any]]:
    connection, decided, answered = op.get_bind(), _EVENTS.c.payload, _EVENTS.alias("answered")
    memories = sa.table("memories", sa.column("id"), sa.column("superseded_by"))
    is_decision = decided["kind"].as_string() == "decided"
    # Only a verdict's approval has an event with a verdict as its request.
    request = (answered.c.session_id == _EVENTS.c.session_id) & (answered.c.seq == decided["request"].as_integer())
    query = (
        sa.select(_SESSIONS, _EVENTS.c.at, decided, answered.c.payload.label("answered"), memories.c.superseded_by)
        .select_from(_EVENTS.join(answered, request).join(_SESSIONS, _SESSIONS.c.id == _EVENTS.c.session_id))
        .outerjoin(memories, memories.c.id == _SESSIONS.c.id)
        .where(is_decision, decided["outcome"].as_string() == "approved")
    )
    rows = []
    for found in connection.execute(query).mappings():
        if verdict := found["answered"].get("verdict"):
            words, by = _decision_words(verdict, found["payload"]["option"]), found["payload"]["by"]["name"]
            row = {
                key: found[key] for key in ("id", "channel", "asker", "classroom", "at", "question", "superseded_by")
            }
            row |= {"decision": words, "approvers": by, "conditions": "", "note": ""}
            rows.append(row | {"words": searchable(found["id"], found["question"], words, by)})
    return rows


def _decision_words(verdict: dict[str, Any], chosen: str | None) -> str:
    if chosen and chosen != verdict["option"]:
        return chosen
    advice = (
        verdict["recommendation"] or "; ".join(group["title"] for group in verdict["ideas"][:3]) or verdict["outcome"]
    )
    return ": ".join(filter(None, [verdict["option"], advice])) or "No recommendation"


def _move_what_was_shown(renditions: sa.Table) -> None:
    """Into the event that announced the file."""
    connection = op.get_bind()
    files = sa.table("files", sa.column("id"), sa.column("text"), sa.column("image", sa.LargeBinary))
    images = sa.select(files.c.id, sa.literal("image"), sa.literal("00"), files.c.image).where(files.c.image != b"")
    connection.execute(renditions.insert().from_select(["file_id", "kind", "name", "data"], images))
    announced = sa.select(_EVENTS.c.session_id, _EVENTS.c.seq, _EVENTS.c.payload).where(
        _EVENTS.c.payload["kind"].as_string() == "attached"
    )
    for session_id, seq, payload in connection.execute(announced).all():
        shown = sa.select(files.c.text, files.c.image != b"").where(files.c.id == payload["file"])
        for text, is_image in connection.execute(shown).all():
            excerpts = [{"file": payload["file"], "passage": 1, "place": "", "text": text}] if text else []
            moved = payload | {"excerpts": excerpts, "passages": len(excerpts), "images": int(is_image)}
            event = (_EVENTS.c.session_id == session_id, _EVENTS.c.seq == seq)
            connection.execute(_EVENTS.update().where(*event).values(payload=moved))
