import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from sqlalchemy import select
from sqlalchemy.exc import OperationalError, StatementError

from harness.servers import wait_for
from icer_app.store import attempts, tables
from icer_app.store.attempts import PendingUpdate
from icer_app.store.database import Database
from icer_app.store.errors import StateError
from icer_app.store.results import read_contributions, read_history
from tests.support.jobs import PROGRESS, claim, point, queue_job, result

EXPIRED = -1


def stored_labels(database, attempt):
    table = tables.labels.c
    query = select(table.sample_id, table.label, table.confidence).order_by(table.position)
    return [tuple(row) for row in database.rows(query.where(table.job_seq == attempt.job_seq))]


def test_racing_workers_claim_each_job_once(database, blobs):
    seqs = [queue_job(database, blobs)()["seq"] for _ in range(12)]
    with ThreadPoolExecutor(6) as pool:
        taken = pool.map(lambda _: list(iter(lambda: claim(database), None)), range(6))
    assert sorted(attempt.job_seq for some in taken for attempt in some) == seqs


def test_the_owner_with_the_fewest_running_goes_first(database, blobs):
    owners = ["busy", "busy", "busy", "other", "other"]
    seqs = [queue_job(database, blobs, owner)()["seq"] for owner in owners]
    claimed = [claim(database).job_seq for _ in owners]
    assert claimed == [seqs[i] for i in (0, 3, 1, 4, 2)]


def test_owners_take_turns_on_a_single_worker(database, blobs):
    seqs = [queue_job(database, blobs, owner)()["seq"] for owner in "aabb"]
    claimed = []
    while attempt := claim(database):
        claimed.append(attempt.job_seq)
        attempts.fail(database, attempt, PendingUpdate(), "Stop.")
        time.sleep(0.002)  # SQLite's clock counts milliseconds
    assert claimed == [seqs[i] for i in (0, 2, 1, 3)]


def test_success_commits_the_whole_result(database, blobs):
    job = queue_job(database, blobs)
    attempt = claim(database)
    assert attempts.succeed(
        database, attempt, PendingUpdate(PROGRESS, [point(1)]), result(["b", "é", ""])
    )
    assert (job()["status"], job()["progress"]["fraction"]) == ("succeeded", 1)
    assert job()["scores"] == result()["scores"]
    assert stored_labels(database, attempt) == [("b", 0, 0), ("é", 1, 0.25), ("", 2, 0.5)]
    views = [view | {"recipe": None} for view in result()["contributions"]]
    assert read_contributions(database, attempt.job_seq) == views
    assert read_history(database, attempt.job_seq) == [{"seq": 1, **point(1)}]


def test_a_result_that_is_refused_halfway_leaves_nothing(database, blobs):
    job = queue_job(database, blobs)
    attempt, broken = claim(database), result()
    broken["contributions"][1]["standard_error"] = float("nan")
    with pytest.raises((StatementError, ValueError), match="JSON"):
        attempts.succeed(database, attempt, PendingUpdate(), broken)
    assert job()["status"] == "running"
    assert stored_labels(database, attempt) == []


def test_a_worker_that_wakes_after_its_lease_has_passed_on_writes_nothing(database, blobs):
    job = queue_job(database, blobs)
    stale = claim(database, EXPIRED)
    assert list(attempts.expire_leases(database)) == [stale.job_id]
    current = claim(database)
    before = job()
    assert not attempts.report(database, stale, PendingUpdate(PROGRESS, [point(1)]), 600)
    assert not attempts.succeed(database, stale, PendingUpdate(PROGRESS, [point(1)]), result())
    assert not attempts.fail(database, stale, PendingUpdate(), "Late.")
    assert not attempts.hand_back(database, stale, PendingUpdate())
    assert not attempts.crash(database, stale, PendingUpdate(), "late")
    assert job() == before
    assert stored_labels(database, current) == read_history(database, current.job_seq) == []


def test_a_final_state_is_final(database, blobs):
    job = queue_job(database, blobs)
    attempt = claim(database, EXPIRED)
    assert attempts.succeed(database, attempt, PendingUpdate(), result())
    assert not attempts.succeed(database, attempt, PendingUpdate(), result())
    assert not attempts.fail(database, attempt, PendingUpdate(), "Late.")
    assert list(attempts.expire_leases(database)) == []
    assert job()["status"] == "succeeded"


