from datetime import UTC, datetime, timedelta

from app.store import attempts
from app.store.jobs import count_queued, find_job, list_jobs
from tests.support.jobs import queue_job


def test_a_new_job_is_queued_at_the_present_time_in_utc(database, blobs):
    before = datetime.now(UTC) - timedelta(seconds=1)
    job = queue_job(database, blobs)()
    assert (job["status"], job["attempt"], job["scores"]) == ("queued", 0, None)
    assert job["dataset"]["n_samples"] == 60
    assert job["created_at"].utcoffset() == timedelta(0)
    assert before <= job["created_at"] <= datetime.now(UTC) + timedelta(seconds=1)


def test_an_owner_sees_only_its_own_jobs(database, blobs):
    ours, theirs = (queue_job(database, blobs, owner)()["id"] for owner in ("us", "them"))
    assert find_job(database, "us", theirs) is None
    assert [job["id"] for job in list_jobs(database, "us", 10)] == [ours]
    assert count_queued(database) == 2


def test_the_list_is_newest_first_and_filters(database, blobs):
    first, second, third = (queue_job(database, blobs)()["seq"] for _ in range(3))
    attempts.claim(database, "worker", "cpu", 30)

    def listed(**filters):
        return [job["seq"] for job in list_jobs(database, "", 2, **filters)]

    assert listed() == [third, second]
    assert listed(before_seq=second) == [first]
    assert listed(status="running") == [first]
