"""Alembic's entry point. ``icer_app.store.schema.migrate`` supplies the connection and the lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
