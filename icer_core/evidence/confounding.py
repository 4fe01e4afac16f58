"""Batches whose removal may have removed classes of sample.

A batch's shift can be told from a class only if the batch holds several groups that other batches
hold too, since those then line up. A batch that is all of one kind is moved onto the others,
whatever made it differ. The low and the high values of a covariate are judged as two batches.
"""

from copy import copy
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, stats

from icer_core.evidence.colouring import FEWEST_ALIKE
from icer_core.model.predicting.predictor import Predictor
from icer_core.preparation.design import Design
from icer_core.preparation.prepared import Corrections, Prepared
from icer_core.reports.views import ConfoundedBatch

_SAMPLES_IN_ALL, _FEWEST_DRAWN = 5000, 100
_FEWEST_SAMPLES = 10  # a smaller batch may be of one kind by chance
_OFTEN = 1 / 3  # of the batches. By chance, only a few look like a class
_CLASS_SHIFT = 2.0  # in standard deviations. Groups that lie closer show as one
_CHANCE_MARGIN = 1.25  # over the usual squared gap between the means of two random groups
_NATURAL_SHIFT = 1.0  # less is needed along a direction in which samples vary widely anyway
_NATURAL = 3  # times what chance and a technical shift, which takes a random direction, would give
_CLEAR_SHIFT = 4.5  # groups that lie this far apart do not overlap
_ONE_KIND = 1 + (_CLEAR_SHIFT / 2) ** 2  # the width of two such groups
_CLOUD = 5.0  # the width that one cloud reaches when it is cut into clusters
_WIDER = 2.5  # where the other samples are this much wider, they hold groups that a batch lacks
_LEADING_AXES = 3  # along which the largest classes lie
_ALONG = 0.1  # of a covariate's variance, which those axes must predict
_LEVEL = 0.05  # lenient, as it is small cohorts that lose classes, and it is only one of the signs
_TWO_PARTS = 0.85  # of a covariate's variance. The halves of an even spread explain 0.75
_OWN_CLUSTER = 2 / 3  # of a batch and of a cluster, for the two to count as the same samples


class _Shift(NamedTuple):
    """How far a batch was moved against the others, in standard deviations of the samples.

    It is ``like_class`` if the batch differed from the others as samples of one batch differ.
    """

    size: float
    like_class: bool

    @property
    def is_large(self) -> bool:
        return self.size >= (_NATURAL_SHIFT if self.like_class else _CLASS_SHIFT)


class _Spread(NamedTuple):
    """How the samples of one batch vary in a view of d features.

    Attributes
    ----------
    axes : (d, width) principal axes.
    covariance : (width, width) along those.
    rest : The variance that the axes leave out, which is taken to be alike in all directions.
    """

    axes: np.ndarray
    covariance: np.ndarray
    rest: float

    @property
    def total(self) -> float:
        return float(np.trace(self.covariance) + self.rest)

    def variance_along(self, gap: np.ndarray) -> float:
        along, square = gap @ self.axes, gap @ gap
        across = max(square - along @ along, 0) * self.rest / max(len(gap) - len(along), 1)
        return float(max((along @ self.covariance @ along + across) / square, 1e-9))

    def in_deviations(self, gap: np.ndarray, chance: float) -> float:
        """``chance`` times the samples' covariance is that of a gap between two random groups."""
        beyond_chance = max(gap @ gap - _CHANCE_MARGIN * chance * self.total, 0)
        return float(np.sqrt(beyond_chance / self.variance_along(gap)))

    def is_natural(self, gap: np.ndarray, chance: float) -> bool:
        """Whether the gap lies along the directions in which the samples vary most."""
        by_chance = chance * (self.covariance**2).sum() / (gap @ gap)
        return bool(self.variance_along(gap) > _NATURAL * (self.total / len(gap) + by_chance))

    def leans_on_leading_axes(self, gap: np.ndarray, chance: float) -> bool:
        """More than a random direction would, however far the gap also goes in one."""
        variances, turns = (x[..., -_LEADING_AXES:] for x in np.linalg.eigh(self.covariance))
        by_chance = chance * variances + gap @ gap / len(gap)
        statistic = (np.square(gap @ self.axes @ turns) / by_chance).sum()
        return bool(stats.chi2.sf(statistic, len(variances)) < _LEVEL)


