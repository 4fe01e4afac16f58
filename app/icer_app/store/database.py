"""Connections to Postgres or SQLite, set up so that both behave alike."""

import json
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from sqlite3 import Connection as SQLiteConnection
from typing import Any

import sqlalchemy as sa
from sqlalchemy import URL, Connection, Row, event
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import OperationalError

_LOCK_SPACE = int.from_bytes(b"ICER")


class Database:
    """Pools of connections. Nothing connects until it is used.

    Whatever is worth another try, such as a restart or a full disk, is an ``OperationalError``.
    Postgres ends a transaction whose client is silent for ``idle_seconds``, so that a process
    which is paused or cut off cannot keep its rows locked.
    """

    def __init__(self, url: URL, idle_seconds: float = 30) -> None:
        self.url = url
        self.location = url.set(query={}).render_as_string(hide_password=True)
        self._reader = _engine(url, isolation_level="AUTOCOMMIT", skip_autocommit_rollback=True)
        self._writer = _engine(url, pool_pre_ping=True)
        if url.get_backend_name() == "sqlite":
            # A transaction that reads and only then asks for the write lock fails at once when
            # another has it, whatever the busy timeout.
            begin = "BEGIN IMMEDIATE"
        else:
            from icer_app.store.postgres import Server

            server = Server()
            for engine in (self._reader, self._writer):
                event.listen(engine, "do_connect", server.connect)
            begin = f"SET LOCAL idle_in_transaction_session_timeout = {idle_seconds * 1000:.0f}"
        event.listen(self._writer, "begin", lambda connection: connection.exec_driver_sql(begin))

    def read(self) -> AbstractContextManager[Connection]:
        """A connection with no transaction, which never waits for a writer."""
        return self._reader.connect()

    def rows(self, query: sa.Executable, values: Mapping[str, Any] | None = None) -> Sequence[Row]:
        """The answer to one query, in one round trip."""
        try:
            with self.read() as connection:
                return connection.execute(query, values).all()
        except OperationalError as error:
            if not error.connection_invalidated:
                raise
        with self.read() as connection:  # the pooled connection dated from before a restart
            return connection.execute(query, values).all()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that commits when its block ends without an exception."""
        with self._writer.begin() as connection:
            deferred = connection.info["deferred"] = {}
            yield connection
            for step, items in deferred.items():
                step(connection, items)

    def close(self) -> None:
        self._reader.dispose()
        self._writer.dispose()


def defer(connection: Connection, step: Callable[[Connection, list], None], items: list) -> None:
    """Call ``step`` once as the transaction's last, with all the items that were given for it."""
    connection.info["deferred"].setdefault(step, []).extend(items)


def advisory_lock(connection: Connection, name: str) -> None:
    """Wait for other transactions that gave this name, and hold them off until this one ends."""
    if connection.dialect.name == "postgresql":  # on SQLite, any write excludes the others
        key = _LOCK_SPACE << 32 | zlib.crc32(name.encode())
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))


def upsert(
    connection: Connection, table: sa.Table, row: Mapping[str, Any], changes: Mapping[str, Any]
) -> None:
    """Insert ``row``, or make ``changes`` to the row that has its primary key."""
    dialect: Any = postgresql if connection.dialect.name == "postgresql" else sqlite
    insert = dialect.insert(table).values(row)
    connection.execute(insert.on_conflict_do_update(index_elements=table.primary_key, set_=changes))


def _engine(url: URL, **options: Any) -> sa.Engine:
    on_sqlite = url.get_backend_name() == "sqlite"
    engine = sa.create_engine(
        url,
        connect_args={"timeout": 60} if on_sqlite else {},
        json_serializer=partial(json.dumps, allow_nan=False),  # only SQLite would take NaN
        hide_parameters=True,
        **options,
    )
    if on_sqlite:
        event.listen(engine, "connect", _configure_sqlite)
    else:
        event.listen(engine, "handle_error", _lost_connection_is_operational)
    return engine


def _configure_sqlite(connection: SQLiteConnection, _record: Any) -> None:
    connection.isolation_level = None  # we start transactions, not the driver
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")


def _lost_connection_is_operational(context: ExceptionContext) -> Exception | None:
    # psycopg files the end of an idle transaction under InternalError.
    if context.is_disconnect and not context.is_pre_ping:
        return OperationalError(None, None, context.original_exception, connection_invalidated=True)
    return None
