from contextlib import closing, contextmanager

import psutil
import pytest
from sqlalchemy import make_url, update

from harness.servers import wait_for
from icer_app.store import attempts, tables
from icer_app.store.blobs import FolderBlobs
from icer_app.store.database import Database
from icer_app.store.installation import bind
from icer_app.store.jobs import get_job
from icer_app.store.keys import RESULT_FILES, dataset_key, result_key
from icer_app.store.results import read_history
from icer_app.store.workers import list_workers
from icer_worker.supervisor import Supervisor
from tests.support.installations import files, replace, start
from tests.support.jobs import ENDLESS, LONG, queue_job, stored_files
from tests.support.programs import pause_when, wait_until_gone
from tests.support.servers import on_sqlite


@pytest.fixture
def working(settings, database, blobs):
    @contextmanager
    def work(**changes):
        changed = settings.model_copy(update=changes)
        with Supervisor(changed, database, blobs) as supervisor, supervisor.polling():
            yield
        assert fork_server().children() == []
        assert list_workers(database) == []

    return work


def fork_server():
    children = (c for c in psutil.Process().children() if c.status() != psutil.STATUS_ZOMBIE)
    [server] = (child for child in children if "forkserver" in " ".join(child.cmdline()))
    return server


def wait_until_training(job):
    """The training process."""
    wait_for(lambda: job()["error"] or job()["progress"]["epoch"], "training to start")
    assert job()["error"] is None
    return fork_server().children()[0]


def paused_child():
    """The training process that waits for the next job."""
    [child] = fork_server().children()
    child.suspend()
    return child


def wait_until_ended(job):
    wait_for(lambda: job()["finished_at"], "the job to end")
    return job()["status"], job()["attempt"]


@on_sqlite
def test_a_job_that_cannot_run_fails_with_the_reason_and_the_next_succeeds(
    working, database, blobs
):
    lost, good = queue_job(database, blobs), queue_job(database, blobs)
    blobs.delete(dataset_key(lost()["dataset_id"]))
    with working():
        assert wait_until_ended(lost) == ("failed", 1)
        assert wait_until_ended(good) == ("succeeded", 1)
    assert "ICER_DATA_DIR" in lost()["error"]
    assert good()["device"] == "cpu"


@pytest.mark.parametrize(
    ("limit", "value"), [("max_training_seconds", 0.5), ("max_training_memory_bytes", 2**24)]
)
def test_a_job_past_a_limit_fails_at_once_and_names_it(working, database, blobs, limit, value):
    job = queue_job(database, blobs, options=ENDLESS)
    with working(**{limit: value}):
        assert wait_until_ended(job) == ("failed", 1)
    assert f"ICER_{limit.upper()}" in job()["error"]


@on_sqlite
def test_a_silent_child_keeps_its_lease_and_is_killed_on_cancel(working, database, blobs):
    job = queue_job(database, blobs, options=ENDLESS)
    with working(lease_seconds=1):
        child = wait_until_training(job)
        child.suspend()
        leases = set()
        wait_for(lambda: leases.add(job()["lease_expires_at"]) or len(leases) > 3, "renewals")
        attempts.cancel(database, "", job()["id"])
        wait_until_gone([child])
    assert job()["status"] == "cancelled"


@on_sqlite
@pytest.mark.parametrize("checkpoint", ["intact", "damaged", "gone"])
def test_a_fit_resumes_or_else_starts_over(working, settings, database, blobs, checkpoint):
    with working(checkpoint_seconds=0.1):
        child, job = paused_child(), queue_job(database, blobs, options=LONG)
        pause_when(child, lambda: read_history(database, job()["seq"]), "a point")
        earlier = job()["checkpoint"]
        pause_when(child, lambda: job()["checkpoint"] != earlier, "a checkpoint after that point")
        # A checkpoint that is cut short leaves its scratch folder for a later sweep.
        pause_when(child, lambda: not any(settings.data_dir.glob("incoming/*")), "a whole one")
    assert (job()["status"], job()["crashes"]) == ("queued", 0)
    with database.write() as connection:  # only a fit that starts over reports this point again
        connection.execute(update(tables.history).filter_by(seq=1).values(imbalance=-1))
    if checkpoint == "damaged":
        path = settings.data_dir / job()["checkpoint"]
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)
    elif checkpoint == "gone":
        blobs.delete(job()["checkpoint"])

    with working():
        assert wait_until_ended(job) == ("succeeded", 2)
    points = read_history(database, job()["seq"])
    assert (points[0]["imbalance"] == -1) == (checkpoint == "intact")
    assert len({point["epoch"] for point in points}) == len(points) == points[-1]["seq"]
    results = sorted(result_key(job()["file_stem"], file) for file in RESULT_FILES[:3])
    assert stored_files(settings.data_dir) == [dataset_key(job()["dataset_id"]), *results]


@pytest.mark.parametrize("backend", ["postgres"])
def test_a_fit_that_ends_during_a_database_outage_is_committed_after_it(
    working, database, blobs, postgres, caplog
):
    with working():
        child, job = paused_child(), queue_job(database, blobs, options=LONG)
        pause_when(child, lambda: job()["progress"]["epoch"], "training to start")
        with postgres.stopped():
            child.resume()
            wait_for(lambda: "Cannot record the outcome" in caplog.text, "the fit to end")
        assert wait_until_ended(job) == ("succeeded", 1)
    points = read_history(database, job()["seq"])
    assert [point["seq"] for point in points] == list(range(1, len(points) + 1))
    assert points[-1]["imbalance"] == job()["imbalance"]


@on_sqlite
def test_jobs_go_on_after_the_fork_server_and_the_waiting_child_are_killed(
    working, database, blobs
):
    with working():
        processes = [fork_server(), *fork_server().children()]
        for process in processes:
            process.kill()
        wait_until_gone(processes)
        assert wait_until_ended(queue_job(database, blobs)) == ("succeeded", 1)


@on_sqlite
def test_a_copy_of_the_database_trains_a_job_again_beside_its_first_result(
    working, settings, database, blobs, tmp_path
):
    job = queue_job(database, blobs)
    bind(database, blobs)
    with closing(Database(make_url(f"sqlite:///{tmp_path}/copy.db"))) as copy:
        replace(copy, database)
        with working():
            assert wait_until_ended(job) == ("succeeded", 1)
        first = {key: blobs.read(key) for key in files(blobs)}
        assert not bind(copy, blobs, worker=True)
        with Supervisor(settings, start(copy, blobs), blobs) as supervisor:
            supervisor.drain()
        assert get_job(start(copy, blobs), "", job()["id"]).status == "succeeded"
    assert {key: blobs.read(key) for key in first} == first
    assert len(files(blobs)) == len(first) + 3


@on_sqlite
def test_a_worker_whose_folder_turns_out_to_be_wrong_claims_nothing(
    working, database, tmp_path, caplog
):
    with working():
        job = queue_job(database, FolderBlobs(tmp_path / "the gateway's"))
        wait_for(lambda: "takes no job" in caplog.text, "the refusal")
    assert job()["attempt"] == 0
