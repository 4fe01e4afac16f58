"""The warnings about a fit, and about its answers for new samples."""

import numpy as np
from scipy import stats

from icer_core.data.groups import Groups
from icer_core.data.parts import quoted
from icer_core.evidence.associations import about_batch_clusters
from icer_core.evidence.verdict import about_confounded
from icer_core.model.fitted import Model
from icer_core.model.fitting import Fit
from icer_core.model.view_choice import ViewChoice
from icer_core.options import Options
from icer_core.preparation.batches.warnings import about_batches
from icer_core.preparation.prepared import Prepared
from icer_core.preparation.warnings import about_codes
from icer_core.reports.edits import last_change
from icer_core.reports.views import ConfoundedBatch, ImputationError
from icer_core.search.structure import Structure

_GAP_EFFECT = 0.1
_BETTER_THAN_THE_MEAN = 0.99
_ROWS_FOR_UNITS, _FAR = 100, 4


def about_fit(fit: Fit, confounded: list[ConfoundedBatch]) -> list[str]:
    """Those that need no refit."""
    model, dataset, labels = fit.model, fit.prepared.dataset, fit.labels
    names, views, k = dataset.view_names, model.view_choice, model.predictor.n_clusters
    classes = [None if c is None else str(c) for c in model.cluster_classes or [None] * k]
    edit = last_change(model.edits)
    return [
        *dataset.warnings,
        *_about_codes(model, fit.prepared),
        *about_views(names, views, dataset.mask, model.options),
        *about_unplaced(names, dataset.mask, views.used),
        *(edit["warnings"] if edit else about_count(model, fit.structure)),
        *about_labels(names, labels, dataset.mask, k),
        *about_batches(dataset, views.used, model.batches),
        *about_confounded(confounded),
        *about_batch_clusters(dataset, labels),
        *(about_known(fit.known, labels, classes) if fit.known and not edit else []),
    ]


def about_new_samples(model: Model, prepared: Prepared) -> list[str]:
    unlike = model.novelty.warnings(prepared) if model.novelty else about_units(prepared)
    unplaced = about_unplaced(model.view_names, prepared.mask, model.predictor.used)
    return [*_about_codes(model, prepared, are_new=True), *unlike, *unplaced]


def _about_codes(model: Model, prepared: Prepared, are_new: bool = False) -> list[str]:
    taken = [preparation.units.treatment for preparation in model.preparations]
    return about_codes(prepared.dataset, model.options, taken, are_new)


def about_views(
    names: list[str], views: ViewChoice, mask: np.ndarray, options: Options
) -> list[str]:
    """About the views that agree with no other, unless the user gave them a weight."""
    checks, automatic = np.array(views.checks), ~np.isin(names, list(options.view_weights))
    messages = []
    for v in np.flatnonzero(automatic & (checks == "unrelated")):
        effect = (
            "It was used all the same, and its share is not to be trusted."
            if views.used[v]
            else "It was left out of the clustering. To use it, give it a weight in view_weights."
        )
        messages.append(
            f"View {names[v]!r} agrees with the other views no more than chance would. Either it "
            "is noise or its rows are in another order than theirs, or it holds a real grouping "
            f"of its own that they do not show. {effect}"
        )
    unchecked = automatic & (checks == "unchecked") & (views.allowed.sum() > 1)
    if "related" not in checks:
        shared = mask[mask[:, views.allowed].sum(axis=1) > 1].sum(axis=0)
        if (tested := unchecked & (shared > mask.sum(axis=0) / 2)).any():
            unchecked &= ~tested
            messages.append(
                f"Views {_listed(names, tested)} agree no more than chance would, and no other "
                "view shows which is at fault. Either one is noise or has its rows in another "
                "order, or each holds a grouping of its own. All were used."
            )
    for these, effect in (
        (unchecked & views.used, "keeps its weight, and would earn a share even if it were noise"),
        (unchecked & ~views.used, "that no sample needs is left out, unless view_weights names it"),
    ):
        if these.any():
            messages.append(
                f"Too few samples overlap to check {_listed(names, these)} against the other "
                f"views, or the agreement is too faint to be sure of. An unchecked view {effect}."
            )
    return messages


def about_unplaced(names: list[str], mask: np.ndarray, used: np.ndarray) -> list[str]:
    unplaced = mask[mask.any(axis=1) & ~mask[:, used].any(axis=1)]
    if not len(unplaced):
        return []
    return [
        f"{len(unplaced)} of {len(mask)} samples have only {_listed(names, unplaced.max(axis=0))}, "
        "which the fit left out, and get label -1. To label them, fit with a weight above 0 "
        "in view_weights."
    ]


