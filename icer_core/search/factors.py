"""Linear embeddings of all views together, for samples that have any of them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from icer_core.devices import in_batches, to_device
from icer_core.network.samples import Samples

_EM_STEPS = 6


def principal_components(points: Tensor, count: int) -> Tensor:
    """The (n, d) points along their ``count`` leading axes, or along all if there are fewer."""
    axes = torch.linalg.eigh((points.T @ points).double()).eigenvectors.float()
    return points @ axes.flip(1)[:, :count]


def canonical_components(views: Samples, weights: Tensor, count: int) -> Tensor:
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


def factor_scores(views: Samples, weights: Tensor, count: int) -> Tensor:
    """Each sample's expected factors."""
    return fit_factors(views, weights, count).scores(views)


class Factors(NamedTuple):
    """Probabilistic PCA with a noise level for each view.

    ``pulls`` is (V, D, F): each view's loadings over its noise, with zeros beyond its width.
    ``precisions`` is (V, F, F).
    """

    pulls: Tensor
    precisions: Tensor

    def scores(self, views: Samples) -> Tensor:
        return self.expect(views, _patterns(views))[0]

    def expect(self, views: Samples, patterns: "_Patterns") -> tuple[Tensor, Tensor]:
        """The (n, F) means, and a covariance for each pattern of views."""
        identity = torch.eye(self.precisions.shape[1], device=views.device)
        precisions = identity + torch.tensordot(patterns.masks, self.precisions, 1)
        covariances = torch.linalg.inv_ex(precisions).inverse
        pulled = (views.stacked @ self.pulls).sum(dim=0)
        parts = zip(
            *(in_batches(x, identity.numel()) for x in (pulled, patterns.of_sample)), strict=True
        )
        return torch.cat([(x[:, None] @ covariances[own])[:, 0] for x, own in parts]), covariances


class _Patterns(NamedTuple):
    """The distinct (P, V) ``masks``, how many samples have each, and which one a sample has."""

    masks: Tensor
    counts: Tensor
    of_sample: Tensor


def _patterns(views: Samples) -> _Patterns:
    codes = views.mask @ (1 << np.arange(views.mask.shape[1]))
    _, first, of_sample, counts = np.unique(codes, True, True, True)
    parts = views.mask[first].astype(np.float32), counts, of_sample
    return _Patterns(*(to_device(part, views.device) for part in parts))


def fit_factors(views: Samples, weights: Tensor, count: int) -> Factors:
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


def _maximise(views: Samples, weights: Tensor, scores: Tensor, doubt: Tensor) -> Factors:
    x, identity = views.stacked, torch.eye(scores.shape[1], device=scores.device)
    own = scores * views.present[:, :, None]
    moments = own.mT @ x
    loadings = torch.linalg.solve_ex(own.mT @ own + doubt + identity, moments).result
    n_values = np.array([max(points.numel(), 1) for points in views.points], np.float32)
    unexplained = x.square().sum(dim=(1, 2)) - (loadings * moments).sum(dim=(1, 2))
    noise = (unexplained / to_device(n_values, x.device)).clamp_min(0.1) / weights
    pulls = loadings.mT / noise[:, None, None]
    return Factors(pulls, loadings @ pulls)