def test_a_report_renews_the_lease(database, blobs):
    job = queue_job(database, blobs)
    assert attempts.report(database, claim(database, EXPIRED), PendingUpdate(PROGRESS), 600)
    assert list(attempts.expire_leases(database)) == []
    assert job()["progress"] == PROGRESS


def test_the_third_crash_fails_the_job(database, blobs):
    job = queue_job(database, blobs)
    for _ in range(2):
        claim(database, EXPIRED)
        list(attempts.expire_leases(database))
        assert (job()["status"], job()["progress"]["stage"]) == ("queued", "queued")
        assert job()["error"] is job()["finished_at"] is None
    attempts.crash(database, claim(database), PendingUpdate(), "it was killed")
    assert job()["status"] == "failed"
    assert "3 times; the last time, it was killed" in job()["error"]
    assert job()["finished_at"] >= job()["started_at"]


def test_handing_back_is_no_crash(database, blobs):
    job = queue_job(database, blobs)
    for _ in range(attempts.MAX_CRASHES):
        assert attempts.hand_back(database, claim(database), PendingUpdate())
    assert (job()["status"], job()["crashes"]) == ("queued", 0)


def test_a_repeated_report_repeats_no_point(database, blobs):
    queue_job(database, blobs)
    attempt = claim(database)
    for n_points in (1, 1, 3, 3):
        attempts.report(
            database, attempt, PendingUpdate(points=[point(i + 1) for i in range(n_points)]), 600
        )
    assert [p["epoch"] for p in read_history(database, attempt.job_seq)] == [1, 2, 3]


def test_a_resumed_attempt_gets_the_checkpoint_and_repeats_no_epoch(database, blobs):
    queue_job(database, blobs)
    first = claim(database)
    attempts.report(database, first, PendingUpdate(None, [point(1)], "early"), 600)
    attempts.crash(database, first, PendingUpdate(None, [point(2)]), "it was killed")
    second, redone = claim(database), point(2) | {"imbalance": 0.125}
    assert second.checkpoint == "early"
    attempts.report(database, second, PendingUpdate(None, [redone, point(3)]), 600)
    expected = [{"seq": i, **p} for i, p in enumerate([point(1), redone, point(3)], 1)]
    assert read_history(database, first.job_seq) == expected


def test_a_cancel_and_a_result_that_race_have_one_winner(database, blobs):
    for _ in range(10):
        job = queue_job(database, blobs)
        attempt = claim(database)
        with ThreadPoolExecutor() as pool:
            committed = pool.submit(attempts.succeed, database, attempt, PendingUpdate(), result())
            cancelled = pool.submit(attempts.cancel, database, "", attempt.job_id)
        assert committed.result() == isinstance(cancelled.exception(), StateError)
        assert job()["status"] == ("succeeded" if committed.result() else "cancelled")
        assert bool(stored_labels(database, attempt)) == committed.result()


def test_one_owners_hundred_jobs_do_not_starve_anothers_one(database, blobs):
    dataset_id = queue_job(database, blobs, "busy")()["dataset_id"]
    for _ in range(99):
        queue_job(database, blobs, "busy", dataset_id=dataset_id)
    attempts.succeed(database, claim(database), PendingUpdate(), result())
    late = queue_job(database, blobs, "other")
    assert claim(database).job_id == late()["id"]


@pytest.mark.parametrize("backend", ["postgres"])
def test_a_worker_paused_within_a_transaction_cannot_keep_its_job_locked(settings, database, blobs):
    job = queue_job(database, blobs)
    claim(database, EXPIRED)
    with closing(Database(settings.database, idle_seconds=0.5)) as paused, ExitStack() as stack:
        stack.enter_context(paused.write()).execute(select(tables.jobs).with_for_update())
        wait_for(lambda: list(attempts.expire_leases(database)), "the lock to be broken")
        with pytest.raises(OperationalError):
            stack.close()
    assert job()["status"] == "queued"


def test_any_error_text_can_be_stored(database, blobs):
    job = queue_job(database, blobs)
    assert attempts.fail(database, claim(database), PendingUpdate(), "a\0b\udc80")
    assert job()["error"] == r"a\0b\udc80"
