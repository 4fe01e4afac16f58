"""Estimates of a missing view from the sample's other views, in the input's own units.

The estimate is the mean of the clusters that the other views point to, plus a ridge regression on
how those views depart from their own means. The network has seen every training sample, so it is
kept out: with it, the error on held-out rows would flatter.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import special

from icer_core.data.rows import Matrix, stored_values
from icer_core.network.samples import take_samples
from icer_core.preparation.blocks import in_blocks
from icer_core.preparation.kinds import column_means
from icer_core.preparation.prepared import Prepared
from icer_core.preparation.reduction import Preparation
from icer_core.search.mixture import ViewDensity

_SOURCE_AXES = 256  # over all other views together
_PENALTIES = np.logspace(-4, 2, 13)


@dataclass(frozen=True, eq=False)
class ViewImputer:
    """One view's part. Its prepared rows have w axes, and a matrix with w + 1 rows is affine.

    Attributes
    ----------
    means : (K, w) the clusters' means.
    discriminant : (w + 1, K) gives the view's evidence for each cluster.
    regression : (F, w) from the other views' departures to this one's.
    decoder : (w + 1, d) from prepared rows back to the input's units.
    bounds : (2, d) the least and the greatest value of each feature.
    """

    means: np.ndarray
    discriminant: np.ndarray
    regression: np.ndarray
    decoder: np.ndarray
    bounds: np.ndarray

    def decode(self, prepared: np.ndarray) -> np.ndarray:
        values = _affine(prepared) @ self.decoder
        return np.clip(values, *self.bounds, out=values)


def to_estimate(preparation: Preparation, rows: Matrix) -> Matrix:
    """What the estimates of these rows aim at: a copy with no gap, at the usual depth."""
    units = preparation.units
    values = units.levelled(rows) if units.depth else units.with_gaps(rows)
    if not isinstance(values, np.ndarray):
        np.nan_to_num(values.data, copy=False)
        return values
    fill = column_means(values)
    if units.limit:
        faintest = units.limit.faintest(values)
        fill = np.where((units.limit.below > 0) & ~np.isnan(faintest), faintest, fill)
    np.copyto(values, fill, "same_kind", np.isnan(values))
    return values


def complete_view(imputers: list[ViewImputer], prepared: Prepared, v: int) -> np.ndarray:
    """View ``v`` as (N, d): given values as they are, and estimates for the rest."""
    complete = np.empty((len(prepared.mask), prepared.preparations[v].n_features), np.float32)
    for part in in_blocks(complete):
        rows = np.arange(part.start, part.stop)
        complete[part] = np.nan
        if not len(rows := rows[prepared.mask[rows].any(axis=1)]):
            continue
        views, mask = take_samples(prepared, rows).on_host()
        if not (seen := mask[:, v]).all():
            complete[rows[~seen]] = estimate(imputers, [x[~seen] for x in views], mask[~seen], v)
        if seen.any():
            guess = typical(imputers, [x[seen] for x in views], mask[seen], v)
            complete[rows[seen]] = _with_no_gap(imputers[v], prepared, v, rows, guess)
    return complete


def _with_no_gap(
    imputer: ViewImputer, prepared: Prepared, v: int, rows: np.ndarray, guess: np.ndarray
) -> np.ndarray:
    """In a wide view, the row's other features correct the first ``guess``."""
    preparation, original = prepared.preparations[v], prepared.original(v, rows)
    units, given = preparation.units, preparation.units.with_gaps(original)
    if not len(units.lacking) and not np.isnan(stored_values(given)).any():
        return given if isinstance(given, np.ndarray) else given.toarray()
    if not isinstance(given, np.ndarray):
        given = given.toarray()
        given[:, units.lacking] = np.nan
    empty = np.isnan(given)
    first = np.where(empty, units.at_level_of(given, guess), given)
    whole = preparation.without(units.lacking[:0])
    estimates = imputer.decode(whole.apply(first, prepared.correction(v, rows)))
    if units.limit:  # no more can be said of a value below detection than the lowest one measured
        held = [block.held for block in units.blocks(given) if block.held is not None]
        are_low = np.vstack(held) & empty
        estimates = np.where(are_low, units.limit.faintest(imputer.bounds), estimates)
    return np.where(empty, units.at_level_of(given, estimates), given)


def fit_imputers(
    views: list[np.ndarray], mask: np.ndarray, members: np.ndarray, originals: list[Matrix]
) -> list[ViewImputer]:
    """``originals[v]`` holds ``to_estimate`` of the rows of the prepared ``views[v]``."""
    means, discriminants = zip(
        *(_discriminant(x[seen], members[seen]) for x, seen in zip(views, mask.T, strict=True)),
        strict=True,
    )
    imputers = []
    for v, (view, seen) in enumerate(zip(views, mask.T, strict=True)):
        rows = seen & (mask.sum(axis=1) > 1)
        others = [x[rows] for x in views], mask[rows]
        clusters, departures = _sources(*others, v, [*means], [*discriminants])
        regression = _ridge(departures, view[rows] - clusters @ means[v])
        decoding = fit_decoder(inverse_of(view[seen]), originals[v])
        imputers.append(ViewImputer(means[v], discriminants[v], regression, *decoding))
    return imputers


