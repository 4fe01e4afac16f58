"""Postgres, Redis and S3, with keys, and with no folder in common."""

import signal
from types import SimpleNamespace
from uuid import UUID

import pytest

from harness.servers import paused, wait_for
from harness.workload import ended, outcome, post_job, submit, succeeded
from icer_app.store.bucket import BucketBlobs
from icer_app.store.errors import RefusedError
from icer_app.store.jobs import get_job
from tests.support.jobs import LONG, stored_files
from tests.support.problems import assert_problem
from tests.support.programs import pause_when
from tests.support.stacks import log_lines, running_stack, start_and_pause

SECRET = "ann's/secret+1"


@pytest.fixture(scope="module")
def service(request, seaweedfs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    settings = {
        "ICER_STORAGE_URL": "s3://icer/hosts",
        "ICER_API_KEYS": f"ann:{SECRET}",
        "ICER_LEASE_SECONDS": "600",
    }
    with running_stack(request, "distributed", folder, **seaweedfs.env | settings) as stack:
        stack.http.headers["Authorization"] = f"Bearer {SECRET}"
        worker = stack.add_worker(ICER_DATA_DIR=str(folder / "elsewhere"))
        stack.wait_until_up(worker)
        yield SimpleNamespace(stack=stack, http=stack.http, worker=worker, folder=folder)


def test_a_job_resumes_from_the_bucket_and_delete_empties_it(service, seaweedfs):
    def recorded():
        return get_job(service.stack.database, "ann", job_id).checkpoint or ""

    http = service.http
    disturbed, child = start_and_pause(http, service.worker)
    job_id = UUID(disturbed.removeprefix("/jobs/"))
    pause_when(child, recorded, "a checkpoint")
    first = recorded()
    pause_when(child, lambda: recorded() > first, "a later one")
    wait_for(lambda: min(seaweedfs.keys("hosts/check")) == f"hosts/{recorded()}", "pruning")
    child.kill()
    undisturbed = submit(http, fields=LONG)
    assert outcome(http, disturbed) == outcome(http, undisturbed)
    assert "from a checkpoint" in log_lines(service.stack, attempt=2)[0]["event"]

    assert len(seaweedfs.keys("hosts/datasets/")) == 2
    assert stored_files(service.folder / "data") == []
    for address in (undisturbed, disturbed):
        http.delete(address).raise_for_status()
    assert seaweedfs.keys("hosts/") == ["hosts/installation.json"]


def test_the_log_carries_the_jobs_id_and_no_secret(service):
    http, stack = service.http, service.stack
    job_id = succeeded(http, submit(http))["id"]
    http.get("/jobs", params={"key": SECRET}, headers={"Authorization": "Bearer a-wrong-secret"})
    wait_for(lambda: log_lines(stack, job_id=job_id, event="The attempt succeeded"), "the line")
    loggers = {line["logger"] for line in log_lines(stack, job_id=job_id)}
    assert loggers == {"icer.gateway", "icer.worker", "uvicorn.access"}
    assert log_lines(stack, event="GET /jobs", status=401)[0]["request_id"]
    assert log_lines(stack, job_id=job_id, logger="icer.gateway")[0]["request_id"]
    assert "secret" not in stack.log.read_text()


def test_a_worker_that_may_not_write_fails_one_job_at_once_and_leaves_the_rest(service):
    http, stack = service.http, service.stack
    with paused(service.worker.process.pid):
        reader = stack.add_worker(AWS_ACCESS_KEY_ID="reader")
        first, second = submit(http), submit(http)
        assert "AccessDenied" in ended(http, first)["error"]
        wait_for(lambda: "takes no job" in stack.log.read_text(), "the worker to hold back")
        assert http.get(second).json()["status"] == "queued"
        reader.close()
    assert succeeded(http, second)["attempt"] == 1


def test_a_bucket_that_is_read_only_is_not_ready(seaweedfs, tmp_path, monkeypatch):
    for name, value in (seaweedfs.env | {"AWS_ACCESS_KEY_ID": "reader"}).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(RefusedError):
        BucketBlobs(tmp_path, "s3://icer/hosts").check()


def test_while_the_storage_is_down_uploads_are_refused_and_a_job_waits(service, seaweedfs):
    """Last in the module, since it kills the storage for a while."""
    http, worker = service.http, service.worker.process
    worker.send_signal(signal.SIGSTOP)
    address = submit(http)
    with seaweedfs.stopped():
        worker.send_signal(signal.SIGCONT)
        assert_problem(http.get("/readyz"), 503, "Down: storage.")
        assert_problem(post_job(http), 503, "object storage")
        wait_for(lambda: "storage" in http.get(address).json()["progress"]["stage"], "the claim")
    assert succeeded(http, address)["attempt"] == 1
