"""Labels and annotations in sample order. Several files may each describe some of the samples."""

from collections.abc import Sequence

import numpy as np

from icer_core.data.dataset import Annotation
from icer_core.data.parts import Part, in_sample_order, quoted
from icer_core.data.vectors import as_annotation, unknown_entries
from icer_core.errors import InputError
from icer_core.reading.context import Reading

Placed = tuple[Part, np.ndarray | None]


def merge_labels(placed: Sequence[Placed], n_samples: int, reading: Reading) -> np.ndarray | None:
    if not placed:
        return None
    sources = quoted(dict.fromkeys(part.name for part, _ in placed))
    labels, *others = (in_sample_order(part, positions, n_samples) for part, positions in placed)
    for other in others:
        if (merged := _merge(labels, other)) is None:
            raise InputError(
                f"There are several sets of labels, and they disagree: {sources}. Set labels_from "
                "to one of them, or to none.",
                suggest=["labels_from"],
                values={"labels_from": [*dict.fromkeys(part.name for part, _ in placed), "none"]},
            )
        labels = merged
    if any(part.name != "labels" for part, _ in placed):
        reading.notes.append(f"The labels were taken from {sources}.")
    if n_unknown := int(unknown_entries(labels).sum()):
        reading.warnings.append(
            f"{n_unknown} of {n_samples} samples have no label in {sources}, and are not scored."
        )
    if n_extra := max(0 if rows is None else int((rows < 0).sum()) for _, rows in placed):
        reading.notes.append(f"The labels of {n_extra} samples that no view has were ignored.")
    return None if n_unknown == n_samples else labels


def merge_annotations(
    placed: Sequence[Placed], n_samples: int, reading: Reading
) -> dict[str, Annotation]:
    columns: dict[str, np.ndarray] = {}
    for part, positions in sorted(placed, key=lambda pair: pair[0].is_spare):
        name, values = part.name, in_sample_order(part, positions, n_samples)
        copy = 1
        while name in columns and (merged := _merge(columns[name], values)) is None:
            copy += 1
            name = f"{part.name} ({part.file if part.is_spare and copy == 2 else copy})"
        columns[name] = merged if name in columns and merged is not None else values
    if columns:
        reading.notes.append(f"Kept as annotations: {quoted(columns, most=20)}.")
    return {name: as_annotation(name, values) for name, values in columns.items()}


def _merge(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """What either knows, or None if they disagree on a sample."""
    unknown = unknown_entries(first)
    both = ~unknown & ~unknown_entries(second)
    if first.dtype == object or second.dtype == object:
        first, second = first.astype(object), second.astype(object)
    return np.where(unknown, second, first) if (first[both] == second[both]).all() else None
