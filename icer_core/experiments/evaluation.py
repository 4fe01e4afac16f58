"""A paper's table: fit a labelled data set under random masks at several missing rates."""

import warnings
from collections.abc import Iterator, Sequence
from typing import TypedDict

import numpy as np

from icer_core.data.dataset import Dataset
from icer_core.data.groups import known_in
from icer_core.data.trainable import check_trainable
from icer_core.errors import IcerWarning, InputError
from icer_core.estimator import ICER
from icer_core.evidence.scores import score_labels
from icer_core.experiments.missingness import Protocol, check_rate, draw_mask, remove_views
from icer_core.options import Options


class RateResult(TypedDict):
    """acc, nmi, ari and imbalance of each run at one rate, their mean, and their sample SD."""

    rate: float
    runs: list[dict[str, float]]
    mean: dict[str, float]
    std: dict[str, float]


def evaluate(
    dataset: Dataset,
    options: Options,
    rates: Sequence[float],
    repeats: int,
    protocol: Protocol = "paper",
    device: str = "auto",
) -> Iterator[RateResult]:
    """One result per rate. Repeat i draws its mask and fits with the seed ``options.seed + i``."""
    if dataset.labels is None or (dataset.labels < 0).all():
        raise InputError("The data set has no true labels to score against. Add them as labels.")
    if repeats < 1:
        raise InputError(f"repeats is {repeats}. Use 1 or more.")
    check_trainable(dataset, options)
    for rate in rates:
        check_rate(rate, len(dataset.view_names), protocol)
    if any(rates) and not dataset.mask.all():
        raise InputError(
            f"The data set already lacks {1 - dataset.mask.mean():.0%} of its views, so a rate "
            "would not mean what it says. Give a complete set, or use the rate 0 to score this "
            "one as it is."
        )
    return (_at_rate(dataset, options, rate, repeats, protocol, device) for rate in rates)


def measure(dataset: Dataset, options: Options, device: str = "auto") -> dict[str, float]:
    """Fit a labelled data set once, and give its acc, nmi, ari and imbalance.

    Samples whose label the fit was told are not scored.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", IcerWarning)
        model = ICER.from_options(options, device).fit(dataset)
    known = known_in(dataset, options)
    unknown = model.labels_ if known is None else np.where(known.codes < 0, model.labels_, -1)
    scores = score_labels(dataset.labels, unknown)
    if scores is None:
        raise InputError("No sample has both a true label and a view. Check labels and the mask.")
    return {
        "acc": scores["acc"],
        "nmi": scores["nmi"],
        "ari": scores["ari"],
        "imbalance": model.imbalance_,
    }


def _at_rate(
    dataset: Dataset, options: Options, rate: float, repeats: int, protocol: Protocol, device: str
) -> RateResult:
    runs = []
    for repeat in range(repeats):
        seed = (options.seed + repeat) % 2**32
        n_samples, n_views = dataset.mask.shape
        mask = draw_mask(n_samples, n_views, rate, protocol, np.random.default_rng(seed))
        seeded = options.model_copy(update={"seed": seed})
        runs.append(measure(remove_views(dataset, mask), seeded, device))
    columns = {name: [run[name] for run in runs] for name in runs[0]}
    return {
        "rate": rate,
        "runs": runs,
        "mean": {name: float(np.mean(values)) for name, values in columns.items()},
        "std": {
            name: float(np.std(values, ddof=min(1, repeats - 1)))
            for name, values in columns.items()
        },
    }
