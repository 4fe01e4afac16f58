"""The batch effects that a fit removes, and those of batches that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from icer_core.data.dataset import Dataset, Matrix
from icer_core.data.groups import NO_BATCH, Groups, batches_of
from icer_core.data.parts import quoted
from icer_core.model.predicting.predictor import Predictor
from icer_core.network.tuning import TUNING, Tuning
from icer_core.preparation.batch_shifts import Rows, fit_shifts, place_batch, shows_batches
from icer_core.preparation.effects import BatchEffects, Design, members_of
from icer_core.preparation.landmarks import choose_rows
from icer_core.preparation.prepared import Corrections, Prepared
from icer_core.preparation.reduction import Preparation

_FEWEST_DRAWN = 100
_SMALL = 10


@dataclass(frozen=True, eq=False)
class Batches:
    """Each view's ``effects`` have a row for each of the ``names``."""

    names: list[str]
    effects: list[BatchEffects]


def remove_batches(
    plain: Prepared, fit_views: Callable[[Design], list[Preparation]]
) -> tuple[Prepared, Batches | None]:
    """``fit_views`` prepares each view again, with its scales and axes those within batches."""
    if (groups := batches_of(plain.dataset)) is None:
        return plain, None
    preparations, batches = fit_batches(plain, groups, fit_views(Design(groups.codes)), TUNING)
    return plain.corrected(preparations, corrections_for(groups, batches)), batches


