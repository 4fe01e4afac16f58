"""A bounded pool of processes, under caps on time and memory, for work on untrusted files."""

import multiprocessing
import os
import threading
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from anyio import CapacityLimiter, to_thread
from pebble import ProcessExpired, ProcessPool
from starlette.exceptions import HTTPException

from app.helper_process import prepare_helper
from app.settings import Settings
from icer_core.errors import InputError, LimitError

T = TypeVar("T")


@dataclass(frozen=True)
class PoolKind:
    """What a pool's helpers load as they start, and what the messages call their work."""

    modules: tuple[str, ...]
    work: str
    starts_at_once: bool


READING = PoolKind(("icer_core.reading.reader",), "Reading the file", starts_at_once=True)
# torch costs each helper seconds and hundreds of MB, which a service that only fits is spared.
INFERENCE = PoolKind(
    ("icer_core.estimator", "icer_core.reading.tables.roles", "app.answers.inference"),
    "Answering for these samples",
    starts_at_once=False,
)


class HelperPool:
    """A file that crashes its reader, or makes it swell or hang, costs a helper and no more."""

    def __init__(self, settings: Settings, kind: PoolKind) -> None:
        self._settings, self._kind = settings, kind
        self._pool: ProcessPool | None = None
        self._threads = CapacityLimiter(settings.helper_backlog)
        self._n_admitted = 0  # touched only on the event loop
        self._restarting = threading.Lock()

    def __enter__(self) -> Self:
        if self._kind.starts_at_once:
            self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    async def admit(self, work: Callable[..., T], *arguments: Any) -> T:
        """Do ``work``, which may wait in ``call``, on a thread that no other request needs."""
        if self._n_admitted >= self._settings.helper_backlog:
            raise HTTPException(
                429,
                f"{self._n_admitted} request(s) are waiting for a helper, which is the limit. Try "
                "again shortly, or raise ICER_HELPER_BACKLOG or ICER_HELPER_PROCESSES.",
            )
        self._n_admitted += 1
        try:
            return await to_thread.run_sync(work, *arguments, limiter=self._threads)
        finally:
            self._n_admitted -= 1

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Run ``function`` in a helper, and wait for it."""
        settings, work = self._settings, self._kind.work
        with self._restarting:
            # pebble gives up on a pool once an idle helper is killed.
            pool = self._pool if self._pool and self._pool.active else self._start()
            task = pool.schedule(function, arguments, timeout=settings.helper_seconds)
        try:
            return task.result()
        except MemoryError:
            raise LimitError(
                f"{work} takes more than {settings.helper_memory_bytes:,} bytes of "
                "memory. Send fewer samples or features, or raise ICER_HELPER_MEMORY_BYTES."
            ) from None
        except TimeoutError:
            raise LimitError(
                f"{work} takes more than {settings.helper_seconds:g} seconds. Send "
                "fewer samples or features, or raise ICER_HELPER_SECONDS."
            ) from None
        except ProcessExpired:
            raise InputError(
                "The process that read the file died. Either the file is damaged: save it again. "
                "Or it is too large for the server's memory: send fewer samples or features."
            ) from None
        except BrokenProcessPool:
            raise HTTPException(503, "The helper processes are restarting. Try again.") from None

    def _start(self) -> ProcessPool:
        self._stop()
        # A spawned interpreter would otherwise import from the current folder first.
        os.environ["PYTHONSAFEPATH"] = "1"
        self._pool = ProcessPool(
            self._settings.helper_processes,
            initializer=prepare_helper,
            initargs=(int(self._settings.helper_memory_bytes), self._kind.modules),
            context=multiprocessing.get_context("spawn"),
        )
        self._pool.schedule(os.getpid)  # the helpers start with the first task
        return self._pool

    def _stop(self) -> None:
        if self._pool:
            self._pool.stop()
            self._pool.join()
