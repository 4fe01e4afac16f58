from uuid import uuid4

import pytest

from app.store import attempts
from tests.support.jobs import post_job, queue_job
from tests.support.problems import assert_problem


def test_the_list_pages_by_cursor_and_filters_by_status(serve, database, blobs):
    ids = [str(queue_job(database, blobs)()["id"]) for _ in range(4)]
    attempts.claim(database, "worker", "cpu", 600)
    http = serve()
    first = http.get("/jobs", params={"limit": 2}).json()
    queue_job(database, blobs)  # must not shift the next page
    second = http.get("/jobs", params={"limit": 2, "cursor": first["next_cursor"]}).json()
    assert [job["id"] for job in first["jobs"] + second["jobs"]] == ids[::-1]
    assert second["next_cursor"] is None
    assert [job["id"] for job in http.get("/jobs?status=running").json()["jobs"]] == ids[:1]


@pytest.mark.parametrize("query", ["status=done", "limit=0", "limit=NaN", "cursor=²", "cursor="])
def test_a_bad_parameter_is_named(http, query):
    assert_problem(http.get(f"/jobs?{query}"), 422, f"{query.partition('=')[0]} is")


@pytest.mark.parametrize("job_id", [uuid4(), "x%00"], ids=["unknown", "malformed"])
@pytest.mark.parametrize("part", ["", "/labels", "/contributions", "/history"])
def test_an_unknown_job_is_a_404(http, job_id, part):
    assert_problem(http.get(f"/jobs/{job_id}{part}"), 404, "no job")


@pytest.mark.parametrize("backend", ["postgres"])
def test_a_database_outage_is_a_503_that_leaves_nothing(serve, settings, postgres):
    http = serve()
    with postgres.stopped():
        assert_problem(post_job(http), 503, "database")
        assert http.get("/healthz").status_code == 200
    assert list(settings.data_dir.glob("*/*")) == []
    assert post_job(http).status_code == 202
