"""How a fit tells its caller where it stands."""

import time
from collections.abc import Callable

from icer_core.options import Options
from icer_core.reports import HistoryPoint, Progress

Callback = Callable[[Progress, HistoryPoint | None], None]

_CLUSTERING_EPOCHS = 25  # the search for the clusters takes about as long as this many


class Reporter:
    """Counts the epochs, keeps the history, and passes both to the callback."""

    def __init__(self, options: Options, callback: Callback | None) -> None:
        self._callback = callback
        self.start_from(0, options.pretrain_epochs + options.epochs, False, [])

    def start_from(
        self, epoch: int, epochs: int, clustered: bool, history: list[HistoryPoint]
    ) -> None:
        self.epoch, self._epochs, self._clustered = epoch, epochs, float(clustered)
        self.history = history
        self._started, self._first_fraction = time.monotonic(), self._fraction()

    def clustering(self, fraction: float) -> None:
        self._clustered = fraction
        self("clustering")

    def end_epoch(self, stage: str, point: HistoryPoint | None = None, last: bool = False) -> None:
        self.epoch += 1
        self._epochs = self.epoch if last else self._epochs
        self.history += [point] if point else []
        self(stage, point)

    def __call__(self, stage: str, point: HistoryPoint | None = None) -> None:
        if self._callback is None:
            return
        fraction, elapsed = self._fraction(), time.monotonic() - self._started
        timed = fraction - self._first_fraction
        progress: Progress = {
            "stage": stage,
            "epoch": self.epoch,
            "epochs": self._epochs,
            "fraction": fraction,
            "imbalance": self.history[-1]["imbalance"] if self.history else None,
            "eta_seconds": elapsed * (1 - fraction) / timed if timed else None,
        }
        self._callback(progress, point)

    def _fraction(self) -> float:
        done = self.epoch + _CLUSTERING_EPOCHS * self._clustered
        return done / (self._epochs + _CLUSTERING_EPOCHS)