class _Column(NamedTuple):
    """A term of the design as batches: their ``names``, and each sample's among them.

    ``weights`` is (B, L), and gives the batches' mean effects from the term's own. Where it
    ``is_continuous``, they are parts of one range, and no groups however far they were moved.
    """

    name: str
    names: list[str]
    codes: np.ndarray
    weights: sparse.csr_array
    is_continuous: bool = False


def find_confounded(
    prepared: Prepared, labels: np.ndarray, predictor: Predictor, has_structure: bool
) -> list[ConfoundedBatch]:
    """The batches that were moved far, and hold no clear groups.

    Faint clusters are no clear groups either. So it takes a further sign: no batch
    ``has_structure`` within it, the shift looks like that of a class, other batches hold clear
    groups or are one, or the batches were the only clear groups that the data had. For a covariate
    it is also a sign that it goes along with the ways in which the corrected samples differ most.
    """
    if prepared.corrections is None:
        return []
    design = prepared.corrections.design
    columns = [
        _Column(name, levels, codes, sparse.eye_array(len(levels), format="csr"))
        for (name, levels), codes in zip(design.levels.items(), design.codes.T, strict=True)
    ]
    columns += map(_low_and_high, design.covariate_names, design.filled.T)
    return [
        {
            "column": column.name,
            "covariate": column.name not in design.levels,
            "batch": column.names[b],
            "size": int((labels[column.codes == b] >= 0).sum()),
            "shift": shift,
        }
        for column in columns
        for b, shift in _confounded_in(column, prepared, labels, predictor, has_structure).items()
    ]


def _low_and_high(name: str, values: np.ndarray) -> _Column:
    """Cut where the two parts differ most, which is between two kinds of sample if they do."""
    ordered = np.sort(values)
    counts = np.arange(1, len(values))
    sums = np.cumsum(ordered - ordered.mean())[:-1]
    between = sums**2 / (counts * (len(values) - counts))
    codes = (values > ordered[between.argmax() if len(between) else 0]).astype(int)
    means = np.bincount(codes, values, 2) / np.bincount(codes, minlength=2).clip(1)
    is_continuous = bool(means[codes].var() < _TWO_PARTS * values.var())
    return _Column(name, ["low", "high"], codes, sparse.csr_array(means[:, None]), is_continuous)


