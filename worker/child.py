"""The training process: ``python -P -m worker.child DEVICE``. It trains one job.

It reads one JSON line, {"dataset": path, "options": {...}}, and writes JSON lines:

    {"type": "ready", "device": ...}                       torch is loaded, the device is there
    {"type": "progress", "progress": ..., "point": ...}    any number of these
    {"type": "result", "result": ...} or {"type": "error", "error": ...}

It exits as soon as its input closes, so it cannot outlive its supervisor.
"""

import json
import os
import signal
import sys
import threading
import traceback
from queue import SimpleQueue
from typing import Any

from icer_core.errors import IcerError


def main(device_name: str) -> None:
    # Ctrl-C and systemd signal the whole group. Dying of that would count as the job's crash.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # Whatever a library prints goes to the log, not among the messages.
    pipe = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    def send(kind: str, **fields: Any) -> None:
        pipe.write(json.dumps({"type": kind, **fields}, allow_nan=False) + "\n")

    requests: SimpleQueue[str] = SimpleQueue()
    threading.Thread(target=_read_until_closed, args=(requests,)).start()
    try:
        from icer_core.devices import resolve_device  # slow, so the input is watched first
        from worker.fit import fit_job

        device = str(resolve_device(device_name))
        send("ready", device=device)
        request = json.loads(requests.get())
        result = fit_job(
            request["dataset"],
            request["options"],
            device,
            lambda progress, point: send("progress", progress=progress, point=point),
        )
        send("result", result=result)
    except IcerError as error:
        send("error", error=str(error))
    except MemoryError:
        send("error", error="The worker ran out of memory. Give it more, or send less data.")
    except Exception as error:
        traceback.print_exc()
        send(
            "error",
            error=f"The training process met an unexpected {type(error).__name__}: "
            f"{error!s:.500}. The worker's log has the traceback.",
        )


def _read_until_closed(requests: SimpleQueue[str]) -> None:
    for line in sys.stdin:
        requests.put(line)
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
