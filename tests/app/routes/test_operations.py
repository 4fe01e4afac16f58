import shutil
from uuid import uuid4

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import update

from harness.servers import wait_for
from icer_app.store import attempts, tables, workers
from icer_app.store.attempts import PendingUpdate
from tests.support.jobs import claim, queue_job, result
from tests.support.problems import assert_problem
from tests.support.servers import on_sqlite


def metrics(http):
    families = text_string_to_metric_families(http.get("/metrics").raise_for_status().text)
    return {" ".join([s.name, *s.labels.values()]): s.value for f in families for s in f.samples}


@pytest.mark.parametrize("backend", ["postgres"])
def test_readiness_names_the_parts_that_are_down(serve, settings, postgres, redis):
    http = serve(broker_url=redis.url)
    ready = {"status": "ok", "parts": ["database", "storage", "broker"]}
    wait_for(lambda: http.get("/readyz").json() == ready, "all parts")
    with redis.stopped():
        assert http.get("/readyz").json() == ready | {"degraded": ["broker"]}
    with postgres.stopped():
        assert_problem(http.get("/readyz"), 503, "Down: database.")
    wait_for(lambda: http.get("/readyz").json() == ready, "all parts")
    shutil.rmtree(settings.data_dir)
    assert_problem(http.get("/readyz"), 503, "Down: storage.")


@on_sqlite
def test_readiness_reports_a_storage_of_another_installation(serve, database):
    http = serve()
    assert http.get("/readyz").is_success
    with database.write() as connection:
        connection.execute(update(tables.installation).values(id=uuid4()))
    assert_problem(http.get("/readyz"), 503, "Down: storage.")


def test_workers_show_their_device_and_only_the_callers_job(serve, database, blobs):
    http = serve()
    ours = queue_job(database, blobs)()["id"]
    queue_job(database, blobs, "another owner")
    for name, lease_seconds in (("a", 600), ("b", 600), ("c", -1)):
        workers.record_heartbeat(database, name, "cuda:1", lease_seconds)
        attempts.claim(database, name, "cuda:1", 600)
    listed = http.get("/workers").json()["workers"]
    assert [(w["name"], w["alive"], w["busy"], w["job_id"]) for w in listed] == [
        ("a", True, True, str(ours)),
        ("b", True, True, None),
        ("c", False, False, None),
    ]
    assert all(worker["device"] == "cuda:1" and worker["heartbeat_at"] for worker in listed)


def test_a_queued_job_says_when_no_worker_is_alive(serve, database, blobs):
    http, address = serve(), f"/jobs/{queue_job(database, blobs)()['id']}"
    workers.record_heartbeat(database, "worker", "cpu", -1)
    [warning] = http.get(address).json()["warnings"]
    assert "No worker is alive" in warning
    workers.record_heartbeat(database, "worker", "cpu", 600)
    assert http.get(address).json()["warnings"] == []


def test_metrics_count_each_event_once_and_outlive_the_jobs(serve, database, blobs):
    http = serve()
    assert {x for name, x in metrics(http).items() if "_http_" not in name} == {0}
    ids = [queue_job(database, blobs)()["id"] for _ in range(5)]
    attempts.crash(database, claim(database), PendingUpdate(), "it was killed")
    attempts.succeed(database, claim(database), PendingUpdate(), result())
    failed = claim(database)
    for _ in range(2):
        attempts.fail(database, failed, PendingUpdate(), "It diverged.")
    claim(database)
    for job_id in ids[:2]:
        http.delete(f"/jobs/{job_id}").raise_for_status()

    found = metrics(http)
    expected = {
        "icer_queue_depth": 2,
        "icer_jobs_running": 1,
        "icer_queue_wait_seconds_count": 4,
        "icer_queue_wait_seconds_bucket 3600.0": 4,
        "icer_attempt_duration_seconds_count crashed": 1,
        "icer_attempt_duration_seconds_count succeeded": 1,
        "icer_job_duration_seconds_count succeeded": 1,
        "icer_jobs_finished_total failed": 1,
        "icer_jobs_finished_total cancelled": 0,
    }
    assert {name: found[name] for name in expected} == expected
    assert 0 < found["icer_queue_oldest_seconds"] < 300
    assert 0 < found["icer_queue_wait_seconds_sum"] < 1200
