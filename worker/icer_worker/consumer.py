"""Dispatch through Celery: sleep until a message says that there may be work."""

import os
import socket
import sys

from celery import signals
from kombu.exceptions import OperationalError

from icer_app.broker import WAKE_TASK, celery_app
from icer_app.settings import SetupError
from icer_worker.supervisor import Supervisor


def consume(supervisor: Supervisor, broker_url: str) -> int:
    """Run a Celery worker until it is signalled, and return its exit code."""
    celery = celery_app(broker_url)
    # Celery announces a shutdown in plain text on stdout, which a container merges into the log.
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())

    @celery.task(name=WAKE_TASK)
    def wake() -> None:
        supervisor.drain()

    @signals.worker_shutting_down.connect
    def hand_back(**_: object) -> None:
        supervisor.stopping.set()

    # The solo pool answers no ping while it works, and the prefork pool's processes are needless
    # beside the training process.
    worker = celery.Worker(
        hostname=supervisor.name,
        pool="threads",
        concurrency=1,
        loglevel="INFO",
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    try:
        worker.start()
    finally:
        supervisor.stopping.set()
    return worker.exitcode or 0


def ping(broker_url: str) -> None:
    """Raise ``SetupError`` unless a worker on this host answers through the broker."""
    host = socket.gethostname()
    celery = celery_app(broker_url)
    try:
        with celery.connection_for_write(transport_options={"max_retries": 0}) as connection:
            connection.ensure_connection(max_retries=0)
            replies = celery.control.ping(
                connection=connection, pattern=f"icer-*@{host}", matcher="glob", limit=1, timeout=5
            )
    except OperationalError as error:
        raise SetupError(f"Cannot reach the broker: {error} Check ICER_BROKER_URL.") from None
    if not replies:
        raise SetupError(f"No worker on {host} answers. Start one with `icer worker`.")
