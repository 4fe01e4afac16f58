"""The supervisor's end of ``icer_worker.child``."""

import json
import multiprocessing
import os
import signal
from contextlib import suppress
from typing import Any

import psutil

from icer_app.settings import Settings
from icer_app.store.attempts import Attempt
from icer_core.errors import DeviceError
from icer_worker import child

Message = dict[str, Any]


class TrainingProcess:
    """A new child, which waits for its job."""

    def __init__(self, settings: Settings) -> None:
        os.environ["PYTHONSAFEPATH"] = "1"  # or the server would import from the current folder
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(
            ["icer_worker.preload"] + ["boto3"] * bool(settings.storage_url)
        )
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=child.main, args=(far_end, settings))
        with far_end:
            self._process.start()
        self._monitor = psutil.Process(self._process.pid)
        match self.receive(None):
            case {"type": "ready", "device": device}:
                self.device = str(device)
            case message:
                assert message is not None
                self.close()
                reason = message.get("error") or f"It stopped: {message['cause']}."
                raise DeviceError(f"The worker cannot train. {reason}")

    @property
    def waiting(self) -> bool:
        """Whether it could still take a job."""
        return not (self._pipe.closed or self._pipe.poll())

    def train(self, attempt: Attempt) -> None:
        with suppress(ConnectionError):  # then the next message is "exit"
            self._pipe.send(attempt)

    def receive(self, timeout: float | None) -> Message | None:
        """The child's next message. The last is {"type": "exit", "cause": ...}."""
        try:
            return json.loads(self._pipe.recv_bytes()) if self._pipe.poll(timeout) else None
        except (EOFError, OSError):
            self._process.join()
        code = self._process.exitcode or 0
        how = f"of signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"with code {code}"
        return {"type": "exit", "cause": f"the training process died {how}"}

    def memory_bytes(self) -> int:
        """Its resident memory. A cap on address space, which the kernel could hold, breaks CUDA."""
        with suppress(psutil.NoSuchProcess):
            return self._monitor.memory_info().rss
        return 0

    def close(self) -> None:
        if self._pipe.closed:
            return
        with suppress(psutil.NoSuchProcess):
            self._monitor.kill()
        self._pipe.close()
        self._process.join()
        self._process.close()
