"""What a model records of its fit, so that its manifest needs no samples."""

import hashlib
import platform
from typing import Any

import numpy as np
import scipy
import sklearn
import torch

from icer_core.data.dataset import Dataset
from icer_core.data.groups import Groups
from icer_core.model.task import Task
from icer_core.preparation.blocks import in_blocks
from icer_core.reports.manifest import RunRecord, ViewRecord
from icer_core.version import __version__


def record_reading(dataset: Dataset) -> dict[str, Any]:
    """The data set's ``read_with``, less the IDs of its samples that the plan gives as examples."""
    if (plan := dataset.plan) is None:
        return dataset.read_with
    ids = set(dataset.sample_ids or [])
    for entry in plan["files"]:
        names, matching = entry["names"], entry["decisions"].get("match_ids")
        if matching and matching["basis"] == "guess":
            matching["reason"] = "Some of its IDs were changed to match the other files."
        entry["names"] = {k: x for k, x in names.items() if k not in ids or x["basis"] == "given"}
    return dataset.read_with | {"plan": plan}


def record_fit(task: Task, n_clusters: int, known: Groups | None) -> dict[str, Any]:
    """The files and the plan are left out, since the model has them in ``read_with``."""
    run = record_run(task.prepared.dataset)
    return {key: value for key, value in run.items() if key not in ("files", "plan")} | {
        "device": str(task.device),
        "n_known": int((known.codes >= 0).sum()) if known else 0,
        "n_clusters": n_clusters,
        "used": task.choice.used.tolist(),
    }


def record_run(dataset: Dataset) -> RunRecord:
    return {
        "versions": versions(),
        "n_samples": dataset.n_samples,
        "views": record_views(dataset),
        "files": dataset.read_with.get("files", []),
        "plan": dataset.plan,
        "batch_from": dataset.batch_from,
        "covariates_from": dataset.covariates_from,
    }


def versions() -> dict[str, str]:
    """Of all that takes part in a fit's arithmetic."""
    return {
        "icer": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "scipy": scipy.__version__,
        "scikit-learn": sklearn.__version__,
        "torch": str(torch.__version__),
    }


def record_views(dataset: Dataset) -> list[ViewRecord]:
    return [
        {**view, "sha256": _checksum(dataset, v)}
        for v, view in enumerate(dataset.summary()["views"])
    ]


def _checksum(dataset: Dataset, v: int) -> str:
    digest, rows = hashlib.sha256(dataset.mask[:, v].tobytes()), dataset.observed[v]
    for part in in_blocks(rows):
        block = rows[part]
        if isinstance(block, np.ndarray):
            digest.update(block.tobytes())
        else:  # the indices' type depends on how the matrix was made
            digest.update(np.concatenate([block.indptr, block.indices], dtype=np.int64).tobytes())
            digest.update(block.data.tobytes())
    return digest.hexdigest()
