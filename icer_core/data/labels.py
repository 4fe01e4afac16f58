"""Labels as classes. A mark such as -1 or "Unknown" is no class: it says that none is known."""

from collections.abc import Collection

import numpy as np

from icer_core.data import names
from icer_core.data.vectors import as_classes


def unknown_marks(class_names: Collection[str], signed: bool = True) -> set[str]:
    """The names that stand for an unknown class.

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
