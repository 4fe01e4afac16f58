"""Batches whose removal may have removed classes of sample.

A batch's shift can be told from a class only if the batch holds several groups that other batches
hold too, since those then line up. A batch that is all of one kind is moved onto the others,
whatever made it differ.
"""

from copy import copy
from typing import NamedTuple

import numpy as np
import pandas as pd

from icer_core.answers.colouring import FEWEST_ALIKE
from icer_core.answers.predictor import Predictor
from icer_core.data.groups import batches_of
from icer_core.data.prepared import Corrections, Prepared
from icer_core.reports import ConfoundedBatch

_SAMPLES_IN_ALL, _FEWEST_DRAWN = 5000, 100
_FEWEST_SAMPLES = 10  # a smaller batch may be of one kind by chance
_CLASS_SHIFT = 2.0  # in standard deviations. Groups that lie closer show as one
_CHANCE_MARGIN = 1.25  # over the usual squared gap between the means of two random groups
_NATURAL = 4  # times the variance along a random direction, which a technical shift would take
_ONE_KIND = 6.0  # the width of two groups 4.5 deviations apart. A cloud cut in two reaches 5
_WIDER = 2.5  # where the other samples are this much wider, they hold groups that a batch lacks
_OWN_CLUSTER = 2 / 3  # of a batch and of a cluster, for the two to count as the same samples


class _Shift(NamedTuple):
    """How far a batch was moved against the others, in standard deviations of the samples.

    It is ``like_class`` if it lies along a direction in which samples of one batch differ most.
    """

    size: float
    like_class: bool


def find_confounded(
    prepared: Prepared, labels: np.ndarray, predictor: Predictor, has_structure: bool
) -> list[ConfoundedBatch]:
    """The batches that were moved far, and hold no clear groups.

    Faint clusters are no clear groups either. So it takes a further sign: no batch
    ``has_structure`` within it, the shift looks like that of a class, or other batches hold clear
    groups or are one.
    """
    groups = batches_of(prepared.dataset)
    if groups is None or prepared.corrections is None:
        return []
    codes = np.where(labels >= 0, groups.codes, -1)
    present = np.unique(codes[codes >= 0]).tolist()
    if len(present) < 2:
        return []
    rng, most = np.random.default_rng(0), max(_SAMPLES_IN_ALL // len(present), _FEWEST_DRAWN)
    rows = np.concatenate([rng.permutation(np.flatnonzero(codes == b))[:most] for b in present])
    used = np.flatnonzero(predictor.used).tolist()
    shifts = _shifts(prepared, prepared.corrections, rows, used)
    kept = [b for b in present if _has_own_cluster(labels, codes == b)]

    found: list[ConfoundedBatch] = []
    for b in present:
        members = codes == b
        if shifts[b].size < _CLASS_SHIFT or members.sum() < FEWEST_ALIKE:
            continue
        if has_structure:
            # Known labels give a class its cluster even if nothing is left of it.
            if members.sum() < _FEWEST_SAMPLES or (b in kept and prepared.known is None):
                continue
            own, others = _widths(prepared, predictor, rows, members[rows])
            if own > _ONE_KIND or not (shifts[b].like_class or kept or others > _WIDER * own):
                continue
        found.append(
            {"batch": groups.names[b], "size": int(members.sum()), "shift": shifts[b].size}
        )
    return found


def centre_batches(prepared: Prepared, batch: np.ndarray) -> Prepared:
    """With only the differences within batches left.

    Centring pushes the samples of a small batch apart in every view alike, which would pass for
    agreement. So each batch gets a mean again, of the size that chance would give it.
    """
    centred, rng = copy(prepared), np.random.default_rng(0)
    centred.observed = []
    for points, seen in zip(prepared.observed, prepared.mask.T, strict=True):
        _, own, sizes = np.unique(batch[seen], return_inverse=True, return_counts=True)
        rest = points - pd.DataFrame(points).groupby(own).transform("mean").to_numpy()
        means = (
            rest[rng.permutation(len(rest))[: len(sizes)]] / np.sqrt((sizes - 1).clip(1))[:, None]
        )
        centred.observed.append((rest + means[own]).astype(np.float32))
    return centred


def _has_own_cluster(labels: np.ndarray, members: np.ndarray) -> bool:
    """Then the difference was not removed, and the associations show it."""
    cluster = labels == np.bincount(labels[members]).argmax()
    both = (cluster & members).sum()
    return bool(both > _OWN_CLUSTER * max(cluster.sum(), members.sum()))


def _widths(
    prepared: Prepared, predictor: Predictor, rows: np.ndarray, members: np.ndarray
) -> tuple[float, float]:
    """The variance of the ``members`` and of the other ``rows``, where that within a cluster is 1.

    Each is taken along its widest direction among those that part the clusters, in the view in
    which it is largest. The members are infinitely wide if no view has enough of both to tell.
    """
    widths = []
    for v, density in zip(
        np.flatnonzero(predictor.used).tolist(), predictor.densities, strict=True
    ):
        own = members[prepared.mask[rows, v]]
        if min(own.sum(), (~own).sum()) >= _FEWEST_SAMPLES:
            axes = np.linalg.qr((density.means[1:] - density.means[0]).T)[0]
            points = prepared.view(v, rows) @ density.whitening @ axes
            parts = (points[x] - points[x].mean(axis=0) for x in (own, ~own))
            widths.append([np.linalg.norm(x, 2) ** 2 / (len(x) - 1) for x in parts])
    if not widths:
        return np.inf, 0.0
    own_width, others_width = np.max(widths, axis=0).tolist()
    return own_width, others_width


def _shifts(
    prepared: Prepared, corrections: Corrections, rows: np.ndarray, used: list[int]
) -> list[_Shift]:
    """For each batch, in the view in which it was moved furthest."""
    shifts = [_Shift(0.0, False)] * (corrections.batch.max() + 1)
    for v in used:
        preparation, effects = prepared.preparations[v], corrections.effects[v]
        batch = corrections.batch[rows[prepared.mask[rows, v]]]
        if len(np.unique(batch)) < 2 or not preparation.gain.all():
            continue
        sizes, axes = np.bincount(batch, minlength=len(effects.shifts)), preparation.components
        covariance = np.atleast_2d(np.cov((prepared.view(v, rows) / preparation.gain).T))
        # What the axes leave out is taken to be alike in all directions.
        n_features, rest = len(axes), 0.0
        moves = effects.shifts @ axes.T
        if effects.offsets.shape[1]:
            moves += effects.offsets * preparation.scale
            rest = prepared.measure(v, rows).across.mean()
        total, weighted = np.trace(covariance) + rest, sizes @ moves
        for b in np.flatnonzero(sizes).tolist():
            n_others = len(batch) - sizes[b]
            move = moves[b] - (weighted - sizes[b] * moves[b]) / n_others
            if not (square := move @ move):
                continue
            along = move @ axes
            across = max(square - along @ along, 0) * rest / max(n_features - len(along), 1)
            variance = max((along @ covariance @ along + across) / square, 1e-9)
            by_chance = total * (1 / sizes[b] + 1 / n_others)
            size = float(np.sqrt(max(square - _CHANCE_MARGIN * by_chance, 0) / variance))
            like_class = size >= _CLASS_SHIFT and variance > _NATURAL * total / n_features
            shifts[b] = _Shift(max(shifts[b].size, size), shifts[b].like_class or bool(like_class))
    return shifts
