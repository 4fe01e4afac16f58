"""The table that ``icer evaluate`` prints."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

_HEADINGS = {"acc": "ACC", "nmi": "NMI", "ari": "ARI", "imbalance": "I_psi"}


def score_table(results: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """A line of mean ± standard deviation for each rate, as soon as that rate is done."""
    for i, result in enumerate(results):
        if i == 0:
            yield _line("rate", _HEADINGS.values())
        cells = (f"{result['mean'][key]:.4f} ± {result['std'][key]:.4f}" for key in _HEADINGS)
        yield _line(f"{result['rate']:g}", cells)


def _line(rate: str, cells: Iterable[str]) -> str:
    return f"{rate:<6}" + "".join(f"{cell:>18}" for cell in cells)
