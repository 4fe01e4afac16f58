"""The service as real processes, embedded or distributed, to measure and to kill."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from app.settings import Settings
from app.store.database import Database
from app.store.schema import migrate
from harness.servers import DEADLINE_SECONDS, Postgres, Redis, free_port, wait_for

BIN = Path(sys.executable).parent
MODES = ("embedded", "distributed")


def environment(**settings: str) -> dict[str, str]:
    """The shell's, with this installation first on the path, and with no settings but these."""
    shell = {k: v for k, v in os.environ.items() if not k.startswith(("ICER_", "CELERY_", "AWS_"))}
    return shell | {"PATH": f"{BIN}{os.pathsep}{shell['PATH']}", "OMP_NUM_THREADS": "1"} | settings


class Program:
    """A command that can be killed and started again. It appends its output to ``log``."""

    def __init__(self, command: Sequence[str], log: Path, settings: dict[str, str]) -> None:
        self._command, self._log, self._env = command, log, environment(**settings)
        self.start()

    def start(self) -> None:
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                self._command, cwd=self._log.parent, env=self._env, stdout=log, stderr=log
            )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def kill(self) -> None:
        """SIGKILL for this process alone. Its children have to notice by themselves."""
        self.process.kill()
        self.process.wait()

    def restart(self) -> None:
        self.kill()
        self.start()

    def training_process(self) -> psutil.Process:
        """The only grandchild: the fork server's child."""
        children = psutil.Process(self.process.pid).children()
        [found] = (grandchild for child in children for grandchild in child.children())
        return found


class Stack:
    """A gateway and its workers. With no ``ICER_BROKER_URL``, the gateway is also the worker."""

    def __init__(self, folder: Path, prefix: Sequence[str] = (), **settings: str) -> None:
        self.settings = {"ICER_DATA_DIR": str(folder / "data"), "ICER_DEVICE": "cpu"} | settings
        self.log = folder / "service.log"
        self.distributed = "ICER_BROKER_URL" in settings
        self.database = Database(
            Settings(
                data_dir=Path(self.settings["ICER_DATA_DIR"]),
                database_url=settings.get("ICER_DATABASE_URL"),
            ).database
        )
        if self.distributed:
            migrate(self.database)
        self._prefix = prefix
        self._programs: list[Program] = []
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.http = httpx.Client(
            base_url=self.url,
            timeout=DEADLINE_SECONDS,
            trust_env=False,
            limits=httpx.Limits(keepalive_expiry=2),  # sooner than the server's 5 s
        )
        self.gateway = self._start(["serve", "--port", str(port)])

    def add_worker(self, **settings: str) -> Program:
        """In the embedded mode this is a second ``icer serve`` on the same folder."""
        return self._start(["worker"] if self.distributed else ["serve", "--port", "0"], **settings)

    def wait_until_up(self, *workers: Program) -> None:
        """Until the gateway answers, and each of these workers has sent a heartbeat."""

        def up() -> bool:
            for program in (self.gateway, *workers):
                assert program.alive, f"A program stopped:\n{self.log.read_text()[-3000:]}"
            with suppress(httpx.TransportError):
                listed = self.http.get("/workers").json().get("workers", [])
                pids = {int(worker["name"].split("-")[1]) for worker in listed}
                return pids >= {worker.process.pid for worker in workers}
            return False

        wait_for(up, "the service to start")

    def start_trainer(self) -> Program:
        """The program that trains, once it and the gateway are up."""
        trainer = self.add_worker() if self.distributed else self.gateway
        self.wait_until_up(trainer)
        return trainer

    def close(self) -> None:
        for program in self._programs:
            program.process.terminate()
        for program in self._programs:
            with suppress(subprocess.TimeoutExpired):
                program.process.wait(20)
            program.kill()
        self.http.close()
        self.database.close()

    def _start(self, arguments: list[str], **settings: str) -> Program:
        command = [*self._prefix, str(BIN / "icer"), *arguments]
        self._programs.append(Program(command, self.log, self.settings | settings))
        return self._programs[-1]


@contextmanager
def throwaway_stack(mode: str, **settings: str) -> Iterator[tuple[Stack, Redis | None]]:
    """A stack in a temporary folder, with its own Postgres and Redis if it is distributed."""
    with ExitStack() as cleanup:
        # Postgres is a daemon, and would outlive a measurement that SIGTERM ended on the spot.
        handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
        cleanup.callback(signal.signal, signal.SIGTERM, handler)
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="icer-stack-")))
        redis = None
        if mode == "distributed":
            postgres = cleanup.enter_context(closing(Postgres()))
            redis = cleanup.enter_context(closing(Redis()))
            settings |= {"ICER_DATABASE_URL": postgres.new_database(), "ICER_BROKER_URL": redis.url}
        yield cleanup.enter_context(closing(Stack(folder, (), **settings))), redis
