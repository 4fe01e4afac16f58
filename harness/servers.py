"""Throwaway Postgres and Redis servers on free ports."""

import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

import psutil
import psycopg
import redis

T = TypeVar("T")

DEADLINE_SECONDS = 300  # only a hang should reach it, even on a machine that is very busy


class NotInstalledError(Exception):
    def __init__(self, program: str, how: str) -> None:
        super().__init__(f"{program} is not installed. Install it with: {how}")


def wait_for(condition: Callable[[], T | None], what: str) -> T:
    """Poll until ``condition`` gives something true, and return that."""
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.05)
    return value


def free_port() -> int:
    """One below those of outgoing connections, so that it is still free after a restart."""
    while True:
        port = random.SystemRandom().randrange(15_000, 32_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


@contextmanager
def paused(pid: int) -> Iterator[None]:
    """SIGSTOP for a process and all below it."""
    processes = [psutil.Process(pid)]
    processes[0].suspend()  # so that it starts no other meanwhile
    try:
        for process in processes[0].children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.suspend()
                processes.append(process)
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


class Postgres:
    def __init__(self, fsync: bool = True) -> None:
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = shutil.which("initdb") or (debian[-1] if debian else None)
        if not initdb:
            raise NotInstalledError(
                "Postgres", "apt install postgresql, or brew install postgresql"
            )
        self.programs = Path(initdb).resolve().parent
        self.port = free_port()
        self._fsync = fsync
        self._user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root
        self._folder = Path(tempfile.mkdtemp(prefix="icer-postgres-"))
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--username=icer", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()

    def start(self) -> None:
        # A zone other than UTC shows up any time that loses its offset.
        flags = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={self._fsync} -c timezone=Asia/Tokyo"
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={flags}")

    def stop(self, mode: str = "fast") -> None:
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def close(self) -> None:
        self.stop("immediate")
        shutil.rmtree(self._folder)

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Its sockets stay open, and nothing answers."""
        pid = (self._folder / "data" / "postmaster.pid").read_text().split()[0]
        with paused(int(pid)):
            yield

    def new_database(self, options: str = "") -> str:
        """The URL of an empty database."""
        name, server = f"icer_{uuid4().hex}", f"postgresql://icer@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return f"{server}/{name}"

    def _run(self, program: str, *arguments: str) -> None:
        subprocess.run(
            [self.programs / program, *arguments],
            env={"PGDATA": str(self._folder / "data"), "LC_ALL": "C"},
            cwd=self._folder,
            user=self._user,
            stdout=subprocess.DEVNULL,
            check=True,
        )


class Redis:
    def __init__(self, *flags: str) -> None:
        self._flags = flags
        if not shutil.which("redis-server"):
            raise NotInstalledError("Redis", "apt install redis-server, or brew install redis")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self) -> None:
        flags = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", *self._flags]
        self._process = subprocess.Popen(["redis-server", *flags], stdout=subprocess.DEVNULL)
        wait_for(self._answers, "Redis to start")

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """Kill the server, and afterwards start an empty one."""
        self.close()
        try:
            yield
        finally:
            self.start()

    def paused(self) -> AbstractContextManager[None]:
        return paused(self._process.pid)

    def length(self, key: str) -> object:
        with redis.Redis.from_url(self.url) as client:
            return client.llen(key)

    def _answers(self) -> bool:
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return bool(client.ping())
        return False
