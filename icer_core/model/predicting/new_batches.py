"""New samples less their batches' effects. Those of a new batch are estimated from its samples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse, special

from icer_core.data.dataset import Dataset
from icer_core.data.groups import (
    NO_BATCH,
    UNNAMED_COVARIATES,
    Groups,
    batches_in,
    covariate_in,
)
from icer_core.data.parts import quoted
from icer_core.errors import InputError
from icer_core.model.predicting.predictor import Predictor
from icer_core.preparation.batches import Batches, as_columns, with_estimates
from icer_core.preparation.batches.offsets import add_offsets, gain_of, no_effects
from icer_core.preparation.batches.shifts import (
    BATCH_TUNING,
    log_densities,
    log_proportions,
    shrunk,
)
from icer_core.preparation.batches.warnings import about_covariate
from icer_core.preparation.design import SWEEPS, Design
from icer_core.preparation.effects import BatchEffects, Correction
from icer_core.preparation.landmarks import choose_rows
from icer_core.preparation.prepared import Corrections, Prepared
from icer_core.preparation.reduction import Preparation
from icer_core.search.mixture import ViewDensity

_SMALL = 10


def prepare_samples(
    dataset: Dataset, fitted: Batches | None, preparations: list[Preparation], predictor: Predictor
) -> tuple[Prepared, list[str]]:
    """With warnings. Unless the data set names its columns, they go by the names in the fit."""
    if fitted is None:
        fitted = Batches({}, {}, [no_effects(p, 0) for p in preparations], [])
    columns, covariates = _batch_columns(dataset, fitted), _covariates(dataset, fitted)
    if not columns and not covariates:
        return Prepared(dataset, preparations), []
    given = [name for name in columns if name in dataset.annotations]
    numbers = [name for name in covariates if name in dataset.annotations]
    dataset = replace(dataset, batch_from=given, covariates_from=numbers)
    design = _design(dataset, columns, covariates, fitted)
    effects, new = _known_effects(design, columns, given, fitted)
    corrections = with_estimates(dataset, preparations, Corrections(design, effects), fitted.pulls)
    # A new site gets its share before its new plates do.
    in_turn = sorted(new, key=lambda name: (len(design.levels[name]), name))
    for _ in range(SWEEPS if len(new) > 1 else 1):
        for name in in_turn:
            for level in new[name]:
                _place(dataset, corrections, name, level, preparations, predictor)
    messages = _about_new(dataset, design, new)
    for name, own in covariates.items():
        if name in numbers:
            messages += about_covariate(dataset, name, fitted.covariates[own])
        else:
            messages.append(
                f"The model removes the effect of {name!r:.60}, but these samples came without "
                "it, so it was estimated from their views. Give each sample's covariates."
            )
    return Prepared(dataset, preparations, corrections), messages


def _batch_columns(dataset: Dataset, fitted: Batches) -> dict[str, str | None]:
    """By a column's name here, its name in the fit, or None if the fit did not have it.

    Names that differ are paired in order. A column that the samples lack has the fit's name.
    """
    given = dataset.batch_from
    others = [name for name in given if name not in fitted.levels]
    unmatched = [name for name in fitted.levels if name not in given]
    if len(others) == len(unmatched):
        here = dict(zip(unmatched, others, strict=True))
        return {here.get(name, name): name for name in fitted.levels}
    if others and not dataset.annotations.keys() >= set(unmatched):
        raise InputError(
            f"The model's batch columns are {quoted(fitted.levels)}, but got {quoted(given)}. Give "
            "the columns under those names."
        )
    return {name: name for name in fitted.levels} | dict.fromkeys(others)


def _covariates(dataset: Dataset, fitted: Batches) -> dict[str, str]:
    """By a covariate's name here, its name in the fit. Only an array's columns go by position."""
    given, known = dataset.covariates_from, [*fitted.covariates]
    if set(given) <= set(known):
        return {name: name for name in known}
    if not known:
        raise InputError("The model was fitted without covariates. Leave them out, or fit again.")
    unnamed = any(names[0].startswith(UNNAMED_COVARIATES) for names in (given, known))
    if unnamed and len(given) == len(known):
        return dict(zip(given, known, strict=True))
    raise InputError(
        f"The model's covariates are {quoted(known)}, but got {quoted(given)}. Give them under "
        "those names."
    )


def _design(
    dataset: Dataset, columns: dict[str, str | None], covariates: dict[str, str], fitted: Batches
) -> Design:
    n, held = dataset.n_samples, dataset.annotations
    lacking = Groups([NO_BATCH], np.zeros(n, int))
    groups = {name: batches_in(dataset, name) if name in held else lacking for name in columns}
    values = [
        fitted.covariates[own].standardised(covariate_in(dataset, name))
        if name in held
        else np.full(n, np.nan)
        for name, own in covariates.items()
    ]
    return Design(
        {name: own.names for name, own in groups.items()},
        as_columns([own.codes for own in groups.values()], n, int),
        [*covariates],
        as_columns(values, n, float),
    )


def _known_effects(
    design: Design, columns: dict[str, str | None], given: list[str], fitted: Batches
) -> tuple[list[BatchEffects], dict[str, list[int]]]:
    """The fit's effects in the rows of this design, and by column the batches that are new."""
    effects, stored = [own.zeros(design.n_effects) for own in fitted.effects], fitted.design
    copies, new = [(design.slopes, stored.slopes)], dict[str, list[int]]()
    for name, own in columns.items():
        rows = {}
        if own is not None and name in given:
            rows = {
                level: stored.spans[own].start + b for b, level in enumerate(fitted.levels[own])
            }
        for b, level in enumerate(design.levels[name]):
            if level in rows:
                copies.append((_row(design.spans[name].start + b), _row(rows[level])))
            else:
                new.setdefault(name, []).append(b)
    for target, source in zip(effects, fitted.effects, strict=True):
        for here, there in copies:
            target.put(here, source, there)
    return effects, new


