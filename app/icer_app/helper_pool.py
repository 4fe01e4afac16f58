"""Processes, under caps on time and memory, for work on untrusted files. Owners take turns."""

import asyncio
import multiprocessing
import os
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from anyio import CapacityLimiter, to_thread
from pebble import ProcessExpired, ProcessPool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from icer_app.access import CALLER
from icer_app.helper_process import prepare_helper
from icer_app.settings import Settings
from icer_app.store.api_keys import ANONYMOUS
from icer_core.errors import InputError, LimitError

T = TypeVar("T")

_GRACE_SECONDS = 1  # for work whose client has gone, since a new helper takes longer to start


@dataclass(frozen=True)
class PoolKind:
    """What a pool's helpers load as they start, and what the messages call their work."""

    modules: tuple[str, ...]
    work: str
    starts_at_once: bool


READING = PoolKind(("icer_core.reading.reader",), "Reading the file", starts_at_once=True)
# torch costs each helper seconds and hundreds of MB, which a service that only fits is spared.
INFERENCE = PoolKind(
    ("icer_core.estimator", "icer_core.reading.tables.roles", "icer_app.answers.inference"),
    "Answering for these samples",
    starts_at_once=False,
)


class _Helper:
    """One process. ``ready`` is done once it, or the one that replaces it, can take work."""

    def __init__(self, settings: Settings, kind: PoolKind) -> None:
        self._settings, self._kind = settings, kind
        self._pool: ProcessPool | None = None
        self._lock = threading.Lock()
        self.unwanted, self.closed = threading.Event(), False
        self.ready: Future = Future()

    def start(self) -> ProcessPool:
        with self._lock:
            if self.closed:
                raise BrokenProcessPool
            if self._pool is None or not self._pool.active:  # as after an idle helper is killed
                self._stop()
                # A spawned interpreter would otherwise import from the current folder first.
                os.environ["PYTHONSAFEPATH"] = "1"
                self._pool = ProcessPool(
                    1,
                    initializer=prepare_helper,
                    initargs=(int(self._settings.helper_memory_bytes), self._kind.modules),
                    context=multiprocessing.get_context("spawn"),
                )
                self.ready = self._pool.schedule(os.getpid)  # it starts with its first task
            return self._pool

    def run(self, function: Callable[..., T], arguments: tuple) -> T:
        pool, started = self.start(), time.monotonic()
        task = pool.schedule(function, arguments, timeout=self._settings.helper_seconds)
        try:
            while not wait([task], 0.1).done:
                if self.closed:
                    raise BrokenProcessPool
                if self.unwanted.is_set() and time.monotonic() - started > _GRACE_SECONDS:
                    task.cancel()  # which kills the process
                    raise ClientDisconnect
            return task.result()
        except (ClientDisconnect, TimeoutError, ProcessExpired):
            # The limit ends the wait, should the process that is being killed take this task.
            self.ready = self.start().schedule(os.getpid, timeout=10)
            raise

    def close(self) -> None:
        with self._lock:
            self.closed = True
            self._stop()

    def _stop(self) -> None:
        if self._pool:
            self._pool.stop()
            self._pool.join()


_HELD: ContextVar[_Helper] = ContextVar("helper")


class HelperPool:
    """A file that crashes its reader, or makes it swell or hang, costs a helper and no more.

    A free helper goes to the waiting owner who holds the fewest. With keys there is one more, which
    only an owner who holds none gets, so that no one owner can make another wait.
    """

    def __init__(self, settings: Settings, kind: PoolKind) -> None:
        self._settings, self._kind = settings, kind
        self._helpers = [_Helper(settings, kind) for _ in range(settings.helper_processes + 1)]
        self._threads = CapacityLimiter(len(self._helpers))
        # The rest is touched only on the event loop. Owners wait in the order of their last turn.
        self._free = self._helpers[::-1]
        self._n_started = 0
        self._held: Counter[str] = Counter()
        self._waiting: dict[str, deque[asyncio.Future[_Helper]]] = {}

    def __enter__(self) -> Self:
        if self._kind.starts_at_once:
            self._start(with_spare=False)
        return self

    def __exit__(self, *_: object) -> None:
        for helper in self._helpers:
            helper.close()

    async def admit(self, work: Callable[..., T], *arguments: Any) -> T:
        """In the caller's turn, do ``work``, which may use ``call``, on a thread of its own.

        It is dropped if the client hangs up.
        """
        caller, loop = CALLER.get(), asyncio.get_running_loop()
        turn = self._join(caller.owner)
        gone = asyncio.ensure_future(caller.hung_up())
        try:
            either: list[asyncio.Future] = [turn, gone]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if gone.done():
                raise ClientDisconnect
            helper = turn.result()
            _HELD.set(helper)
            helper.unwanted = unwanted = threading.Event()
            gone.add_done_callback(lambda _: unwanted.set())
            return await to_thread.run_sync(work, *arguments, limiter=self._threads)
        finally:
            gone.cancel()
            self._leave(caller.owner, turn, loop)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Run ``function`` in the helper that ``admit`` has given this thread, and wait for it."""
        settings, work = self._settings, self._kind.work
        try:
            return _HELD.get().run(function, arguments)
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

    def interrupt(self) -> None:
        """End all work with a 503, so that the gateway can stop."""
        for helper in self._helpers:
            helper.closed = True

    def _start(self, with_spare: bool) -> None:
        wanted = self._settings.helper_processes + with_spare
        for helper in self._helpers[self._n_started : wanted]:
            with suppress(BrokenProcessPool):
                helper.start()
        self._n_started = max(self._n_started, wanted)

    def _join(self, owner: str) -> asyncio.Future[_Helper]:
        n_admitted = self._held[owner] + len(self._waiting.get(owner, ()))
        if n_admitted >= self._settings.helper_backlog:
            raise HTTPException(
                429,
                f"{n_admitted} request(s) of yours are waiting for a helper, which is the limit. "
                "Try again shortly, or raise ICER_HELPER_BACKLOG or ICER_HELPER_PROCESSES.",
            )
        self._start(with_spare=owner != ANONYMOUS)
        turn = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(owner, deque()).append(turn)
        self._hand_out()
        return turn

    def _leave(
        self, owner: str, turn: asyncio.Future[_Helper], loop: asyncio.AbstractEventLoop
    ) -> None:
        """A helper that is being replaced stays on the account of the owner who cost it."""
        if not turn.done():
            self._waiting[owner].remove(turn)
            if not self._waiting[owner]:
                del self._waiting[owner]
            return

        def release() -> None:
            self._held -= Counter([owner])
            self._free.append(helper)
            self._hand_out()

        def when_ready(_: Future) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(release)

        helper = turn.result()
        if helper.ready.done() or helper.closed:
            release()
        else:
            helper.ready.add_done_callback(when_ready)

    def _hand_out(self) -> None:
        while self._free and self._waiting:
            owner = min(self._waiting, key=lambda name: self._held[name])
            if len(self._free) == 1 and self._held[owner]:
                return
            turns = self._waiting.pop(owner)
            turns.popleft().set_result(self._free.pop())  # the last used has the models at hand
            self._held[owner] += 1
            if turns:
                self._waiting[owner] = turns
