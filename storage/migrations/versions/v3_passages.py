"""Format 3: files have passages, and what agents were shown of a file moves into the event that announced it."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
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
    op.add_column("threads", sa.Column("root", sa.String))
    op.add_column("threads", sa.Column("asked_in", sa.String))
    op.create_index("ix_threads_root", "threads", ["root"])
    op.add_column("sessions", sa.Column("asker", sa.String, nullable=False, server_default=""))
    op.execute("UPDATE sessions SET asker = (SELECT sender FROM events WHERE session_id = sessions.id AND seq = 1)")
    op.create_index("ix_sessions_asker", "sessions", ["asker"])


def _move_what_was_shown(renditions: sa.Table) -> None:
    connection = op.get_bind()
    files = sa.table("files", sa.column("id"), sa.column("text"), sa.column("image", sa.LargeBinary))
    events = sa.table("events", sa.column("session_id"), sa.column("seq"), sa.column("payload", sa.JSON))
    images = sa.select(files.c.id, sa.literal("image"), sa.literal("00"), files.c.image).where(files.c.image != b"")
    connection.execute(renditions.insert().from_select(["file_id", "kind", "name", "data"], images))
    announced = sa.select(events).where(events.c.payload["kind"].as_string() == "attached")
    for session_id, seq, payload in connection.execute(announced).all():
        shown = sa.select(files.c.text, files.c.image != b"").where(files.c.id == payload["file"])
        for text, is_image in connection.execute(shown).all():
            excerpts = [{"file": payload["file"], "passage": 1, "place": "", "text": text}] if text else []
            moved = payload | {"excerpts": excerpts, "passages": len(excerpts), "images": int(is_image)}
            event = (events.c.session_id == session_id, events.c.seq == seq)
            connection.execute(events.update().where(*event).values(payload=moved))
