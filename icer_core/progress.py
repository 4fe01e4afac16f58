"""How a fit tells its caller where it stands."""

import time
from collections.abc import Callable

from icer_core.options import Options
from icer_core.reports import HistoryPoint, Progress

Callback = Callable[[Progress, HistoryPoint | None], None]


class Reporter:
    """Counts the epochs, keeps the history, and passes both to the callback."""

    def __init__(self, options: Options, callback: Callback | None) -> None:
        self.epochs = options.pretrain_epochs + options.epochs
        self._callback = callback
        self.start_from(0, [])

    def start_from(self, epoch: int, history: list[HistoryPoint]) -> None:
        self.epoch = self._first_epoch = epoch
        self.history = history
        self._started = time.monotonic()

    def __call__(self, stage: str, point: HistoryPoint | None = None) -> None:
        if point is not None:
            self.history.append(point)
        if self._callback is None:
            return
        timed, elapsed = self.epoch - self._first_epoch, time.monotonic() - self._started
        progress: Progress = {
            "stage": stage,
            "epoch": self.epoch,
            "epochs": self.epochs,
            "fraction": self.epoch / self.epochs,
            "imbalance": self.history[-1]["imbalance"] if self.history else None,
            "eta_seconds": elapsed * (self.epochs - self.epoch) / timed if timed else None,
        }
        self._callback(progress, point)
