"""The annotations that a fit goes by: each sample's batches and covariates, and known classes."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from icer_core.data.alignment import spelling_variants
from icer_core.data.dataset import Annotation, Dataset
from icer_core.data.parts import quoted
from icer_core.data.vectors import as_classes, without_unknown
from icer_core.errors import InputError
from icer_core.option_set import from_json
from icer_core.options import NONE, Columns, Options

NO_BATCH = ""
STACKED_FILES = "file"  # the annotation that the reader adds
UNNAMED_COVARIATES = "covariates"  # how the names begin that the columns of an array get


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


def column_names(option: Columns | None, known: Collection[str]) -> list[str]:
    """In a text, commas part the names, except within the longest ``known`` name that fits."""
    given = from_json(option) or []
    if not isinstance(given, str):
        return list(dict.fromkeys(given))
    pieces, names = given.split(",") if given != NONE or given in known else [], []
    while pieces:
        starts = [",".join(pieces[: end + 1]) for end in range(len(pieces))]
        fitting = [name for x in starts for name in (x.strip(), x) if name in known]
        name = fitting[-1] if fitting else pieces[0].strip()
        names.append(name)
        pieces = pieces[name.count(",") + 1 :]
    return [name for name in dict.fromkeys(names) if name]


def corrected_for(dataset: Dataset) -> list[str]:
    return [*dataset.batch_from, *dataset.covariates_from]


def batches_in(dataset: Dataset, column: str) -> Groups:
    """The samples that have none form the batch ``NO_BATCH``."""
    codes, names = as_classes(_vector(dataset.annotations[column]))
    if (codes < 0).any():
        return Groups([*names, NO_BATCH], np.where(codes < 0, len(names), codes))
    return Groups(names, codes)


def covariate_in(dataset: Dataset, name: str) -> np.ndarray:
    """With NaN for a gap."""
    given = dataset.annotations[name]
    if words := [] if isinstance(given, np.ndarray) else _no_numbers(given):
        raise InputError(
            f"The covariate {name!r:.80} holds text, such as {quoted(words, 3)}. A covariate is a "
            "number, so empty those cells, or write dates as numbers of days. If it holds "
            "categories, give it as a batch."
        )
    values = _vector(given).astype(float)
    if np.isinf(values).any():
        raise InputError(f"The covariate {name!r:.80} is infinite for some samples. Empty those.")
    return values


def known_classes(values: Annotation) -> Groups:
    """As in scikit-learn, -1 marks a sample with no class, also beside 1 alone."""
    codes, names = without_unknown(*as_classes(_vector(values)), signed=False)
    return Groups(names, codes, numbered=isinstance(values, np.ndarray))


def known_in(dataset: Dataset, options: Options) -> Groups | None:
    if (name := options.known_labels_from) is None:
        return None
    return known_classes(annotation(dataset, "known_labels_from", name))


def _no_numbers(texts: list[str | None]) -> list[str]:
    found = []
    for text in filter(None, dict.fromkeys(texts)):
        try:
            float(text)
        except ValueError:
            found.append(text)
    return found


def _vector(values: Annotation) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else np.array(values, object)
