"""How well the data supports clusters that were merged or split. No refit is told of the edits.

A refit with the edited number of clusters would not do. After a wrong merge it must join some pair,
and would blame clusters that nobody touched. It is also blind to what only a split's own features
show. So each cluster is sought where it was made:

- A part of a split is sought in refits of the split's samples. Its index there is multiplied by
  that of those samples as a whole, one level up.
- Any other cluster is sought in refits of all samples that were not dropped, with the fit's number
  of clusters and with the splits' parts added. The better of the two counts.
- A merged cluster may also come back as several of a refit's clusters, if those are joined when
  the ones that touch most are joined first. Its pieces count alike, or a large one could hide that
  a small one lies far off.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import normalize

from icer_core.equations.partitions import cross_table
from icer_core.evidence.stability.refits import Refits, mean_over_refits, refit_parts
from icer_core.model.editing.replay import split_levels, whole_level
from icer_core.model.fitted import Model
from icer_core.model.predicting.edited import EditedPredictor
from icer_core.model.refit import Level
from icer_core.network.tuning import TUNING
from icer_core.preparation.prepared import Prepared
from icer_core.search.factors import factor_scores
from icer_core.search.neighbours import nearest
from icer_core.search.views import equalise_lengths

_TOUCHING = 0.02  # of the smaller cluster's neighbours, which lie in the other
_MOST_FACTORS = 64


class _Refitted(NamedTuple):
    """A level's refits. ``outer`` is how well its samples come back together one level up."""

    level: Level
    refits: Refits
    outer: float

    @property
    def rows(self) -> np.ndarray:
        """Those of the refits' samples, among all."""
        return self.level.rows[self.refits.rows]


def edited_stability(
    model: Model,
    predictor: EditedPredictor,
    prepared: Prepared,
    device: torch.device,
    n_refits: int | None,
    progress: Callable[[float], None],
) -> tuple[np.ndarray, Refits]:
    """(K,), and the finest refits of all samples."""
    route = predictor.route(prepared)
    labels = predictor.labels_of(route.pieces)
    kept = labels >= 0
    coarse, fine = (
        whole_level(model, prepared, pieces, kept, prepared.known)
        for pieces in (route.root, route.pieces)
    )
    whole = [coarse, fine] if 1 < len(coarse.pieces) < len(fine.pieces) else [fine]
    splits = [x for x in split_levels(model, predictor, route, prepared.known) if _can_refit(x)]

    done: list[_Refitted] = []

    def report(fraction: float) -> None:
        progress((len(done) + fraction) / (len(whole) + len(splits)))

    def holding(rows: np.ndarray) -> list[_Refitted]:
        """The last split that has all these samples and others, or else the whole levels."""
        for found in reversed(done[len(whole) :]):
            own = found.level.rows[found.level.labels >= 0]
            if len(rows) < len(own) and np.isin(rows, own).all():
                return [found]
        return done[: len(whole)]

    for level in whole:
        done.append(_Refitted(level, refit_parts(level, device, n_refits, report), 1.0))
    for level in splits:
        rows = level.rows[level.labels >= 0]
        outer = max(_together(found, rows) for found in holding(rows))
        done.append(_Refitted(level, refit_parts(level, device, n_refits, report), outer))

    scores = {id(found): _cluster_scores(found, predictor, route.pieces) for found in done}
    stability = [
        max(scores[id(found)][j] for found in holding(np.flatnonzero(labels == j)))
        for j in range(predictor.n_clusters)
    ]
    return np.array(stability), done[len(whole) - 1].refits


def _can_refit(level: Level) -> bool:
    seen = level.prepared.mask[level.labels >= 0][:, level.choice.used].any(axis=1)
    return seen.sum() >= len(level.pieces) > 1


def _together(found: _Refitted, rows: np.ndarray) -> float:
    """The mean Jaccard index of these samples with the best union of a refit's clusters."""
    inside, scores = np.isin(found.rows, rows).astype(int), []
    for again in found.refits.labels:
        others, own = cross_table(inside, again, (2, len(found.level.pieces)))
        purest_first = np.argsort(-own / np.maximum(own + others, 1))
        unions = own.sum() + others[purest_first].cumsum()
        scores.append((own[purest_first].cumsum() / unions).max() if own.any() else np.nan)
    return found.outer * float(mean_over_refits([np.array([x]) for x in scores])[0])


def _cluster_scores(found: _Refitted, predictor: EditedPredictor, pieces: np.ndarray) -> np.ndarray:
    """(K,): each cluster's mean Jaccard index with its best match in these refits."""
    shape = len(predictor.clusters), len(found.level.pieces)
    members = predictor.clusters == np.arange(predictor.n_clusters)[:, None]  # (K, pieces)
    is_merged, n_merges = members.sum(axis=1) > 1, members.sum() - len(members)
    neighbours = _neighbours(found) if n_merges else None
    scores = []
    for again in found.refits.labels:
        groups = np.eye(shape[1], dtype=bool)
        if neighbours is not None:
            groups = np.vstack([groups, *_joins(again, neighbours, shape[1])])
        table = cross_table(pieces[found.rows], again, shape)
        jaccard = _balanced_jaccard(table, members, groups)
        # A refit has a spare cluster for each merge, and may have spent it on any other cluster.
        jaccard[~is_merged, shape[1] + n_merges :] = 0
        scores.append(jaccard.max(axis=1))
    return found.outer * mean_over_refits(scores)


def _balanced_jaccard(table: np.ndarray, members: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(K, G), of clusters of pieces with groups of a refit's clusters. NaN for an empty cluster.

    ``table`` counts the samples by piece and by the refit's cluster.
    """
    counts, piece_sizes = table @ groups.T, table.sum(axis=1)
    drawn, sizes = members & (piece_sizes > 0), members @ piece_sizes
    parts = counts / np.maximum(piece_sizes, 1)[:, None]
    part_held = drawn @ parts / np.maximum(drawn.sum(axis=1, keepdims=True), 1)
    unions = sizes[:, None] + counts.sum(axis=0) - members @ counts
    return np.where(sizes[:, None] > 0, part_held * sizes[:, None] / np.maximum(unions, 1), np.nan)


@torch.no_grad()
def _neighbours(found: _Refitted) -> np.ndarray:
    """(n, count): each sample's nearest others, in the views' joint factors."""
    level = found.level
    task = level.task(found.refits.rows, None, level.options.seed, torch.device("cpu"))
    directions = task.informative.map(equalise_lengths)
    count = min(2 * len(level.pieces) + 5, _MOST_FACTORS)  # as in the search
    factors = factor_scores(directions, task.weights.values, count)
    return nearest(normalize(factors), TUNING.near_neighbours).numpy()


def _joins(labels: np.ndarray, neighbours: np.ndarray, k: int) -> Iterator[np.ndarray]:
    """Join the two groups of clusters that touch most, while any do. Each is a (k,) mask."""
    edges = cross_table(labels.repeat(neighbours.shape[1]), labels[neighbours].ravel(), (k, k))
    groups, volumes = np.eye(k, dtype=bool), edges.sum(axis=1)
    np.fill_diagonal(edges, 0)
    while True:
        smaller = volumes[:, None] <= volumes
        touch = np.where(smaller, edges / np.maximum(volumes, 1)[:, None], 0)
        first, second = np.unravel_index(touch.argmax(), touch.shape)
        if touch[first, second] < _TOUCHING:
            return
        groups[second] |= groups[first]
        volumes[second] += volumes[first]
        edges[second] += edges[first]
        edges[:, second] += edges[:, first]
        edges[first], edges[:, first], edges[second, second] = 0, 0, 0
        yield groups[second].copy()
