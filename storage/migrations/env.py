"""Alembic's entry point. `Database` runs it at every start, on its own connection."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
