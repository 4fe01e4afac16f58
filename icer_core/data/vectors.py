"""Sample IDs, labels and other vectors with an entry per sample."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from icer_core.data import names
from icer_core.data.alignment import first_repeated
from icer_core.data.dataset import Annotation
from icer_core.data.parts import as_text
from icer_core.errors import InputError


def check_text(what: str, texts: Sequence[str]) -> None:
    """Refuse text that JSON or a database could not hold."""
    joined = "".join(texts)
    if "\0" in joined:
        raise InputError(f"{what} hold a NUL character. Remove it.")
    try:
        joined.encode()
    except UnicodeError:
        raise InputError(f"{what} are not valid text. Save them as str or as UTF-8.") from None


def as_vector(field: str, values: Any) -> np.ndarray:
    """Numbers, or objects that are text or None."""
    values = np.asarray(values)
    if values.ndim == 0 or values.size != max(values.shape):
        raise InputError(f"{field} has shape {values.shape}. Give one value per sample.")
    if values.dtype.kind not in "biufSUTO":
        raise InputError(f"{field} holds values of type {values.dtype}. Use numbers or text.")
    try:
        if values.dtype.kind == "S":
            values = np.strings.decode(values, "utf-8")
        return values.ravel() if values.dtype.kind in "biuf" else values.ravel().astype(object)
    except (UnicodeError, SystemError, ValueError):
        raise InputError(f"{field} is not valid text. Save it as str or as UTF-8.") from None


def as_ids(vector: np.ndarray) -> list[str]:
    if (unknown := unknown_entries(vector)).any():
        raise InputError(
            f"sample_ids has no ID for row {unknown.argmax()} (counted from 0). Name every sample."
        )
    ids = list(map(str if vector.dtype.kind in "iu" else as_text, vector.tolist()))
    if repeated := first_repeated(ids):
        name, n = repeated
        raise InputError(f"sample_ids holds {name!r:.80} {n} times. Give each sample its own ID.")
    return ids


def as_classes(labels: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Each sample's class, or -1, and the names of the classes in sorted order."""
    known = ~unknown_entries(labels)
    classes = np.full(len(labels), -1, dtype=np.int64)
    if labels.dtype.kind in "biuf":
        distinct, classes[known] = np.unique(labels[known], return_inverse=True)
        return classes, list(map(as_text, distinct.tolist()))
    given = labels[known].tolist()
    texts = {value: as_text(value) for value in set(given)}
    class_names = sorted(set(texts.values()))
    check_text("The labels", class_names)
    numbers = {name: k for k, name in enumerate(class_names)}
    classes[known] = [numbers[texts[value]] for value in given]
    return classes, class_names


def unknown_marks(class_names: Collection[str], signed: bool = True) -> set[str]:
    """The names that are no class, such as -1 or Unknown: they say that none is known.

    If classes may be ``signed``, -1 is one of them beside 1 alone, or on a scale that has -2.
    """
    marks = {name for name in class_names if names.NO_CLASS.fullmatch(name.strip())}
    if "+" in class_names:  # a test's two results
        marks.discard("-")
    numbers = {name: name.strip().removeprefix("+").removesuffix(".0") for name in class_names}
    rest = {number for name, number in numbers.items() if name not in marks}
    if signed and (rest == {"-1", "1"} or "-2" in rest):
        return marks
    return marks | {name for name, number in numbers.items() if number == "-1"}


def without_unknown(
    classes: np.ndarray, class_names: list[str], signed: bool = True
) -> tuple[np.ndarray, list[str]]:
    """With -1 for the samples that have a mark, and the other classes numbered from 0 again."""
    marks = unknown_marks(class_names, signed)
    dropped = [k for k, name in enumerate(class_names) if name in marks]
    renumbered = classes - np.searchsorted(dropped, classes)
    kept = [name for name in class_names if name not in marks]
    return np.where(np.isin(classes, dropped), -1, renumbered), kept


def as_true_classes(labels: np.ndarray | None) -> tuple[np.ndarray | None, list[str] | None]:
    """Each sample's true class or -1, and the classes' names. Both are None if none is known."""
    if labels is None:
        return None, None
    classes, class_names = without_unknown(*as_classes(labels))
    return (classes, class_names) if class_names else (None, None)


def as_annotation(name: str, values: np.ndarray) -> Annotation:
    if values.dtype.kind in "biuf":
        return values.astype(np.float64)
    unknown = unknown_entries(values).tolist()
    texts = [None if gap else as_text(x) for x, gap in zip(values.tolist(), unknown, strict=True)]
    check_text(f"The values of {name!r:.60}", list(filter(None, texts)))
    return texts


def unknown_entries(vector: np.ndarray) -> np.ndarray:
    """Which entries are NaN, None or empty text."""
    unknown = vector != vector
    if vector.dtype == object:
        unknown |= np.equal(vector, np.array(None)) | (vector == "")
    return unknown
