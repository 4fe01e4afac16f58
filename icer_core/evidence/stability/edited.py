"""How well the data supports clusters that were merged or split. No refit is told of the edits.

A refit with the edited number of clusters would not do. After a wrong merge it must join some pair,
and would blame clusters that nobody touched. It is also blind to what only a split's own features
show. So each cluster is sought where it was made:

- A part of a split is sought in refits of the split's samples. Any two halvings overlap much, so
  its index there is corrected for chance, as the ARI is. It is then multiplied by the index of
  those samples as a whole, one level up.
- Any other cluster is sought in refits of all samples that were not dropped, with the fit's number
  of clusters and with the splits' parts added. The better of the two counts.
- A merged cluster may also come back as several of a refit's clusters that belong together. Its
  pieces count alike, or a large one could hide that a small one lies far off.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from icer_core.equations.partitions import cross_table
from icer_core.evidence.stability.joins import find_neighbours, join_clusters
from icer_core.evidence.stability.refits import Refits, mean_over_refits, refit_parts
from icer_core.model.editing.replay import split_levels, whole_level
from icer_core.model.fitted import Model
from icer_core.model.predicting.edited import EditedPredictor
from icer_core.model.refit import Level
from icer_core.preparation.prepared import Prepared

# A refit shares 70% of its samples with the split, and so their noise. The halves of a round blob
# of few dimensions come back by this much of the way from chance to 1.
_SHARED_NOISE = 0.4


class _Refitted(NamedTuple):
    """A level's refits. ``outer`` is how well its samples come back together one level up."""

    level: Level
    refits: Refits
    is_split: bool = False
    outer: float = 1.0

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
        done.append(_Refitted(level, refit_parts(level, device, n_refits, report)))
    for level in splits:
        rows = level.rows[level.labels >= 0]
        outer = max(_together(found, rows) for found in holding(rows))
        refits = refit_parts(level, device, n_refits, report)
        done.append(_Refitted(level, refits, is_split=True, outer=outer))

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
    neighbours = find_neighbours(found.level, found.refits.rows) if n_merges else None
    scores = []
    for again in found.refits.labels:
        groups = np.eye(shape[1], dtype=bool)
        if neighbours is not None:
            groups = np.vstack([groups, *join_clusters(again, neighbours, shape[1])])
        table = cross_table(pieces[found.rows], again, shape)
        jaccard = _balanced_jaccard(table, members, groups)
        # A refit has a spare cluster for each merge, and may have spent it on any other cluster.
        jaccard[~is_merged, shape[1] + n_merges :] = 0
        # A join counts for a cluster only if each of the joined lies mostly in it.
        is_foreign = 2 * (members @ table) < table.sum(axis=0)
        jaccard[:, shape[1] :] *= ~(is_foreign @ groups[shape[1] :].T)
        best = jaccard.max(axis=1)
        if found.is_split:
            chance = _chance(table, members, found.level)
            best = (best - chance) / np.maximum(1 - chance, 1e-9)
        scores.append(best)
    return found.outer * mean_over_refits(scores).clip(0)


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


def _chance(table: np.ndarray, members: np.ndarray, level: Level) -> np.ndarray:
    """(K,): the index in a refit that fills clusters of the same sizes at random, or else by the
    samples' noise, if their views do not agree that there is more.
    """
    at_random = np.outer(table.sum(axis=1), table.sum(axis=0)) / max(table.sum(), 1)
    chance = _balanced_jaccard(at_random, members, np.eye(table.shape[1], dtype=bool)).max(axis=1)
    return chance if "related" in level.choice.checks else chance + _SHARED_NOISE * (1 - chance)
