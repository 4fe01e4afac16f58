from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from harness.workload import QUICK
from icer_app.store.errors import NotFoundError, QueueFullError
from icer_app.store.jobs import Idempotency, add_job, backlog, get_job, list_jobs
from icer_core.options import Options
from tests.support.jobs import claim, queue_job, store_dataset


def test_a_new_job_is_queued_at_the_present_time_in_utc(database, blobs):
    before = datetime.now(UTC) - timedelta(seconds=1)
    job = queue_job(database, blobs)()
    assert (job["status"], job["attempt"], job["scores"]) == ("queued", 0, None)
    assert job["dataset"]["n_samples"] == 60
    assert job["created_at"].utcoffset() == timedelta(0)
    assert before <= job["created_at"] <= datetime.now(UTC) + timedelta(seconds=1)


def test_an_owner_sees_only_its_own_jobs(database, blobs):
    ours, theirs = (queue_job(database, blobs, owner)()["id"] for owner in ("us", "them"))
    with pytest.raises(NotFoundError):
        get_job(database, "us", theirs)
    assert [job.id for job in list_jobs(database, "us", 10)] == [ours]
    assert backlog(database).queued == 2


def test_the_list_is_newest_first_and_filters(database, blobs):
    first, second, third = (queue_job(database, blobs)()["seq"] for _ in range(3))
    claim(database)

    def listed(**filters):
        return [job.seq for job in list_jobs(database, "", 2, **filters)]

    assert listed() == [third, second]
    assert listed(before_seq=second) == [first]
    assert listed(status="running") == [first]


def race_to_add(database, blobs, **rules):
    def add(dataset):
        return add_job(database, "", dataset, Options.parse(QUICK), **rules)

    with ThreadPoolExecutor(8) as pool:
        return [pool.submit(add, dataset) for dataset in [store_dataset(blobs) for _ in range(8)]]


def test_racing_requests_with_one_key_get_one_job(database, blobs):
    added = race_to_add(database, blobs, max_queued=1, idempotency=Idempotency("key", "digest"))
    assert len({job.result().id for job in added}) == backlog(database).queued == 1


def test_racing_requests_cannot_pass_the_queues_limit(database, blobs):
    added = race_to_add(database, blobs, max_queued=3)
    assert sum(isinstance(job.exception(), QueueFullError) for job in added) == 5
    assert backlog(database).queued == 3
