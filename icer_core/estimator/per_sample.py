"""The ``batch`` and ``known_labels`` of a Python caller."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from icer_core.data.dataset import Annotation, Dataset
from icer_core.data.groups import Groups, known_classes
from icer_core.errors import InputError
from icer_core.inputs import as_annotations


def with_batch(dataset: Dataset, batch: Any, covariates: Any = None) -> Dataset:
    if covariates is not None:
        raise InputError("covariates cannot be removed yet.")
    if batch is None:
        return dataset
    if isinstance(batch, str) and batch in dataset.annotations:  # new samples may have it too
        return replace(dataset, batch_from=batch)
    annotations = dataset.annotations | {"batch": _aligned(dataset, "batch", batch)}
    return replace(dataset, annotations=annotations, batch_from="batch")


def as_known(dataset: Dataset, known_labels: Any) -> Groups | None:
    if known_labels is None:
        return None
    return known_classes(_aligned(dataset, "known_labels", known_labels))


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
