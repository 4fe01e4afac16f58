"""Alembic's entry point. ``app.store.schema.migrate`` supplies the connection and the lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