def _row(number: int) -> slice:
    return slice(number, number + 1)


def _place(
    dataset: Dataset,
    corrections: Corrections,
    column: str,
    level: int,
    preparations: list[Preparation],
    predictor: Predictor,
) -> None:
    """Estimate one new batch's effects in place, with all the other effects as they stand.

    A view that the fit left out has no clusters to go by, and keeps its place along the axes.
    """
    design, effects = corrections
    own = np.flatnonzero(design.codes[:, design.names.index(column)] == level)
    rows = own[choose_rows(dataset.mask[own], BATCH_TUNING.samples, np.random.default_rng(0))]
    if not len(rows):
        return
    some, drawn = dataset.take(np.sort(rows)), design.take(np.sort(rows))
    row = _row(design.spans[column].start + level)
    for v, seen in enumerate(some.mask.T):
        effects[v].offsets[row], effects[v].shifts[row] = 0, 0
        everyone = sparse.csr_array(np.ones((1, seen.sum())))
        correction = Correction(drawn.take(seen), effects[v])
        add_offsets(preparations[v], some.observed[v], correction, everyone, row)
    points = Prepared(some, preparations, Corrections(drawn, effects)).observed
    used = np.flatnonzero(predictor.used)
    shifts = _fit_shift(
        [points[v].astype(float) for v in used], some.mask[:, used], predictor.densities
    )
    for v, shift in zip(used.tolist(), shifts, strict=True):
        effects[v].shifts[row] += shift / gain_of(preparations[v])


def _fit_shift(
    points: Sequence[np.ndarray], mask: np.ndarray, clusters: Sequence[ViewDensity]
) -> list[np.ndarray]:
    """(1, width) for each view of one batch, among clusters that stay where they are.

    Its mean may be off by a shift or by its mix, so EM starts from each, and from between them.
    """
    n, views, counts = len(mask), range(len(points)), mask.sum(axis=0)[:, None]
    sizes = np.sum([density.sizes for density in clusters], axis=0, dtype=float)
    usual, batch = sizes / sizes.sum(), np.zeros(n, int)
    means, within = zip(*(density.unwhitened() for density in clusters), strict=True)
    gaps = [_mean(points[v]) - usual @ means[v] for v in views]
    totals = [within[v] + np.cov(means[v].T, aweights=usual, ddof=0) for v in views]
    between = [shrunk(gaps[v], counts[v], totals[v]) for v in views]
    runs = []
    for shifts in ([0 * gap for gap in gaps], between, gaps):
        members = np.tile(usual, (n, 1))
        for _ in range(BATCH_TUNING.steps):
            evidence = log_proportions([batch], members, usual)
            for x, shift, seen, density in zip(points, shifts, mask.T, clusters, strict=True):
                evidence[seen] += log_densities((x - shift) @ density.whitening, density.means)
            members = special.softmax(evidence, axis=1)
            rests = [_mean(points[v] - members[mask[:, v]] @ means[v]) for v in views]
            shifts = [shrunk(rests[v], counts[v], within[v], 0) for v in views]
        # Any cluster can be moved onto a batch that has only one. The shortest move is likeliest.
        cost = sum(x.size / 2 * np.log(np.square(x).mean() + 1 / n) for x in shifts)
        runs.append((special.logsumexp(evidence, axis=1).sum() - cost, shifts))
    return max(runs, key=lambda run: run[0])[1]


def _mean(points: np.ndarray) -> np.ndarray:
    return points.sum(axis=0, keepdims=True) / max(len(points), 1)


def _about_new(dataset: Dataset, design: Design, new: dict[str, list[int]]) -> list[str]:
    messages, with_views = [], design.take(np.flatnonzero(dataset.mask.any(axis=1)))
    for name, levels in new.items():
        where = f" in {name!r:.60}" if len(design.levels) > 1 else ""
        sizes = with_views.sizes[name]
        if name not in dataset.annotations:
            messages.append(
                f"The model removes batch effects, but these samples came with no batch{where}, so "
                "they were taken as one new batch. Give each sample's batch."
            )
        elif small := [design.levels[name][b] for b in levels if 0 < sizes[b] < _SMALL]:
            messages.append(
                f"The model has not seen the batch {quoted(small)}{where}, and under {_SMALL} "
                "samples cannot tell its effect from their own traits. Send all samples of a new "
                "batch together."
            )
    return messages
