"""The supervisor's end of ``worker.child``."""

import json
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from icer_core.errors import DeviceError

Message = dict[str, Any]


class TrainingProcess:
    """A child that starts loading torch at once, and then waits for its job."""

    def __init__(self, device: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "worker.child", device],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._device: str | None = None
        self._messages: SimpleQueue[Message] = SimpleQueue()
        self._reader = threading.Thread(target=self._read, name="training-pipe", daemon=True)
        self._reader.start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def wait_until_ready(self) -> str:
        """The device that the child will train on. Raises ``DeviceError`` if it cannot train."""
        if self._device is None:
            match self._messages.get():
                case {"type": "ready", "device": device}:
                    self._device = str(device)
                case message:
                    self.close()
                    reason = message.get("error") or f"It stopped: {message['cause']}."
                    raise DeviceError(f"The worker cannot train. {reason}")
        return self._device

    def train(self, dataset: Path, options: dict[str, Any]) -> None:
        assert self._process.stdin is not None
        request = json.dumps({"dataset": str(dataset), "options": options})
        with suppress(BrokenPipeError):  # then the next message is "exit"
            self._process.stdin.write(request.encode() + b"\n")
            self._process.stdin.flush()

    def receive(self, timeout: float) -> Message | None:
        """The child's next message. The last is {"type": "exit", "cause": ...}."""
        try:
            return self._messages.get(timeout=timeout)
        except Empty:
            return None

    def close(self) -> None:
        assert self._process.stdin is not None
        self._process.kill()
        self._reader.join()
        with suppress(BrokenPipeError):
            self._process.stdin.close()

    def _read(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for line in lines:
                if line.endswith(b"\n"):  # a child that is killed may leave half a line
                    self._messages.put(json.loads(line))
        code = self._process.wait()
        how = f"of signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"with code {code}"
        self._messages.put({"type": "exit", "cause": f"the training process died {how}"})
