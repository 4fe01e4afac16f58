import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import select, text

from harness.servers import wait_for
from icer_app.store import attempts, erasure, events, owners, tables
from icer_app.store.attempts import PendingUpdate
from icer_app.store.datasets import add_dataset
from icer_app.store.errors import GapError, NotFoundError, StateError
from icer_app.store.events import Position, forget_old_events, read_events, starting_position
from icer_app.store.groups import add_group
from icer_app.store.jobs import Admission, add_job, list_jobs
from icer_core.options import Options
from tests.support.jobs import claim, queue_job, result, store_dataset

OPTIONS = Options.parse({"n_clusters": 2})
START = Position()
on_postgres = pytest.mark.parametrize("backend", ["postgres"])


def statuses(database, owner="", after=START):
    return [event.status for event in read_events(database, owner, after)]


def end_of(database, owner=""):
    return starting_position(database, owner, None)


def test_every_change_of_status_is_an_event(database, blobs):
    first, second, third = (queue_job(database, blobs)()["id"] for _ in range(3))
    attempts.hand_back(database, stale := claim(database), PendingUpdate())
    claim(database, lease_seconds=-1)
    list(attempts.expire_leases(database))
    assert not attempts.fail(database, stale, PendingUpdate(), "Too late.")
    attempts.succeed(database, claim(database), PendingUpdate(), result())
    attempts.fail(database, claim(database), PendingUpdate(), "No.")
    for _ in range(2):
        attempts.cancel(database, "", third)
    erasure.erase_job(database, blobs, "", first)

    told = {first: [], second: [], third: []}
    for event in read_events(database, "", START):
        told[event.job_id].append(f"{event.status} {event.attempt}")
    assert {job: ", ".join(changes) for job, changes in told.items()} == {
        first: "queued 0, running 1, queued 1, running 2, queued 2, running 3, succeeded 3, "
        "deleted 3",
        second: "queued 0, running 1, failed 1",
        third: "queued 0, cancelled 0",
    }


def test_a_change_that_is_rolled_back_is_no_event(database, blobs):
    def refuse(connection):
        raise OSError("full")

    queue_job(database, blobs)
    with pytest.raises(OSError, match="full"):
        attempts.succeed(database, attempt := claim(database), PendingUpdate(), result(), refuse)
    attempts.hand_back(database, attempt, PendingUpdate())
    assert statuses(database) == ["queued", "running", "queued"]


def test_a_job_that_is_handed_over_or_erased_leaves_no_words_behind(database, blobs):
    def words(owner):
        return [(row.status, row.name, row.tags) for row in read_events(database, owner, START)]

    named = {"name": "Smith", "tags": ["ward 7"]}
    job = add_job(database, "ann", store_dataset(blobs), OPTIONS, max_queued=9, **named)
    owners.transfer(database, "ann", "bob", ["bob"])
    assert words("ann") == [("queued", None, None), ("transferred", None, None)]
    assert words("bob") == [("queued", "Smith", ["ward 7"])]
    erasure.erase_job(database, blobs, "bob", job.id)
    assert words("bob") == [("queued", None, None), ("deleted", None, None)]
    forget_old_events(database, seconds=-60)
    assert database.rows(select(tables.events)) == []


def test_a_position_is_good_while_all_that_follows_it_is_kept(database, blobs):
    positions = [end_of(database)]
    for _ in range(3):
        queue_job(database, blobs)
        positions.append(end_of(database))
    forget_old_events(database)
    assert len(statuses(database)) == 3
    forget_old_events(database, most=1)
    assert starting_position(database, "", "oldest") == positions[2]
    assert statuses(database, after=positions[2]) == ["queued"]
    for too_old in positions[:2]:
        with pytest.raises(GapError):
            statuses(database, after=too_old)
    forget_old_events(database, seconds=-60)
    assert starting_position(database, "", "oldest") == positions[3]
    claim(database)
    assert statuses(database, after=positions[3]) == ["running"]


def test_a_restored_database_refuses_the_positions_that_it_never_had(database, blobs, new_database):
    job_id = queue_job(database, blobs)()["id"]
    shared, restored = end_of(database), new_database(copy_of=database)
    claim(database)
    for _ in range(3):  # it is behind that position, then level with it, then past it
        with pytest.raises(GapError):
            statuses(restored, after=end_of(database))
        queue_job(restored, blobs)
    attempts.cancel(restored, "", job_id)
    assert statuses(restored, after=shared) == ["queued"] * 3 + ["cancelled"]


@on_postgres
def test_a_slow_transaction_delays_no_other_and_is_not_passed_over(database, blobs):
    def cancel_meanwhile(connection):
        attempts.cancel(database, "", waiting)
        seen.append(end_of(database))

    seen, _, waiting = [], queue_job(database, blobs), queue_job(database, blobs)()["id"]
    attempts.succeed(database, claim(database), PendingUpdate(), result(), cancel_meanwhile)
    assert statuses(database, after=seen[0]) == ["succeeded"]


@on_postgres
def test_an_event_waits_for_the_commit_of_the_one_before(database, blobs, monkeypatch):
    def append_and_linger(connection, rows):
        monkeypatch.undo()
        events._append(connection, rows)
        later.append(pool.submit(attempts.cancel, database, "", second))
        wait_for(lambda: database.rows(blocked), "the later one to wait")
        assert end_of(database) == before

    blocked = text("SELECT 1 FROM pg_locks WHERE NOT granted")
    first, second = (queue_job(database, blobs)()["id"] for _ in range(2))
    before, later = end_of(database), []
    monkeypatch.setattr(events, "_append", append_and_linger)
    with ThreadPoolExecutor() as pool:
        attempts.cancel(database, "", first)
        later[0].result()
    assert [event.job_id for event in read_events(database, "", before)] == [first, second]


def test_a_reader_misses_nothing_among_grids_claims_cancels_and_erasures(database, blobs):
    def submit():
        for _ in range(4):
            add_group(database, Admission("", 99), dataset_id, {}, [("a", OPTIONS)] * 5)

    def work():
        while not submitted.is_set() or list_jobs(database, "", 1, "queued"):
            if attempt := claim(database):
                attempts.succeed(database, attempt, PendingUpdate(), result())

    def disturb(end):
        for _ in range(4):
            job = wait_for(lambda: list_jobs(database, "", 1), "a job")[0]
            with suppress(NotFoundError, StateError):
                end(job.id)

    def read():
        nonlocal position
        for event in read_events(database, "", position):
            position, last[event.job_id] = Position(event.number, event.token), event.status

    dataset_id = add_dataset(database, "", store_dataset(blobs), None).id
    position, last, submitted = START, {}, threading.Event()
    with ThreadPoolExecutor(5) as pool:
        tasks = [
            *(pool.submit(task) for task in (submit, work, work)),
            pool.submit(disturb, lambda job_id: attempts.cancel(database, "", job_id)),
            pool.submit(disturb, lambda job_id: erasure.erase_job(database, blobs, "", job_id)),
        ]
        tasks[0].add_done_callback(lambda _: submitted.set())
        wait_for(lambda: read() or all(task.done() for task in tasks), "the work")
    for task in tasks:
        task.result()
    read()
    assert len(last) == 20
    left = {job_id: status for job_id, status in last.items() if status != "deleted"}
    assert left == {job.id: job.status for job in list_jobs(database, "", 99)}
