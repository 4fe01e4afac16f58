"""Data frames as parts of a data set: the index holds sample IDs, the columns feature names."""

from dataclasses import replace
from typing import Any

import numpy as np

from icer_core.data import names
from icer_core.data.mixed import as_cells
from icer_core.data.parts import Part, as_text
from icer_core.errors import InputError

_NUMERIC = {"floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"}


def is_pandas(value: Any) -> bool:
    return hasattr(value, "reindex") and hasattr(value, "index")


def split_frame(frame: Any) -> dict[Any, Any]:
    """The views of a data frame whose columns have the two levels view and feature."""
    if frame.columns.nlevels != 2:
        raise InputError(
            f"The columns have {frame.columns.nlevels} levels. Give them two: the view, and the "
            "feature."
        )
    views = frame.columns.get_level_values(0)
    return {view: frame.loc[:, views == view].droplevel(0, axis=1) for view in views.unique()}


def is_resampled(value: Any) -> bool:
    """Whether its index repeats row numbers, which then name nothing."""
    return is_pandas(value) and value.index.dtype.kind in "iu" and value.index.has_duplicates


def frame_part(name: str, frame: Any) -> Part:
    from pandas.api.types import infer_dtype

    frame = frame.to_frame() if frame.ndim == 1 else frame
    plain = all(isinstance(t, np.dtype) and t.kind in "biuf" for t in frame.dtypes)
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biuf" and infer_dtype(frame.iloc[:, j]) not in _NUMERIC:
            raise InputError(
                f"View {name!r} has the column {frame.columns[j]!r:.60} of type {dtype} among its "
                "numbers. Keep only numeric columns; if it holds the sample IDs, make it the "
                f"index. For numbers and categories, set view_kinds={name}=mixed.",
                suggest=["view_kinds"],
                file=name,
                values={"view_kinds": ["mixed"]},
            )
    if plain and not (0 < sum(t.kind == "b" for t in frame.dtypes) < frame.shape[1]):
        values = frame.to_numpy()
    else:
        values = frame.where(frame.notna(), np.nan).to_numpy(dtype=float, na_value=np.nan)
    features = None if _is_default_index(frame.columns) else _names(frame.columns)
    if features and _is_default_index(frame.index):
        _refuse_id_column(name, values, features)
    return _indexed(name, values, frame.index, features)


def mixed_part(name: str, frame: Any) -> Part:
    """A data frame of numbers and categories, as cells."""
    frame = frame.to_frame() if frame.ndim == 1 else frame
    if frame.empty:
        raise InputError(f"View {name!r} has shape {frame.shape}. Give it rows and columns.")
    features, cells = _names(frame.columns), np.empty(frame.shape, object)
    for j, (feature, (_, column)) in enumerate(zip(features, frame.items(), strict=True)):
        if column.dtype.kind == "m":
            column = column.dt.total_seconds() / 86_400
        cells[:, j] = as_cells(column.astype(object).where(column.notna(), None))
        named_as_id = names.FRAME_ID.fullmatch(feature) or names.SAMPLE_ID.fullmatch(feature)
        if named_as_id and _is_default_index(frame.index) and column.nunique() == len(frame) > 2:
            raise _id_column(name, feature)
    declared = (f for f, dtype in zip(features, frame.dtypes, strict=True) if dtype == "category")
    return replace(_indexed(name, cells, frame.index, features), categories=frozenset(declared))


def series_part(name: str, series: Any) -> Part:
    """Labels or an annotation: numbers with NaN where unknown, or text with None."""
    if series.ndim == 2 and series.shape[1] == 1:
        series = series.iloc[:, 0]
    if series.ndim == 1 and series.dtype.kind in "iuf":
        return _indexed(name, series.to_numpy(dtype=float, na_value=np.nan), series.index)
    return _indexed(name, series.astype(object).to_numpy(na_value=None), series.index)


def _refuse_id_column(name: str, values: np.ndarray, features: list[str]) -> None:
    """Numeric IDs left in a column would be clustered, and the rows matched by position."""
    for j in (j for j, feature in enumerate(features) if names.FRAME_ID.fullmatch(feature)):
        ids = values[:, j]
        if len(np.unique(ids)) == len(ids) > 1 and (ids == np.rint(ids)).all():
            raise _id_column(name, features[j])


def _id_column(name: str, column: str) -> InputError:
    return InputError(
        f"The column {column!r:.60} of view {name!r} seems to hold the sample IDs. "
        "Make it the index with set_index, or rename it if it is a feature."
    )


def _indexed(name: str, values: Any, index: Any, features: list[str] | None = None) -> Part:
    if _is_default_index(index):
        return Part(name, values, None, features, default_ids=True)
    if index.nlevels == 1 and index.hasnans:
        raise InputError(f"{name!r} has a row with no ID in its index. Name the row, or drop it.")
    return Part(name, values, _names(index), features)


def _is_default_index(index: Any) -> bool:
    """Whether it is 0, 1, 2, ..., which pandas gives where there are no names."""
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def _names(index: Any) -> list[str]:
    convert = str if index.inferred_type in ("string", "integer") else as_text
    return list(map(convert, index.tolist()))
