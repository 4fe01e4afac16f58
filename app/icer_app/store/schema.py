"""Bringing a database up to this version's schema, and checking that it is there."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from icer_app.settings import SetupError
from icer_app.store.database import Database, advisory_lock

log = logging.getLogger("icer.store")

_OLDEST_SQLITE = (3, 35)  # for RETURNING


def migrate(database: Database) -> None:
    """Apply the missing migrations in one transaction. Concurrent calls wait for a lock."""
    config = _alembic_config()
    with explaining_errors(database), database.write() as connection:
        advisory_lock(connection, "migration")
        if not _is_current(connection):
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


def check_schema(database: Database) -> None:
    """Raise ``SetupError`` unless the database answers and has this version's schema."""
    with explaining_errors(database), database.read() as connection:
        if not _is_current(connection):
            raise SetupError(
                f"The database at {database.location} lacks this version's tables. "
                "Run `icer migrate` with the same settings."
            )


def is_blank(database: Database) -> bool:
    """Whether it was never migrated. Asking does not create a SQLite file."""
    url = database.url
    if url.get_backend_name() == "sqlite" and not Path(str(url.database)).exists():
        return True
    with database.read() as connection:
        return MigrationContext.configure(connection).get_current_revision() is None


def _alembic_config() -> Config:
    # A wheel has the scripts in the package, and a checkout at its top. They are not found by
    # import, since an editable install leaves a copy in site-packages that goes stale.
    package = Path(__file__).parents[1]
    scripts = (package if (package / "migrations").is_dir() else package.parents[1]) / "migrations"
    config = Config()
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    return config


def _check_server(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise SetupError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and ICER needs 3.35. Use a "
                "newer Python, or Postgres in ICER_DATABASE_URL."
            )
    elif (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
        log.warning(
            "The database's encoding is %s, so it may refuse names and sample IDs that are not "
            "ASCII. Create it with ENCODING 'UTF8'.",
            encoding,
        )


def _is_current(connection: Connection) -> bool:
    _check_server(connection)
    scripts = ScriptDirectory.from_config(_alembic_config())
    found = MigrationContext.configure(connection).get_current_revision()
    if found is not None and found not in {s.revision for s in scripts.walk_revisions()}:
        raise SetupError(
            f"The database has schema {found}, which this version of ICER does not know. "
            "Upgrade ICER, or give it a database of its own in ICER_DATABASE_URL."
        )
    return found == scripts.get_current_head()


@contextmanager
def explaining_errors(database: Database) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        reason = str(error.orig).partition("\n")[0]
        raise SetupError(
            f"Cannot use the database at {database.location}: {reason}. Check that it is running, "
            "and check ICER_DATABASE_URL and ICER_DATA_DIR."
        ) from None
