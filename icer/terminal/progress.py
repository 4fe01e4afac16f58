"""A fit's progress on stderr: a bar in a terminal or a notebook, and otherwise a few lines."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from icer.terminal.printable import printable
from icer_core.reports.jobs import Progress

_BAR = "{percentage:3.0f}%|{bar:20}| {elapsed} {desc}"


@contextmanager
def showing_progress(shown: bool) -> Iterator[Callable[[Progress], None]]:
    from tqdm import tqdm  # slow to load, and `icer --help` imports this module

    last = None

    def print_line(progress: Progress) -> None:
        nonlocal last
        if shown and last != (last := (progress["stage"], int(10 * progress["fraction"]))):
            print(f"{progress['fraction']:4.0%} {progress_text(progress)}", file=sys.stderr)

    def move_bar(progress: Progress) -> None:
        bar.n = progress["fraction"]
        bar.set_description_str(progress_text(progress))

    if shown and (sys.stderr.isatty() or "ipykernel" in sys.modules):
        with tqdm(total=1, bar_format=_BAR, dynamic_ncols=True) as bar:
            yield move_bar
    else:
        yield print_line


def progress_text(progress: Progress) -> str:
    from tqdm import tqdm

    parts = [printable(progress["stage"])]
    if progress["epoch"]:
        parts.append(f"epoch {progress['epoch']}/{progress['epochs']}")
    if progress["imbalance"] is not None:
        parts.append(f"I_psi {progress['imbalance']:.3f}")
    if progress["eta_seconds"]:
        parts.append(f"{tqdm.format_interval(progress['eta_seconds'])} left")
    return ", ".join(parts)
