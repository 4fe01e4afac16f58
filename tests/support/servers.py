"""Throwaway Postgres and Redis servers on free ports."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
import redis

DEADLINE_SECONDS = 120


def wait_for(condition, what):
    """Poll until ``condition`` gives something true, and return that."""
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def missing(program, how_to_install):
    """Skip the test, or fail it in CI, which installs every program."""
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    stop(f"{program} is not installed. Install it with: {how_to_install}")


class Postgres:
    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = shutil.which("initdb") or (debian and debian[-1])
        if not initdb:
            missing("Postgres", "apt install postgresql, or brew install postgresql")
        self._bin = Path(initdb).resolve().parent
        self._user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root
        self._folder = Path(tempfile.mkdtemp(prefix="icer-postgres-"))
        if self._user:
            shutil.chown(self._folder, self._user)
        self.port = free_port()
        self._run("initdb", "--username=icer", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()

    def start(self):
        # A zone other than UTC shows up any time that loses its offset.
        flags = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync=off -c timezone=Asia/Tokyo"
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={flags}")

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    def new_database(self):
        """The URL of an empty database."""
        name, server = f"icer_{uuid4().hex}", f"postgresql://icer@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        subprocess.run(
            [self._bin / program, *arguments],
            env={"PGDATA": str(self._folder / "data"), "LC_ALL": "C"},
            cwd=self._folder,
            user=self._user,
            stdout=subprocess.DEVNULL,
            check=True,
        )


class Redis:
    def __init__(self):
        if not shutil.which("redis-server"):
            missing("Redis", "apt install redis-server, or brew install redis")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        flags = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._process = subprocess.Popen(["redis-server", *flags], stdout=subprocess.DEVNULL)
        wait_for(self._answers, "Redis to start")

    def close(self):
        self._process.kill()
        self._process.wait()

    @contextmanager
    def stopped(self):
        """Kill the server, and afterwards start an empty one."""
        self.close()
        try:
            yield
        finally:
            self.start()

    def length(self, key):
        with redis.Redis.from_url(self.url) as client:
            return client.llen(key)

    def _answers(self):
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return client.ping()
