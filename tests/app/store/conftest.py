from contextlib import ExitStack, closing
from itertools import count
from uuid import uuid4

import pytest
from alembic import command
from sqlalchemy import make_url

from icer_app.store import schema
from icer_app.store.blobs import FolderBlobs
from icer_app.store.bucket import BucketBlobs
from icer_app.store.database import Database
from tests.support.installations import on_server, replace


@pytest.fixture
def s3(seaweedfs, monkeypatch):
    for name, value in seaweedfs.env.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def storage():
    return "folder"


@pytest.fixture
def new_storage(request, storage, tmp_path):
    if storage == "folder":
        return lambda: FolderBlobs(tmp_path / str(uuid4()))
    request.getfixturevalue("s3")
    return lambda: BucketBlobs(tmp_path, f"s3://icer/{uuid4()}")


@pytest.fixture
def new_database(request, backend, tmp_path):
    """Makes a database with no tables, or with those of a revision, or as a copy of another."""
    numbers = count()

    def make(revision=None, copy_of=None):
        if backend == "postgres":
            url = make_url(request.getfixturevalue("postgres").new_database())
            stack.callback(on_server, url, f"DROP DATABASE {url.database}")
        else:
            url = make_url(f"sqlite:///{tmp_path}/{next(numbers)}.db")
        database = stack.enter_context(closing(Database(url)))
        if copy_of:
            replace(database, copy_of)
        if revision:
            config = schema._alembic_config()
            with database.write() as config.attributes["connection"]:
                command.upgrade(config, revision)
        return database

    with ExitStack() as stack:
        yield make
