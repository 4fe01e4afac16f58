"""Commands of this installation as processes of their own, and a client for those that serve."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

import httpx
import psutil

from harness.servers import DEADLINE_SECONDS, wait_for

BIN = Path(sys.executable).parent


def environment(**settings: str) -> dict[str, str]:
    """The shell's, with this installation first on the path, and with no settings but these."""
    shell = {k: v for k, v in os.environ.items() if not k.startswith(("ICER_", "CELERY_", "AWS_"))}
    return shell | {"PATH": f"{BIN}{os.pathsep}{shell['PATH']}", "OMP_NUM_THREADS": "1"} | settings


class Program:
    """A command that can be killed and started again. It appends its output to ``log``, if given.

    It has a session of its own, because a process group with a paused member gets SIGHUP when the
    shell that started it exits. Ctrl-C does not reach that session, so a guard waits on a pipe
    from this process, and kills the program and its children if the pipe closes.
    """

    def __init__(
        self,
        command: Sequence[str | Path],
        cwd: Path,
        settings: Mapping[str, str],
        log: Path | None = None,
    ) -> None:
        self._command, self._cwd, self._log, self._env = command, cwd, log, environment(**settings)
        self._start()

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def kill(self) -> None:
        """SIGKILL for this process alone. Its children have to notice by themselves."""
        self.process.kill()
        self.process.wait()
        with self._guard:
            self._guard.kill()

    def restart(self) -> None:
        """Kill it, if it still runs, and start it again."""
        self.kill()
        self._start()

    def close(self) -> None:
        if self.alive:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.kill()

    def training_process(self) -> psutil.Process:
        """The only grandchild: the fork server's child, which is replaced after each job."""

        def grandchildren() -> list[psutil.Process]:
            children = psutil.Process(self.process.pid).children()
            return [grandchild for child in children for grandchild in child.children()]

        [found] = wait_for(grandchildren, "a training process")
        return found

    def _start(self) -> None:
        with self._log.open("a") if self._log else nullcontext() as log:
            self.process = subprocess.Popen(
                self._command,
                cwd=self._cwd,
                env=self._env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._guard = subprocess.Popen(
            ["sh", "-c", f"read -r line; kill -s KILL -- -{self.process.pid}"],
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def local_client(port: int) -> httpx.Client:
    return httpx.Client(
        base_url=f"http://127.0.0.1:{port}",
        timeout=DEADLINE_SECONDS,
        trust_env=False,
        limits=httpx.Limits(keepalive_expiry=2),  # sooner than the server's 5 s
    )


def is_healthy(http: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return http.get("/healthz").is_success
    return False
