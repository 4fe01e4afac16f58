"""Celery on Redis. A message only wakes a worker, which then claims a job from the database."""

import os
import ssl
from urllib.parse import parse_qsl, urlencode

from celery import Celery

QUEUE = "icer"
WAKE_TASK = "icer.wake"
_MOST_WAITING = 100  # a woken worker drains the queue, so more messages than workers add nothing


def celery_app(broker_url: str) -> Celery:
    # Celery puts these before its own configuration, and they may be meant for another program.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    address, _, parameters = broker_url.partition("?")  # urlunsplit would spoil redis:///0
    query = dict(parse_qsl(parameters))
    tls = {name: query.pop(name) for name in [*query] if name.startswith("ssl_")}
    url = f"{address}?{urlencode(query)}" if query else address
    celery = Celery("icer", broker=url, set_as_current=False)
    celery.conf.update(
        broker_use_ssl=_verifying(tls) if tls or url.startswith("rediss:") else False,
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


def _verifying(given: dict[str, str]) -> dict[str, object]:
    """Left to itself, kombu verifies nothing, and a URL's ``ssl_`` parameters replace these."""
    level = given.get("ssl_cert_reqs", "required").upper().removeprefix("CERT_")
    by_name = level != "NONE" and given.get("ssl_check_hostname", "").lower() not in ("false", "0")
    return {
        **given,
        "ssl_cert_reqs": ssl.VerifyMode[f"CERT_{level}"],
        "ssl_check_hostname": by_name,
    }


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
