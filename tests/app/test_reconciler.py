import time

from harness.servers import Redis, wait_for
from harness.workload import post_job
from icer_app.broker import QUEUE, celery_app, wake_workers
from icer_app.reconciler import Reconciler
from icer_app.settings import Settings
from icer_app.store import attempts
from tests.support.jobs import claim, queue_job
from tests.support.servers import on_sqlite, started


def test_a_silent_workers_job_is_queued_again_after_a_lease_of_grace(database, blobs):
    job = queue_job(database, blobs)
    attempts.claim(database, "worker", "cpu", lease_seconds=-1)
    started = time.monotonic()
    with Reconciler(database, None, Settings(lease_seconds=1)):
        wait_for(lambda: job()["status"] == "queued", "the lease to expire")
    assert time.monotonic() - started >= 1
    assert job()["crashes"] == 1


@on_sqlite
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


def test_no_worker_is_woken_for_a_job_that_waits_for_its_owners_quota(database, blobs):
    for owner in ("ann", "ann", "ann", "bob"):
        queue_job(database, blobs, owner)
    claim(database)
    with started(Redis) as redis, celery_app(redis.url) as celery:
        with Reconciler(database, celery, Settings(max_running_jobs=1)):
            wait_for(lambda: redis.length(QUEUE), "the wake-up")
        assert redis.length(QUEUE) == 1


@on_sqlite
def test_an_outage_of_the_broker_is_forgotten_once_no_job_waits(database, blobs, redis):
    queue_job(database, blobs)
    with redis.stopped(), Reconciler(database, celery_app(redis.url), Settings()) as reconciler:
        wait_for(lambda: reconciler.broker_down, "the outage to be noticed")
        claim(database)
        wait_for(lambda: reconciler.nudge() or not reconciler.broker_down, "it to be forgotten")
