"""From the arrays that a user gives to a ``Dataset``, or to a message that names the fault."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from icer_core.alignment import first_repeated
from icer_core.dataset import Dataset, Matrix, stored_values
from icer_core.errors import InputError
from icer_core.frames import align_frames, frame_part, is_pandas, series_part
from icer_core.parts import Part, as_text, listing, spread
from icer_core.reading import names
from icer_core.rows import blank_rows, take_rows, zero_rows

MAX_VIEWS = 32


def build_dataset(
    views: Any, mask: Any = None, sample_ids: Any = None, labels: Any = None
) -> Dataset:
    """Check ``views``, a list or a dict of (N, d_v) matrices, and keep their observed rows.

    Without a mask, a row that is all NaN is a missing view. Data frames align on their index,
    which gives the sample IDs, and their columns give the feature names.
    """
    parts = [
        frame_part(name, view) if is_pandas(view) else Part(name, view)
        for name, view in _name_views(views).items()
    ]
    parts = [replace(part, values=as_matrix(part.name, part.values)) for part in parts]
    others = {}
    if mask is not None:
        others["mask"] = _mask_part(mask, parts)
    for field, given in (("sample_ids", sample_ids), ("labels", labels)):
        if is_pandas(given):
            others[field] = series_part(field, given)
        elif given is not None:
            others[field] = Part(field, as_vector(field, given))
    ids, positions = align_frames([*parts, *others.values()], len(parts))
    n_samples = _common_length(parts) if ids is None else len(ids)

    placed: dict[str, Any] = dict.fromkeys(("mask", "sample_ids", "labels"))
    for (field, part), rows in zip(others.items(), positions[len(parts) :], strict=True):
        if field == "mask":
            placed[field] = place_mask(part, rows, n_samples, len(parts))
        else:
            check_length(part, n_samples if rows is None else len(rows))
            placed[field] = spread(part, rows, n_samples)
    if sample_ids is not None:
        ids = as_ids(placed["sample_ids"])
    return assemble(parts, positions[: len(parts)], ids, placed["mask"], placed["labels"])


def assemble(
    views: Sequence[Part],
    positions: Sequence[np.ndarray | None],
    sample_ids: list[str] | None,
    mask: np.ndarray | None,
    labels: np.ndarray | None,
) -> Dataset:
    """The data set in which row i of view v is sample ``positions[v][i]``, or i for None."""
    check_view_count(len(views))
    n_samples = _common_length(views) if sample_ids is None else len(sample_ids)
    check_text("The sample IDs", sample_ids or [])
    present = np.zeros((n_samples, len(views)), bool)
    observed, warnings = [], []
    for v, (view, samples) in enumerate(zip(views, positions, strict=True)):
        check_text(f"The names of view {view.name!r}", [view.name, *(view.features or [])])
        if samples is None:
            check_length(view, n_samples)
            seen = ~blank_rows(view.values) if mask is None else mask[:, v]
            present[:, v], rows = seen, np.flatnonzero(seen)
        else:
            rows = np.flatnonzero(~blank_rows(view.values) if mask is None else mask[samples, v])
            rows = rows[np.argsort(samples[rows])]
            present[samples[rows], v] = True
        observed.append(take_rows(view.values, rows))
        warnings += _check_values(view, rows, observed[v]) + _check_features(view)
        warnings += _check_zeros(view.name, observed[v]) if mask is None else []
    if count := int((~present.any(axis=1)).sum()):
        warnings.append(f"{count} of {n_samples} samples have no view at all, and get label -1.")
    classes, class_names = (None, None) if labels is None else as_classes(labels)
    feature_names = [view.features for view in views]
    return Dataset(
        view_names=[view.name for view in views],
        observed=observed,
        mask=present,
        sample_ids=sample_ids,
        labels=classes,
        warnings=tuple(warnings),
        feature_names=feature_names if any(feature_names) else None,
        class_names=class_names,
    )


def check_view_count(n_views: int) -> None:
    if not 1 <= n_views <= MAX_VIEWS:
        raise InputError(
            f"Found {n_views} views. Give 1 to {MAX_VIEWS}, each a matrix of samples by "
            "features, such as view_0 and view_1."
        )


def check_length(part: Part, n_samples: int) -> None:
    if len(part) != n_samples:
        raise InputError(
            f"{part.name} has shape {part.values.shape}, but there are {n_samples} samples. "
            "Give it one entry per sample."
        )


def check_text(what: str, texts: Sequence[str]) -> None:
    """Refuse text that JSON or a database could not hold."""
    joined = "".join(texts)
    if "\0" in joined:
        raise InputError(f"{what} hold a NUL character. Remove it.")
    try:
        joined.encode()
    except UnicodeError:
        raise InputError(f"{what} are not valid text. Save them as str or as UTF-8.") from None


def as_matrix(name: str, view: Any) -> Matrix:
    try:
        if sparse.issparse(view):
            matrix = sparse.csr_array(view)
            if not matrix.has_canonical_format:
                matrix = matrix.copy()
                matrix.sum_duplicates()
        elif np.ma.isMaskedArray(view):
            matrix = np.ma.filled(view.astype(float), np.nan)
        else:
            matrix = np.asarray(view)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"View {name!r} is not a table of numbers ({error}). Keep only numeric columns."
        ) from None
    check_matrix(name, matrix)
    return matrix


def check_matrix(name: str, matrix: Matrix) -> None:
    if matrix.dtype.kind not in "biuf":
        raise InputError(
            f"View {name!r} holds values of type {matrix.dtype}. Convert them to real numbers."
        )
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(
            f"View {name!r} has shape {matrix.shape}. Give a matrix with a row per sample and a "
            "column per feature, and at least one of each."
        )


def as_vector(field: str, values: Any) -> np.ndarray:
    """Numbers, or objects that are text or None."""
    values = np.asarray(values)
    if values.ndim == 0 or values.size != max(values.shape):
        raise InputError(f"{field} has shape {values.shape}. Give one value per sample.")
    if values.dtype.kind not in "biufSUTO":
        raise InputError(f"{field} holds values of type {values.dtype}. Use numbers or text.")
    try:
        if values.dtype.kind == "S":
            values = np.strings.decode(values, "utf-8")
        return values.ravel() if values.dtype.kind in "biuf" else values.ravel().astype(object)
    except (UnicodeError, SystemError, ValueError):
        raise InputError(f"{field} is not valid text. Save it as str or as UTF-8.") from None


def as_ids(vector: np.ndarray) -> list[str]:
    if (unknown := unknown_entries(vector)).any():
        raise InputError(
            f"sample_ids has no ID for row {unknown.argmax()} (counted from 0). Name every sample."
        )
    ids = list(map(str if vector.dtype.kind in "iu" else as_text, vector.tolist()))
    if repeated := first_repeated(ids):
        raise InputError(
            f"sample_ids holds {repeated[0]!r:.80} {repeated[1]} times. Give each sample its own "
            "ID."
        )
    return ids


def as_classes(labels: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Each sample's class, or -1, and the names of the classes in sorted order."""
    known = ~unknown_entries(labels)
    classes = np.full(len(labels), -1, dtype=np.int64)
    if labels.dtype.kind in "biuf":
        distinct, classes[known] = np.unique(labels[known], return_inverse=True)
        return classes, list(map(as_text, distinct.tolist()))
    given = labels[known].tolist()
    texts = {value: as_text(value) for value in set(given)}
    class_names = sorted(set(texts.values()))
    check_text("The labels", class_names)
    numbers = {name: k for k, name in enumerate(class_names)}
    classes[known] = [numbers[texts[value]] for value in given]
    return classes, class_names


