import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import delete, func, select
from sqlalchemy.exc import StatementError

from app.store import attempts, tables
from app.store.results import read_contributions, read_history, read_labels
from tests.support.jobs import PROGRESS, point, queue_job, result

EXPIRED = -1


def claim(database, lease_seconds=600):
    return attempts.claim(database, "worker", "cpu", lease_seconds)


def stored_labels(database, attempt):
    batches = read_labels(database, attempt.job_seq, "sample_id", "label", "confidence")
    return [tuple(row) for rows in batches for row in rows]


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
        attempts.fail(database, attempt, PROGRESS, [], "Stop.")
        time.sleep(0.002)  # SQLite's clock counts milliseconds
    assert claimed == [seqs[i] for i in (0, 2, 1, 3)]


def test_success_commits_the_whole_result(database, blobs):
    job = queue_job(database, blobs)
    attempt = claim(database)
    assert attempts.succeed(database, attempt, PROGRESS, [point(1)], result(["b", "é", ""]))
    assert (job()["status"], job()["progress"]["fraction"]) == ("succeeded", 1)
    assert job()["scores"] == result()["scores"]
    assert stored_labels(database, attempt) == [("b", 0, 0), ("é", 1, 0.25), ("", 2, 0.5)]
    assert read_contributions(database, attempt.job_seq) == result()["contributions"]
    assert read_history(database, attempt.job_seq) == [{"seq": 1, **point(1)}]


def test_a_result_that_is_refused_halfway_leaves_nothing(database, blobs):
    job = queue_job(database, blobs)
    attempt, broken = claim(database), result()
    broken["contributions"][1]["standard_error"] = float("nan")
    with pytest.raises((StatementError, ValueError), match="JSON"):
        attempts.succeed(database, attempt, PROGRESS, [], broken)
    assert job()["status"] == "running"
    assert stored_labels(database, attempt) == []


def test_a_worker_that_wakes_after_its_lease_has_passed_on_writes_nothing(database, blobs):
    job = queue_job(database, blobs)
    stale = claim(database, EXPIRED)
    assert attempts.expire_leases(database) == [stale.job_id]
    current = claim(database)
    before = job()
    assert not attempts.report(database, stale, PROGRESS, [point(1)], 600)
    assert not attempts.succeed(database, stale, PROGRESS, [point(1)], result())
    assert not attempts.fail(database, stale, PROGRESS, [], "Late.")
    assert not attempts.hand_back(database, stale)
    assert not attempts.crash(database, stale, "late")
    assert job() == before
    assert stored_labels(database, current) == read_history(database, current.job_seq) == []


def test_a_final_state_is_final(database, blobs):
    job = queue_job(database, blobs)
    attempt = claim(database, EXPIRED)
    assert attempts.succeed(database, attempt, PROGRESS, [], result())
    assert not attempts.succeed(database, attempt, PROGRESS, [], result())
    assert not attempts.fail(database, attempt, PROGRESS, [], "Late.")
    assert attempts.expire_leases(database) == []
    assert job()["status"] == "succeeded"


def test_a_report_renews_the_lease(database, blobs):
    job = queue_job(database, blobs)
    assert attempts.report(database, claim(database, EXPIRED), PROGRESS, [], 600)
    assert attempts.expire_leases(database) == []
    assert job()["progress"] == PROGRESS


def test_the_third_crash_fails_the_job(database, blobs):
    job = queue_job(database, blobs)
    for _ in range(2):
        claim(database, EXPIRED)
        attempts.expire_leases(database)
        assert (job()["status"], job()["progress"]["stage"]) == ("queued", "queued")
        assert job()["error"] is job()["finished_at"] is None
    attempts.crash(database, claim(database), "it was killed")
    assert job()["status"] == "failed"
    assert "3 times; the last time, it was killed" in job()["error"]
    assert job()["finished_at"] >= job()["started_at"]


def test_handing_back_is_no_crash(database, blobs):
    job = queue_job(database, blobs)
    for _ in range(attempts.MAX_CRASHES):
        assert attempts.hand_back(database, claim(database))
    assert (job()["status"], job()["crashes"]) == ("queued", 0)


def test_a_repeated_report_repeats_no_point(database, blobs):
    queue_job(database, blobs)
    attempt = claim(database)
    for n_points in (1, 1, 3, 3):
        attempts.report(database, attempt, PROGRESS, [point(i + 1) for i in range(n_points)], 600)
    assert [p["epoch"] for p in read_history(database, attempt.job_seq)] == [1, 2, 3]


def test_a_new_attempt_replaces_the_history_and_keeps_counting(database, blobs):
    queue_job(database, blobs)
    first = claim(database)
    attempts.report(database, first, PROGRESS, [point(1), point(2)], 600)
    attempts.hand_back(database, first)
    attempts.report(database, claim(database), PROGRESS, [point(1)], 600)
    assert read_history(database, first.job_seq) == [{"seq": 3, **point(1)}]


def test_any_error_text_can_be_stored(database, blobs):
    job = queue_job(database, blobs)
    assert attempts.fail(database, claim(database), PROGRESS, [], "a\0b\udc80")
    assert job()["error"] == r"a\0b\udc80"


def test_a_jobs_rows_go_with_it(database, blobs):
    queue_job(database, blobs)
    attempts.succeed(database, claim(database), PROGRESS, [point(1)], result())
    with database.write() as connection:
        connection.execute(delete(tables.jobs))
        for table in (tables.labels, tables.contributions, tables.history):
            assert connection.scalar(select(func.count()).select_from(table)) == 0
