"""The effects of batches and covariates that a fit removes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from icer_core.data.dataset import Dataset
from icer_core.data.groups import batches_in, covariate_in
from icer_core.preparation.batches.covariates import CovariateScale, estimate_gaps, fit_pulls
from icer_core.preparation.batches.offsets import fit_offsets, gain_of, moves, no_effects
from icer_core.preparation.batches.shifts import BATCH_TUNING
from icer_core.preparation.batches.significance import terms_shown
from icer_core.preparation.batches.slopes import (
    explained,
    fit_effects,
    is_in_steps,
    with_group_means,
)
from icer_core.preparation.design import Design
from icer_core.preparation.effects import BatchEffects
from icer_core.preparation.landmarks import choose_rows
from icer_core.preparation.prepared import Corrections, Prepared
from icer_core.preparation.reduction import Preparation

FitViews = Callable[[Design], list[Preparation]]

_FEWEST_DRAWN = 100  # from each batch
_FOLLOWS_GROUPS = 0.3  # of a covariate's variance. A line through it then takes as much of theirs


@dataclass(frozen=True, eq=False)
class Batches:
    """What a model keeps of its design.

    Attributes
    ----------
    levels : By batch column, the batches that the fit saw.
    covariates : The units of each.
    effects : For each view, with a row for each batch and then for each covariate.
    pulls : For each view, the (Q, width) weights by which it estimates a lacking covariate.
    """

    levels: dict[str, list[str]]
    covariates: dict[str, CovariateScale]
    effects: list[BatchEffects]
    pulls: list[np.ndarray]

    @property
    def design(self) -> Design:
        """Of no samples."""
        codes, values = np.empty((0, len(self.levels)), int), np.empty((0, len(self.covariates)))
        return Design(self.levels, codes, [*self.covariates], values)

    def removed_words(self, v: int) -> str | None:
        """For the recipe of view ``v``."""
        offsets, shifts = self.effects[v].offsets, self.effects[v].shifts
        names = [
            name
            for name, span in self.design.spans.items()
            if offsets[span].any() or shifts[span].any()
        ]
        if len(names) > 1:
            return f"effects of {', '.join(names[:-1])} and {names[-1]} removed"
        return f"effect of {names[0]} removed" if names else None


class _Estimate(NamedTuple):
    """``shown`` has the terms with an effect on each view, and ``free`` those terms whose effect
    plain least squares may take off the features.
    """

    design: Design
    preparations: list[Preparation]
    effects: list[BatchEffects]
    shown: list[list[str]]
    free: list[str]


def design_of(dataset: Dataset) -> Design | None:
    """A batch in which no sample has a view is left out."""
    levels, codes, has_view = {}, [], dataset.mask.any(axis=1)
    for column in dataset.batch_from:
        groups = batches_in(dataset, column)
        present = np.unique(groups.codes[has_view])
        levels[column] = [groups.names[b] for b in present]
        codes.append(np.searchsorted(present, groups.codes).clip(max=len(present) - 1))
    scales = covariate_scales(dataset)
    if not levels and not scales:
        return None
    values = [scale.standardised(covariate_in(dataset, name)) for name, scale in scales.items()]
    n = dataset.n_samples
    return Design(levels, as_columns(codes, n, int), [*scales], as_columns(values, n, float))


def covariate_scales(dataset: Dataset) -> dict[str, CovariateScale]:
    names = dataset.covariates_from
    return {name: CovariateScale.fit(covariate_in(dataset, name)) for name in names}


def as_columns(vectors: Sequence[np.ndarray], n: int, dtype: type) -> np.ndarray:
    """(n, len(vectors)), also of none."""
    return np.array(vectors, dtype).reshape(len(vectors), n).T


def remove_batches(plain: Prepared, fit_views: FitViews) -> tuple[Prepared, Batches | None]:
    """``fit_views`` prepares each view again, with the scales and axes that a design leaves.

    A first estimate shows which terms have an effect, and which covariates go along with groups of
    samples. A second one leaves out the idle terms, so that these change nothing. A view with no
    effect keeps its ``plain`` preparation.
    """
    if (design := design_of(plain.dataset)) is None:
        return plain, None
    # A site gets its share before its plates do, and the user's order of columns plays no part.
    columns = sorted(design.levels, key=lambda name: (len(design.levels[name]), name))
    names = [*columns, *sorted(design.covariate_names)]
    values = dict(zip(design.covariate_names, design.covariates.T, strict=True))
    centred = [name for name in names if name in columns or is_in_steps(values[name])]
    found = _estimate(plain, design.select(names), centred, fit_views)
    active = [name for name in names if any(name in own for own in found.shown)]
    free = [name for name in active if name in found.free]
    if active and (active, free) != (names, centred):
        found = _estimate(plain, design.select(active), free, fit_views)

    preparations, effects = [*plain.preparations], []
    for v, shown in enumerate(found.shown):
        if shown:
            preparations[v] = found.preparations[v]
        effects.append(no_effects(preparations[v], design.n_effects))
        for name in found.design.names if shown else []:
            effects[v].put(design.spans[name], found.effects[v], found.design.spans[name])

    prepared = plain.corrected(preparations, Corrections(design, effects))
    pulls = _fit_pulls(prepared, design, effects)
    batches = Batches(design.levels, covariate_scales(plain.dataset), effects, pulls)
    if np.isnan(design.covariates).any():
        filled = with_estimates(plain.dataset, preparations, Corrections(design, effects), pulls)
        prepared = plain.corrected(preparations, filled)
    return prepared, batches


def with_estimates(
    dataset: Dataset,
    preparations: Sequence[Preparation],
    corrections: Corrections,
    pulls: Sequence[np.ndarray],
) -> Corrections:
    """With each gap in a covariate estimated from that sample's views."""
    design, effects = corrections
    rows = np.flatnonzero(np.isnan(design.covariates).any(axis=1))
    if not len(rows):
        return corrections
    slopes = [moves(p, x, design.slopes) for p, x in zip(preparations, effects, strict=True)]
    values, step = design.covariates.copy(), BATCH_TUNING.samples
    for own in np.split(rows, range(step, len(rows), step)):
        some = Prepared(dataset.take(own), preparations, Corrections(design.take(own), effects))
        values[own] = estimate_gaps(values[own], some.observed, some.mask, slopes, pulls)
    return Corrections(replace(design, covariates=values), effects)


