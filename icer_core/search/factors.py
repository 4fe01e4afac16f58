"""Linear embeddings of all views together, for samples that have any of them."""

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
    """Each sample's expected factors under probabilistic PCA with a noise level for each view."""
    padded = views.padded()
    joined = [x * (w / x.shape[1]).sqrt() for x, w in zip(padded, weights, strict=True)]
    scores = principal_components(torch.cat(joined, dim=1), count)
    scores = scores / scores.square().mean(dim=0).sqrt().clamp_min(1e-6)
    identity = torch.eye(scores.shape[1], device=scores.device)
    # The factors' posterior covariance depends only on which views a sample has.
    patterns, of_sample, counts = views.present.T.float().unique(
        dim=0, return_inverse=True, return_counts=True
    )
    groups = of_sample.argsort(stable=True).split(counts.tolist())
    doubt = torch.zeros(len(padded), *identity.shape, device=scores.device)
    for _ in range(_EM_STEPS):
        precisions, pull = [], torch.zeros_like(scores)
        for (points, rows), weight, spread in zip(views, weights, doubt, strict=True):
            own = scores[rows]
            moments = own.T @ points
            loadings = torch.linalg.solve(own.T @ own + spread + identity, moments)
            unexplained = (points.square().sum() - (loadings * moments).sum()) / points.numel()
            noise = unexplained.clamp_min(0.1) / weight
            precisions.append(loadings @ loadings.T / noise)
            pull.index_add_(0, rows, points @ loadings.T / noise)
        covariances = torch.linalg.inv(
            identity + torch.tensordot(patterns, torch.stack(precisions), 1)
        )
        doubt = torch.tensordot(patterns.T * counts, covariances, 1)
        for rows, covariance in zip(groups, covariances, strict=True):
            scores[rows] = pull[rows] @ covariance
    return scores
