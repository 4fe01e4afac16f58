"""From the arrays that a user gives to a ``Dataset``, or to a message that names the fault."""

from collections import Counter
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse

from icer_core.dataset import Dataset, Matrix, stored_values
from icer_core.errors import InputError

MAX_VIEWS = 32


def build_dataset(
    views: Any, mask: Any = None, sample_ids: Any = None, labels: Any = None
) -> Dataset:
    """Check ``views``, a list or a dict of (N, d_v) matrices, and keep their observed rows.

    Without a mask, a row that is all NaN is a missing view. Data frames align on their index.
    """
    named = _align_frames(_name_views(views), has_mask=mask is not None)
    names = list(named)
    matrices = [_as_matrix(name, view) for name, view in named.items()]
    n_samples = _common_length(names, matrices)
    if mask is None:
        mask = np.column_stack([~_blank_rows(matrix) for matrix in matrices])
    else:
        mask = _as_mask(mask, n_samples, len(names))
    observed = [_observed_rows(names[v], matrices[v], mask[:, v]) for v in range(len(names))]

    warnings = [
        f"View {name!r} has {count} empty cells in observed rows. They were filled in."
        for name, rows in zip(names, observed, strict=True)
        if (count := int(np.isnan(stored_values(rows)).sum()))
    ]
    if count := int((~mask.any(axis=1)).sum()):
        warnings.append(f"{count} of {n_samples} samples have no view at all, and get label -1.")
    return Dataset(
        view_names=names,
        observed=observed,
        mask=mask,
        sample_ids=None if sample_ids is None else _as_ids(sample_ids, n_samples),
        labels=None if labels is None else _as_classes(labels, n_samples),
        warnings=tuple(warnings),
    )


def _name_views(views: Any) -> dict[str, Any]:
    if isinstance(views, Mapping):
        named = {str(name): view for name, view in views.items()}
    elif isinstance(views, list | tuple):
        named = {f"view_{v}": view for v, view in enumerate(views)}
    else:
        raise InputError(
            f"views is of type {type(views).__name__}. Pass a list or a dict with one matrix per "
            "view, such as [X] for a single view."
        )
    if not 1 <= len(named) <= MAX_VIEWS:
        raise InputError(
            f"Found {len(named)} views. Give 1 to {MAX_VIEWS}, each a matrix of samples by "
            "features, such as view_0 and view_1."
        )
    return named


def _align_frames(views: dict[str, Any], has_mask: bool) -> dict[str, Any]:
    frames = {name: view for name, view in views.items() if hasattr(view, "reindex")}
    indexes = [frame.index for frame in frames.values()]
    if all(index.equals(indexes[0]) for index in indexes):
        return views
    if has_mask or len(frames) < len(views):
        raise InputError(
            "The data frames have different indexes, so the rows of a mask or a plain array "
            "cannot be matched to them. Pass only data frames and no mask, or give them one index."
        )
    for name, frame in frames.items():
        if not frame.index.is_unique:
            repeated = frame.index[frame.index.duplicated()][0]
            raise InputError(f"View {name!r} repeats {repeated!r} in its index. Keep one row.")
    union = reduce(lambda a, b: a.append(b).unique(), indexes)
    if len(union) == sum(map(len, indexes)):
        raise InputError(
            f"The data frames share no sample: their indexes hold {indexes[0][:2].tolist()} and "
            f"{indexes[1][:2].tolist()}, for instance. Index each by the same sample IDs."
        )
    return {name: frame.reindex(union) for name, frame in frames.items()}


def _as_matrix(name: str, view: Any) -> Matrix:
    try:
        if sparse.issparse(view):
            matrix = sparse.csr_array(view)
        elif hasattr(view, "reindex"):
            matrix = view.to_numpy(dtype=float, na_value=np.nan)
        elif np.ma.isMaskedArray(view):
            matrix = view.astype(float).filled(np.nan)
        else:
            matrix = np.asarray(view)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"View {name!r} is not a table of numbers ({error}). Keep only numeric columns."
        ) from None
    if matrix.dtype.kind not in "biuf":
        raise InputError(
            f"View {name!r} holds values of type {matrix.dtype}. Convert them to real numbers."
        )
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(
            f"View {name!r} has shape {matrix.shape}. Give a matrix with a row per sample and a "
            "column per feature, and at least one of each."
        )
    return matrix


