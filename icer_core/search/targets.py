"""The graph steps of the default, which make the targets that its network learns to predict."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from icer_core.search.mixture import keep_better, start_and_refine, whiten_views
from icer_core.search.neighbours import row_means, shared_graph
from icer_core.search.partition import normalised_cut, spectral_embedding
from icer_core.search.split_merge import split_and_merge

_FEW_NEIGHBOURS = 10
_NEIGHBOUR_RANGE = (6, 200)


def find_targets(
    views: list[np.ndarray],
    mask: np.ndarray,
    embedding: np.ndarray,
    n_clusters: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """An (n, K) soft assignment, from the prepared views and the fused embedding."""

    def cluster(points: np.ndarray, graph: sparse.csr_array) -> np.ndarray:
        return start_and_refine(views, mask, points, graph, n_clusters, rng)

    def spectrum(graph: sparse.csr_array) -> np.ndarray:
        return spectral_embedding(graph, n_clusters, rng, mask)

    everyone = np.ones((len(mask), 1), bool)
    count = int(np.clip(len(mask) / n_clusters, *_NEIGHBOUR_RANGE))
    learned = shared_graph([embedding], everyone, [count], by_rank=True)
    counts = neighbour_counts(mask, n_clusters)
    both = learned + shared_graph(views, mask, counts)
    smooth = row_means(learned)
    first = cluster(np.hstack([normalize(smooth @ (smooth @ embedding)), spectrum(both)]), both)

    # The first clusters show which directions are noise, so neighbours are sought once more.
    sharper = shared_graph(whiten_views(views, mask, first), mask, counts)
    second = cluster(spectrum(sharper), learned + sharper)

    # Wide neighbourhoods overrun clusters that are tiny or curved. Such clusters show in a far
    # cleaner cut of the narrow neighbourhoods.
    narrow = shared_graph(views, mask, [_FEW_NEIGHBOURS] * len(views))
    candidates = [second, first, cluster(spectrum(narrow), narrow)]
    cuts = [normalised_cut(narrow, c.argmax(axis=1), n_clusters) for c in candidates]
    chosen = candidates[np.argmin([cuts[0] / 2, *cuts[1:]])]
    return keep_better(chosen, split_and_merge(views, mask, chosen, embedding, rng), narrow)


def neighbour_counts(mask: np.ndarray, n_clusters: int) -> list[int]:
    """Half of a cluster's samples as neighbours: fewer let styles within a cluster come apart."""
    return np.clip(mask.sum(axis=0) / (2 * n_clusters), *_NEIGHBOUR_RANGE).astype(int).tolist()
