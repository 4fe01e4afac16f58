"""Connections to a Postgres server that may hang, as it does when it or its disk is paused."""

import time
from collections.abc import Callable, Generator
from typing import Any

import psycopg
from psycopg.errors import ConnectionTimeout
from psycopg.waiting import Ready

_QUIET_SECONDS = 2  # of a statement, after which a new connection asks whether the server lives
_CONNECT_SECONDS = 4
_RETRY_SECONDS = 2  # for which all calls fail at once, so that none waits behind the others
# A server that vanishes with no reset is given up within half a minute, not TCP's hours.
_SOCKET: dict[str, Any] = {
    "connect_timeout": _CONNECT_SECONDS,
    "keepalives_idle": 10,
    "tcp_user_timeout": 30_000,
    "client_encoding": "utf8",  # or psycopg would give the text of SQL_ASCII as bytes
}


class Server:
    """A hung server still acknowledges packets, and a time limit on statements would also end the
    slow ones. So a statement is given up only when a new connection gets no answer either.
    """

    def __init__(self) -> None:
        self._hung_until = self.answered_at = 0.0

    def connect(
        self, _dialect: object, _record: object, given: tuple, named: dict
    ) -> "_Connection":
        """For SQLAlchemy's event ``do_connect``."""

        def check_alive() -> None:
            try:
                self._open(given, named).close()
            except ConnectionTimeout:
                raise
            except psycopg.OperationalError:  # it answers, if only that it is full
                return

        connection = self._open(given, named)
        connection.server, connection.check_alive = self, check_alive
        return connection

    def check_not_hung(self) -> None:
        """An answer on any connection shows at once that the server is back."""
        if self.answered_at + _QUIET_SECONDS < time.monotonic() < self._hung_until:
            raise ConnectionTimeout("the server does not answer")

    def _open(self, given: tuple, named: dict) -> "_Connection":
        self.check_not_hung()
        try:
            return _Connection.connect(*given, **_SOCKET | named)
        except ConnectionTimeout:
            self._hung_until = time.monotonic() + _RETRY_SECONDS
            raise


class _Connection(psycopg.Connection):
    server: Server | None = None
    check_alive: Callable[[], None]

    def wait(self, gen: Any, *given: Any, **named: Any) -> Any:
        if self.server is None:
            return super().wait(gen, *given, **named)
        try:
            return super().wait(self._watched(gen, self.server), *given, **named)
        except ConnectionTimeout:
            self.pgconn.finish()  # so that the pool sees a broken connection
            raise

    def _watched(self, steps: Generator[Any, Any, Any], server: Server) -> Generator[Any, Any, Any]:
        """psycopg resumes ``steps`` ten times a second, with 0 if the socket has nothing."""
        heard = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard = time.monotonic()
                    if ready & Ready.R:  # a hung server's socket can still be written
                        server.answered_at = heard
                else:
                    server.check_not_hung()
                    if time.monotonic() - heard > _QUIET_SECONDS:
                        self.check_alive()
                        heard = time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as end:
            return end.value
