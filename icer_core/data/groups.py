"""The annotations that a fit goes by: each sample's batch, and the classes that are known."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from icer_core.data.alignment import spelling_variants
from icer_core.data.dataset import Annotation, Dataset
from icer_core.data.labels import without_unknown
from icer_core.data.parts import quoted
from icer_core.data.vectors import as_classes
from icer_core.errors import InputError
from icer_core.options import NONE, Options

NO_BATCH = ""
STACKED_FILES = "file"  # the annotation that the reader adds


class Groups(NamedTuple):
    """``codes`` has each sample's place among the sorted ``names``, or -1 for no class.

    ``numbered`` says that the names were given as numbers.
    """

    names: list[str]
    codes: np.ndarray
    numbered: bool = False

    def about_spelling(self, what: str) -> list[str]:
        variants = spelling_variants(self.names)
        return [f"The {what} {quoted(variants)} count as two. Spell one alike."] if variants else []


def annotation(dataset: Dataset, option: str, name: str) -> Annotation:
    if name not in dataset.annotations:
        held = f"They are {quoted(dataset.annotations, 12)}" if dataset.annotations else ""
        raise InputError(
            f"{option} names {name!r:.80}, which is not among the annotations. "
            f"{held or 'There are none'}. Give the table that has the column as annotations. If "
            "the column was taken for the true labels, set labels_from=none.",
            suggest=["labels_from"],
        )
    return dataset.annotations[name]


def with_batch_column(dataset: Dataset, name: str | None) -> Dataset:
    """As the option ``batch_from`` says. Without it the data set keeps its own."""
    if name == NONE and NONE not in dataset.annotations:
        return replace(dataset, batch_from=None)
    if name is not None:
        annotation(dataset, "batch_from", name)
    return replace(dataset, batch_from=name or dataset.batch_from)


def batches_of(dataset: Dataset) -> Groups | None:
    """The samples that have none form the batch ``NO_BATCH``."""
    if dataset.batch_from is None:
        return None
    codes, names = as_classes(_vector(dataset.annotations[dataset.batch_from]))
    if (codes < 0).any():
        return Groups([*names, NO_BATCH], np.where(codes < 0, len(names), codes))
    return Groups(names, codes)


def known_classes(values: Annotation) -> Groups:
    """As in scikit-learn, -1 marks a sample with no class, also beside 1 alone."""
    codes, names = without_unknown(*as_classes(_vector(values)), signed=False)
    return Groups(names, codes, numbered=isinstance(values, np.ndarray))


def known_in(dataset: Dataset, options: Options) -> Groups | None:
    if (name := options.known_labels_from) is None:
        return None
    return known_classes(annotation(dataset, "known_labels_from", name))


def _vector(values: Annotation) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else np.array(values, object)
