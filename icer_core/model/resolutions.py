"""A predictor for each number of clusters that auto tried, and the labels that they give.

A resolution's labels are its predictor's, so it labels any sample, and taking it needs no search.
Each has its own centres and mixture, and all share the encoder that has seen no label.
"""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from icer_core.devices import CPU
from icer_core.equations.assignment import as_members
from icer_core.model.counting import Swept
from icer_core.model.predicting.calibration import DOUBT, fit_pooling
from icer_core.model.predicting.predictor import Predictor, opinions
from icer_core.network.samples import Samples, in_chunks, take_samples
from icer_core.preparation.prepared import Prepared
from icer_core.search.factors import principal_components
from icer_core.search.mixture import fit_mixture, fit_sharpness

_MOST_REPAIRS = 5  # which may all fail, where there are fewer distinct samples than clusters


@torch.no_grad()
def fit_resolutions(
    chosen: Predictor, prepared: Prepared, swept: Swept | None
) -> dict[int, Predictor]:
    """By their numbers of clusters, in order. The ``chosen`` one stands for its own."""
    if swept is None:
        return {}
    samples = take_samples(prepared, swept.rows, chosen.used)
    encoded, found = chosen.embedder.encoder(samples.stacked), {chosen.n_clusters: chosen}
    for k in swept.labels.keys() - found.keys():
        labels = torch.from_numpy(swept.labels[k])
        for _ in range(1 + _MOST_REPAIRS):
            found[k] = _imitate(chosen, samples, encoded, as_members(labels, k))
            labels = found[k].probabilities_of(samples, encoded).argmax(dim=1)
            if len(labels.unique()) == k:
                break
            labels = _fill_empty(labels, k, samples)
    return dict(sorted(found.items()))


@torch.no_grad()
def label_resolutions(
    resolutions: dict[int, Predictor], prepared: Prepared, device: torch.device = CPU
) -> dict[int, np.ndarray]:
    """What each one's ``label`` gives, with the shared encoder run only once."""
    if not resolutions:
        return {}
    labels = {k: np.full(len(prepared.mask), -1, np.int16) for k in resolutions}
    if device != CPU:
        resolutions = deepcopy(resolutions)
        for predictor in resolutions.values():
            predictor.network.to(device)
    used = resolutions[min(resolutions)].used
    encoders = {predictor.network.encoder for predictor in resolutions.values()}
    for rows in in_chunks(np.flatnonzero(prepared.mask[:, used].any(axis=1))):
        samples = take_samples(prepared, rows, used, device)
        encoded = {encoder: encoder(samples.stacked) for encoder in encoders}
        for k, predictor in resolutions.items():
            found = predictor.probabilities_of(samples, encoded[predictor.network.encoder])
            labels[k][rows] = found.argmax(dim=1).cpu().numpy()
    return labels


def _imitate(chosen: Predictor, samples: Samples, encoded: Tensor, members: Tensor) -> Predictor:
    """A predictor for the (K, n) ``members``, with no training."""
    network = chosen.embedder.with_clusters(samples, members)
    network.encoder, network.decoder = chosen.embedder.encoder, chosen.embedder.decoder
    densities = fit_mixture(samples, members)
    log_odds = opinions(network, densities, samples, encoded)
    return replace(
        chosen,
        network=network,
        densities=densities,
        pooling=fit_pooling(log_odds, members.lerp(log_odds[1].exp(), DOUBT)),
        sharpness=fit_sharpness(samples, members),
    )


def _fill_empty(labels: Tensor, k: int, samples: Samples) -> Tensor:
    """A cluster that is tiny or curved may win no sample. It gets half of the largest one."""
    labels, joined = labels.clone(), torch.cat(samples.padded(), dim=1)
    for empty in np.setdiff1d(range(k), labels).tolist():
        rows = torch.where(labels == labels.bincount().argmax())[0]
        along = principal_components(joined[rows] - joined[rows].mean(dim=0), 1)[:, 0]
        # An axis may point either way, so the first sample says which half moves.
        labels[rows[along * along[0] > 0]] = empty
    return labels
