import time

import pytest

from app.broker import QUEUE, celery_app, wake_workers
from app.reconciler import Reconciler
from app.store import attempts
from harness.servers import wait_for
from harness.workload import post_job
from tests.support.jobs import queue_job


def test_a_silent_workers_job_is_queued_again_after_a_lease_of_grace(database, blobs):
    job = queue_job(database, blobs)
    attempts.claim(database, "worker", "cpu", lease_seconds=-1)
    started = time.monotonic()
    with Reconciler(database, None, lease_seconds=1):
        wait_for(lambda: job()["status"] == "queued", "the lease to expire")
    assert time.monotonic() - started >= 1
    assert job()["crashes"] == 1


@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_job_accepted_while_redis_is_down_is_announced_later(serve, redis):
    http = serve(broker_url=redis.url, lease_seconds=1)
    with redis.stopped():
        assert post_job(http).status_code == 202
    assert wait_for(lambda: redis.length(QUEUE), "the wake-up") == 1


def test_repeated_wake_ups_do_not_pile_up(redis):
    with celery_app(redis.url) as celery:
        for _ in range(3):
            wake_workers(celery, n_queued=2)
    assert redis.length(QUEUE) == 2
