"""An upload that is a canonical data set already, which is how ``icer.Client`` sends arrays.

No name in it is open to interpretation, but all that the reader guarantees has to be checked.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter, with_config
from safetensors import SafetensorError
from scipy import sparse
from typing_extensions import TypedDict

from icer_core.data.canonical import FORMAT, load_dataset
from icer_core.data.dataset import Dataset, Levels
from icer_core.data.groups import corrected_for
from icer_core.data.inspection import Origin, SetAside
from icer_core.data.parts import Part
from icer_core.data.validation import check_view_count
from icer_core.data.vectors import check_text
from icer_core.data.view_checks import check_view
from icer_core.errors import IcerError, InputError, LimitError
from icer_core.reading.options import ReadOptions
from icer_core.reading.plan import parse_plan
from icer_core.reports.layout import ReadWith


@with_config(ConfigDict(extra="forbid"))
class _Described(TypedDict):
    levels: Levels
    batch_from: list[str]
    covariates_from: list[str]
    read_with: ReadWith
    origins: dict[str, Origin]
    set_aside: tuple[SetAside, ...]


_TEXTS, _DESCRIBED = TypeAdapter(list[str]), TypeAdapter(_Described)


def read_canonical(path: Path, max_bytes: int) -> Dataset:
    if (n_bytes := path.stat().st_size) > max_bytes:
        raise LimitError(f"The data takes {n_bytes:,} bytes, and at most {max_bytes:,} may come.")
    try:
        dataset = load_dataset(path)
        _check_samples(dataset)
        _check_views(dataset)
        _check_reading(dataset)
    except InputError:
        raise
    except (SafetensorError, IcerError, LookupError, TypeError, ValueError, AttributeError):
        raise InputError(
            f"{path.name} is damaged, or is not a data set of format 1 to {FORMAT['version']} from "
            "icer.Client. Use the server's version of the client, or send tables or an npz."
        ) from None
    return dataset


def _check_samples(dataset: Dataset) -> None:
    n_samples, labels = dataset.n_samples, dataset.labels
    _require(n_samples > 0 and dataset.mask.dtype == bool)
    _require(dataset.mask.shape == (n_samples, len(dataset.view_names)))
    _texts([*dataset.warnings, *dataset.notes, *dataset.annotations])
    if dataset.sample_ids is not None:
        _require(len(set(_texts(dataset.sample_ids))) == len(dataset.sample_ids) == n_samples)
    n_classes = 0 if dataset.class_names is None else len(_texts(dataset.class_names))
    if labels is not None:
        _require(labels.shape == (n_samples,) and labels.dtype.kind == "i")
        _require(labels.min() >= -1 and labels.max() < n_classes)
    for values in dataset.annotations.values():
        if isinstance(values, np.ndarray):
            _require(values.shape == (n_samples,) and values.dtype == np.float64)
        else:
            _require(isinstance(values, list) and len(values) == n_samples)
            _texts([value for value in values if value is not None])


def _check_views(dataset: Dataset) -> None:
    names = _texts(dataset.view_names)
    check_view_count(len(names))
    _require(len(set(names)) == len(names))
    features = [None] * len(names) if dataset.feature_names is None else dataset.feature_names
    views = zip(names, dataset.observed, dataset.mask.T, features, strict=True)
    for name, rows, seen, own in views:
        n_rows, width = rows.shape
        _require(rows.dtype == np.float32 and n_rows == seen.sum() and width > 0)
        _require(own is None or len(_texts(own)) == width)
        if isinstance(rows, sparse.csr_array):
            rows.check_format(full_check=True)
            _require(rows.has_canonical_format)
        check_view(Part(name, rows), np.flatnonzero(seen), rows, has_mask=True)


def _check_reading(dataset: Dataset) -> None:
    described = {name: getattr(dataset, name) for name in _Described.__annotations__}
    _DESCRIBED.validate_python(described, strict=True)
    _texts([json.dumps(described, ensure_ascii=False).replace("\\u0000", "\0")])
    _require(set(corrected_for(dataset)) <= dataset.annotations.keys())
    _require({*dataset.levels, *dataset.origins} <= {*dataset.view_names})
    if plan := dataset.plan:
        parse_plan(plan)
    for own in dataset.read_with.get("options", {}).values():
        ReadOptions.parse(own)
    for view, columns in dataset.levels.items():
        v = dataset.view_names.index(view)
        features = (dataset.feature_names or [])[v] or []
        places = {name: j for j, name in enumerate(features)}
        rows = dataset.observed[v]
        _require(isinstance(rows, np.ndarray) and len(places) == rows.shape[1])
        for column, levels in columns.items():
            block = rows[:, [places[f"{column}={level}"] for level in levels]]
            known = block[~np.isnan(block).all(axis=1)]
            _require(levels and np.isin(known, (0, 1)).all() and (known.sum(axis=1) == 1).all())


def _texts(values: Any) -> list[str]:
    texts = _TEXTS.validate_python(values, strict=True)
    check_text("The names in the data set", texts)
    return texts


def _require(holds: object) -> None:
    if not holds:
        raise ValueError
