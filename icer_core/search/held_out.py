"""What each view alone says of a sample's cluster, having learnt from the other samples only."""

import torch
from torch import Tensor

from icer_core.equations.assignment import squared_distances
from icer_core.search.tuning import Tuning
from icer_core.search.views import Views, equalise_lengths


class HeldOutPredictors:
    """Kernel ridge regression on each view, with each sample left out in closed form.

    The costly part depends on the views alone, so it is done once for all candidates.
    """

    def __init__(self, views: Views, generator: torch.Generator, tuning: Tuning) -> None:
        self._views = views
        self._bases = [_basis(equalise_lengths(x), generator, tuning) for x in views.points]

    def log_odds(self, members: Tensor) -> Tensor:
        """(V, C, K, n): each view's evidence for the clusters of (C, K, n) ``members``.

        It is 0 where the sample lacks the view, and near 0 for a view that predicts nothing.
        """
        odds = members.new_zeros(len(self._bases), *members.shape)
        for v, (basis, rows) in enumerate(zip(self._bases, self._views.rows, strict=True)):
            own = members.index_select(2, rows)
            prior = own.mean(dim=2, keepdim=True)
            centred, leverage = own - prior, basis.square().sum(dim=1)
            scores = (centred @ basis @ basis.T - leverage * centred) / (1 - leverage)
            odds[v].index_copy_(2, rows, scores * temperature(scores, own, (prior + 1e-4).log()))
        return odds


def _basis(points: Tensor, generator: torch.Generator, tuning: Tuning) -> Tensor:
    """B, for which B B' is the regression's hat matrix. Nystrom's method bounds its width."""
    order = torch.randperm(len(points), generator=generator, device=points.device)
    chosen = order[: tuning.kernel_centres]
    squares = squared_distances(points, points[chosen]).double()
    kernel = (squares / (-tuning.kernel_width * squares.mean() - 1e-9)).exp()
    values, vectors = torch.linalg.eigh(kernel[chosen])
    features = kernel @ (vectors / values.clamp_min(1e-4).sqrt())
    features -= features.mean(dim=0)
    values, vectors = torch.linalg.eigh(features.T @ features)
    return (features @ (vectors / (values + tuning.ridge).sqrt())).float()


def temperature(scores: Tensor, members: Tensor, log_prior: Tensor) -> Tensor:
    """(C, 1, 1): the factor that makes the scores calibrated log-odds, by Newton's method."""
    factor = torch.full_like(scores[:, :1, :1], 2)
    observed = (scores * members).sum(dim=(1, 2), keepdim=True)
    for _ in range(5):
        weighted = torch.addcmul(log_prior, factor, scores).softmax(dim=1).mul_(scores)
        mean = weighted.sum(dim=1, keepdim=True)
        variance = weighted.mul_(scores).sum(dim=1, keepdim=True) - mean.square()
        slope = observed - mean.sum(dim=2, keepdim=True) - 0.05 * factor
        factor = (factor + slope / (variance.sum(dim=2, keepdim=True) + 0.05)).clamp(0, 30)
    return factor