def _confounded_in(
    column: _Column,
    prepared: Prepared,
    labels: np.ndarray,
    predictor: Predictor,
    has_structure: bool,
) -> dict[int, float]:
    """The size of each such batch's shift."""
    assert prepared.corrections is not None
    codes = np.where(labels >= 0, column.codes, -1)
    present = np.unique(codes[codes >= 0]).tolist()
    if len(present) < 2:
        return {}
    rng, most = np.random.default_rng(0), max(_SAMPLES_IN_ALL // len(present), _FEWEST_DRAWN)
    rows = np.concatenate([rng.permutation(np.flatnonzero(codes == b))[:most] for b in present])
    used = np.flatnonzero(predictor.used).tolist()
    shifts = _shifts(prepared, prepared.corrections, column, rows, used)
    if not any(shift.is_large for shift in shifts):
        return {}
    kept = [b for b in present if _has_own_cluster(labels, codes == b)]
    often_like_class = np.mean([shifts[b].like_class for b in present]) >= _OFTEN
    sizes = np.bincount(codes[codes >= 0])
    large = [b for b in present if sizes[b] >= _FEWEST_SAMPLES]
    widths = {b: _widths(prepared, predictor, rows, codes[rows] == b) for b in large}
    all_clouds = all(own <= _CLOUD for own, _ in widths.values())

    goes_along = column.is_continuous and _goes_along(prepared, column.name, rows, used)

    def is_confounded(b: int) -> bool:
        shift = shifts[b]
        if not shift.is_large or sizes[b] < FEWEST_ALIKE:
            return False
        if not has_structure:
            return True
        if b not in widths:
            return shift.like_class and bool(often_like_class)
        # Known labels give a class its cluster even if nothing is left of it.
        if b in kept and prepared.known is None:
            return False
        own, others = widths[b]
        only_groups = all_clouds and shift.size >= _CLEAR_SHIFT
        has_sign = shift.like_class or others > _WIDER * own or goes_along
        if not column.is_continuous:
            has_sign = has_sign or bool(kept) or only_groups
        return own <= _ONE_KIND and has_sign

    return {b: shifts[b].size for b in filter(is_confounded, present)}


def _goes_along(prepared: Prepared, covariate: str, rows: np.ndarray, used: list[int]) -> bool:
    """Whether the leading axes of the corrected views, side by side, predict it (an F-test)."""
    assert prepared.corrections is not None
    design, views = prepared.corrections.design, []
    values = design.filled[rows, design.covariate_names.index(covariate)]
    for v in used:
        points = prepared.view(v, rows)
        views.append(np.zeros((len(rows), points.shape[1])))
        views[-1][prepared.mask[rows, v]] = points / points.shape[1] ** 0.5
    joined = np.hstack(views)
    joined -= joined.mean(axis=0)
    scores = joined @ np.linalg.eigh(joined.T @ joined)[1][:, -_LEADING_AXES:]
    n_axes = scores.shape[1]
    if (free := len(rows) - n_axes - 1) < 1:
        return False
    explained = (scores @ np.linalg.lstsq(scores, values - values.mean())[0]).var() / values.var()
    return bool(explained > max(_ALONG, stats.beta.isf(_LEVEL, n_axes / 2, free / 2)))


def centre_batches(prepared: Prepared, design: Design) -> Prepared:
    """With only the differences within batches left.

    Centring pushes the samples of a small batch apart in every view alike, which would pass for
    agreement. So each batch gets a mean again, of the size that chance would give it.
    """
    centred, rng = copy(prepared), np.random.default_rng(0)
    centred.observed = []
    for points, seen in zip(prepared.observed, prepared.mask.T, strict=True):
        own = design.batches.take(seen)
        rest = own.within(points)
        means = np.zeros((own.n_effects, points.shape[1]))
        for name, sizes in own.sizes.items():
            held = np.flatnonzero(sizes)
            drawn = rest[rng.permutation(len(rest))[: len(held)]]
            means[own.spans[name]][held] = drawn / np.sqrt((sizes[held] - 1).clip(1))[:, None]
        centred.observed.append((rest + own.expand(means)).astype(np.float32))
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
    prepared: Prepared, corrections: Corrections, column: _Column, rows: np.ndarray, used: list[int]
) -> list[_Shift]:
    """For each batch, in the view in which it was moved furthest."""
    shifts = [_Shift(0.0, False)] * len(column.names)
    span = corrections.design.spans[column.name]
    for v in used:
        preparation, effects = prepared.preparations[v], corrections.effects[v]
        batch = column.codes[rows[prepared.mask[rows, v]]]
        if len(np.unique(batch)) < 2 or not preparation.gain.all():
            continue
        sizes, axes = np.bincount(batch, minlength=len(shifts)), preparation.components
        points = pd.DataFrame(prepared.view(v, rows) / preparation.gain)
        means = points.groupby(batch).mean().reindex(range(len(sizes)), fill_value=0).to_numpy()
        moves, rest = column.weights @ effects.shifts[span] @ axes.T, 0.0
        if effects.offsets.shape[1]:
            moves += column.weights @ effects.offsets[span] * preparation.scale
            rest = prepared.measure(v, rows).across.mean()
        spread = _Spread(axes, np.atleast_2d(np.cov((points.to_numpy() - means[batch]).T)), rest)
        # A correction leaves that part of a class's difference which looks most natural.
        removed, before = _gaps(moves, sizes), _gaps(moves + means @ axes.T, sizes)
        for b in np.flatnonzero(sizes).tolist():
            if not (removed[b].any() and before[b].any()):
                continue
            chance = 1 / sizes[b] + 1 / (len(batch) - sizes[b])
            if (size := spread.in_deviations(removed[b], chance)) > shifts[b].size:
                took_class = column.is_continuous and spread.leans_on_leading_axes(
                    removed[b], chance
                )
                shifts[b] = _Shift(size, took_class or spread.is_natural(before[b], chance))
    return shifts


def _gaps(means: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(B, d): each batch's mean, less that of all samples in the other batches."""
    others = (sizes @ means - sizes[:, None] * means) / (sizes.sum() - sizes)[:, None]
    return np.asarray(means - others)
