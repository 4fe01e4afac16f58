"""Fits, their scores, and the Markdown tables in which the benchmarks print them."""

import warnings
from typing import Any

import numpy as np

from harness.cases import Arrays
from icer_core import ICER, IcerWarning
from icer_core.answers.scores import score_labels


def fit(arrays: Arrays, **parameters: Any) -> ICER:
    """The true labels give K, and nothing else."""
    with warnings.catch_warnings(action="ignore", category=IcerWarning):
        return ICER(arrays.n_clusters, **parameters).fit(arrays.views, mask=arrays.mask)


def scores(arrays: Arrays, labels: np.ndarray) -> tuple[float, float, float]:
    """ACC, NMI and ARI."""
    found = score_labels(np.unique(arrays.labels, return_inverse=True)[1], labels)
    assert found is not None
    return found["acc"], found["nmi"], found["ari"]


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|" + "---|" * len(titles))


def print_row(*cells: object) -> None:
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)
