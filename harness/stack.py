"""The service as real processes, embedded or distributed, to measure and to kill."""

import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx

from harness.programs import BIN, Program, local_client
from harness.servers import Postgres, Redis, free_port, wait_for
from icer_app.settings import Settings
from icer_app.store.database import Database
from icer_app.store.schema import migrate

MODES = ("embedded", "distributed")
SHORT_LEASE_SECONDS = 5
QUICK_TO_RECOVER = {
    "ICER_LEASE_SECONDS": str(SHORT_LEASE_SECONDS),
    "ICER_CHECKPOINT_SECONDS": "0.1",
    "ICER_HELPER_PROCESSES": "1",
}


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
        self.http = local_client(port)
        self.postgres: Postgres | None = None  # if it has one of its own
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
            program.close()
        self.http.close()
        self.database.close()

    def _start(self, arguments: list[str], **settings: str) -> Program:
        command = [*self._prefix, str(BIN / "icer"), *arguments]
        self._programs.append(Program(command, self.log.parent, self.settings | settings, self.log))
        return self._programs[-1]


@contextmanager
def throwaway_stack(mode: str, **settings: str) -> Iterator[tuple[Stack, Redis | None]]:
    """A stack in a temporary folder, with its own Postgres and Redis if it is distributed."""
    with ExitStack() as cleanup:
        # Postgres is a daemon, and would outlive a measurement that SIGTERM ended on the spot.
        handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
        cleanup.callback(signal.signal, signal.SIGTERM, handler)
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="icer-stack-")))
        redis = postgres = None
        if mode == "distributed":
            postgres = cleanup.enter_context(closing(Postgres()))
            redis = cleanup.enter_context(closing(Redis()))
            settings |= {"ICER_DATABASE_URL": postgres.new_database(), "ICER_BROKER_URL": redis.url}
        stack = cleanup.enter_context(closing(Stack(folder, (), **settings)))
        stack.postgres = postgres
        yield stack, redis
