"""Databases and storages, started side by side as an operator might."""

import dataclasses
import shutil
from contextlib import contextmanager
from functools import partial
from uuid import uuid4

import psycopg
import pytest
from sqlalchemy import inspect

from icer_app.settings import Settings
from icer_app.store import attempts, erasure, schema, tables
from icer_app.store.attempts import PendingUpdate
from icer_app.store.installation import (
    bind,
    check_new_database,
    outdate_copies,
)
from icer_app.store.keys import FOLDERS, RESULT_FILES, result_key
from icer_app.sweeper import sweep
from tests.support.jobs import claim, result

EAGER = Settings.model_construct(orphan_seconds=-60)

# Every rule runs on both databases. The rules are the same for any storage, so the slower bucket
# takes only those tests that together use each of its operations.
also_in_a_bucket = pytest.mark.parametrize(
    ("backend", "storage"), [("sqlite", "folder"), ("postgres", "bucket")]
)


def replace(database, source):
    database.close()
    source.close()
    name = database.url.database
    if database.url.drivername == "sqlite":
        shutil.copy(source.url.database, name)
        return
    copy = f"CREATE DATABASE {name} TEMPLATE {source.url.database}"
    on_server(database.url, f"DROP DATABASE {name}", copy)


def on_server(url, *statements):
    with psycopg.connect(str(url.set(database="postgres")), autocommit=True) as server:
        for statement in statements:
            server.execute(statement)


def start(database, blobs):
    """What an embedded gateway does, up to the end of its first sweep."""
    check_new_database(database, blobs)
    schema.migrate(database)
    bind(database, blobs)
    list(sweep(database, blobs, EAGER))
    return database


def files(blobs):
    return {key for folder in FOLDERS for key, _ in blobs.find(folder)}


def put(blobs, key, content=b"content"):
    blobs.write(key, lambda path: path.write_bytes(content))
    return key


@contextmanager
def todays_columns(database):
    """So that today's code can write the rows of an older schema."""
    with database.write() as connection:
        present = inspect(connection).get_table_names()
        lacking = [
            column
            for table in (tables.jobs, tables.datasets)
            for held in [{c["name"] for c in inspect(connection).get_columns(table.name)}]
            for column in table.c
            if column.name not in held
        ]
        later = [t for t in tables.metadata.sorted_tables if t.name not in present]
        tables.metadata.create_all(connection, later)
        for c in lacking:
            kind = c.type.compile(connection.dialect)
            if c.server_default is not None:
                kind += f" DEFAULT '{c.server_default.arg}'"
            connection.exec_driver_sql(f"ALTER TABLE {c.table.name} ADD {c.name} {kind}")
    yield
    with database.write() as connection:
        tables.metadata.drop_all(connection, later)
        for c in lacking:
            connection.exec_driver_sql(f"ALTER TABLE {c.table.name} DROP {c.name}")


def train(database, blobs, attempt=None):
    """Finish this attempt or the next job, as the release that has this schema would."""
    columns = inspect(database._reader).get_columns("jobs")
    is_current = "file_stem" in {column["name"] for column in columns}
    with todays_columns(database):
        attempt = attempt or claim(database)
        outdate = partial(outdate_copies, blobs=blobs, stem=attempt.stem)
        if not is_current:
            stem, outdate = f"{attempt.job_id}.{attempt.number:06d}", None
            attempt = dataclasses.replace(attempt, stem=stem)
        for file in RESULT_FILES:
            put(blobs, result_key(attempt.stem, file), uuid4().bytes)
        assert attempts.succeed(database, attempt, PendingUpdate(), result(), outdate)
        erasure.discard_uncommitted(database, blobs, attempt)
    return attempt
