"""What a model does not keep of its fit, put back beside the samples that were fitted."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from icer_core.data.groups import Groups, known_classes
from icer_core.data.parts import quoted
from icer_core.data.trainable import check_known
from icer_core.errors import InputError
from icer_core.evidence.comparison import Labelling
from icer_core.model.fitting import Fit


def guided(fit: Fit, known: Groups | None = None) -> Fit:
    """With the known labels that guided the fit, since a refit needs them too.

    Unless they are given, they are the annotation that the fit's options name.
    """
    model, annotations = fit.model, fit.prepared.dataset.annotations
    if known is None and (column := model.options.known_labels_from) in annotations:
        known = known_classes(annotations[column])
    if known:
        k = model.predictor.root.n_clusters
        check_known(known, model.options.model_copy(update={"n_clusters": k}))
    elif model.cluster_classes is not None:
        raise InputError(
            "Known labels guided this fit, so its refits need them too. Give known_labels, "
            "or the annotations that hold them."
        )
    fit.prepared.known = known.codes if known else None
    return fit._replace(known=known)


def as_stored(
    fit: Fit, labels: np.ndarray | None, alternatives: Sequence[Mapping[str, Any]] | None
) -> Fit:
    """Stored labels count, since another device may round a sample into another cluster."""
    if labels is not None:
        fit = fit._replace(labels=np.asarray(labels, np.int64))
    if alternatives is None:
        return fit
    listed: list[Any] = [
        {**own, "labels": np.asarray(own["labels"], np.int64)}
        | {key: np.asarray(own[key]) for key in ("shares", "cross_table")}
        for own in alternatives
    ]
    return fit._replace(alternatives=listed)


def stored_rows(given: Labelling, stored: Labelling) -> np.ndarray:
    """Where each given sample lies among the stored ones, which must be the same samples."""
    n_given, n_stored = len(given.labels), len(stored.labels)
    by_position = given.goes_by_row_number or stored.goes_by_row_number
    if by_position and n_given == n_stored and {*given.sample_ids} != {*stored.sample_ids}:
        return np.arange(n_given)
    row_of = {name: row for row, name in enumerate(stored.sample_ids)}
    if others := [name for name in given.sample_ids if name not in row_of]:
        fault = f"{len(others):,} of these were not, such as {quoted(others, 3)}"
    elif n_given < n_stored:
        fault = f"these are only {n_given:,} of them"
    else:
        return np.array([row_of[name] for name in given.sample_ids])
    raise InputError(f"An edit takes the {n_stored:,} samples that were fitted, but {fault}.")


def check_same_data(fit: Fit) -> None:
    """With a part left out the samples may well keep their labels, but a split would differ."""
    n_samples, dataset = len(fit.labels), fit.prepared.dataset
    if fit.model.record and (n_fitted := fit.model.record["n_samples"]) != n_samples:
        raise InputError(
            f"An edit takes the {n_fitted:,} samples that were fitted, but got {n_samples:,}."
        )
    for view, seen in zip(fit.model.contributions, fit.prepared.mask.T, strict=True):
        if (n_fitted := round(view["observed_fraction"] * n_samples)) != seen.sum():
            raise InputError(
                f"An edit takes the data that was fitted, in which {n_fitted:,} samples have "
                f"{view['name']!r:.80}, but {seen.sum():,} of these have it."
            )
    if dataset.lacking:
        raise InputError(
            "An edit takes the data that was fitted, but some features of "
            f"{quoted(dataset.lacking)} are lacking."
        )
    terms = fit.prepared.corrections.design.names if fit.prepared.corrections else []
    if lacking := [name for name in terms if name not in dataset.annotations]:
        raise InputError(
            f"The fit corrected for {quoted(lacking)}, so an edit needs that too. Give the same "
            "batches and covariates, or the annotations that hold them."
        )


def in_order(alternatives: Sequence[Mapping[str, Any]], rows: np.ndarray) -> list[dict[str, Any]]:
    return [{**own, "labels": np.asarray(own["labels"])[rows]} for own in alternatives]
