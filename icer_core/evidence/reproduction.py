"""Whether a model's clusters are found again in a cohort that it was not fitted to.

A model cuts any cohort into its clusters, and neighbours mostly fall on one side of any cut. So
shuffled labels are no null. Each null here is labelled anew, and a cluster must beat both:

1. It and its nearest cluster are one group. Each feature is shuffled among their samples, the model
   parts those into the same two sizes, and the in-group proportions are compared.
2. The cohort has groups, but not the model's. The centroids are rotated at random, much as in Kapp
   and Tibshirani (2007), and each is compared with the mean of the samples that it attracts.
"""

from dataclasses import replace
from itertools import compress

import numpy as np
from scipy import sparse, stats
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import normalize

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
_FEWEST_AXES = 10  # a narrower view has too few rotations that leave one direction alone
_BLOCK_ROWS = 500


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
    proportions = _in_group(points, own, 1)
    found: list[Reproduction] = [
        {
            "cluster": j,
            "size": int(sizes[j]),
            "in_group_proportion": float(proportions[j]) if j in judged else None,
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
    pairs = [
        (min(j, other), max(j, other)) for j, other in zip(judged.tolist(), nearest, strict=True)
    ]
    tests = {pair: _test_pair(model, prepared, rows, own, pair, rng) for pair in sorted({*pairs})}
    apart = np.array([tests[pair] for pair in pairs])
    by_whom = np.where(_is_central(model)[judged], nearest, judged)
    alike = _test_profiles(model, prepared, rows, rng)[by_whom]
    p_values = np.maximum(apart, alike)
    for i, q_value in enumerate(stats.false_discovery_control(p_values).tolist()):
        row, fault = found[judged[i]], NOT_APART if apart[i] >= alike[i] else OTHER_PROFILE
        row["nearest"], row["p_value"] = nearest[i], float(p_values[i])
        row["q_value"], row["reproduces"] = q_value, q_value <= SIGNIFICANT
        row["note"] = None if row["reproduces"] else fault
    return found


def _points(model: Model, prepared: Prepared, rows: np.ndarray) -> np.ndarray:
    """The used views side by side, centred, in rows of length 1. A missing view is at its mean.

    So neighbours go by correlation, as in Kapp and Tibshirani. By distance, the samples with few
    views or small values would be everyone's neighbours.
    """
    views, mask = take_samples(prepared, rows, model.predictor.used).on_host()
    views = _weighted(model, views)
    for view, seen in zip(views, mask.T, strict=True):
        view[seen] -= view.sum(axis=0) / max(seen.sum(), 1)
    return normalize(np.hstack(views))


def _weighted(model: Model, views: list[np.ndarray]) -> list[np.ndarray]:
    """Copies in which a view counts by the model's weight for it, whatever its width."""
    weights = model.predictor.root.network.trust.tolist()
    return [
        (x * (weight / x.shape[1]) ** 0.5).astype(np.float32)
        for x, weight in zip(views, weights, strict=True)
    ]


def _in_group(points: np.ndarray, labels: np.ndarray, n_neighbours: int) -> np.ndarray:
    """By label, the share of its samples' nearest neighbours that have it too."""
    shares = np.empty(len(labels))
    for start in range(0, len(labels), _BLOCK_ROWS):
        rows = np.arange(start, min(start + _BLOCK_ROWS, len(labels)))
        distances = -points[rows] @ points.T
        distances[np.arange(len(rows)), rows] = np.inf
        neighbours = distances.argpartition(n_neighbours - 1, axis=1)[:, :n_neighbours]
        shares[rows] = (labels[neighbours] == labels[rows, None]).mean(axis=1)
    return np.bincount(labels, shares) / np.bincount(labels).clip(1)


def _nearest_clusters(points: np.ndarray, labels: np.ndarray, clusters: np.ndarray) -> list[int]:
    """For each of these clusters, the other whose mean lies nearest to its own."""
    distances = euclidean_distances([points[labels == j].mean(axis=0) for j in clusters])
    np.fill_diagonal(distances, np.inf)
    return clusters[distances.argmin(axis=1)].tolist()


def _test_pair(
    model: Model,
    prepared: Prepared,
    rows: np.ndarray,
    labels: np.ndarray,
    pair: tuple[int, int],
    rng: np.random.Generator,
) -> float:
    """The p-value that two clusters hold together no better than if they were one."""
    sides = [np.flatnonzero(labels == j) for j in pair]
    sizes = np.array([len(side) for side in sides])
    fraction = max(_PAIR_SAMPLES / sizes.sum(), _FEWEST_ON_SIDE / sizes.min())
    kept = np.minimum(np.ceil(fraction * sizes).astype(int), _MOST_ON_SIDE)
    places = np.sort(np.concatenate([side[:n] for side, n in zip(sides, kept, strict=True)]))
    some, members = prepared.take(rows[places]), (labels[places] == pair[0]).astype(int)
    n, n_members = len(places), int(members.sum())
    everyone, n_neighbours = np.arange(n), min(_NEIGHBOURS, n_members - 1, n - n_members - 1)
    observed = _in_group(_points(model, some, everyone), members, n_neighbours).mean()

    shuffles, odds = [], []
    for _ in range(_SHUFFLES):
        shuffled = _shuffled(some, rng)
        shuffles.append(_points(model, shuffled, everyone))
        logs = np.log(model.predictor.probabilities(shuffled)[:, pair].clip(1e-30))
        odds.append(np.nan_to_num(logs[:, 0] - logs[:, 1]))  # NaN in a dropped cluster
    pool, pooled_odds, n_as_high = np.vstack(shuffles), np.concatenate(odds), 0
    for n_drawn in range(1, _DRAWS + 1):
        drawn = rng.integers(_SHUFFLES, size=n) * n + everyone
        chosen = np.zeros(n, int)
        chosen[np.argsort(-pooled_odds[drawn])[:n_members]] = 1
        n_as_high += int(_in_group(pool[drawn], chosen, n_neighbours).mean() >= observed)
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
    levels, null = _level_axes(model, centroids), np.empty((_DRAWS, *observed.shape))
    for draw in null:
        rotated = [_rotated(x, level, rng) for x, level in zip(centroids, levels, strict=True)]
        draw[:] = _resemblance(values, seen, rotated, belongs)
    p_values = (1 + (null >= observed).sum(axis=0)) / (1 + np.isfinite(null).sum(axis=0))
    return np.where(np.isnan(observed[0]), 1, np.minimum(2 * p_values.min(axis=0), 1))


def _is_central(model: Model) -> np.ndarray:
    """(K,): a cluster amid the others has no profile of its own, and goes by its nearest one's."""
    views, clusters = _centroids(model)
    centroids = np.hstack(views)
    centres = np.array([centroids[clusters == j].mean(axis=0) for j in np.unique(clusters)])
    offsets = np.linalg.norm(centres - centres.mean(axis=0), axis=1)
    return offsets < np.median(offsets) / 2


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


def _level_axes(model: Model, centroids: list[np.ndarray]) -> list[np.ndarray]:
    """By used view, the direction in which all features rise together, or zeros for none.

    Real samples differ in their overall level, which shows even if every feature has another's
    name. So the rotations leave it alone, unless it is most of what sets the clusters apart.
    """
    axes = [
        normalize([own.scale @ own.components])[0]
        for own in compress(model.preparations, model.predictor.used)
    ]
    along = sum((x @ axis).var() for x, axis in zip(centroids, axes, strict=True))
    is_most = along > sum(x.var(axis=0).sum() for x in centroids) / 2
    return [np.zeros_like(x) if is_most or len(x) < _FEWEST_AXES else x for x in axes]


def _rotated(centroids: np.ndarray, axis: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """About this axis. Only the space that they span is turned, which is quicker and the same."""
    along = np.outer(centroids @ axis, axis)
    coordinates = np.linalg.qr((centroids - along).T, mode="r")
    random = rng.standard_normal((len(axis), len(coordinates)))
    axes, triangle = np.linalg.qr(random - np.outer(axis, axis @ random))
    return (along + (axes * np.sign(triangle.diagonal()) @ coordinates).T).astype(np.float32)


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
