import pytest

from tests.support.browser import browser, page  # noqa: F401


@pytest.fixture
def empty_service(http):
    """What the test stores is deleted after it."""
    yield
    for kind in ("jobs", "datasets"):
        for item in http.get(f"/{kind}").json()[kind]:
            http.delete(f"/{kind}/{item['id']}")
