"""Dispatch with no broker: look in the database for work."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from worker.supervisor import Supervisor

_POLL_SECONDS = 0.05


@contextmanager
def polling(supervisor: Supervisor) -> Iterator[None]:
    """Train queued jobs in a thread. When the block ends, the job in hand is handed back."""

    def poll() -> None:
        while not supervisor.stopping.wait(_POLL_SECONDS):
            supervisor.drain()

    thread = threading.Thread(target=poll, name="poller")
    thread.start()
    try:
        yield
    finally:
        supervisor.stopping.set()
        thread.join()
