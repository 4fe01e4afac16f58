"""Outcomes and controls that were set aside, for a model that has them as features.

A data set that was read for the model has them still. These are for one that was read on its own.
"""

from collections.abc import Collection

import numpy as np

from icer_core.data.dataset import Dataset
from icer_core.data.outcomes import SET_ASIDE_AS_OUTCOME


def restored_columns(dataset: Dataset, wanted: Collection[str]) -> dict[str, np.ndarray]:
    """Those of the ``wanted`` features that were set aside, each with NaN or a value per sample."""
    columns: dict[str, np.ndarray] = {}
    if any(item["reason"] == SET_ASIDE_AS_OUTCOME for item in dataset.set_aside):
        for name, values in dataset.annotations.items():
            if name in wanted and isinstance(values, np.ndarray):
                columns[name] = values
    for part in dataset.controls:
        if not (own := {name: j for j, name in enumerate(part.features or []) if name in wanted}):
            continue
        samples = np.arange(len(part))
        if dataset.sample_ids and part.ids:
            row_of = {name: row for row, name in enumerate(dataset.sample_ids)}
            samples = np.array([row_of.get(name, -1) for name in part.ids])
        block = part.values[:, list(own.values())]
        block = block if isinstance(block, np.ndarray) else block.toarray()
        for name, values in zip(own, block.T, strict=True):
            column = columns.setdefault(name, np.full(dataset.n_samples, np.nan, np.float32))
            column[samples[samples >= 0]] = values[samples >= 0]
    return columns
