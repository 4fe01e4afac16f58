"""The two protocols by which papers remove views. Under both, every sample keeps a view."""

from dataclasses import replace
from typing import Literal

import numpy as np

from icer_core.data.dataset import Dataset
from icer_core.errors import InputError

Protocol = Literal["paper", "incomplete-samples"]


def draw_mask(
    n_samples: int, n_views: int, rate: float, protocol: Protocol, rng: np.random.Generator
) -> np.ndarray:
    """A bool mask of shape (n_samples, n_views).

    Under ``paper``, view v loses the fraction alpha_v * rate of its samples, where the alpha_v are
    random and sum to V. Under ``incomplete-samples``, that fraction of the samples loses a view
    or more.
    """
    check_rate(rate, n_views, protocol)
    if protocol == "incomplete-samples":
        mask = np.ones((n_samples, n_views), dtype=bool)
        incomplete = rng.permutation(n_samples)[: round(rate * n_samples)]
        if len(incomplete):
            patterns = rng.integers(1, 2**n_views - 1, len(incomplete))  # neither none nor all
            mask[incomplete] = patterns[:, None] >> np.arange(n_views) & 1
        return mask
    alpha = rng.uniform(0.2, 1.8, n_views)
    rates = rate * alpha / alpha.mean()
    ceiling = max(0.95, rate)
    if rates.max() > ceiling:  # even the rates out until no view vanishes; their mean stays
        rates = rate + (rates - rate) * (ceiling - rate) / (rates.max() - rate)
    return mask_with_rates(n_samples, rates, rng)


def check_rate(rate: float, n_views: int, protocol: Protocol) -> None:
    highest = 1 - 1 / n_views if protocol == "paper" else float(n_views > 1)
    if not 0 <= rate <= highest + 1e-9:
        raise InputError(
            f"A rate of {rate:g} is not possible with {n_views} view(s) under the {protocol} "
            f"protocol, since every sample keeps a view. Use 0 to {highest:.3g}."
        )


def mask_with_rates(n_samples: int, rates: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mask in which view v lacks the fraction ``rates[v]`` of the samples."""
    kept = np.ceil(n_samples * (1 - rates) - 1e-6).astype(int)
    mask = np.column_stack([rng.permutation(n_samples) < count for count in kept])
    # A sample left with nothing takes a view from one that can spare it, so the counts hold.
    counts = mask.sum(axis=1)
    empty = list(np.flatnonzero(counts == 0))
    for donor, view in rng.permutation(np.argwhere(mask)):
        if not empty:
            break
        if counts[donor] > 1:
            counts[donor] -= 1
            mask[donor, view], mask[empty.pop(), view] = False, True
    return mask


def remove_views(dataset: Dataset, keep: np.ndarray) -> Dataset:
    """``dataset`` with only those of its entries that the (N, V) mask ``keep`` has."""
    observed = [rows[keep[dataset.mask[:, v], v]] for v, rows in enumerate(dataset.observed)]
    return replace(dataset, observed=observed, mask=dataset.mask & keep)