def _common_length(names: list[str], matrices: list[Matrix]) -> int:
    n_samples = matrices[0].shape[0]
    for name, matrix in zip(names, matrices, strict=True):
        if matrix.shape[0] != n_samples:
            raise InputError(
                f"View {name!r} has {matrix.shape[0]} rows, but view {names[0]!r} has "
                f"{n_samples}. Give every view a row per sample, in the same order, and mark "
                "missing ones in the mask or with NaN."
            )
    return n_samples


def _blank_rows(matrix: Matrix) -> np.ndarray:
    if isinstance(matrix, np.ndarray):
        return np.isnan(matrix).all(axis=1)
    return (matrix != matrix).sum(axis=1) == matrix.shape[1]


def _as_mask(mask: Any, n_samples: int, n_views: int) -> np.ndarray:
    mask = np.asarray(mask)
    if mask.shape != (n_samples, n_views):
        raise InputError(
            f"The mask has shape {mask.shape}, but there are {n_samples} samples and {n_views} "
            f"views. Give it a row per sample and a column per view: ({n_samples}, {n_views})."
        )
    if mask.dtype.kind not in "biufO" or not ((mask == 0) | (mask == 1)).all():
        raise InputError(
            "The mask holds values other than 0 and 1. Use 1 for observed and 0 for missing."
        )
    return mask.astype(bool)


def _observed_rows(name: str, matrix: Matrix, seen: np.ndarray) -> Matrix:
    positions = np.flatnonzero(seen)
    with np.errstate(over="ignore"):  # an overflow gives inf, which is reported below
        rows = matrix[positions].astype(np.float32, copy=False)
    if np.isfinite(stored_values(rows)).all():
        return rows
    infinite_rows, infinite_columns = (abs(rows) == np.inf).nonzero()
    if len(infinite_rows):
        raise InputError(
            f"View {name!r} has a value that is infinite or beyond float32's 3.4e38, in row "
            f"{positions[infinite_rows[0]]}, column {infinite_columns[0]} (counted from 0). "
            "Rescale it, or replace it with NaN."
        )
    if (blank := _blank_rows(rows)).any():
        raise InputError(
            f"The mask marks row {positions[blank][0]} (counted from 0) of view {name!r} as "
            "observed, but that row is all NaN. Set the mask to 0 there, since 1 means observed, "
            "or leave the mask out."
        )
    return rows


def _as_column(field: str, values: Any, n_samples: int) -> np.ndarray:
    values = np.asarray(values)
    if values.shape not in ((n_samples,), (n_samples, 1), (1, n_samples)):
        raise InputError(
            f"{field} has shape {values.shape}, but there are {n_samples} samples. "
            "Give one value per sample."
        )
    if values.dtype.kind not in "biufSU":
        raise InputError(f"{field} holds values of type {values.dtype}. Use numbers or text.")
    return values.ravel()


def _as_ids(sample_ids: Any, n_samples: int) -> list[str]:
    column = _as_column("sample_ids", sample_ids, n_samples)
    try:
        ids = column.astype(np.dtypes.StringDType()).tolist()
    except (TypeError, UnicodeError):
        raise InputError("sample_ids is not valid text. Save it as str or as UTF-8.") from None
    if any("\0" in text for text in ids):
        raise InputError("sample_ids holds a NUL character. Remove it.")
    [(commonest, count)] = Counter(ids).most_common(1)
    if count > 1:
        raise InputError(
            f"sample_ids holds {commonest!r:.80} {count} times. Give each sample its own ID."
        )
    return ids


def _as_classes(labels: Any, n_samples: int) -> np.ndarray:
    column = _as_column("labels", labels, n_samples)
    known = column == column
    classes = np.full(n_samples, -1, dtype=np.int64)
    classes[known] = np.unique(column[known], return_inverse=True)[1]
    return classes
