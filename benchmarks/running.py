"""Fits, their scores, and the Markdown tables in which the benchmarks print them."""

import warnings
from typing import Any

import numpy as np
import torch

from harness.cases import Arrays
from icer_core import ICER, IcerWarning
from icer_core.answers.scores import score_labels
from icer_core.data.validation import build_dataset
from icer_core.model.fitting import Fit, fit_model
from icer_core.options import Options
from icer_core.search.tuning import TUNING, Tuning


def fit(arrays: Arrays, **parameters: Any) -> ICER:
    """The true labels give K, and nothing else."""
    with warnings.catch_warnings(action="ignore", category=IcerWarning):
        return ICER(arrays.n_clusters, **parameters).fit(arrays.views, mask=arrays.mask)


def fit_tuned(arrays: Arrays, seed: int, tuning: Tuning = TUNING, **options: Any) -> Fit:
    """With other constants than the default's."""
    parsed = Options(n_clusters=arrays.n_clusters, seed=seed, **options)
    dataset = build_dataset(arrays.views, arrays.mask)
    return fit_model(dataset, parsed, torch.device("cpu"), tuning=tuning)


def scores(arrays: Arrays, labels: np.ndarray) -> tuple[float, float, float]:
    """ACC, NMI and ARI on the samples whose class is known. Those with no cluster count as one."""
    found = score_labels(arrays.labels.astype(int), labels + 1)
    assert found is not None
    return found["acc"], found["nmi"], found["ari"]


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|" + "---|" * len(titles))


def print_row(*cells: object) -> None:
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)
