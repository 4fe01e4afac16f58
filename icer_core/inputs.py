"""The several forms in which Python callers give views and annotations."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from icer_core.data.alignment import first_repeated, positions_in
from icer_core.data.dataset import Annotation, Dataset
from icer_core.data.frames import is_pandas, is_resampled, series_part, split_frame
from icer_core.data.matching import Layout
from icer_core.data.parts import as_text, in_sample_order, quoted
from icer_core.data.validation import build_dataset
from icer_core.data.vectors import as_true_classes
from icer_core.errors import InputError
from icer_core.preparation.inspection import InspectableDataset
from icer_core.reading import reader
from icer_core.reading.file import as_paths
from icer_core.reading.gathering import is_cells
from icer_core.reading.options import ReadOptions

AnyPath = str | PathLike[str]


def read_dataset(
    *paths: Any,
    labels: AnyPath | None = None,
    annotations: AnyPath | Sequence[AnyPath] | None = None,
    sample_map: AnyPath | None = None,
    plan: Mapping[str, Any] | AnyPath | None = None,
    max_bytes: int | None = None,
    scratch: Path | None = None,
    **reading_options: Any,
) -> InspectableDataset:
    """Read views from tables, arrays and files of single cells, which ``docs/formats.md`` lists.

    Parameters
    ----------
    paths : The files, folders or zip archives that hold the views, and perhaps the labels and the
        mask. AnnData and MuData may also be given in memory, or as a dict by name.
    labels : A file of true classes, which are used only to score a result.
    annotations : Files that describe the samples, such as their batch, site or age.
    sample_map : A table with a row per sample: its ID, and what the other files call it.
    plan : The ``plan`` of an earlier result, perhaps edited, or the path of its JSON.
    max_bytes : A cap on the decoded size of the data, beyond which ``LimitError`` is raised.
    scratch : The folder in which gzip and zip files are unpacked, if not the system's.
    reading_options : The fields of ``icer_core.reading.options.ReadOptions``.

    Raises ``InputError`` for a file that is damaged or whose meaning is not clear. The result's
    ``inspection()`` shows how the files were read.
    """
    ReadOptions.parse(reading_options)  # which refuses the reader's own keywords, such as mask
    reading_options.update(labels=labels, annotations=annotations, sample_map=sample_map, plan=plan)
    dataset = reader.read_dataset(*paths, max_bytes=max_bytes, scratch=scratch, **reading_options)
    return InspectableDataset(**vars(dataset))


def as_dataset(
    views: Any, mask: Any, fitted: Layout | None = None, labels: Any = None, **reading: Any
) -> Dataset:
    """The samples to fit, or new ones for the model that was ``fitted``.

    ``reading`` holds reading options. Of these, arrays and data frames take only ``view_kinds``.
    """
    options = ReadOptions.parse({**reading, "plan": None})
    if isinstance(views, Dataset) or as_paths(views):
        if mask is not None or labels is not None:
            raise InputError("Files and a Dataset carry their own mask and labels. Leave them out.")
        if not isinstance(views, Dataset):
            return reader.read_dataset(*as_paths(views), fitted=fitted, **reading)
    elif has_cells(views):
        given = views if isinstance(views, list | tuple) else [views]
        dataset = reader.read_dataset(*given, fitted=fitted, mask=mask, **reading)
        return dataset if labels is None else _with_labels(dataset, labels)
    if options.layer:
        raise InputError(
            "Only AnnData, MuData and files have layers. For this data, do not set layer.",
            suggest=["layer"],
        )
    if isinstance(views, Dataset):
        return views
    if is_resampled(views):  # as by scikit-learn's tools, so rows go by position
        views = views.reset_index(drop=True)
        mask, labels = (x.reset_index(drop=True) if is_pandas(x) else x for x in (mask, labels))
    mixed = [name for name, kind in options.view_kinds.items() if kind == "mixed"]
    return build_dataset(
        _as_views(views, fitted), mask, labels=labels, mixed_views=mixed, fitted=fitted
    )


def has_cells(views: Any) -> bool:
    """Whether it is an AnnData or a MuData, or a list or a dict with one."""
    if isinstance(views, Mapping):
        views = list(views.values())
    return any(map(is_cells, views if isinstance(views, list | tuple) else [views]))


def goes_by_position(views: Any) -> bool:
    is_list = isinstance(views, list | tuple) and not _is_one_matrix(views)
    return is_list and not as_paths(views) and not has_cells(views)


def _is_one_matrix(views: Any) -> bool:
    if isinstance(views, list | tuple):  # of rows, and not of views
        first = views[0] if views else None
        return isinstance(first, list | tuple) and bool(first) and np.isscalar(first[0])
    return hasattr(views, "shape") or hasattr(views, "__array__")


def _as_views(views: Any, fitted: Layout | None) -> Any:
    if is_pandas(views) and views.ndim == 2 and views.columns.nlevels > 1:
        return split_frame(views)
    if not _is_one_matrix(views):
        return views
    names = fitted.view_names if fitted else ["view_0"]
    if len(names) > 1:
        raise InputError(
            f"Got one matrix, but the model has the views {quoted(names, 8)}. Say which view this "
            f"is, as in {{{names[0]!r}: X}}."
        )
    return {names[0]: views}


def _with_labels(dataset: Dataset, labels: Any) -> Dataset:
    aligned = _aligned("labels", labels, dataset.sample_ids, dataset.n_samples)
    classes, class_names = as_true_classes(
        np.asarray(aligned, object if isinstance(aligned, list) else None)
    )
    return replace(dataset, labels=classes, class_names=class_names)


def as_annotations(given: Any, ids: list[str] | None, n_samples: int) -> dict[str, Annotation]:
    """Each annotation with a value for every sample, in their order."""
    import pandas as pd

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
    import pandas as pd

    if getattr(given, "ndim", 1) > 1:
        raise InputError(f"{name!r} has shape {given.shape}. Give each column a name of its own.")
    if ids is None and is_resampled(given):
        given = given.reset_index(drop=True)
    part = series_part(name, pd.Series(given))
    rows = None
    if part.ids is not None:
        wanted = ids or list(map(str, range(n_samples)))
        if first_repeated(part.ids) or (rows := positions_in(wanted, part.ids)).max(initial=-1) < 0:
            raise InputError(
                f"The index of {name!r} holds {quoted(part.ids, 3)}. Give it one row per sample, "
                f"under IDs such as {quoted(wanted, 3)}."
            )
    elif len(part) != n_samples:
        raise InputError(
            f"{name!r} has {len(part)} values, but there are {n_samples} samples. Give one per "
            "sample, or index them by sample ID."
        )
    values = in_sample_order(part, rows, n_samples)
    if values.dtype.kind == "f":
        return values
    return [None if pd.isna(value) else as_text(value) for value in values]
