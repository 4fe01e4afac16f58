"""A fit's progress on stderr: a bar in a terminal or a notebook, and otherwise a few lines."""

import sys
from typing import TYPE_CHECKING, Self

from tqdm import tqdm

from icer.terminal.printable import printable

if TYPE_CHECKING:
    from icer_core.reports import Progress

_BAR = "{percentage:3.0f}%|{bar:20}| {elapsed} {desc}"


class ProgressDisplay:
    def __init__(self, shown: bool = True) -> None:
        live = shown and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._bar = tqdm(total=1, bar_format=_BAR, dynamic_ncols=True) if live else None
        self._in_lines = shown and not live
        self._last: tuple[str, int] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def show(self, progress: "Progress") -> None:
        step = progress["stage"], int(10 * progress["fraction"])
        if self._bar is not None:
            self._bar.n = progress["fraction"]
            self._bar.set_description_str(progress_text(progress))
        elif self._in_lines and step != self._last:
            print(f"{progress['fraction']:4.0%} {progress_text(progress)}", file=sys.stderr)
        self._last = step


def progress_text(progress: "Progress") -> str:
    parts = [printable(progress["stage"])]
    if progress["epoch"]:
        parts.append(f"epoch {progress['epoch']}/{progress['epochs']}")
    if progress["imbalance"] is not None:
        parts.append(f"I_psi {progress['imbalance']:.3f}")
    if progress["eta_seconds"]:
        parts.append(f"{tqdm.format_interval(progress['eta_seconds'])} left")
    return ", ".join(parts)
