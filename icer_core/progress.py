"""How a fit tells its caller where it stands."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from icer_core.options import Options
from icer_core.reports.jobs import HistoryPoint, Progress

Callback = Callable[[Progress, HistoryPoint | None], None]

_CLUSTERING_EPOCHS = 40  # the search for the clusters takes about as long as this many


class Reporter:
    """Counts the epochs, keeps the history, and passes both to the callback.

    A resumed fit gives it the ``facts`` of the one before.
    """

    def __init__(
        self,
        options: Options,
        callback: Callback | None,
        epoch: int = 0,
        clustered: float = 0,
        history: Sequence[HistoryPoint] = (),
        epochs: int | None = None,
    ) -> None:
        self._callback, self._clustered = callback, clustered
        self.epoch, self.history = epoch, [*history]
        self.expect(epochs or options.pretrain_epochs + options.epochs)

    def facts(self) -> dict[str, Any]:
        return {
            "epoch": self.epoch,
            "clustered": self._clustered,
            "history": self.history,
            "epochs": self._epochs,
        }

    def expect(self, epochs: int) -> None:
        """The most epochs that the fit will run. The time that is left is estimated from now on."""
        self._epochs = epochs
        self._started, self._first_fraction = time.monotonic(), self._fraction()

    def clustering(self, fraction: float) -> None:
        self._clustered = fraction
        self("clustering")

    def end_epoch(self, stage: str, point: HistoryPoint | None = None, last: bool = False) -> None:
        self.epoch += 1
        if last:
            self._epochs = self.epoch
        if point:
            self.history.append(point)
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
