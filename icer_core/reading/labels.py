"""Labels and annotations in sample order. Several files may each describe some of the samples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icer_core.data.alignment import Placed
from icer_core.data.dataset import Annotation
from icer_core.data.parts import Part, in_sample_order, quoted
from icer_core.data.vectors import as_annotation, as_classes, unknown_entries, unknown_marks
from icer_core.errors import InputError
from icer_core.reading.context import Reading


def merge_labels(placed: Sequence[Placed], n_samples: int, reading: Reading) -> np.ndarray | None:
    if not placed:
        return None
    sources = quoted(dict.fromkeys(part.name for part, _ in placed))
    marks = unknown_marks({name for part, _ in placed for name in as_classes(part.values)[1]})
    labels, *others = (
        in_sample_order(_without_marks(part, marks), positions, n_samples)
        for part, positions in placed
    )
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
        marked = f" {quoted(sorted(marks))} was read as no label." if marks else ""
        reading.warnings.append(
            f"{n_unknown} of {n_samples} samples have no label in {sources}, and are not scored."
            + marked
        )
    if n_extra := max(0 if rows is None else int((rows < 0).sum()) for _, rows in placed):
        reading.notes.append(f"The labels of {n_extra} samples that no view has were ignored.")
    return None if n_unknown == n_samples else labels


def _without_marks(part: Part, marks: set[str]) -> Part:
    """With a gap for each mark, so that another file may say what this one does not know."""
    classes, class_names = as_classes(part.values)
    marked = np.isin(classes, [k for k, name in enumerate(class_names) if name in marks])
    if not marked.any():
        return part
    gap = np.array(None if part.values.dtype == object else np.nan)
    return replace(part, values=np.where(marked, gap, part.values))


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
