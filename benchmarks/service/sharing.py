"""What one owner's flood of questions, and many open streams, cost another owner."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from statistics import median

import httpx
import numpy as np

from benchmarks.service.measuring import in_each_mode, verdict
from harness.flooding import send_only
from harness.generated import three_blobs
from harness.stack import throwaway_stack
from harness.workload import QUICK, npz, post_job, submit, succeeded

_MAL = {"Authorization": "Bearer mal"}


def _seconds(ask: Callable[[], httpx.Response], times: int) -> list[float]:
    found = []
    for _ in range(times):
        started = time.perf_counter()
        ask().raise_for_status()
        found.append(time.perf_counter() - started)
        time.sleep(0.02)
    return found


@in_each_mode
def main(mode: str) -> bool:
    """40 large questions, then 500 streams of a running job, and last SIGTERM during an answer."""
    small, large = (
        npz(three_blobs()),
        npz({k: np.tile(x.T, 20_000).T for k, x in three_blobs().items()}),
    )
    with throwaway_stack(mode, ICER_API_KEYS="ann:ann,mal:mal") as (stack, _):
        http = stack.http
        http.headers["Authorization"] = "Bearer ann"
        stack.start_trainer()
        mals = post_job(http, headers=_MAL).headers["Location"]
        succeeded(http, anns := submit(http))

        def predict() -> httpx.Response:
            return http.post(f"{anns}/predict", files={"file": ("new.npz", small)})

        def flood(stay: ExitStack, count: int) -> None:
            question = {"files": {"file": ("new.npz", large)}, "headers": _MAL}
            for _ in range(count):
                stay.enter_context(
                    send_only(http, "POST", f"{mals}/sample-contributions", **question)
                )

        idle = median(_seconds(predict, 100))
        with ExitStack() as stay:
            flood(stay, 40)
            waiting = max(_seconds(predict, 30))
        gone = max(_seconds(predict, 30))
        print(
            f"  a prediction: {idle:.3f} s idle; at worst {waiting:.2f} s beside the flood, "
            f"and {gone:.2f} s once it hangs up"
        )

        endless = QUICK | {"preset": "paper", "epochs": 100_000}
        running = post_job(http, fields=endless, headers=_MAL).headers["Location"]
        time.sleep(10)  # for the helpers that were dropped to start again
        quiet = _seconds(lambda: http.get(anns), 200)
        with ExitStack() as stay:
            for _ in range(500):
                stay.enter_context(send_only(http, "GET", f"{running}/events", headers=_MAL)).recv(
                    1
                )
            busy = _seconds(lambda: http.get(anns), 200)
        slower = median(busy) / median(quiet), sum(busy) / sum(quiet)
        print(
            f"  a poll: {median(quiet) * 1000:.1f} ms; with 500 streams {slower[0]:.2f} times, "
            f"and {slower[1]:.2f} times by the mean"
        )

        with ExitStack() as stay:
            flood(stay, 4)
            started = time.monotonic()
            stack.gateway.process.terminate()
            stack.gateway.process.wait(60)
        stop = time.monotonic() - started
        print(f"  SIGTERM during long answers: the gateway exits in {stop:.1f} s")
    return verdict(
        max(waiting, gone) < max(10 * idle, 3) and max(slower) < 2 and stop < 10,
        "a prediction within 3 s, polls within 2 times, an exit within 10 s",
    )


if __name__ == "__main__":
    main()
