"""From a user's file to a ``Dataset``: which arrays are views, and in what order."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from icer_core.dataset import Dataset
from icer_core.errors import InputError
from icer_core.npz import read_arrays
from icer_core.reading.options import ReadOptions
from icer_core.validation import build_dataset

_NUMBERED = re.compile(r"(\D*)(\d{1,9})")
_LABEL_LIKE = re.compile(r"y|gt|gnd|truth|target|class(es)?|.*labels?|.*ids?", re.IGNORECASE)


def read_dataset(
    *paths: str | PathLike[str],
    labels: str | PathLike[str] | None = None,
    annotations: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    max_bytes: int | None = None,
    **reading_options: Any,
) -> Dataset:
    """Read an npz of views with an optional ``mask``, ``sample_ids`` and ``labels``.

    ``max_bytes`` caps the size of the decoded arrays. Raises ``InputError`` for a file that is
    damaged or whose meaning is not clear.
    """
    if ReadOptions.parse(reading_options) != ReadOptions() or labels or annotations:
        raise InputError("An npz takes no reading options. Save its labels in the same file.")
    if len(paths) != 1:
        raise InputError(f"Got {len(paths)} files. Give one npz that holds all the views.")
    arrays = read_arrays(Path(paths[0]), max_bytes)
    mask, sample_ids, truth = (arrays.pop(key, None) for key in ("mask", "sample_ids", "labels"))
    ignored = [name for name, a in arrays.items() if a.ndim < 2 and not name.startswith("view")]
    views = {name: arrays[name] for name in _view_order([n for n in arrays if n not in ignored])}
    for name, view in views.items():
        _refuse_lookalike(name, view, n_other_views=len(views) - 1)
    dataset = build_dataset(views, mask, sample_ids, truth)
    notes = [
        f"{name!r} was ignored: it is not a matrix, and is not named labels or sample_ids."
        for name in ignored
    ]
    return replace(dataset, warnings=(*notes, *dataset.warnings))


def _view_order(names: list[str]) -> list[str]:
    """File order, except that names which differ only in their number swap into numeric order."""
    matches = {name: match for name in names if (match := _NUMBERED.fullmatch(name))}
    series: dict[str, list[str]] = {}
    for name in sorted(matches, key=lambda name: int(matches[name][2])):
        series.setdefault(matches[name][1], []).append(name)
    return [series[matches[name][1]].pop(0) if name in matches else name for name in names]


def _refuse_lookalike(name: str, array: np.ndarray, n_other_views: int) -> None:
    """Stop a mask or the true labels, saved under another name, from being clustered as a view."""
    if name.startswith("view") or array.ndim != 2:
        return
    binary = array.dtype.kind in "biuf" and array.shape[1] == n_other_views
    if "mask" in name.lower() or (binary and np.isin(array, (0, 1)).all()):
        meant = "mask"
    elif _LABEL_LIKE.fullmatch(name) and (1 in array.shape or name.lower().startswith("label")):
        meant = "labels or sample_ids"
    else:
        return
    raise InputError(
        f"{name!r} looks like {meant}, not like a view. Save it as {meant}; if it is a view, "
        f"name it view_{name}."
    )