def place_mask(part: Part, rows: np.ndarray | None, n_samples: int, n_views: int) -> np.ndarray:
    """The mask as (N, V) booleans in sample order."""
    mask = part.values
    if mask.shape != (n_samples if rows is None else len(rows), n_views):
        raise InputError(
            f"The mask has shape {mask.shape}, but there are {n_samples} samples and {n_views} "
            f"views. Give it a row per sample and a column per view: ({n_samples}, {n_views})."
        )
    if mask.dtype.kind not in "biufO" or not ((mask == 0) | (mask == 1)).all():
        raise InputError(
            "The mask holds values other than 0 and 1. Use 1 for observed and 0 for missing."
        )
    if rows is None:
        return mask.astype(bool)
    if (n_named := int((rows >= 0).sum())) < n_samples:
        raise InputError(
            f"The IDs of the mask name {n_named} of the {n_samples} samples. Give it a row for "
            "each, or leave it out."
        )
    return mask[rows >= 0][np.argsort(rows[rows >= 0])].astype(bool)


def in_view_order(mask: Part, views: Sequence[Part]) -> Part:
    """A mask whose columns are named after the views, with its columns in their order."""
    columns = mask.features or []
    if not all(view.name in columns for view in views):
        return mask
    return replace(mask, values=mask.values[:, [columns.index(view.name) for view in views]])


