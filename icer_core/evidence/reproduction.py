"""Whether a model's clusters are found again in a cohort that it was not fitted to.

A model cuts any cohort into its clusters, and neighbours mostly fall on one side of any cut. So
shuffled labels are no null. Each null here is labelled anew, and a cluster must beat both:

1. It and its nearest cluster are one group. Each feature is shuffled among their samples, the model
   parts those into the same two sizes, and the in-group proportions are compared.
2. The cohort has groups, but not the model's. The centroids are rotated at random, much as in Kapp
   and Tibshirani (2007), and each is compared with the mean of the samples that it attracts.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from icer_core.data.rows import Matrix
from icer_core.evidence.verdict import FEWEST_JUDGED
from icer_core.model.fitted import Model
from icer_core.model.predicting.edited import EditedPredictor
from icer_core.model.refit import bounded_rows
from icer_core.network.samples import take_samples
from icer_core.preparation.prepared import Prepared
from icer_core.reports.cohorts import (
    ALONE,
    NOT_APART,
    OTHER_PROFILE,
    SIGNIFICANT,
    TOO_FEW,
    Reproduction,
)

_DRAWS = 499  # of each null
_ENOUGH = 25  # draws as high as the cohort, after which p is plainly large (Besag and Clifford)
# A shuffled cohort must be prepared, which is slow. So a draw takes each sample from one of a few.
_SHUFFLES = 16
_NEIGHBOURS = 10  # in the test, since a single one is too noisy for a small cohort
# A pair is thinned to this many samples, but so that each side keeps between the other two.
_PAIR_SAMPLES, _FEWEST_ON_SIDE, _MOST_ON_SIDE = 200, 20, 400
_FEWEST_IN_BATCH = 5  # the samples of smaller batches are shuffled together
_BLOCK_ROWS = 500


class _Points(NamedTuple):
    """The used views side by side, and each sample's squared length.

    A missing view counts as a random sample's would on average. A mean over the shared views would
    make those samples the nearest that share only one, and a poor one.
    """

    values: np.ndarray
    squares: np.ndarray

    def take(self, rows: np.ndarray) -> "_Points":
        return _Points(self.values[rows], self.squares[rows])

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """Squared, from these samples to all. None is its own neighbour."""
        found = self.squares[rows, None] + self.squares - 2 * self.values[rows] @ self.values.T
        found[np.arange(len(rows)), rows] = np.inf
        return found


def measure_reproduction(
    model: Model, prepared: Prepared, labels: np.ndarray
) -> list[Reproduction]:
    """``labels`` are the model's for these samples, of which a bounded number take part."""
    k, seed = model.predictor.n_clusters, model.options.seed
    rng = np.random.default_rng([seed, 9])
    rows = bounded_rows(prepared, labels, k, model.predictor.used, seed)
    points, own = _points(model, prepared, rows), labels[rows]
    sizes = np.bincount(labels[labels >= 0], minlength=k)
    judged = np.flatnonzero(np.bincount(own, minlength=k) >= FEWEST_JUDGED)
    found: list[Reproduction] = [
        {
            "cluster": j,
            "size": int(sizes[j]),
            "in_group_proportion": _in_group(points, own == j, 1) if j in judged else None,
            "nearest": None,
            "p_value": None,
            "q_value": None,
            "reproduces": None,
            "note": ALONE if j in judged else TOO_FEW,
        }
        for j in range(k)
    ]
    if len(judged) < 2:
        return found

    nearest = _nearest_clusters(points, own, judged)
    apart = np.array(
        [
            _test_pair(model, prepared, rows, own, pair, rng)
            for pair in zip(judged, nearest, strict=True)
        ]
    )
    alike = _test_profiles(model, prepared, rows, rng)[judged]
    p_values = np.maximum(apart, alike)
    for i, q_value in enumerate(stats.false_discovery_control(p_values).tolist()):
        row, fault = found[judged[i]], NOT_APART if apart[i] >= alike[i] else OTHER_PROFILE
        row["nearest"], row["p_value"] = int(nearest[i]), float(p_values[i])
        row["q_value"], row["reproduces"] = q_value, q_value <= SIGNIFICANT
        row["note"] = None if row["reproduces"] else fault
    return found


def _points(model: Model, prepared: Prepared, rows: np.ndarray) -> _Points:
    views, mask = take_samples(prepared, rows, model.predictor.used).on_host()
    views, squares = _weighted(model, views), np.zeros(len(rows), np.float32)
    for view, seen in zip(views, mask.T, strict=True):
        if seen.any():
            view[seen] -= view[seen].mean(axis=0)
            own = np.square(view).sum(axis=1)
            squares += np.where(seen, own, own[seen].mean())
    return _Points(np.hstack(views), squares)


