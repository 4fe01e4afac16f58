"""The several forms in which Python callers give views and annotations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from icer_core.data.dataset import Annotation, Dataset
from icer_core.data.frames import series_part
from icer_core.data.matching import Layout
from icer_core.data.parts import as_text, quoted
from icer_core.data.validation import build_dataset
from icer_core.errors import InputError
from icer_core.reading.file import as_paths
from icer_core.reading.reader import read_dataset, read_new_samples


def as_dataset(views: Any, mask: Any, fitted: Layout | None = None, **reading: Any) -> Dataset:
    """The samples to fit, or new ones for the model that was ``fitted``."""
    to_fit = fitted is None
    paths = as_paths(views)
    if not paths and not isinstance(views, Dataset):
        return build_dataset(views, mask, to_fit=to_fit)
    if mask is not None:
        raise InputError("Files and a Dataset carry their own mask. Leave mask out.")
    read = read_dataset if to_fit else read_new_samples
    return read(*paths) if paths else views


def goes_by_position(views: Any) -> bool:
    return isinstance(views, list | tuple) and not as_paths(views)


def as_annotations(given: Any, ids: list[str] | None, n_samples: int) -> dict[str, Annotation]:
    """Each annotation with a value for every sample, in their order."""
    if isinstance(given, Dataset):
        if (given.sample_ids, given.n_samples) != (ids, n_samples):
            raise InputError("The Dataset has other samples than were fitted. Give the same one.")
        return given.annotations
    if isinstance(given, pd.Series):
        given = given.to_frame()
    if not isinstance(given, pd.DataFrame | Mapping):
        raise InputError(
            f"annotations is of type {type(given).__name__}. Give a data frame indexed by sample "
            "ID, or a dict such as {'batch': values}."
        )
    return {
        str(name): _aligned(str(name), values, ids, n_samples) for name, values in given.items()
    }


def _aligned(name: str, given: Any, ids: list[str] | None, n_samples: int) -> Annotation:
    if getattr(given, "ndim", 1) > 1:
        raise InputError(f"{name!r} has shape {given.shape}. Give each column a name of its own.")
    part = series_part(name, pd.Series(given))
    values = pd.Series(part.values, part.ids, part.values.dtype)
    if part.ids is not None:
        wanted = pd.Index(ids or map(str, range(n_samples)))
        if values.index.has_duplicates or not wanted.isin(values.index).any():
            raise InputError(
                f"The index of {name!r} holds {quoted(part.ids, 3)}. Give it one row per sample, "
                f"under IDs such as {quoted(wanted, 3)}."
            )
        values = values.reindex(wanted)
    elif len(values) != n_samples:
        raise InputError(
            f"{name!r} has {len(values)} values, but there are {n_samples} samples. Give one per "
            "sample, or index them by sample ID."
        )
    if values.dtype.kind == "f":
        return values.to_numpy(np.float64)
    return [None if pd.isna(value) else as_text(value) for value in values]
