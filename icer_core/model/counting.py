"""The number of clusters of a data set, and whether it has any."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from icer_core.answers.verdict import against_noise
from icer_core.data.prepared import Prepared
from icer_core.devices import seeded_generator
from icer_core.model.view_choice import ViewChoice
from icer_core.options import Options
from icer_core.reports import Candidate, CountChoice, NoiseCheck
from icer_core.search.cluster_count import choose_cluster_count, rows_needed
from icer_core.search.landmarks import choose_rows
from icer_core.search.structure import Structure, check_structure, shuffle_features
from icer_core.search.views import Views, Weights
from icer_core.training.samples import informative_mask, take_samples

NO_STRUCTURE = (
    "No number of clusters fits much better than it would fit noise, so the least is used."
)


class Count(NamedTuple):
    """All but ``n_clusters`` is the evidence of auto. Views that agree need no ``structure``."""

    n_clusters: int
    candidates: list[Candidate]
    choice: CountChoice | None = None
    structure: Structure | None = None


def count_clusters(
    prepared: Prepared, views: ViewChoice, options: Options, device: torch.device
) -> Count:
    """It has random numbers of its own, so that a fit with the K it chose gives the same labels."""
    rng, weights = np.random.default_rng([options.seed, 2]), views.weights(views.used, device)
    rows = choose_rows(prepared.mask[:, views.used], rows_needed(options.max_clusters), rng)
    k, candidates, choice = choose_cluster_count(
        _views(prepared, rows, views.used, device),
        weights,
        options.max_clusters,
        seeded_generator(rng, device),
    )
    if prepared.known is not None and k < (n_classes := int(prepared.known.max()) + 1):
        reason = (
            f"The known labels have {n_classes} classes. Without them, {k} would be chosen. "
            + choice["reason"]
        )
        return Count(n_classes, candidates, {"reason": reason, "other": []})
    if "related" in views.checks or prepared.known is not None:
        return Count(k, candidates, choice)
    structure = find_structure(prepared, views.used, weights, k, options.seed)
    chosen = candidates[k - 2]
    chosen["noise_modularity"], _, chosen["noise_likelihood"] = structure.noise
    if not structure.found and (check := noise_check_in(candidates)):
        reason = f"{NO_STRUCTURE} The best, {k}, has {against_noise(check)}."
        return Count(2, candidates, {"reason": reason, "other": []}, structure)
    return Count(k, candidates, choice, structure)


def noise_check_in(candidates: list[Candidate]) -> NoiseCheck | None:
    """The figures of the number that was compared with noise, if one was."""
    for candidate in candidates:
        modularity, likelihood = candidate["noise_modularity"], candidate["noise_likelihood"]
        if modularity is not None and likelihood is not None:
            return {
                "noise": "gaussian",
                "modularity": candidate["modularity"],
                "noise_modularity": modularity,
                "likelihood": candidate["likelihood"],
                "noise_likelihood": likelihood,
            }
    return None


def find_structure(
    prepared: Prepared, used: np.ndarray, weights: Weights, k: int, seed: int
) -> Structure:
    rng, device = np.random.default_rng([seed, 6]), weights.values.device
    rows = choose_rows(prepared.mask[:, used], max(1000, 10 * k), rng)
    some = prepared.dataset.take(rows)
    noise = replace(some, observed=[shuffle_features(view, rng) for view in some.observed])
    shuffled = take_samples(Prepared(noise, prepared.preparations), np.arange(len(rows)), used)
    views = _views(prepared, rows, used, device)
    generator = seeded_generator(rng, device)
    return check_structure(views, shuffled.to(device).views(views.present), weights, k, generator)


def _views(prepared: Prepared, rows: np.ndarray, used: np.ndarray, device: torch.device) -> Views:
    samples = take_samples(prepared, rows, used).to(device)
    return samples.views(informative_mask(prepared, rows, used))
