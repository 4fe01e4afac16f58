import gc
import os
from contextlib import closing

import pytest

gc.set_threshold(10_000)  # as the command does, for quicker imports
pytest.register_assert_rewrite(
    "tests.support", "tests.icer_core.reading.support", "tests.releases.questions"
)

from harness.servers import Postgres, Redis  # noqa: E402
from icer_app.settings import Settings  # noqa: E402
from icer_app.store.blobs import FolderBlobs  # noqa: E402
from icer_app.store.database import Database  # noqa: E402
from icer_app.store.schema import migrate  # noqa: E402
from tests.support.live import live_service  # noqa: E402
from tests.support.servers import SeaweedFS, started  # noqa: E402

collect_ignore = ["deployment/test_image.py"]  # `make test-image` names it

SLOW = (
    "tests/deployment",
    "tests/app/test_openapi",
    "tests/app/web",
    "tests/icer/test_how_to",
    "tests/icer/test_service",
    "tests/icer/test_tutorial",
    "tests/releases/test_files",
)
SLOWEST_FIRST = (
    "tests/deployment/test_faults",
    "live",
    "tests/deployment",
    "tests/app/web",
    "tests/icer_core/export/test_report",
    "tests/releases",
    "tests/worker",
    "tests/app/test_openapi",
    "tests/icer/test_service",
)


@pytest.hookimpl(tryfirst=True)  # xdist's own hook reads the groups
def pytest_collection_modifyitems(items):
    """Group the tests so that each service starts in only one of xdist's processes.

    A group is a module, a class, or all the modules that use ``live``. Slow groups go first, so
    that the processes finish together.
    """
    use_live = {item.parent for item in items if "live" in item.fixturenames}

    def group(item):
        return "live" if item.parent in use_live else item.parent.nodeid

    def rank(item):
        return [not group(item).startswith(name) for name in SLOWEST_FIRST]

    items.sort(key=rank)
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item)))
        if item.nodeid.startswith(SLOW):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()  # with torch loaded, each full collection would take half a second


@pytest.fixture(scope="session", autouse=True)
def _no_settings_from_the_shell():
    """No test may reach the database, broker or bucket that a developer's shell points at."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")  # for the processes that a test starts
        for name in list(os.environ):
            if name.startswith(("ICER_", "CELERY_", "AWS_")):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def postgres():
    with started(Postgres, False) as server:
        yield server


@pytest.fixture(scope="module")
def redis():
    with started(Redis) as server:
        yield server


@pytest.fixture(scope="session")
def seaweedfs(tmp_path_factory):
    with started(SeaweedFS, tmp_path_factory.mktemp("seaweedfs")) as server:
        yield server


@pytest.fixture(scope="session")
def live(tmp_path_factory):
    with live_service(tmp_path_factory.mktemp("live")) as service:
        yield service


@pytest.fixture(params=["sqlite", "postgres"])
def backend(request):
    """Runs a test on both databases. A test that needs only one parametrizes this name."""
    return request.param


@pytest.fixture
def settings(request, backend, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if backend == "postgres" else None
    return Settings(data_dir=tmp_path / "data", database_url=url, device="cpu")


@pytest.fixture
def blobs(settings):
    return FolderBlobs(settings.data_dir)


@pytest.fixture
def empty_database(settings, blobs):
    with closing(Database(settings.database)) as database:
        yield database


@pytest.fixture
def database(empty_database):
    migrate(empty_database)
    return empty_database
