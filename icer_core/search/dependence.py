"""Whether a sample's views still depend on each other once its cluster is known.

Two images of one class share nothing else, but two assays of one tumour also share its purity and
much more. In the first case what the network learns is the clusters, and can be trusted over the
views' own graphs, which follow what only one view sees.
"""

import torch
from torch import Tensor

from icer_core.network.samples import Samples

_MOST_FEATURES = 512  # over all views together


def dependence_left(features: Samples, members: Tensor) -> Tensor:
    """(C,): the part of the dependence between the views that (C, K, n) ``members`` leave over.

    The measure is the sum of the squared cross-covariances, less what chance adds to it. Two
    standard errors count as left over, so that few samples cannot show independence by luck.
    """
    n_views, n_clusters = len(features.points), members.shape[1]
    # The clusters alone can account for K - 1 directions, so there must be more than that.
    width = min(2 * n_clusters + 4, max(_MOST_FEATURES // n_views, 2))
    paired = features.present & (features.present.sum(dim=0) > 1)
    x = features.map(lambda x: _standardised(x[:, :width])).stacked * paired[:, :, None]
    as_one = torch.zeros_like(members[0])
    as_one[0] = 1
    parts = [_dependence(x, paired, own) for own in (as_one, *members)]
    found, errors = (torch.stack(part) for part in zip(*parts, strict=True))
    return (found[1:].clamp_min(0) + 2 * errors[1:] + 1e-6) / found[0].clamp_min(1e-6)


def _standardised(points: Tensor) -> Tensor:
    return points / points.square().mean(dim=0).sqrt().clamp_min(1e-3)


def _dependence(x: Tensor, present: Tensor, members: Tensor) -> tuple[Tensor, Tensor]:
    """Of (V, n, w) features within the (K, n) clusters, with its standard error by chance."""
    n_views, _, width = x.shape
    own = members * present[:, None]
    rest = x - own.mT @ (own @ x / own.sum(dim=2, keepdim=True).clamp_min(1))
    joined = rest.transpose(0, 1).flatten(1)
    squares = (joined.T @ joined).square().view(n_views, width, n_views, width).sum(dim=(1, 3))
    lengths = rest.square().sum(dim=2)
    by_chance = (lengths @ lengths.T).triu(1)
    return (squares.triu(1) - by_chance).sum(), 2**0.5 * by_chance.norm() / width
