"""One cheap clustering of a graph, for the answers that need many."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from icer_core.search.mixture import refine
from icer_core.search.neighbours import Graph, modularity, normalised_cut
from icer_core.search.partition import as_members, k_means, spectral_embedding
from icer_core.search.tuning import TUNING
from icer_core.search.views import Views


def quick_clustering(
    views: Views, weights: Tensor, graph: Graph, counts: Sequence[int], generator: torch.Generator
) -> Iterator[Tensor]:
    """(1, K, n) members for each K of the rising ``counts``: a spectral clustering, then EM.

    On data with long tails EM puts the dense core in one cluster and outliers in the others. So
    its result is dropped if it follows the graph worse by both modularity and the cut.
    """
    spectrum = spectral_embedding([graph], counts[-1], generator, views.present)
    for k in counts:
        start = as_members(k_means(normalize(spectrum[:, :, :k], dim=2), k, generator, 2), k)
        refined = refine(views, start, graph, weights, TUNING)
        both = torch.cat([start, as_members(refined.argmax(dim=1), k)])
        (before, after), cuts = modularity(graph, both), normalised_cut(graph, both)
        worse = not both[1].any(dim=1).all() or (after < 0.9 * before and cuts[1] > cuts[0])
        yield start if worse else refined
