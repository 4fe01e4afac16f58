"""The stored form of a ``Dataset``: one versioned safetensors file, which is all a worker reads.

Version 2 adds the levels of mixed views, the batches, and how the files were read.
"""

import json
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file
from scipy import sparse

from icer_core.data.dataset import Dataset, Matrix
from icer_core.errors import IcerError

FORMAT = {"format": "icer-dataset", "version": "2"}
_SINCE_2 = ("levels", "batch_from", "read_with", "origins")
_CSR_PARTS = ("data", "indices", "indptr")


def save_dataset(dataset: Dataset, path: Path) -> None:
    # The text is a tensor because a safetensors header is too small for millions of IDs.
    text = {
        "view_names": dataset.view_names,
        "shapes": [rows.shape for rows in dataset.observed],
        "sample_ids": dataset.sample_ids,
        "warnings": dataset.warnings,
        "feature_names": dataset.feature_names,
        "class_names": dataset.class_names,
        "annotations": {
            name: values if isinstance(values, list) else None
            for name, values in dataset.annotations.items()
        },
        "notes": dataset.notes,
        "set_aside": dataset.set_aside,
        **{name: getattr(dataset, name) for name in _SINCE_2},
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
    with safe_open(path, framework="numpy") as file:
        if file.metadata() not in (FORMAT, FORMAT | {"version": "1"}):
            raise IcerError(
                f"The stored data set is {file.metadata()}, and this version of ICER reads "
                f"{FORMAT}. Run the same version on the gateway and the workers."
            )
        tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118 (no __iter__)
    text = json.loads(tensors["text"].tobytes())

    def view(v: int, shape: list[int]) -> Matrix:
        if f"view.{v}" in tensors:
            return tensors[f"view.{v}"]
        parts = tuple(tensors[f"view.{v}.{part}"] for part in _CSR_PARTS)
        return sparse.csr_array(parts, shape=tuple(shape))

    return Dataset(
        view_names=text["view_names"],
        observed=[view(v, shape) for v, shape in enumerate(text["shapes"])],
        mask=tensors["mask"],
        sample_ids=text["sample_ids"],
        labels=tensors.get("labels"),
        warnings=tuple(text["warnings"]),
        feature_names=text["feature_names"],
        class_names=text["class_names"],
        annotations={
            name: tensors.get(f"annotation.{a}", values)
            for a, (name, values) in enumerate(text["annotations"].items())
        },
        notes=tuple(text["notes"]),
        set_aside=tuple(text.get("set_aside", ())),
        **{name: text[name] for name in _SINCE_2 if name in text},
    )
