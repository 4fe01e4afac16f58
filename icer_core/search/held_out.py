"""What each view alone says of a sample's cluster, having learnt from the other samples only."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from icer_core.devices import to_device
from icer_core.equations.assignment import squared_distances
from icer_core.network.samples import Samples
from icer_core.network.tuning import Tuning
from icer_core.search.views import equalise_lengths

_NEWTON_STEPS = 5


class HeldOutPredictors:
    """Kernel ridge regression on each view, with each sample left out in closed form.

    The costly part depends on the views alone, so it is done once for all candidates. It gives
    the ``features``, which are each view's kernel principal components, the strongest first.
    """

    def __init__(self, samples: Samples, rng: np.random.Generator, tuning: Tuning) -> None:
        bases = [_basis(equalise_lengths(x), rng, tuning) for x in samples.points]
        self.features = replace(samples, points=bases)
        self._leverages = [basis.square().sum(dim=1) for basis in bases]

    def log_odds(self, members: Tensor) -> Tensor:
        """(V, C, K, n): each view's evidence for the clusters of (C, K, n) ``members``.

        It is 0 where the sample lacks the view, and near 0 for a view that predicts nothing.
        """
        odds = members.new_zeros(len(self._leverages), *members.shape)
        priors, spreads = [], []
        for own, (basis, rows), leverage in zip(odds, self.features, self._leverages, strict=True):
            seen = members.index_select(2, rows)
            prior = seen.mean(dim=2, keepdim=True)
            centred = seen - prior
            scores = (centred @ basis @ basis.T - leverage * centred) / (1 - leverage)
            own.index_copy_(2, rows, scores)
            priors.append(prior)
            spreads.append(torch.linalg.matrix_norm(centred, keepdim=True))
        # The ridge shrinks a small cluster's scores most, further than the calibration could undo.
        odds *= torch.stack(spreads) / (torch.linalg.matrix_norm(odds, keepdim=True) + 1e-6)
        return odds * calibration(odds, members, (torch.stack(priors).nan_to_num() + 1e-4).log())


def _basis(points: Tensor, rng: np.random.Generator, tuning: Tuning) -> Tensor:
    """B, for which B B' is the regression's hat matrix. Nystrom's method bounds its width."""
    chosen = to_device(rng.permutation(len(points))[: tuning.kernel_centres], points.device)
    squares = squared_distances(points, points[chosen]).double()
    kernel = (squares / (-tuning.kernel_width * squares.mean() - 1e-9)).exp()
    gram = kernel[chosen]
    gram.diagonal().add_(1e-4)
    root = torch.linalg.cholesky_ex(gram).L
    features = torch.linalg.solve_triangular(root.T, kernel, upper=True, left=False)
    features -= features.mean(dim=0)
    values, vectors = torch.linalg.eigh(features.T @ features)
    return (features @ (vectors / (values + tuning.ridge).sqrt())).flip(1).float()


def calibration(scores: Tensor, members: Tensor, log_prior: Tensor) -> Tensor:
    """(..., 1, 1): the factor that makes (..., K, n) scores into log-odds, by Newton's method.

    A sample whose scores are all 0 has no say in it.
    """
    factor = torch.full_like(scores[..., :1, :1], 2)
    observed = (scores * members).sum(dim=(-2, -1), keepdim=True)
    for _ in range(_NEWTON_STEPS):
        weighted = torch.addcmul(log_prior, factor, scores).softmax(dim=-2).mul_(scores)
        mean = weighted.sum(dim=-2, keepdim=True)
        variance = weighted.mul_(scores).sum(dim=-2, keepdim=True) - mean.square()
        slope = observed - mean.sum(dim=-1, keepdim=True) - 0.05 * factor
        factor = (factor + slope / (variance.sum(dim=-1, keepdim=True) + 0.05)).clamp(0, 30)
    return factor
