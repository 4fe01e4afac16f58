"""Connections to Postgres or SQLite, set up so that both behave alike."""

import json
from contextlib import AbstractContextManager
from functools import partial
from sqlite3 import Connection as SQLiteConnection
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event


class Database:
    """A pool of connections. Nothing connects until the first transaction."""

    def __init__(self, url: URL) -> None:
        self.url = url
        sqlite = url.get_backend_name() == "sqlite"
        self._engine = create_engine(
            url,
            connect_args={"timeout": 60} if sqlite else {"connect_timeout": 10},
            pool_pre_ping=not sqlite,
            json_serializer=partial(json.dumps, allow_nan=False),  # only SQLite would take NaN
            hide_parameters=True,
        )
        if sqlite:
            event.listen(self._engine, "connect", _configure_sqlite)
            event.listen(self._engine, "begin", _begin_sqlite)
        self._writer = self._engine.execution_options(writes=True)

    def read(self) -> AbstractContextManager[Connection]:
        """A transaction that only reads, and so never waits for a writer."""
        return self._engine.connect()

    def write(self) -> AbstractContextManager[Connection]:
        """A transaction that commits when its block ends without an exception."""
        return self._writer.begin()

    def close(self) -> None:
        self._engine.dispose()


def _configure_sqlite(connection: SQLiteConnection, _record: Any) -> None:
    connection.isolation_level = None  # _begin_sqlite starts transactions, not the driver
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")


def _begin_sqlite(connection: Connection) -> None:
    # A transaction that reads and only then asks for the write lock fails at once when another
    # has it, whatever the busy timeout.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
