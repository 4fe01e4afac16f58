from contextlib import contextmanager

import psutil
import pytest

from app.store import attempts
from app.store.attempts import Attempt
from app.store.results import read_history
from tests.support.jobs import ENDLESS, PROGRESS, queue_job
from tests.support.programs import wait_until_gone
from tests.support.servers import wait_for
from worker.poller import polling
from worker.supervisor import Supervisor

on_sqlite = pytest.mark.parametrize("backend", ["sqlite"])


@contextmanager
def working(settings, database, blobs):
    with Supervisor(settings, database, blobs) as supervisor, polling(supervisor):
        yield
    assert children() == []


def children():
    """The training processes, oldest first."""
    found = [
        child
        for child in psutil.Process().children()
        if child.status() != psutil.STATUS_ZOMBIE and "worker.child" in child.cmdline()
    ]
    return sorted(found, key=lambda child: (child.create_time(), child.pid))


def wait_until_training(job, attempt=1):
    def training():
        row = job()
        assert row["error"] is None
        return row["attempt"] == attempt and row["progress"]["epoch"] > 0

    wait_for(training, f"attempt {attempt} to train")


@on_sqlite
def test_a_job_that_cannot_run_fails_with_the_reason_and_the_next_succeeds(
    settings, database, blobs
):
    lost = queue_job(database, blobs)
    next(settings.data_dir.glob("datasets/*")).unlink()
    good = queue_job(database, blobs)
    with working(settings, database, blobs):
        wait_for(lambda: good()["finished_at"], "both jobs to end")
    assert (lost()["status"], lost()["attempt"]) == ("failed", 1)
    assert "ICER_DATA_DIR" in lost()["error"]
    assert (good()["status"], good()["device"]) == ("succeeded", "cpu")


@on_sqlite
def test_a_killed_child_is_a_crash_but_a_stopped_worker_is_not(settings, database, blobs):
    job = queue_job(database, blobs, options=ENDLESS)
    with working(settings, database, blobs):
        wait_until_training(job)
        children()[0].kill()
        wait_until_training(job, attempt=2)
        assert job()["crashes"] == 1
    assert (job()["status"], job()["crashes"]) == ("queued", 1)


@on_sqlite
def test_a_silent_child_keeps_its_lease_and_is_killed_once_it_is_lost(settings, database, blobs):
    job = queue_job(database, blobs, options=ENDLESS)
    with working(settings.model_copy(update={"lease_seconds": 1}), database, blobs):
        wait_until_training(job)
        child = children()[0]
        child.suspend()
        leases = set()
        wait_for(lambda: leases.add(job()["lease_expires_at"]) or len(leases) > 3, "renewals")

        same = Attempt(job()["seq"], job()["id"], 1, {}, "", 0)
        assert attempts.fail(database, same, PROGRESS, [], "Ended elsewhere.")
        wait_until_gone([child])
    assert (job()["status"], job()["error"]) == ("failed", "Ended elsewhere.")


@pytest.mark.parametrize("backend", ["postgres"])
def test_a_fit_that_ends_during_a_database_outage_is_committed_after_it(
    settings, database, blobs, postgres, caplog
):
    job = queue_job(database, blobs, options={**ENDLESS, "epochs": 100})
    with working(settings, database, blobs):
        child = children()[0]
        wait_for(lambda: job()["status"] == "running", "the claim")
        child.suspend()
        with postgres.stopped():
            child.resume()
            wait_for(lambda: "cannot record the outcome" in caplog.text, "the fit to end")
        wait_for(lambda: job()["finished_at"], "the commit")
    assert (job()["status"], job()["attempt"]) == ("succeeded", 1)
    points = read_history(database, job()["seq"])
    assert [point["seq"] for point in points] == list(range(1, len(points) + 1))
    assert points[-1]["imbalance"] == job()["imbalance"]