def estimate(
    imputers: list[ViewImputer], views: list[np.ndarray], mask: np.ndarray, target: int
) -> np.ndarray:
    """(n, d): view ``target`` of each sample, from its other views alone."""
    return imputers[target].decode(estimate_prepared(imputers, views, mask, target))


def estimate_prepared(
    imputers: list[ViewImputer], views: list[np.ndarray], mask: np.ndarray, target: int
) -> np.ndarray:
    """(n, w): the same before it is decoded."""
    means, discriminants = [i.means for i in imputers], [i.discriminant for i in imputers]
    clusters, departures = _sources(views, mask, target, means, discriminants)
    return clusters @ imputers[target].means + departures @ imputers[target].regression


def typical(
    imputers: list[ViewImputer], views: list[np.ndarray], mask: np.ndarray, target: int
) -> np.ndarray:
    """(n, d): view ``target`` as the mean of the clusters that all of a sample's views point to."""
    clusters = _clusters(views, mask, [*range(len(views))], [i.discriminant for i in imputers])[0]
    return imputers[target].decode(clusters @ imputers[target].means)


def _clusters(
    views: list[np.ndarray], mask: np.ndarray, asked: list[int], discriminants: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """(n, K) cluster probabilities from the ``asked`` views, and the weight of each of those."""
    present = mask[:, asked].astype(np.float32)
    # Views are far from independent, so several count for less than their sum.
    weights = present / np.sqrt(np.maximum(present.sum(axis=1, keepdims=True), 1))
    evidence = np.zeros((len(mask), discriminants[0].shape[1]), np.float32)
    for v, weight in zip(asked, weights.T, strict=True):
        evidence += weight[:, None] * (_affine(views[v]) @ discriminants[v])
    # The floor keeps out denormal numbers, which are slow.
    evidence = np.maximum(evidence - evidence.max(axis=1, keepdims=True), -30)
    return special.softmax(evidence, axis=1), weights


def _sources(
    views: list[np.ndarray],
    mask: np.ndarray,
    target: int,
    means: list[np.ndarray],
    discriminants: list[np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """What the other views say: (n, K) cluster probabilities, and (n, F) departures from them."""
    others = [v for v in range(len(views)) if v != target]
    clusters, weights = _clusters(views, mask, others, discriminants)
    axes = slice(_SOURCE_AXES // max(len(others), 1))
    departures = [
        weight[:, None] * (views[v][:, axes] - clusters @ means[v][:, axes])
        for v, weight in zip(others, weights.T, strict=True)
    ]
    return clusters, np.hstack([*departures, clusters])


def _discriminant(rows: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The clusters' means, and linear discriminant analysis with their sizes as the prior."""
    density = ViewDensity.fit(torch.from_numpy(rows), torch.from_numpy(members.T))
    means = members.T @ rows / density.sizes[:, None]
    slopes = density.whitening @ density.means.T
    offsets = np.log(density.sizes) - np.square(density.means).sum(axis=1) / 2
    return means, np.vstack([slopes, offsets])


def _ridge(features: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Ridge regression, with each target's penalty chosen by generalised cross-validation."""
    n = len(features)
    features, targets = features.astype(np.float64), targets.astype(np.float64)
    spectrum, axes = np.linalg.eigh(features.T @ features)
    moments = axes.T @ (features.T @ targets)
    inverses = 1 / (spectrum + max(n, 1) * _PENALTIES[:, None])
    errors = (targets**2).sum(axis=0) - (inverses * (2 - inverses * spectrum)) @ moments**2
    freedom = np.maximum(n - 1.4 * inverses @ spectrum, 1e-6)  # 1.4 guards against too little
    best = (np.maximum(errors, 1e-12) / freedom[:, None] ** 2).argmin(axis=0)
    return (axes @ (moments * inverses[best].T)).astype(np.float32)


def inverse_of(prepared: np.ndarray) -> np.ndarray:
    return np.linalg.pinv(_affine(prepared).astype(np.float64), rcond=1e-4).astype(np.float32)


def fit_decoder(inverse: np.ndarray, original: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """A least-squares map undoes every kind's transform alike, and keeps each feature's mean."""
    bounds = [original.min(axis=0), original.max(axis=0)]
    dense = [b if isinstance(b, np.ndarray) else b.toarray() for b in bounds]
    return np.ascontiguousarray(inverse @ original), np.vstack(dense)


def _affine(rows: np.ndarray) -> np.ndarray:
    return np.pad(rows, ((0, 0), (0, 1)), constant_values=1)
