"""A service's streams of server-sent events, followed across lost connections."""

import json
import socket
import threading
import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple, Self

import httpx

from icer.connection import Connection

_RECONNECT_SECONDS = 0.25  # so that a stream that keeps breaking is not asked for in a tight loop


class Event(NamedTuple):
    """``id`` is the last one that the stream has given, from which it can resume."""

    name: str
    data: dict[str, Any]
    id: str | None


class Events:
    """Comes from ``Client.events``, already connected, and gives a dict for each event.

    ``position`` is how far it has been read. Another iterator, also in a later program, goes on
    from there with ``after=position``.
    """

    def __init__(
        self, connection: Connection, query: Mapping[str, Any], timeout: float | None = None
    ) -> None:
        self._events = follow(connection, "/events", query, timeout)
        self.position = next(self._events).id  # the first event only says where the stream starts

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> dict[str, Any]:
        while True:
            name, data, self.position = next(self._events)
            if name != "position":
                return {"event": name, **data, "position": self.position}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._events.close()


def follow(
    connection: Connection, path: str, query: Mapping[str, Any], timeout: float | None = None
) -> Generator[Event, None, None]:
    """A stream's events. Wherever it stops, it is asked for again from the last whole event.

    Raises ``TimeoutError`` after ``timeout`` seconds in all.
    """
    deadline = None if timeout is None else time.monotonic() + timeout
    last_id = None
    while True:
        answer, chunks = connection.open_stream(path, query, last_id)
        with closing(answer), _cut_at(deadline, answer), suppress(httpx.TransportError):
            for event in parse_events(chunks, last_id):
                last_id = event.id
                yield event
        if deadline is not None and time.monotonic() >= deadline:
            raise TimeoutError(f"The {timeout:g} seconds for following the events are over.")
        time.sleep(_RECONNECT_SECONDS)


def parse_events(chunks: Iterable[bytes], last_id: str | None = None) -> Iterator[Event]:
    """Only a blank line completes an event, so one that is cut short counts as not sent.

    The lines are split as bytes. As text they would also break at a U+2028 in a job's name.
    """
    rest, name, data = b"", "message", []
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        for line in (line.removesuffix(b"\r").decode() for line in lines):
            field, _, value = line.partition(":")
            value = value.removeprefix(" ")
            if field == "event":
                name = value
            elif field == "data":
                data.append(value)
            elif field == "id":
                last_id = value
            elif not line:
                if data:
                    yield Event(name, json.loads("\n".join(data)), last_id)
                name, data = "message", []


@contextmanager
def _cut_at(deadline: float | None, answer: httpx.Response) -> Iterator[None]:
    """A timeout for reading would not do, since each of the service's pings starts it anew."""
    if deadline is None:
        yield
        return
    connected = answer.extensions["network_stream"].get_extra_info("socket")

    def cut() -> None:
        with suppress(OSError):  # it has closed by itself
            connected.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(min(deadline - time.monotonic(), threading.TIMEOUT_MAX), cut)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
