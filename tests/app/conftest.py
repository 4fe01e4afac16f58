import threading
from contextlib import ExitStack, closing, contextmanager

import pytest

from harness.servers import free_port
from icer_app.gateway import Server
from icer_app.settings import Settings
from icer_app.store.database import Database
from icer_app.store.installation import bind
from icer_app.store.schema import migrate
from icer_app.store.storage import open_blobs
from tests.support.programs import client


@contextmanager
def _serving(settings):
    """A client of a real server with no worker, so that the test plays the worker's part."""
    blobs = open_blobs(settings)
    with closing(Database(settings.database)) as database:
        migrate(database)
        bind(database, blobs)
        server = Server(settings, database, blobs, "127.0.0.1", free_port())
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            with client(server.config.port, thread.is_alive) as http:
                yield http
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve(settings):
    """Start a gateway for this test alone, with some settings changed."""
    changed = {"helper_processes": 1}
    with ExitStack() as stack:
        yield lambda **more: stack.enter_context(
            _serving(settings.model_copy(update=changed | more))
        )


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("gateway")


@pytest.fixture(scope="module")
def http(data_dir):
    """A gateway on SQLite that a module's tests share."""
    with _serving(Settings(data_dir=data_dir, helper_processes=1)) as http:
        yield http
