"""From a user's files to a ``Dataset``: read each, classify what it holds, and match the rows."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from icer_core.data import validation
from icer_core.data.alignment import first_repeated
from icer_core.data.dataset import Dataset
from icer_core.data.parts import quoted
from icer_core.data.vectors import check_text
from icer_core.errors import InputError
from icer_core.reading.arrays.roles import classify_variables
from icer_core.reading.arrays.variables import Variable
from icer_core.reading.arrays.vectors import vector_parts
from icer_core.reading.context import Parts, Reading
from icer_core.reading.file import File
from icer_core.reading.formats.detection import read_file
from icer_core.reading.joining import match_rows
from icer_core.reading.labels import merge_annotations, merge_labels
from icer_core.reading.masks import interpret_mask, orient_mask
from icer_core.reading.options import ReadOptions

if TYPE_CHECKING:
    from icer_core.reading.tables.roles import Role
    from icer_core.reading.tables.table import Table

AnyPath = str | PathLike[str]


def read_dataset(
    *paths: AnyPath,
    labels: AnyPath | None = None,
    annotations: AnyPath | Sequence[AnyPath] | None = None,
    max_bytes: int | None = None,
    **reading_options: Any,
) -> Dataset:
    """Read views from npz, npy, MATLAB, CSV, TSV, Parquet, xlsx, h5ad or h5mu files.

    Parameters
    ----------
    paths : The files that hold the views, and perhaps the labels and the mask.
    labels : A file of true classes, which are used only to score a result.
    annotations : Files that describe the samples, such as their batch, site or age.
    max_bytes : A cap on the decoded size of the data, beyond which ``LimitError`` is raised.
    reading_options : The fields of ``icer_core.reading.options.ReadOptions``.

    Raises ``InputError`` for a file that is damaged or whose meaning is not clear. The result's
    ``inspection()`` shows how the files were read.
    """
    return _read(paths, Reading(ReadOptions.parse(reading_options), max_bytes), labels, annotations)


def read_new_samples(
    *paths: AnyPath, max_bytes: int | None = None, **reading_options: Any
) -> Dataset:
    """As ``read_dataset``, but each view may hold other samples."""
    return _read(paths, Reading(ReadOptions.parse(reading_options), max_bytes, to_fit=False))


def _read(
    paths: Sequence[AnyPath],
    reading: Reading,
    labels: AnyPath | None = None,
    annotations: AnyPath | Sequence[AnyPath] | None = None,
) -> Dataset:
    if not paths:
        raise InputError("Got no files. Give one that holds all the views, or one per view.")
    if isinstance(annotations, str | PathLike):
        annotations = [annotations]
    extra: list[tuple[Path, Role | None]] = [] if labels is None else [(Path(labels), "labels")]
    extra += [(Path(path), "annotations") for path in annotations or []]
    # A file that is among the paths and is given as labels too, as with *.csv, is only labels.
    apart = {path.resolve() for path, _ in extra}
    main = [Path(path) for path in paths if Path(path).resolve() not in apart] or map(Path, paths)
    given = [*((path, None) for path in main), *extra]
    found = _gather(given, reading)
    reading.check_names()
    _check_views(found, [Path(path).name for path in paths], reading)
    return _join(found, reading)


def _gather(given: "list[tuple[Path, Role | None]]", reading: Reading) -> Parts:
    found = Parts()
    tables: list[tuple[Table, Role | None]] = []
    variables: list[Variable] = []
    order: list[str] = []
    for path, role in given:
        file = File(path, path.name)
        if role is None and reading.ignores(file.name):
            continue
        contents = read_file(file, reading)
        arrays = [content for content in contents if isinstance(content, Variable)]
        for content in contents:
            if isinstance(content, Parts):
                _add_parts(content, role, file, found)
                order += [view.name for view in content.views]
            elif not isinstance(content, Variable):
                tables.append((content, role))
                order.append(content.name)
        if role is None:
            variables += arrays
            order.append(file.stem)
        elif len(arrays) == len(contents):
            parts = found.given_labels if role == "labels" else found.annotations
            parts += vector_parts(arrays, role, file.name, reading)
    if tables:
        from icer_core.reading.tables.roles import classify_tables

        classify_tables(tables, found, reading)
    mixed = bool(found.views)
    classify_variables(variables, found, reading)
    if mixed:  # views of several kinds go back into the order of their files
        found.views.sort(key=lambda view: order.index(found.sources.get(view.name, view.name)))
    if found.given_labels and found.labels:
        ignored = quoted(dict.fromkeys(part.name for part in found.labels))
        reading.notes.append(f"{ignored} was ignored, since a file of labels was given.")
    return replace(found, labels=found.given_labels or found.labels)


def _add_parts(parts: Parts, role: "Role | None", file: File, found: Parts) -> None:
    if role == "labels" and not parts.labels:
        raise InputError(
            f"{file.name} was given as labels. Set labels_from to the column that holds them: it "
            f"has {quoted(part.name for part in parts.annotations) or 'none'}.",
            suggest=["labels_from"],
        )
    found.views += [] if role else parts.views
    found.given_labels += parts.labels if role == "labels" else []
    found.labels += [] if role else parts.labels
    found.annotations += parts.annotations + (parts.labels if role == "annotations" else [])


def _check_views(found: Parts, files: list[str], reading: Reading) -> None:
    if not found.views:
        held = "only masks" if found.masks else "no matrix or table of numbers"
        remarks = [] if found.masks else [*reading.warnings, *reading.notes][:5]
        raise InputError(
            f"There are no views in {quoted(files)}, which holds {held}. Add the files that hold "
            f"the views, or name them in views. {' '.join(remarks)}".strip(),
            suggest=["views"],
        )
    validation.check_view_count(len(found.views))
    if repeated := first_repeated([view.name for view in found.views]):
        raise InputError(
            f"{repeated[1]} views are named {repeated[0]!r}. Views are named after their files, "
            "sheets or variables: rename one, or give it only once."
        )


def _join(found: Parts, reading: Reading) -> Dataset:
    views = [replace(v, values=validation.as_matrix(v.name, v.values)) for v in found.views]
    if len(found.masks) > 1:
        raise InputError(
            f"There are several masks: {quoted(m.name for m in found.masks)}. Set mask_from.",
            suggest=["mask_from"],
        )
    n_views = len(views)
    masks = [validation.in_view_order(orient_mask(m, n_views, reading), views) for m in found.masks]
    parts = [*views, *masks, *found.labels, *found.annotations]
    parts, positions, sample_ids = match_rows(parts, n_views, reading)
    rest = list(zip(parts, positions, strict=True))[n_views:]
    views, positions = parts[:n_views], positions[:n_views]
    n_samples = len(sample_ids or views[0])

    mask: np.ndarray | None = None
    if masks:
        mask = validation.place_mask(*rest.pop(0), n_samples, n_views)
        mask = interpret_mask(masks[0].name, mask, views, positions, reading)
    labels = merge_labels(rest[: len(found.labels)], n_samples, reading)
    annotations = merge_annotations(rest[len(found.labels) :], n_samples, reading)
    dataset = validation.assemble(views, positions, sample_ids, mask, labels)
    check_text("The names in the files", [*reading.notes, *reading.warnings, *annotations])
    return replace(
        dataset,
        observed=[  # what is read-only may still be the file itself
            rows.copy() if isinstance(rows, np.ndarray) and not rows.flags.writeable else rows
            for rows in dataset.observed
        ],
        annotations=annotations,
        notes=tuple(dict.fromkeys(reading.notes)),
        warnings=(*dict.fromkeys(reading.warnings), *dataset.warnings),
    )
