"""Whether a data set and a set of options go together. This is checked before a job is queued."""

import re
from pathlib import PurePath

import numpy as np

from icer_core.data.corrected import with_corrections
from icer_core.data.dataset import Dataset, stored_values
from icer_core.data.gap_codes import GAP_CODES
from icer_core.data.groups import (
    NO_BATCH,
    Groups,
    batches_in,
    covariate_in,
    known_in,
)
from icer_core.data.parts import quoted
from icer_core.data.survival_columns import check_survival
from icer_core.errors import InputError
from icer_core.options import EVERY_VIEW, RECIPE_OPTIONS, Options

_MOST_BATCHES, _MOST_COVARIATES = 2000, 100


def check_trainable(dataset: Dataset, options: Options, known: Groups | None = None) -> None:
    """Raise ``InputError`` unless a model with these options can be fitted to ``dataset``."""
    dataset = with_corrections(dataset, options.batch_from, options.covariates_from)
    _check_names(dataset, options)
    _check_views(dataset, options)
    _check_batches(dataset)
    _check_covariates(dataset)
    if known := known or known_in(dataset, options):
        check_known(known, options)
    check_survival(dataset, options)


def _check_names(dataset: Dataset, options: Options) -> None:
    by_view = {"view_kinds": "kind", "view_weights": "weight", "top_features": "number"}
    by_view |= dict.fromkeys(RECIPE_OPTIONS, "value")
    for option, value in by_view.items():
        for name in getattr(options, option):
            # A mixed view may go by the name of its file, as in the reading options.
            stem = PurePath(re.sub(r"\.(gz|bz2|xz)$", "", name)).stem
            is_file = option == "view_kinds" and stem in dataset.levels
            is_all = name == EVERY_VIEW and option in ("top_features", *RECIPE_OPTIONS)
            if not (name in dataset.view_names or is_file or is_all):
                raise InputError(
                    f"{option} names {name!r}, which is not a view. Write name={value}, with one "
                    f"of {', '.join(dataset.view_names)}."
                )


def _check_views(dataset: Dataset, options: Options) -> None:
    for name, rows in zip(dataset.view_names, dataset.observed, strict=True):
        if rows.shape[0] == 0:
            raise InputError(
                f"No sample has view {name!r}. Remove the view, or correct the mask, in which 1 "
                "means observed."
            )
    allowed = [options.view_weights.get(name) != 0 for name in dataset.view_names]
    if not any(allowed):
        raise InputError("view_weights leaves out every view. Give one a weight above 0.")
    usable = int(dataset.mask[:, allowed].any(axis=1).sum())
    if usable < 2:
        raise InputError(f"Only {usable} sample has a view. Clustering needs at least two.")
    if options.n_clusters != "auto" and options.n_clusters > usable:
        raise InputError(
            f"n_clusters is {options.n_clusters}, but only {usable} samples have a view. "
            "Ask for fewer clusters."
        )
    for name, rows in zip(dataset.view_names, dataset.observed, strict=True):
        _check_amounts(name, stored_values(rows), options, name in dataset.levels)


def _check_amounts(name: str, values: np.ndarray, options: Options, is_mixed: bool) -> None:
    """Counts, roots and logs need values that are not negative, but for a mark of gaps."""
    everywhere = name if is_mixed else EVERY_VIEW
    kind = options.view_kinds.get(name)
    transforms, marks = options.view_transforms, options.view_gap_marks
    transform = transforms.get(name, transforms.get(everywhere, "none"))
    if kind not in ("counts", "text") and transform == "none":
        return
    mark = marks.get(name, marks.get(everywhere))
    if set(np.unique(values[values < 0]).tolist()) <= set(GAP_CODES if mark is None else [mark]):
        return
    fault, remedy = f"view_transforms takes {transform} of view {name!r}", "none"
    if transform == "none":
        fault, remedy = f"view_kinds makes view {name!r} {kind}", "continuous"
    raise InputError(
        f"{fault}, but it has negative values. Use {remedy}, or if they stand for gaps, give that "
        "number in view_gap_marks."
    )


def _check_batches(dataset: Dataset) -> None:
    total = 0
    for column in dataset.batch_from:
        names = batches_in(dataset, column).names
        if names == [NO_BATCH]:
            raise InputError(f"The batch {column!r:.80} is empty for every sample.")
        if len(names) > min(max(dataset.n_samples / 2, 1), _MOST_BATCHES):
            raise InputError(
                f"{column!r:.80} makes {len(names):,} batches of {dataset.n_samples:,} samples, "
                f"such as {quoted(names, 3)}. A batch is a run, a plate or a site that many "
                f"samples share, and at most {_MOST_BATCHES:,} can be corrected. Give a "
                "measurement, such as an age, as a covariate."
            )
        total += len(names)
    if total > _MOST_BATCHES:
        raise InputError(
            f"The columns {quoted(dataset.batch_from)} make {total:,} batches in all, and at "
            f"most {_MOST_BATCHES:,} can be corrected. Leave a column out."
        )


def _check_covariates(dataset: Dataset) -> None:
    names = dataset.covariates_from
    if both := [name for name in names if name in dataset.batch_from]:
        raise InputError(f"{quoted(both)} is both a batch and a covariate. Give it as one of them.")
    if len(names) > min(max(dataset.n_samples / 2, 1), _MOST_COVARIATES):
        raise InputError(
            f"Got {len(names):,} covariates for {dataset.n_samples:,} samples. Give at most "
            f"{_MOST_COVARIATES}, and no more than one for every two samples."
        )
    for name in names:
        if np.isnan(covariate_in(dataset, name)).all():
            raise InputError(f"The covariate {name!r:.80} is empty for every sample.")


def check_known(known: Groups, options: Options) -> None:
    if options.preset == "paper":
        raise InputError("The paper's preset takes no known labels. Use the default preset.")
    if len(known.names) > options.most_clusters:
        option = "max_clusters" if options.n_clusters == "auto" else "n_clusters"
        raise InputError(
            f"The known labels have {len(known.names)} classes, but {option} is "
            f"{options.most_clusters}. Raise it, or leave a sample's label empty where it is not "
            f"known. The classes are {quoted(known.names, 12)}."
        )
