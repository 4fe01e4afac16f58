"""Warnings on the batch columns and covariates of a fit."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from icer_core.data.dataset import Dataset
from icer_core.data.groups import NO_BATCH, batches_in, covariate_in
from icer_core.data.parts import quoted
from icer_core.preparation.batches import Batches
from icer_core.preparation.batches.covariates import CovariateScale
from icer_core.preparation.design import members_of


def about_batches(dataset: Dataset, used: np.ndarray, fitted: Batches | None) -> list[str]:
    columns, messages = dataset.batch_from, []
    for column in columns:
        where = f" in {column!r:.60}" if len(columns) > 1 else ""
        messages += _about_column(dataset, column, where, dataset.mask[:, used])
    for name, scale in fitted.covariates.items() if fitted else ():
        if name in dataset.annotations:
            messages += about_covariate(dataset, name, scale)
    return messages


def about_covariate(dataset: Dataset, name: str, scale: CovariateScale) -> list[str]:
    values = covariate_in(dataset, name)[dataset.mask.any(axis=1)]
    messages = []
    if n := int(np.isnan(values).sum()):
        messages.append(
            f"{n} of {len(values)} samples have no value of the covariate {name!r:.60}, so it was "
            "estimated from their views."
        )
    if n := int(scale.is_far(values).sum()):
        messages.append(
            f"In {n} of {len(values)} samples the covariate {name!r:.60} lies far outside the "
            f"fit's other values, whose mean is {scale.mean:.4g}, so it was estimated from their "
            "views. Check for other units, or for a code that means unknown."
        )
    return messages


def _about_column(dataset: Dataset, column: str, where: str, mask: np.ndarray) -> list[str]:
    groups = batches_in(dataset, column)
    messages = groups.about_spelling("batches")
    held = members_of(groups.codes, len(groups.names)) @ mask > 0
    if groups.names[-1] == NO_BATCH and held[-1].any():
        n = (mask.any(axis=1) & (groups.codes == len(held) - 1)).sum()
        messages.append(
            f"{n} samples have no batch{where}, and were taken to form one of their own."
        )
    names, held = np.array(groups.names)[held.any(axis=1)], held[held.any(axis=1)]
    n_parts, part = connected_components(held @ held.T, directed=False)
    if n_parts > 1:
        one, other = (quoted(names[part == p].tolist(), 3) for p in (0, 1))
        messages.append(
            f"Batch and missing views are confounded: batch {one}{where} shares no view with batch "
            f"{other}. No correction can tell which of their clusters belong together. Fit them "
            "apart, or add a batch that has views of both."
        )
    return messages