def _estimate(
    plain: Prepared, design: Design, centred: list[str], fit_views: FitViews
) -> _Estimate:
    """The ``centred`` terms are taken off the features, and all terms off the principal axes.

    The fit's seed plays no part, since the shares' intervals know nothing of a second correction.
    """
    rng = np.random.default_rng(0)
    rows = _draw(plain, design, rng)
    some, drawn = plain.dataset.take(rows), design.take(rows)
    preparations = fit_views(design.select(centred)) if centred else [*plain.preparations]
    designs = [drawn.take(seen) for seen in some.mask.T]
    parts = zip(preparations, some.observed, designs, strict=True)
    effects = [fit_offsets(*part, centred) for part in parts]
    points = Prepared(some, preparations, Corrections(drawn, effects)).observed
    shifts, corrected, before, after = fit_effects(
        points, some.mask, drawn, centred, rng, BATCH_TUNING
    )
    covariates = dict(zip(drawn.covariate_names, drawn.covariates.T, strict=True))
    free = [name for name, x in covariates.items() if explained(x, after) < _FOLLOWS_GROUPS]
    levels = dict.fromkeys(design.levels, BATCH_TUNING.level / len(preparations))
    levels |= dict.fromkeys(covariates, BATCH_TUNING.slope_level / len(preparations))
    shown, tested = [], with_group_means(drawn, before)
    for v, own in enumerate(preparations):
        effects[v].shifts[:] += shifts[v] / gain_of(own)
        preparations[v] = own.normalised(corrected[v] / gain_of(own) + own.centre)
        seen = some.mask[:, v]
        shown.append(terms_shown(plain.view(v, rows), tested.take(seen), before[seen], levels))
    return _Estimate(design, preparations, effects, shown, [*centred, *free])


def _draw(plain: Prepared, design: Design, rng: np.random.Generator) -> np.ndarray:
    """Enough samples of every batch, and the same ones in whatever order they came."""
    order = plain.sample_order(np.arange(plain.mask.shape[1]))
    columns = [*design.codes[order].T] or [np.zeros(len(order), int)]
    drawn = []
    for codes in columns:
        batches = pd.Series(order).groupby(codes)
        limit = max(BATCH_TUNING.samples // (batches.ngroups * len(columns)), _FEWEST_DRAWN)
        for _, own in batches:
            drawn.append(own.to_numpy()[choose_rows(plain.mask[own], limit, rng)])
    return pd.unique(np.concatenate(drawn))


def _fit_pulls(prepared: Prepared, design: Design, effects: list[BatchEffects]) -> list[np.ndarray]:
    parts = zip(prepared.preparations, effects, strict=True)
    slopes = [moves(preparation, own, design.slopes) for preparation, own in parts]
    if not design.covariate_names:
        return slopes
    rows = _draw(prepared, design.select([]), np.random.default_rng(0))
    points = [prepared.view(v, rows).astype(float) for v in range(len(slopes))]
    return fit_pulls(design.covariates[rows], points, prepared.mask[rows], slopes)
