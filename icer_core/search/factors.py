"""Linear embeddings of all views together, for samples that have any of them."""

from typing import NamedTuple

import torch
from torch import Tensor

from icer_core.search.views import Views

_EM_STEPS = 6


def principal_components(points: Tensor, count: int) -> Tensor:
    """The (n, d) points along their ``count`` leading axes, or along all if there are fewer."""
    axes = torch.linalg.eigh((points.T @ points).double()).eigenvectors.float()
    return points @ axes.flip(1)[:, :count]


def canonical_components(views: Views, weights: Tensor, count: int) -> Tensor:
    """Generalised canonical correlation: the directions that the views share, however faint.

    Each view is whitened, with a ridge that keeps its weakest axes from counting in full.
    """

    def whiten(points: Tensor) -> Tensor:
        points = points - points.mean(dim=0)
        variances, axes = (x.float() for x in torch.linalg.eigh((points.T @ points).double()))
        return points @ axes / (variances.abs() + 0.3 * variances[-count:].mean() + 1e-6).sqrt()

    joined = [x * w.sqrt() for x, w in zip(views.map(whiten).padded(), weights, strict=True)]
    held = (weights @ views.present.float()).sqrt()
    return principal_components(torch.cat(joined, dim=1) / held[:, None], count)


def factor_scores(views: Views, weights: Tensor, count: int) -> Tensor:
    """Each sample's expected factors."""
    return fit_factors(views, weights, count).scores(views)


class Factors(NamedTuple):
    """Probabilistic PCA with a noise level for each view.

    ``pulls[v]`` is (d_v, F): the view's loadings over its noise. ``precisions`` is (V, F, F).
    """

    pulls: list[Tensor]
    precisions: Tensor

    def scores(self, views: Views) -> Tensor:
        return self.expect(views, _patterns(views))[0]

    def expect(self, views: Views, patterns: "_Patterns") -> tuple[Tensor, Tensor]:
        """The (n, F) means, and a covariance for each pattern of views."""
        identity = torch.eye(self.precisions.shape[1], device=self.precisions.device)
        scores = identity.new_zeros(views.n_samples, len(identity))
        for (points, rows), pull in zip(views, self.pulls, strict=True):
            scores.index_add_(0, rows, points @ pull)
        covariances = torch.linalg.inv(
            identity + torch.tensordot(patterns.masks, self.precisions, 1)
        )
        for rows, covariance in zip(patterns.rows, covariances, strict=True):
            scores[rows] = scores[rows] @ covariance
        return scores, covariances


class _Patterns(NamedTuple):
    """The distinct (P, V) ``masks``, and the samples that have each."""

    masks: Tensor
    counts: Tensor
    rows: tuple[Tensor, ...]


def _patterns(views: Views) -> _Patterns:
    masks, of_sample, counts = views.present.T.float().unique(
        dim=0, return_inverse=True, return_counts=True
    )
    return _Patterns(masks, counts, of_sample.argsort(stable=True).split(counts.tolist()))


def fit_factors(views: Views, weights: Tensor, count: int) -> Factors:
    """By EM, from the principal components of the joined views."""
    padded, patterns = views.padded(), _patterns(views)
    joined = [x * (w / x.shape[1]).sqrt() for x, w in zip(padded, weights, strict=True)]
    scores = principal_components(torch.cat(joined, dim=1), count)
    scores = scores / scores.square().mean(dim=0).sqrt().clamp_min(1e-6)
    doubt = scores.new_zeros(len(padded), scores.shape[1], scores.shape[1])
    factors = _maximise(views, weights, scores, doubt)
    for _ in range(_EM_STEPS - 1):
        scores, covariances = factors.expect(views, patterns)
        doubt = torch.tensordot(patterns.masks.T * patterns.counts, covariances, 1)
        factors = _maximise(views, weights, scores, doubt)
    return factors


def _maximise(views: Views, weights: Tensor, scores: Tensor, doubt: Tensor) -> Factors:
    identity, pulls, precisions = torch.eye(scores.shape[1], device=scores.device), [], []
    for (points, rows), weight, spread in zip(views, weights, doubt, strict=True):
        own = scores[rows]
        moments = own.T @ points
        loadings = torch.linalg.solve(own.T @ own + spread + identity, moments)
        unexplained = (points.square().sum() - (loadings * moments).sum()) / max(points.numel(), 1)
        noise = unexplained.clamp_min(0.1) / weight
        pulls.append(loadings.T / noise)
        precisions.append(loadings @ loadings.T / noise)
    return Factors(pulls, torch.stack(precisions))
