"""A declared answer as Python callers get it, in data frames, and from there as a payload."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from icer_core.export.characteristics import characteristics
from icer_core.export.declarations import (
    DROPPED,
    NAME,
    ByView,
    Matrix,
    Names,
    Shape,
    Table,
)
from icer_core.export.writers import Payload, row_batches
from icer_core.reports.annotations import Association
from icer_core.reports.views import ImputationError

Frames: TypeAlias = pd.DataFrame | dict[str, pd.DataFrame]


def with_names(labels: pd.DataFrame, names: Names) -> pd.DataFrame:
    """With a column for the name of each sample's cluster, if the clusters have names."""
    if not names:
        return labels
    names = [name or None for name in names]  # an npz has an empty text for None
    named = labels.assign(**{NAME: np.array([*names, None], object)[labels["label"]]})
    named.attrs["cluster_names"] = names
    return named


def as_frames(shape: Shape, sample_ids: list[str] | None, **members: Any) -> Any:
    """From the members of an answer's npz, a data frame, or for ``ByView`` one for each view."""
    if isinstance(shape, ByView):
        return {
            name: by_sample(sample_ids, members[f"view_{v}"], members.get(f"feature_names_{v}"))
            for v, name in enumerate(members["view_names"])
        }
    if isinstance(shape, Matrix):
        values = members[shape.key]
        fixed = shape.headings or [f"{shape.prefix}{j}" for j in range(values.shape[1])]
        headings = members[shape.headings_key] if shape.headings_key else fixed
        return by_sample(sample_ids, values, headings)
    frame = by_sample(sample_ids, {column.heading: members[column.key] for column in shape})
    frame = with_names(frame, members.get("cluster_names"))
    return frame.assign(**{DROPPED: members[DROPPED]}) if DROPPED in members else frame


def by_sample(sample_ids: Sequence[Any] | None, values: Any, headings: Any = None) -> pd.DataFrame:
    frame = pd.DataFrame(values, sample_ids, headings, copy=False)
    frame.index.name = "sample_id"
    return frame


def table_frame(
    table: Table, records: Sequence[Mapping[str, Any]], names: Names = None
) -> pd.DataFrame:
    headings, *rows = table.rows(records, names)
    frame = pd.DataFrame(
        [[np.nan if x is None else x for x in row] for row in rows], None, headings
    )
    return frame.set_index(table.index) if table.index else frame


def characteristics_frame(associations: Sequence[Association], names: Names) -> pd.DataFrame:
    headings, *rows = characteristics(associations, names)
    return pd.DataFrame(rows, columns=headings).astype({"p_value": float})


def as_payload(
    shape: Shape,
    found: Frames,
    warnings: Sequence[str] = (),
    view: str | None = None,
    errors: Sequence[ImputationError] = (),
) -> Payload:
    """``ByView`` needs the model's imputation ``errors``, and is narrowed to ``view`` if given."""
    arrays = None
    if isinstance(shape, ByView):
        frames = {name: frame for name, frame in found.items() if view in (None, name)}
        frame = next(iter(frames.values()))
        tree, arrays = _by_view(frames, errors)
        blocks = [frame.to_numpy()]
    elif isinstance(shape, Matrix):
        frame = pd.DataFrame(found, copy=False)
        blocks = [frame.to_numpy()]
        tree = {shape.headings_key: [*frame.columns]} if shape.headings_key else {}
        tree[shape.key] = blocks[0]
    else:
        frame = pd.DataFrame(found)[[column.heading for column in shape]]
        tree = {c.key: _rounded(frame[c.heading].to_numpy(c.type), c.decimals) for c in shape}
        blocks = [*tree.values()]
        if names := getattr(found, "attrs", {}).get("cluster_names"):
            frame = frame.assign(**{NAME: found[NAME]})
            blocks.append(frame[NAME].to_numpy(object))
            tree["cluster_names"] = names
        if DROPPED in found:
            frame = frame.assign(**{DROPPED: found[DROPPED]})
            tree[DROPPED] = frame[DROPPED].to_numpy(bool)
            blocks.append(tree[DROPPED])
    sample_ids = frame.index.astype(str).tolist()
    common = {"sample_ids": sample_ids, "warnings": [*warnings]}
    headings = ["sample_id", *map(str, frame.columns)]
    batches = row_batches(sample_ids, blocks)
    return Payload(tree | common, headings, batches, arrays and arrays | common)


def _by_view(
    frames: dict[str, pd.DataFrame], errors: Sequence[ImputationError]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The JSON's tree, and the npz's members."""
    held_out = {error["view"]: error for error in errors}
    # A view's name is the user's text, and must not become a path inside the archive.
    views, arrays = [], {"view_names": [*frames]}
    for v, (name, frame) in enumerate(frames.items()):
        features = None if isinstance(frame.columns, pd.RangeIndex) else [*frame.columns]
        values = arrays[f"view_{v}"] = frame.to_numpy()
        views.append(
            {"name": name, "feature_names": features, "values": values, "held_out": held_out[name]}
        )
        if features:
            arrays[f"feature_names_{v}"] = features
    return {"views": views}, arrays


def _rounded(values: np.ndarray, decimals: int | None) -> np.ndarray:
    return values if decimals is None else values.round(decimals)