def about_count(model: Model, structure: Structure | None) -> list[str]:
    k, max_clusters = model.predictor.n_clusters, model.options.max_clusters
    if structure and not structure.found:
        return [
            "The data show no structure: no number of clusters fits much better than it would fit "
            "noise. The labels cut the samples in two all the same, and mean little."
        ]
    if structure and not structure.joint:
        return [
            f"The data show no structure beyond single features: {k} clusters fit "
            "about as well when each feature is shuffled on its own. They may only follow skewed "
            "or repeated values, so check their markers."
        ]
    if model.count_choice and k == max_clusters:
        return [
            f"auto chose {max_clusters} clusters, the most that it considered. Raise max_clusters "
            "to see whether there are more."
        ]
    return []


def about_units(prepared: Prepared) -> list[str]:
    """All that a model of format 1 can tell: its training rows have a root mean square of 1."""
    messages = []
    for name, rows in zip(prepared.dataset.view_names, prepared.observed, strict=True):
        squares = np.square(rows[:: max(1, len(rows) // _ROWS_FOR_UNITS)]).mean(axis=1)
        if len(squares) and np.median(squares) > _FAR**2:
            messages.append(
                f"In view {name!r} most of these samples lie far from all that the model was "
                "fitted to. Check that they have the same units and preprocessing."
            )
    return messages


def about_imputation(errors: list[ImputationError], imputed: np.ndarray) -> list[str]:
    """``imputed`` marks the views that had to be estimated for some sample."""
    messages = []
    for report in (errors[v] for v in np.flatnonzero(imputed)):
        view, ours, baseline = report["view"], report["error"], report["mean_error"]
        if ours is None or baseline is None:
            messages.append(
                f"The estimates of view {view!r} could not be checked, since too few training "
                "samples had both it and another view."
            )
        elif ours >= _BETTER_THAN_THE_MEAN * baseline:
            messages.append(
                f"The estimates of view {view!r} are no better than its column means: on held-out "
                f"rows their error was {ours:.3g}, against {baseline:.3g}. Do not rely on them."
            )
    return messages


def about_labels(
    names: list[str], labels: np.ndarray, mask: np.ndarray, n_clusters: int
) -> list[str]:
    messages = []
    labels, mask = labels[labels >= 0], mask[labels >= 0]
    if (used := len(np.unique(labels))) < n_clusters:
        messages.append(
            f"Only {used} of the {n_clusters} clusters have samples. Ask for fewer clusters."
        )
    followed = np.array([_gap_effect(labels, seen) > _GAP_EFFECT for seen in mask.T])
    if followed.any():
        messages.append(
            f"The clusters follow the gaps in {_listed(names, followed)}: some clusters lack a "
            "view far more often than others. That is right if the gaps depend on the kind of "
            "sample. If not, the clusters reflect what was measured, so compare them with a fit "
            "on the samples that have the view."
        )
    return messages


def about_known(known: Groups, labels: np.ndarray, names: list[str | None]) -> list[str]:
    messages, rows = known.about_spelling("known labels"), (known.codes >= 0) & (labels >= 0)
    if not rows.any():
        return ["No sample has both a known label and a view, so the fit was not guided."]
    given, found = np.array(known.names, object)[known.codes[rows]], np.array(names)[labels[rows]]
    if n_other := int((given != found).sum()):
        messages.append(
            f"{n_other} of the {rows.sum()} samples with a known label lie in a cluster of another "
            "class, or of none. Their views place them there, so check those labels."
        )
    if unplaced := [name for name in known.names if name not in names]:
        messages.append(f"No cluster is mostly of the known class {quoted(unplaced)}.")
    return messages


def _gap_effect(labels: np.ndarray, seen: np.ndarray) -> float:
    """The share of the variance of having the view that the clusters explain, less chance."""
    clusters, sizes = np.unique(labels, return_inverse=True, return_counts=True)[1:]
    if not seen.var() or len(sizes) < 2:
        return 0.0
    rates = np.bincount(clusters, seen) / sizes
    chi_square = (sizes * (rates - seen.mean()) ** 2).sum() / seen.var()
    return float((chi_square - stats.chi2.isf(1e-3, len(sizes) - 1)) / len(labels))


def _listed(names: list[str], chosen: np.ndarray) -> str:
    return ", ".join(repr(names[v]) for v in np.flatnonzero(chosen))
