"""Each owner's share of the gateway's own threads, which read results and write them out."""

import asyncio
import inspect
from collections import defaultdict
from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from anyio import move_on_after
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from icer_app.access import CALLER

T = TypeVar("T")

THREADS_PER_OWNER = 4  # they share one interpreter, so more would only slow the other owners


class Turns:
    """One owner's large downloads would otherwise take every thread and database connection."""

    def __init__(self) -> None:
        self._owners: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(THREADS_PER_OWNER)
        )

    @asynccontextmanager
    async def taken(self) -> AsyncIterator[None]:
        """Wait for the caller's turn. Work is dropped if its client has gone by then."""
        caller = CALLER.get()
        async with self._owners[caller.owner]:
            with move_on_after(0):
                await caller.hung_up()
                raise ClientDisconnect
            yield

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        async with self.taken():
            return await run_in_threadpool(work, *arguments)

    async def paced(self, chunks: AsyncIterable[T]) -> AsyncIterator[T]:
        """A turn for each chunk, so that a client who reads slowly holds none."""
        threads, rest = self._owners[CALLER.get().owner], aiter(chunks)
        while True:
            async with threads:
                try:
                    chunk = await anext(rest)
                except StopAsyncIteration:
                    return
            yield chunk


class RouteInTurns(APIRoute):
    """A GET that FastAPI would run on a thread waits for a turn. A coroutine takes its own."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, endpoint = super().get_route_handler(), self.endpoint
        if inspect.iscoroutinefunction(endpoint) or inspect.isasyncgenfunction(endpoint):
            return handle

        async def handle_in_turn(request: Request) -> Response:
            turns: Turns = request.state.components.turns
            async with turns.taken():
                response = await handle(request)
            if isinstance(response, StreamingResponse):
                response.body_iterator = turns.paced(response.body_iterator)
            return response

        return handle_in_turn if self.methods == {"GET"} else handle
