"""Whether clusters are any clearer than those that noise of the same shape gives."""

from typing import NamedTuple

import numpy as np
import torch

from icer_core.data.dataset import Matrix
from icer_core.devices import to_device
from icer_core.equations.assignment import as_members
from icer_core.network.samples import Samples
from icer_core.reports.counts import NoiseCheck
from icer_core.search.mixture import fit_mixture, mixture_posterior
from icer_core.search.sweep import Quality, Sweep
from icer_core.search.views import Weights

_APART = 0.99


class Structure(NamedTuple):
    """``found`` is False where Gaussian noise, of quality ``noise``, does about as well, and
    ``joint`` where features that are shuffled one by one do. ``check`` has the deciding figures.
    """

    found: bool
    joint: bool
    noise: Quality
    check: NoiseCheck


def shuffle_features(rows: Matrix, rng: np.random.Generator) -> Matrix:
    """Noise with the features' own distributions: each column in an order of its own."""
    if isinstance(rows, np.ndarray):
        return rng.permuted(rows, axis=0)
    cells = rows.tocsc()
    places = [rng.choice(rows.shape[0], n, replace=False) for n in np.diff(cells.indptr) if n]
    cells.indices = np.concatenate([cells.indices[:0], *places], dtype=cells.indices.dtype)
    return cells.tocsr()


@torch.no_grad()
def check_structure(
    views: Samples, shuffled: Samples, weights: Weights, k: int, rng: np.random.Generator
) -> Structure:
    """``shuffled`` is the ``views`` again, prepared from shuffled features."""

    def cluster(points: Samples) -> tuple[Sweep, torch.Tensor]:
        sweep = Sweep(points, weights, k, rng)
        return sweep, sweep.cluster(k)

    def like(points: torch.Tensor) -> torch.Tensor:
        draws = to_device(rng.standard_normal(points.shape, np.float32), points.device)
        return draws * points.square().mean(dim=0).sqrt()

    gaussian = views.map(like)
    sweep, labels = cluster(views)
    own = sweep.quality(labels, k)
    sweep, cut = cluster(gaussian)
    noise = sweep.quality(cut, k)
    found = _beats(own, noise, len(views))
    # A clean gap in one feature survives the shuffle, and is real unless the values are discrete.
    continuous = all(len(x.unique(dim=0)) > len(x) / 2 for x in views.points)
    apart = found and continuous and own.separation > _APART
    rival = noise
    if not apart:  # skewed or discrete noise is lumpier than Gaussian noise
        sweep, cut = cluster(shuffled)
        rival = sweep.quality(cut, k)
        if not continuous:
            # A cut that happens to follow one discrete feature gains much likelihood, in noise too.
            mixture = fit_mixture(views, as_members(labels, k))
            same_cut = mixture_posterior(mixture, weights.values, shuffled).argmax(dim=0)
            likelihood = max(rival.likelihood, sweep.quality(same_cut, k).likelihood)
            rival = rival._replace(likelihood=likelihood)
    check: NoiseCheck = {
        "noise": "gaussian" if apart else "shuffled",
        "modularity": own.modularity,
        "noise_modularity": rival.modularity,
        "likelihood": own.likelihood,
        "noise_likelihood": rival.likelihood,
    }
    return Structure(found, apart or _beats(own, rival, len(views)), noise, check)


def _beats(own: Quality, noise: Quality, n: int) -> bool:
    """The margins allow for chance, which is larger among few samples."""
    return own.modularity > noise.modularity + 0.05 * max(
        150 / n, 1
    ) ** 0.5 or own.likelihood > 1.5 * max(noise.likelihood, 0) + 0.3 * max(150 / n, 0.4)