def fit_batches(
    plain: Prepared,
    groups: Groups,
    preparations: list[Preparation],
    tuning: Tuning,
) -> tuple[list[Preparation], Batches]:
    """``preparations`` were fitted within batches, and come back with a gain for corrected rows.

    A view that shows no effect keeps its ``plain`` one, and is exactly as it is without batches.
    The fit's seed plays no part, since the shares' intervals know nothing of a second correction.
    """
    dataset, rng = plain.dataset, np.random.default_rng(0)
    limit = max(tuning.landmarks // len(groups.names), _FEWEST_DRAWN)
    order = plain.sample_order(np.arange(len(preparations)))
    by_batch = (order[own] for own in _by_batch(Groups(groups.names, groups.codes[order])))
    rows = np.concatenate([own[choose_rows(dataset.mask[own], limit, rng)] for own in by_batch])
    present, batch = np.unique(groups.codes[rows], return_inverse=True)
    some = dataset.take(rows)
    views, effects = _off_axis(some, batch, preparations)
    shifts, members = fit_shifts(views, batch, rng, tuning)
    chosen, level = [*plain.preparations], tuning.batch_level / len(preparations)
    for v, own in enumerate(preparations):
        if shows_batches(Rows(plain.view(v, rows), some.mask[:, v], batch), members, level):
            chosen[v] = own.normalised(views[v].less(shifts[v]) / _gain(own) + own.centre)
            effects[v] = _shifted(effects[v], shifts[v], own)
        else:
            effects[v] = BatchEffects(0 * effects[v].offsets, 0 * effects[v].shifts)
    return chosen, Batches([groups.names[b] for b in present], effects)


def corrections_for(groups: Groups, batches: Batches) -> Corrections:
    """A batch that is not among the ``batches`` has no sample with a view."""
    places = {name: b for b, name in enumerate(batches.names)}
    batch = np.array([places.get(name, 0) for name in groups.names])[groups.codes]
    return Corrections(batch, batches.effects)


def correct_samples(
    dataset: Dataset, fitted: Batches | None, preparations: list[Preparation], predictor: Predictor
) -> tuple[Corrections | None, list[str]]:
    """For a model's samples, with warnings. A new batch is estimated from these samples of it."""
    groups, messages = batches_of(dataset), []
    if groups is None and fitted is None:
        return None, []
    known = fitted.names if fitted else []
    if groups is None:
        groups, known = Groups([NO_BATCH], np.zeros(dataset.n_samples, int)), []
        messages.append(
            "The model removes batch effects, but these samples came with no batch, so they were "
            "taken as one new batch. Give each sample's batch."
        )
    places, parts, small = {name: b for b, name in enumerate(known)}, [], []
    for name, own in zip(groups.names, _by_batch(groups), strict=True):
        if fitted and name in places:
            b = [places[name]]
            parts.append([BatchEffects(x.offsets[b], x.shifts[b]) for x in fitted.effects])
            continue
        rows = own[choose_rows(dataset.mask[own], TUNING.landmarks, np.random.default_rng(0))]
        parts.append(_new_batch(dataset.take(np.sort(rows)), preparations, predictor))
        small += [name] * (0 < len(rows) < _SMALL)
    if small and not messages:
        messages.append(
            f"The model has not seen the batch {quoted(small)}, and under {_SMALL} samples cannot "
            "tell its effect from their own traits. Send all samples of a new batch together."
        )
    effects = [
        BatchEffects(np.vstack([x.offsets for x in view]), np.vstack([x.shifts for x in view]))
        for view in zip(*parts, strict=True)
    ]
    return Corrections(groups.codes, effects), messages


def about_batches(dataset: Dataset, groups: Groups, used: np.ndarray) -> list[str]:
    messages, mask = groups.about_spelling("batches"), dataset.mask[:, used]
    counts = np.array([mask[own].sum(axis=0) for own in _by_batch(groups)])
    if groups.names[-1] == NO_BATCH and counts[-1].any():
        n = (mask.any(axis=1) & (groups.codes == len(counts) - 1)).sum()
        messages.append(f"{n} samples have no batch, and were taken to form one of their own.")
    names, held = np.array(groups.names)[counts.any(axis=1)], counts[counts.any(axis=1)] > 0
    n_parts, part = connected_components(held @ held.T, directed=False)
    if n_parts > 1:
        one, other = (quoted(names[part == p].tolist(), 3) for p in (0, 1))
        messages.append(
            f"Batch and missing views are confounded: batch {one} shares no view with batch "
            f"{other}. No correction can tell which of their clusters belong together. Fit them "
            "apart, or add a batch that has views of both."
        )
    return messages


def _by_batch(groups: Groups) -> list[np.ndarray]:
    sizes = np.bincount(groups.codes, minlength=len(groups.names))
    return np.split(np.argsort(groups.codes, kind="stable"), sizes.cumsum()[:-1])


def _off_axis_effects(
    preparation: Preparation, rows: Matrix, batch: np.ndarray, n_batches: int
) -> BatchEffects:
    shifts = np.zeros((n_batches, len(preparation.gain)))
    if preparation.unit_rows or preparation.stays_sparse:
        return BatchEffects(np.zeros((n_batches, 0), np.float32), shifts)
    sums, counts = np.zeros((2, n_batches, len(preparation.shift)))
    for part, values, held in preparation.blocks(rows):
        members = members_of(batch[part], n_batches)
        sums += members @ ((values - preparation.shift) * held)
        counts += members @ held
    sums /= counts.clip(1)
    along = (sums * preparation.scale) @ preparation.components
    return BatchEffects(sums.astype(np.float32), -along)


def _off_axis(
    dataset: Dataset, batch: np.ndarray, preparations: list[Preparation]
) -> tuple[list[Rows], list[BatchEffects]]:
    parts = zip(preparations, dataset.observed, dataset.mask.T, strict=True)
    effects = [_off_axis_effects(p, x, batch[seen], batch.max() + 1) for p, x, seen in parts]
    points = Prepared(dataset, preparations, Corrections(batch, effects)).observed
    return [Rows(x, seen, batch) for x, seen in zip(points, dataset.mask.T, strict=True)], effects


def _new_batch(
    dataset: Dataset, preparations: list[Preparation], predictor: Predictor
) -> list[BatchEffects]:
    """A view that the fit left out has no clusters to go by, and keeps its place along the axes."""
    if not dataset.n_samples:
        none = np.zeros(0, int)
        return [
            _off_axis_effects(p, x, none, 1)
            for p, x in zip(preparations, dataset.observed, strict=True)
        ]
    views, effects = _off_axis(dataset, np.zeros(dataset.n_samples, int), preparations)
    used = np.flatnonzero(predictor.used)
    shifts = place_batch([views[v] for v in used], predictor.densities, TUNING)
    for v, shift in zip(used, shifts, strict=True):
        effects[v] = _shifted(effects[v], shift, preparations[v])
    return effects


def _shifted(effects: BatchEffects, shifts: np.ndarray, preparation: Preparation) -> BatchEffects:
    return BatchEffects(effects.offsets, effects.shifts + shifts / _gain(preparation))


def _gain(preparation: Preparation) -> float:
    """It is 0 for a constant view."""
    return float(preparation.gain[0]) or 1.0
