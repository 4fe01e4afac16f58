"""The graph steps of the default, which make the targets that its network learns to predict."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from icer_core.mending import mend
from icer_core.mixture import refine, whitening
from icer_core.neighbours import joined_graph, row_means, view_graph
from icer_core.partition import k_means, normalised_cut, spectral_embedding

_FEW_NEIGHBOURS = 10
_NEIGHBOUR_RANGE = (6, 200)
_METRIC_SHRINKAGE = 0.5


def find_targets(
    views: list[np.ndarray],
    mask: np.ndarray,
    embedding: np.ndarray,
    n_clusters: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """An (n, K) soft assignment, from the prepared views and the fused embedding."""
    one_hot = np.eye(n_clusters, dtype=np.float32)

    def cluster(points: np.ndarray, graph: sparse.csr_array) -> np.ndarray:
        members = one_hot[k_means(points, n_clusters, rng)]
        refined = refine(views, mask, members, row_means(graph))
        return refined if _all_used(refined) else members

    def spectrum(graph: sparse.csr_array) -> np.ndarray:
        return spectral_embedding(graph, n_clusters, rng, mask)

    everyone = np.ones((len(mask), 1), bool)
    count = int(np.clip(len(mask) / n_clusters, *_NEIGHBOUR_RANGE))
    learned = _graph([embedding], everyone, [count], by_rank=True)
    # Half of a cluster's samples as neighbours: fewer let styles within a cluster come apart.
    counts = np.clip(mask.sum(axis=0) / (2 * n_clusters), *_NEIGHBOUR_RANGE).astype(int).tolist()
    both = learned + _graph(views, mask, counts)
    smooth = row_means(learned)
    first = cluster(np.hstack([normalize(smooth @ (smooth @ embedding)), spectrum(both)]), both)

    # The first clusters show which directions are noise, so neighbours are sought once more.
    whitened = [
        view @ whitening(view[seen], first[seen], _METRIC_SHRINKAGE)
        for view, seen in zip(views, mask.T, strict=True)
    ]
    sharper = _graph(whitened, mask, counts)
    second = cluster(spectrum(sharper), learned + sharper)

    # Wide neighbourhoods overrun clusters that are tiny or curved. Such clusters show in a far
    # cleaner cut of the narrow neighbourhoods.
    narrow = _graph(views, mask, [_FEW_NEIGHBOURS] * len(views))
    candidates = [second, first, cluster(spectrum(narrow), narrow)]
    cuts = [normalised_cut(narrow, c.argmax(axis=1), n_clusters) for c in candidates]
    chosen = candidates[np.argmin([cuts[0] / 2, *cuts[1:]])]
    mended = mend(views, mask, chosen, embedding, rng)
    return mended if _all_used(mended) else chosen


def _graph(
    views: list[np.ndarray], mask: np.ndarray, counts: list[int], by_rank: bool = False
) -> sparse.csr_array:
    """The views' joined graph, scaled to a mean degree of 1."""
    graphs = [
        view_graph(view, seen, count, by_rank)
        for view, seen, count in zip(views, mask.T, counts, strict=True)
    ]
    graph = joined_graph(graphs, mask)
    graph.data *= len(mask) / max(graph.data.sum(), 1e-12)
    return graph


def _all_used(members: np.ndarray) -> bool:
    return len(np.unique(members.argmax(axis=1))) == members.shape[1]
