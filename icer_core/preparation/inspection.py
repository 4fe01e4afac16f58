"""What a user sees of a data set before a fit: how it was read, and how it will be prepared."""

from itertools import compress

import numpy as np

from icer_core.data.dataset import Dataset, stored_values
from icer_core.data.inspection import (
    MAX_PATTERNS,
    MAX_SET_ASIDE,
    Inspection,
    Missingness,
    Pattern,
    Preview,
)
from icer_core.options import Options
from icer_core.preparation.recipe import decide_treatments, describe_view
from icer_core.preparation.warnings import about_codes
from icer_core.reports.views import Recipe

_N_EXAMPLES = 5


class InspectableDataset(Dataset):
    """What ``read_dataset`` returns."""

    def inspection(self) -> Inspection:
        """All that a user needs to see whether the files were read as meant."""
        return inspect_dataset(self)


def inspect_dataset(dataset: Dataset) -> Inspection:
    feature_names = dataset.feature_names or [None] * len(dataset.view_names)
    return {
        **dataset.summary(),
        **_missingness(dataset),
        "first_sample_ids": (dataset.sample_ids or [])[:_N_EXAMPLES],
        "first_feature_names": [(names or [])[:_N_EXAMPLES] for names in feature_names],
        "n_classes": None if dataset.labels is None else int(dataset.labels.max()) + 1,
        "annotations": list(dataset.annotations),
        "notes": list(dataset.notes),
        "warnings": [*dataset.warnings, *about_codes(dataset)],
        "previews": [_preview(dataset, v, names) for v, names in enumerate(feature_names)],
        "set_aside": list(dataset.set_aside[:MAX_SET_ASIDE]),
        "plan": dataset.plan,
    }


def describe_views(dataset: Dataset, options: Options) -> list[Recipe]:
    """What a fit with these options will do to each view."""
    return [treatment.recipe for treatment in decide_treatments(dataset, options)]


def _preview(dataset: Dataset, v: int, features: list[str] | None) -> Preview:
    name, rows, ids = dataset.view_names[v], dataset.observed[v], dataset.sample_ids
    samples = np.flatnonzero(dataset.mask[:, v])[:_N_EXAMPLES]
    corner = rows[:_N_EXAMPLES, :_N_EXAMPLES]
    corner = corner if isinstance(corner, np.ndarray) else corner.toarray()
    values = stored_values(rows)
    start = 0 if values.size < rows.shape[0] * rows.shape[1] else np.nan  # unstored zeros
    low, high = (f.reduce(values, None, initial=start) for f in (np.fmin, np.fmax))
    origin = dataset.origins.get(name)
    recipe = describe_view(rows, name in dataset.levels)
    return {
        "name": name,
        "file": origin["file"] if origin else None,
        "axis": origin["axis"] if origin else None,
        "sample_ids": [ids[i] if ids else str(i) for i in samples],
        "feature_names": (features or [])[:_N_EXAMPLES],
        "values": [list(map(_as_written, row)) for row in corner],
        "low": _as_written(low),
        "high": _as_written(high),
        "kind": recipe["kind"],
        "recipe": recipe,
    }


def _missingness(dataset: Dataset) -> Missingness:
    codes = np.zeros(dataset.n_samples, np.int64)
    for v, seen in enumerate(dataset.mask.T):
        codes[seen] |= 1 << v
    _, examples, counts = np.unique(codes, return_index=True, return_counts=True)
    masks = dataset.mask[examples]  # (P, V)
    patterns = [
        Pattern(views=list(compress(dataset.view_names, masks[p])), n_samples=int(counts[p]))
        for p in np.lexsort((examples, -counts))[:MAX_PATTERNS]
    ]
    overlap = ((masks.T * counts.astype(float)) @ masks).astype(int).tolist()
    return {"overlap": overlap, "patterns": patterns, "n_patterns": len(counts)}


def _as_written(value: np.floating) -> float | None:
    """0.1, and not the float32 nearest to it."""
    return None if np.isnan(value) else float(str(value))
