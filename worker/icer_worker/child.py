"""The training process. It is given one ``Attempt``, and answers in JSON messages:

    {"type": "ready", "device": ...}                       the device is there
    {"type": "progress", "progress": ..., "point": ...}    any number of these,
    {"type": "checkpoint", "key": ...}                     of these,
    {"type": "warning" or "stalled", "warning": ...}       and of these
    {"type": "result", "result": ...} or {"type": "error", "error": ..., "traceback": ...}

It exits as soon as its pipe closes, so it cannot outlive its supervisor.
"""

import json
import os
import signal
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from icer_app.settings import Settings
from icer_app.store.attempts import Attempt
from icer_app.store.storage import open_blobs
from icer_core.errors import IcerError


def main(pipe: Connection, settings: Settings) -> None:
    # Ctrl-C and systemd signal the whole group. Dying of that would count as the job's crash.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)

    def send(kind: str, **fields: Any) -> None:
        with suppress(ConnectionError):  # then the other thread is about to end the process
            pipe.send_bytes(json.dumps({"type": kind, **fields}, allow_nan=False).encode())

    attempts: SimpleQueue[Attempt] = SimpleQueue()
    threading.Thread(target=_read_until_closed, args=(pipe, attempts)).start()
    try:
        from icer_core.devices import resolve_device  # the supervisor imports this module too
        from icer_worker.work import do_job

        device, blobs = str(resolve_device(settings.device)), open_blobs(settings)
        send("ready", device=device)
        result = do_job(attempts.get(), device, blobs, settings.checkpoint_seconds, send)
        send("result", result=result)
    except IcerError as error:
        send("error", error=str(error))
    except MemoryError:
        send("error", error="The worker ran out of memory. Give it more, or send less data.")
    except Exception as error:
        cause = f"The training process met an unexpected {type(error).__name__}: {error!s:.500}."
        trace = traceback.format_exc()
        send("error", error=f"{cause} The worker's log has the traceback.", traceback=trace)


def _read_until_closed(pipe: Connection, attempts: SimpleQueue[Attempt]) -> None:
    try:
        while True:
            attempts.put(pipe.recv())
    finally:
        os._exit(0)
