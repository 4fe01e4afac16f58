"""An HTTP connection that a client cannot hold by stalling. uvicorn times out only idle ones."""

import asyncio
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol


class TimedConnection(H11Protocol):
    """Closed after ``seconds`` without a whole request head, or with an answer that is not read.

    A body has a limit of its own, which ``icer_app.access`` holds and answers with a 408.
    """

    def __init__(self, seconds: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._seconds = seconds
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start("head")

    def handle_events(self) -> None:
        super().handle_events()
        if self.cycle is not None and not self.cycle.response_complete:
            self._stop("head")

    def on_response_complete(self) -> None:
        self._start("head")
        super().on_response_complete()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._start("answer")

    def resume_writing(self) -> None:
        super().resume_writing()
        self._stop("answer")

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        for name in [*self._timers]:
            self._stop(name)

    def _start(self, name: str) -> None:
        self._stop(name)
        self._timers[name] = self.loop.call_later(self._seconds, self._expire, name, None)

    def _expire(self, name: str, unsent_before: int | None) -> None:
        """A slow client that is still reading gets more time."""
        unsent = self.transport.get_write_buffer_size()
        if unsent and (unsent_before is None or unsent < unsent_before):
            self._timers[name] = self.loop.call_later(self._seconds, self._expire, name, unsent)
        else:
            self.transport.abort()

    def _stop(self, name: str) -> None:
        if timer := self._timers.pop(name, None):
            timer.cancel()