def unknown_entries(vector: np.ndarray) -> np.ndarray:
    """Which entries are NaN, None or empty text."""
    unknown = vector != vector
    if vector.dtype == object:
        unknown |= np.equal(vector, np.array(None)) | (vector == "")
    return unknown


def _name_views(views: Any) -> dict[str, Any]:
    if isinstance(views, Mapping):
        named = {str(name): view for name, view in views.items()}
        if len(named) < len(views):
            raise InputError(f"Two of the views {listing(views)} have one name. Rename one.")
    elif isinstance(views, list | tuple):
        named = {f"view_{v}": view for v, view in enumerate(views)}
    else:
        raise InputError(
            f"views is of type {type(views).__name__}. Pass a list or a dict with one matrix per "
            "view, such as [X] for a single view."
        )
    check_view_count(len(named))
    return named


def _mask_part(mask: Any, views: Sequence[Part]) -> Part:
    if is_pandas(mask):
        return in_view_order(frame_part("mask", mask), views)
    return Part("mask", np.atleast_1d(mask))


def _common_length(views: Sequence[Part]) -> int:
    for view in views:
        if len(view) != len(views[0]):
            raise InputError(
                f"View {view.name!r} has {len(view)} rows, but view {views[0].name!r} has "
                f"{len(views[0])}. Give every view a row per sample, in the same order, and mark "
                "missing ones in the mask or with NaN; or give data frames indexed by sample ID."
            )
    return len(views[0])


def _check_values(view: Part, rows: np.ndarray, observed: Matrix) -> list[str]:
    """Refuse infinite values and observed rows that are empty, and count the empty cells."""
    values = stored_values(observed)
    if (
        view.values.dtype.kind != "f"
        or np.isfinite([values.min(initial=0), values.max(initial=0)]).all()
    ):
        return []

    def row(i: int) -> str:
        return (
            f"row {rows[i]} (counted from 0)" if view.ids is None else f"{view.ids[rows[i]]!r:.60}"
        )

    if np.isinf(values).any():
        i, j = (found[0] for found in (abs(observed) == np.inf).nonzero())
        column = j if view.features is None else view.features[j]
        raise InputError(
            f"View {view.name!r} has a value that is infinite or beyond float32's 3.4e38, in "
            f"column {column!s:.60} of {row(i)}. Rescale it, or replace it with NaN."
        )
    if (blank := blank_rows(observed)).any():
        raise InputError(
            f"The mask marks {row(int(blank.argmax()))} of view {view.name!r} as observed, but "
            "that row is all NaN. Set the mask to 0 there, since 1 means observed, or leave the "
            "mask out."
        )
    count = np.count_nonzero(np.isnan(values))
    return [f"View {view.name!r} has {count} empty cells in observed rows. They were filled in."]


def _check_zeros(name: str, observed: Matrix) -> list[str]:
    count = int(zero_rows(observed).sum())
    if count < max(3, observed.shape[0] / 20):
        return []
    return [
        f"View {name!r} has {count} all-zero rows, which were read as data. If they stand for "
        "missing samples, give a mask or write them as NaN."
    ]


def _check_features(view: Part) -> list[str]:
    warnings = []
    if view.features and (repeated := first_repeated(view.features)):
        warnings.append(
            f"View {view.name!r} has {repeated[1]} features named {repeated[0]!r:.60}. All were "
            "kept, but results cannot tell them apart by name."
        )
    if view.features and view.counted and names.SAMPLE_ID.fullmatch(view.features[0]):
        warnings.append(
            f"The column {view.features[0]!r} of view {view.name!r} was read as a feature. If it "
            "holds the sample IDs, make it the index."
        )
    return warnings
