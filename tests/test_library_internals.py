"""Where a library has no public way, we override its internals, and pyproject.toml caps it.

uvicorn has no time limit on a request's head, and no hook at the start of a shutdown. psycopg has
no time limit on a server that hangs. A cap may rise once these tests pass with the newer release,
and with them app/test_exchange.py, app/test_database_faults.py and deployment/test_faults.py.
"""

import asyncio
import inspect
import socket
from contextlib import closing
from functools import partial

import pytest
import uvicorn
from psycopg.errors import ConnectionTimeout

from harness.servers import DEADLINE_SECONDS
from icer_app import gateway
from icer_app.connections import TimedConnection
from icer_app.store import postgres as hanging

SECONDS = 0.05


@pytest.mark.parametrize("ours", [TimedConnection, gateway.Server])
def test_uvicorn_has_each_method_that_we_override(ours):
    overrides = [name for name in vars(ours) if not name.startswith("_")]
    assert overrides
    for name in overrides:
        method, original = getattr(ours, name), getattr(ours.__base__, name)
        assert [*inspect.signature(method).parameters] == [*inspect.signature(original).parameters]
        assert inspect.iscoroutinefunction(method) == inspect.iscoroutinefunction(original)


def test_uvicorn_tells_when_a_request_has_come_and_when_it_is_answered():
    """So a slow answer is not cut off, and a second request that stalls is."""

    async def answer_slowly(scope, receive, send):
        await asyncio.sleep(3 * SECONDS)
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})

    async def exchange():
        config = uvicorn.Config(
            answer_slowly,
            http=partial(TimedConnection, SECONDS),
            ws="none",
            lifespan="off",
            log_config=None,
            timeout_keep_alive=DEADLINE_SECONDS,
        )
        server = uvicorn.Server(config)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            reader, writer = await asyncio.open_connection(*listener.getsockname())
            # Sent before the server starts, so that it is in time on a busy machine too.
            writer.write(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\nGET")
            serving = asyncio.create_task(server.serve([listener]))
            with closing(writer):
                answer = await asyncio.wait_for(reader.read(), DEADLINE_SECONDS / 10)
            server.should_exit = True
            await serving
        return answer

    assert asyncio.run(exchange()).startswith(b"HTTP/1.1 204")


def test_psycopg_lets_us_watch_and_give_up_a_statement(postgres):
    class Server(hanging.Server):
        is_hung = False

        def check_not_hung(self):
            if self.is_hung:
                raise ConnectionTimeout

    server, url = Server(), postgres.new_database()
    with closing(server.connect(None, None, (url,), {})) as connection:
        connection.execute("SELECT pg_sleep(%s)", [SECONDS])
        assert server.answered_at
        server.is_hung = True
        with pytest.raises(ConnectionTimeout):
            connection.execute("SELECT pg_sleep(30)")
        assert connection.broken
