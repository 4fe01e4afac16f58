"""The stored form of a ``Dataset``: one versioned safetensors file, which is all a worker reads.

Version 2 adds the levels of mixed views, the batches, and how the files were read. In
version 3, ``batch_from`` lists only what a user named, and no class is a mark such as Unknown.
"""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file
from scipy import sparse

from icer_core.data import names
from icer_core.data.dataset import Dataset, Matrix
from icer_core.data.outcomes import about_outcomes
from icer_core.data.parts import Part
from icer_core.data.vectors import without_unknown
from icer_core.data.view_checks import about_unlinked_views
from icer_core.errors import IcerError

FORMAT = {"format": "icer-dataset", "version": "3"}
_OLDER = [FORMAT | {"version": version} for version in ("1", "2")]
_TUPLES = ("warnings", "notes", "set_aside")
_AS_THEY_ARE = (
    *("view_names", "sample_ids", "feature_names", "class_names", "levels", "origins"),
    *("batch_from", "covariates_from", "read_with"),
)
_CSR_PARTS = ("data", "indices", "indptr")


def save_dataset(dataset: Dataset, path: Path) -> None:
    # The text is a tensor because a safetensors header is too small for millions of IDs.
    text = {name: getattr(dataset, name) for name in (*_AS_THEY_ARE, *_TUPLES)}
    text["shapes"] = [rows.shape for rows in dataset.observed]
    text["annotations"] = {
        k: x if isinstance(x, list) else None for k, x in dataset.annotations.items()
    }
    tensors = {"text": np.frombuffer(json.dumps(text).encode(), np.uint8), "mask": dataset.mask}
    if dataset.labels is not None:
        tensors["labels"] = dataset.labels
    for a, values in enumerate(dataset.annotations.values()):
        if isinstance(values, np.ndarray):
            tensors[f"annotation.{a}"] = values
    for v, rows in enumerate(dataset.observed):
        if isinstance(rows, np.ndarray):
            tensors[f"view.{v}"] = rows
        else:
            tensors |= {f"view.{v}.{part}": getattr(rows, part) for part in _CSR_PARTS}
    save_file({key: np.ascontiguousarray(t) for key, t in tensors.items()}, path, FORMAT)


def load_dataset(path: Path) -> Dataset:
    # A mapped file would be in memory beside its copy.
    with safe_open(path, framework="numpy", backend="pread") as file:
        if (stored_as := file.metadata()) not in (FORMAT, *_OLDER):
            raise IcerError(
                f"The stored data set is {stored_as}, and this version of ICER reads "
                f"{FORMAT}. Run the same version on the gateway and the workers."
            )
        tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (no __iter__)
    text = json.loads(tensors["text"].tobytes())

    def view(v: int, shape: list[int]) -> Matrix:
        if f"view.{v}" in tensors:
            return tensors[f"view.{v}"]
        parts = tuple(tensors[f"view.{v}.{part}"] for part in _CSR_PARTS)
        return sparse.csr_array(parts, shape=tuple(shape))

    described: dict[str, Any] = {name: tuple(text.get(name, ())) for name in _TUPLES}
    described |= {name: text[name] for name in _AS_THEY_ARE if name in text}
    dataset = Dataset(
        observed=[view(v, shape) for v, shape in enumerate(text["shapes"])],
        mask=tensors["mask"],
        labels=tensors.get("labels"),
        annotations={
            name: tensors.get(f"annotation.{a}", values)
            for a, (name, values) in enumerate(text["annotations"].items())
        },
        **described,
    )
    return dataset if stored_as == FORMAT else _upgraded(dataset)


def _upgraded(dataset: Dataset) -> Dataset:
    """Its views stay, since stored models need them. A warning names those that mislead a fit."""
    column: Any = dataset.batch_from  # one name, or none
    is_named = column and column != dataset.read_with.get("stacked_as")
    dataset = replace(dataset, batch_from=[column] if is_named else [])
    if dataset.labels is not None:
        labels, class_names = without_unknown(dataset.labels, dataset.class_names or [])
        dataset = replace(dataset, labels=labels, class_names=class_names)
    warnings = about_unlinked_views(dataset.view_names, dataset.mask)
    for v, name in enumerate(dataset.view_names):
        warnings += about_outcomes(Part(name, dataset.observed[v], features=dataset.features(v)))
        if names.CONTROL_TYPE.fullmatch(name):
            warnings.append(
                f"View {name!r} holds controls, which measure noise. Upload the files again, or "
                "give it the weight 0 in view_weights."
            )
    return replace(dataset, warnings=(*dataset.warnings, *warnings))
