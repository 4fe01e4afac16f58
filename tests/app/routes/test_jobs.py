import time
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from harness.generated import three_blobs
from harness.servers import wait_for
from harness.workload import QUICK, npz, post_job, submit
from icer_app.store import attempts
from icer_app.store.attempts import PendingUpdate
from tests.support.jobs import claim, queue_job, result, store_checkpoint, stored_files
from tests.support.problems import assert_problem
from tests.support.servers import on_sqlite


def test_the_list_pages_by_cursor_and_filters_by_status(serve, database, blobs):
    ids = [str(queue_job(database, blobs)()["id"]) for _ in range(4)]
    claim(database)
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
@pytest.mark.parametrize("part", ["", "/labels", "/contributions", "/history", "/events"])
def test_an_unknown_job_is_a_404(http, job_id, part):
    assert_problem(http.get(f"/jobs/{job_id}{part}"), 404, "no job")


@pytest.mark.parametrize("backend", ["postgres"])
def test_a_database_outage_is_a_503_that_leaves_nothing(serve, settings, postgres):
    http = serve()
    with postgres.stopped():
        assert_problem(post_job(http), 503, "database")
        assert http.get("/healthz").status_code == 200
    assert stored_files(settings.data_dir) == []
    assert post_job(http).status_code == 202


def test_cancel_ends_a_queued_or_running_job_and_no_other(serve, settings, database, blobs):
    http = serve()
    done, running, queued = (f"/jobs/{queue_job(database, blobs)()['id']}" for _ in range(3))
    attempts.succeed(database, claim(database), PendingUpdate(), result())
    attempt = claim(database)
    checkpoint = store_checkpoint(blobs, attempt, 1)
    for address in (running, queued, queued):
        job = http.post(f"{address}/cancel").raise_for_status().json()
        assert job["status"] == "cancelled"
        assert job["finished_at"]
    assert_problem(http.post(f"{done}/cancel"), 409, "already succeeded")
    assert_problem(http.get(f"{running}/labels"), 409, "cancelled")
    assert claim(database) is None
    assert not attempts.succeed(database, attempt, PendingUpdate(), result())
    assert checkpoint not in stored_files(settings.data_dir)


@on_sqlite
def test_delete_erases_even_a_running_job(serve, settings, database):
    http = serve()
    address, attempt = submit(http), claim(database)
    assert http.delete(address).status_code == 204
    assert_problem(http.get(address), 404)
    assert_problem(http.delete(address), 404)
    assert not attempts.report(database, attempt, PendingUpdate(), 600)
    assert stored_files(settings.data_dir) == []


def test_an_idempotency_key_makes_one_job_and_refuses_another_body(serve, settings):
    http, key, content = serve(), {"Idempotency-Key": '"a key"'}, npz(three_blobs())
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: post_job(http, content, headers=key), range(4)))
    answers.append(post_job(http, content, dict(reversed(QUICK.items())), key))
    assert len({(answer.status_code, answer.headers["Location"]) for answer in answers}) == 1
    for other in ((npz(three_blobs(61)), QUICK), (content, {**QUICK, "seed": 1})):
        assert_problem(post_job(http, *other, key), 422, "Idempotency-Key", answers[0].json()["id"])
    assert len(http.get("/jobs").json()["jobs"]) == len(stored_files(settings.data_dir)) == 1
    assert_problem(post_job(http, headers={"Idempotency-Key": "k" * 256}), 422, "idempotency-key")


@on_sqlite
def test_prefer_wait_answers_when_the_job_ends_or_the_time_is_up(serve, database):
    http = serve()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(post_job, http, headers={"Prefer": "respond-async, wait=100"})
        attempt = wait_for(lambda: claim(database), "the job")
        started = time.monotonic()
        early = http.get(f"/jobs/{attempt.job_id}", headers={"Prefer": "wait=1"})
        assert time.monotonic() - started >= 1
        assert (early.json()["status"], early.headers["Preference-Applied"]) == (
            "running",
            "wait=1",
        )
        attempts.succeed(database, attempt, PendingUpdate(), result())
    assert waiting.result().json()["status"] == "succeeded"
