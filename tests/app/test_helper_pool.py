"""The helpers are real processes. A task that opens a FIFO runs until the test lets it end."""

import asyncio
import os
import signal
from pathlib import Path

import pytest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from icer_app.access import CALLER, Caller
from icer_app.helper_pool import HelperPool, PoolKind
from icer_app.settings import Settings


class Client:
    def __init__(self, pool, owner, function, *arguments):
        self.gone, self.began = asyncio.Event(), False

        async def receive():
            await self.gone.wait()
            return {"type": "http.disconnect"}

        def work():
            self.began = True
            return pool.call(function, *arguments)

        async def ask():
            CALLER.set(Caller(owner, receive))
            return await pool.admit(work)

        self.answer = asyncio.create_task(ask())


@pytest.fixture
def pool():
    settings = Settings(helper_processes=1, helper_backlog=5)
    with HelperPool(settings, PoolKind((), "Waiting", starts_at_once=False)) as pool:
        yield pool


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    return tmp_path / "fifo"


def test_one_owners_flood_holds_up_nobody_and_ends_when_its_clients_go(pool, fifo):
    async def play():
        flood = [Client(pool, "mal", Path.read_text, fifo) for _ in range(6)]
        with pytest.raises(HTTPException, match="ICER_HELPER_BACKLOG"):
            await flood.pop().answer
        assert await Client(pool, "ann", abs, -1).answer == 1
        for client in flood:
            client.gone.set()
        ends = await asyncio.gather(*(client.answer for client in flood), return_exceptions=True)
        assert [type(end) for end in ends] == [ClientDisconnect] * 5
        assert [client.began for client in flood] == [True] + [False] * 4
        assert await Client(pool, "mal", abs, -2).answer == 2

    asyncio.run(play())


def test_owners_take_turns_and_a_stop_ends_the_rest(pool, fifo):
    async def play():
        stuck, order = Client(pool, "mal", Path.read_text, fifo), []
        clients = [(x, Client(pool, x, abs, 0)) for x in ("ann", "ann", "ann", "bob", "bob")]
        for owner, client in clients:
            client.answer.add_done_callback(lambda _, owner=owner: order.append(owner))
        await asyncio.gather(*(client.answer for _, client in clients))
        assert order == ["ann", "ann", "bob", "ann", "bob"]
        pool.interrupt()
        with pytest.raises(HTTPException, match="503"):
            await stuck.answer

    asyncio.run(play())


def test_a_helper_needs_no_python_code_to_run_before_it_stops(pool):
    async def play():
        return await Client(pool, "", signal.getsignal, signal.SIGTERM).answer

    assert asyncio.run(play()) == signal.SIG_DFL
