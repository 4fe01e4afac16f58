"""Celery on Redis. A message only wakes a worker, which then claims a job from the database."""

from celery import Celery

QUEUE = "icer"
WAKE_TASK = "icer.wake"
_MOST_WAITING = 100  # a woken worker drains the queue, so more messages than workers add nothing


def celery_app(broker_url: str) -> Celery:
    celery = Celery("icer", broker=broker_url, set_as_current=False)
    celery.conf.update(
        task_default_queue=QUEUE,
        control_exchange=QUEUE,
        accept_content=["json"],
        task_ignore_result=True,
        task_acks_late=False,  # the lease recovers a job; Redis would redeliver a long one
        task_publish_retry=False,  # the reconciler tries again
        worker_disable_prefetch=True,  # a busy worker leaves the message to an idle one
        worker_hijack_root_logger=False,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_timeout": 5, "socket_connect_timeout": 5},
    )
    return celery


def check_broker(celery: Celery) -> None:
    """Raise one of kombu's or the Redis client's errors unless the broker answers."""
    with celery.connection_for_write(transport_options={"max_retries": 0}) as connection:
        connection.default_channel.queue_declare(QUEUE)


def wake_workers(celery: Celery, n_queued: int) -> None:
    """See to it that a message waits for each queued job, whatever became of earlier ones."""
    with celery.connection_for_write(transport_options={"max_retries": 0}) as connection:
        waiting = connection.default_channel.queue_declare(QUEUE).message_count
        for _ in range(min(n_queued, _MOST_WAITING) - waiting):
            celery.send_task(WAKE_TASK, connection=connection, ignore_result=True)
