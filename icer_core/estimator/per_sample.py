"""The ``batch``, ``covariates`` and ``known_labels`` of a Python caller."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from icer_core.data.alignment import first_repeated
from icer_core.data.corrected import columns_in, set_aside_corrected
from icer_core.data.dataset import Annotation, Dataset
from icer_core.data.groups import UNNAMED_COVARIATES, Groups, column_names, known_classes
from icer_core.data.parts import quoted
from icer_core.errors import InputError
from icer_core.inputs import as_annotations


def with_batch(dataset: Dataset, batch: Any, covariates: Any = None) -> Dataset:
    """Each is one or several columns of values, or the names of such columns."""
    if batch is not None:
        dataset, names = _with_columns(dataset, "batch", batch)
        dataset = replace(dataset, batch_from=names)
    if covariates is not None:
        if isinstance(covariates, pd.Series) and isinstance(covariates.name, str):
            covariates = covariates.to_frame()
        dataset, names = _with_columns(dataset, UNNAMED_COVARIATES, covariates)
        dataset = replace(dataset, covariates_from=names)
    return dataset


def as_known(dataset: Dataset, known_labels: Any) -> Groups | None:
    if known_labels is None:
        return None
    return known_classes(_aligned(dataset, "known_labels", known_labels))


def _with_columns(dataset: Dataset, argument: str, given: Any) -> tuple[Dataset, list[str]]:
    """The data set with these among its annotations, and their names."""
    if names := _named(dataset, given):
        in_views = [name for name in names if name not in dataset.annotations]
        return set_aside_corrected(dataset, in_views), names
    if np.isscalar(given):
        raise InputError(
            f"{argument} is {given!r:.80}. Give a value for each sample, or the name of an "
            "annotation."
        )
    columns = _as_columns(argument, given)
    names = [name for name, _ in columns]
    if not names or not all(names) or first_repeated(names):
        raise InputError(
            f"{argument} has the columns [{quoted(names)}]. Give at least one, and each a name of "
            "its own."
        )
    aligned = {name: _aligned(dataset, name, values) for name, values in columns}
    return replace(dataset, annotations=dataset.annotations | aligned), names


def _named(dataset: Dataset, given: Any) -> list[str]:
    """The data set's own columns, if that is what a text or a short list of texts names."""
    if isinstance(given, str):
        names = column_names(given, columns_in(dataset))
    elif isinstance(given, list | tuple) and len(given) < dataset.n_samples:
        names = list(given) if all(isinstance(name, str) for name in given) else []
    else:
        return []
    return names if columns_in(dataset).issuperset(names) else []


def _as_columns(argument: str, given: Any) -> list[tuple[str, Any]]:
    # A dict of single values has one for each sample ID.
    of_columns = isinstance(given, Mapping) and all(map(np.ndim, given.values()))
    if of_columns or isinstance(given, pd.DataFrame):
        return [(str(name), values) for name, values in given.items()]
    values = np.asarray(given, object)
    if values.ndim == 2:
        return [(f"{argument}_{j}", column) for j, column in enumerate(values.T)]
    return [(argument, given)]


def _aligned(dataset: Dataset, name: str, given: Any) -> Annotation:
    """A string names an annotation, such as a column of ``obs``."""
    if isinstance(given, str) and given in dataset.annotations:
        return dataset.annotations[given]
    if np.isscalar(given):
        raise InputError(
            f"{name} is {given!r:.80}. Give a value for each sample, or the name of an annotation."
        )
    if getattr(given, "ndim", 1) == 1:  # numbers stay numbers among None, and as categories
        given = pd.Series(given)
        given = given if given.dtype.kind in "iuf" else pd.Series(given.tolist(), given.index)
    return as_annotations({name: given}, dataset.sample_ids, dataset.n_samples)[name]
