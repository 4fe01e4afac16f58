import re

from icer_core import __version__
from tests.support.problems import assert_problem


def test_health_gives_the_version(http):
    assert http.get("/healthz").json() == {"status": "ok", "version": __version__}


def test_the_reference_loads_nothing_from_another_host(http):
    addresses = re.findall(r'(?:src|href)="([^"]+)"', http.get("/docs").text)
    assert len(addresses) >= 2
    for address in addresses:
        assert re.match("/[^/]", address)
        assert http.get(address).status_code == 200


def test_the_routers_own_errors_are_problems(http):
    assert_problem(http.get("/job"), 404, "GET /job", "/docs")
    assert_problem(http.put("/jobs"), 405, "PUT /jobs")