def _weighted(model: Model, views: list[np.ndarray]) -> list[np.ndarray]:
    """Copies in which a view counts by the model's weight for it, whatever its width."""
    weights = model.predictor.root.network.trust.tolist()
    return [
        (x * (weight / x.shape[1]) ** 0.5).astype(np.float32)
        for x, weight in zip(views, weights, strict=True)
    ]


def _in_group(points: _Points, members: np.ndarray, n_neighbours: int) -> float:
    """The share of the members' nearest neighbours that are members too."""
    rows, n_inside = np.flatnonzero(members), 0
    for start in range(0, len(rows), _BLOCK_ROWS):
        distances = points.distances(rows[start : start + _BLOCK_ROWS])
        neighbours = distances.argpartition(n_neighbours - 1, axis=1)[:, :n_neighbours]
        n_inside += int(members[neighbours].sum())
    return n_inside / (len(rows) * n_neighbours)


def _nearest_clusters(points: _Points, labels: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """For each of these clusters, the other whose samples lie nearest to its own, on average."""
    nearest, sizes = [], np.bincount(labels)[clusters]
    for j in clusters:
        distances = points.distances(np.flatnonzero(labels == j)[:_BLOCK_ROWS])
        means = np.bincount(labels, distances.mean(axis=0))[clusters] / sizes
        nearest.append(clusters[np.where(clusters == j, np.inf, means).argmin()])
    return np.array(nearest)


def _test_pair(
    model: Model,
    prepared: Prepared,
    rows: np.ndarray,
    labels: np.ndarray,
    pair: tuple[int, int],
    rng: np.random.Generator,
) -> float:
    """The p-value that the first cluster holds together no better than if the two were one."""
    sides = [np.flatnonzero(labels == j) for j in pair]
    sizes = np.array([len(side) for side in sides])
    fraction = max(_PAIR_SAMPLES / sizes.sum(), _FEWEST_ON_SIDE / sizes.min())
    kept = np.minimum(np.ceil(fraction * sizes).astype(int), _MOST_ON_SIDE)
    places = np.sort(np.concatenate([side[:n] for side, n in zip(sides, kept, strict=True)]))
    some, members = prepared.take(rows[places]), labels[places] == pair[0]
    n, n_members = len(places), int(members.sum())
    everyone, n_neighbours = np.arange(n), min(_NEIGHBOURS, n_members - 1)
    observed = _in_group(_points(model, some, everyone), members, n_neighbours)

    shuffles, odds = [], []
    for _ in range(_SHUFFLES):
        shuffled = _shuffled(some, rng)
        shuffles.append(_points(model, shuffled, everyone))
        logs = np.log(model.predictor.probabilities(shuffled)[:, pair].clip(1e-30))
        odds.append(np.nan_to_num(logs[:, 0] - logs[:, 1]))  # NaN in a dropped cluster
    pool = _Points(*map(np.concatenate, zip(*shuffles, strict=True)))
    pooled_odds, n_as_high = np.concatenate(odds), 0
    for n_drawn in range(1, _DRAWS + 1):
        drawn = rng.integers(_SHUFFLES, size=n) * n + everyone
        chosen = np.zeros(n, bool)
        chosen[np.argsort(-pooled_odds[drawn])[:n_members]] = True
        n_as_high += _in_group(pool.take(drawn), chosen, n_neighbours) >= observed
        if n_as_high == _ENOUGH:
            return n_as_high / n_drawn
    return (1 + n_as_high) / (1 + _DRAWS)


def _shuffled(prepared: Prepared, rng: np.random.Generator) -> Prepared:
    """With each feature shuffled on its own, among the samples of one batch that have its view."""
    batches = np.zeros(len(prepared.mask), int)
    if prepared.corrections and prepared.corrections.design.levels:
        codes = prepared.corrections.design.codes
        _, batches, sizes = np.unique(codes, axis=0, return_inverse=True, return_counts=True)
        batches = np.where(sizes[batches] < _FEWEST_IN_BATCH, -1, batches)
    observed = [
        _shuffle_columns(rows, batches[seen], rng)
        for rows, seen in zip(prepared.dataset.observed, prepared.mask.T, strict=True)
    ]
    dataset = replace(prepared.dataset, observed=observed)
    return Prepared(dataset, prepared.preparations, prepared.corrections)


def _shuffle_columns(rows: Matrix, batches: np.ndarray, rng: np.random.Generator) -> Matrix:
    groups = [rng.permutation(np.flatnonzero(batches == batch)) for batch in np.unique(batches)]
    if isinstance(rows, np.ndarray):
        shuffled = np.empty_like(rows)
        for group in groups:
            shuffled[group] = rng.permuted(rows[group], axis=0)
        return shuffled
    # Each column of a sparse view moves round the group by a number of places of its own.
    entries = rows.tocoo()
    moved, place = entries.row.copy(), np.zeros(len(batches), int)
    for group in groups:
        place[group] = np.arange(len(group))
        own = batches[entries.row] == batches[group[0]]
        steps = rng.integers(len(group), size=rows.shape[1])[entries.col[own]]
        moved[own] = group[(place[entries.row[own]] + steps) % len(group)]
    return sparse.csr_array((entries.data, (moved, entries.col)), shape=rows.shape)


def _test_profiles(
    model: Model, prepared: Prepared, rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(K,): the p-value that each cluster's centroid suits the cohort no better than others would.

    Many clusters in few dimensions show in the direction, and faint ones in the length. Either may
    count, at the price of twice its p-value.
    """
    views, mask = take_samples(prepared, rows, model.predictor.used).on_host()
    values, seen = np.hstack(_weighted(model, views)), mask.astype(np.float32)
    centroids, clusters = _centroids(model)
    belongs = clusters == np.arange(model.predictor.n_clusters)[:, None]
    observed = _resemblance(values, seen, centroids, belongs)
    null = np.array(
        [
            _resemblance(values, seen, [_rotated(x, rng) for x in centroids], belongs)
            for _ in range(_DRAWS)
        ]
    )
    p_values = (1 + (null >= observed).sum(axis=0)) / (1 + np.isfinite(null).sum(axis=0))
    return np.where(np.isnan(observed[0]), 1, np.minimum(2 * p_values.min(axis=0), 1))


def _centroids(model: Model) -> tuple[list[np.ndarray], np.ndarray]:
    """By used view, and the cluster of each. A merged cluster has one for each of its parts."""
    predictor = model.predictor
    mixtures, clusters = [predictor.root.densities], np.arange(predictor.n_clusters)
    if isinstance(predictor, EditedPredictor):
        mixtures += [split.densities for split in predictor.splits]
        clusters = predictor.clusters
    views = [
        np.vstack([density.unwhitened()[0] for density in own])[clusters >= 0]
        for own in zip(*mixtures, strict=True)
    ]
    return _weighted(model, views), clusters[clusters >= 0]


def _rotated(centroids: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Only the space that they span is turned, which is quicker than the whole and the same."""
    coordinates = np.linalg.qr(centroids.T, mode="r")
    axes, triangle = np.linalg.qr(rng.standard_normal((centroids.shape[1], len(coordinates))))
    return (axes * np.sign(triangle.diagonal()) @ coordinates).T.astype(np.float32)


def _resemblance(
    values: np.ndarray, seen: np.ndarray, centroids: list[np.ndarray], belongs: np.ndarray
) -> np.ndarray:
    """(2, K), once each sample has gone to its nearest centroid, and NaN for a cluster with none.

    A cluster's mean less that of the others is set beside the same for the centroids. The rows are
    their cosine, and the length of the first along the second.
    """
    squares = np.column_stack([np.square(x).sum(axis=1) for x in centroids])
    nearest = (seen @ squares.T - 2 * values @ np.hstack(centroids).T).argmin(axis=1)
    attracted = (nearest == np.arange(belongs.shape[1])[:, None]).astype(np.float32)
    edges = np.cumsum([x.shape[1] for x in centroids])[:-1]
    sums, counts = np.split(attracted @ values, edges, axis=1), (attracted @ seen).T
    in_cohort, in_model = [], []
    for own_sums, own_counts, own in zip(sums, counts, centroids, strict=True):
        inside, outside = (belongs @ own_counts)[:, None], (~belongs @ own_counts)[:, None]
        contrast = belongs / inside.clip(1) - ~belongs / outside.clip(1)
        contrast *= (inside > 0) & (outside > 0)
        in_cohort.append(contrast @ own_sums)
        in_model.append(contrast @ (own_counts[:, None] * own))
    found, expected = np.hstack(in_cohort), np.hstack(in_model)
    with np.errstate(invalid="ignore", divide="ignore"):
        length = (found * expected).sum(axis=1) / np.linalg.norm(expected, axis=1)
        return np.array([length / np.linalg.norm(found, axis=1), length])
