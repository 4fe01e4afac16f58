"""A piece of a data set as it was given, before its rows are matched to those of the others."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from icer_core.reports.plans import Axis

Item = TypeVar("Item")
Key = TypeVar("Key")


@dataclass(frozen=True, eq=False)
class Part:
    """A view, a mask, labels or an annotation.

    Attributes
    ----------
    values : A matrix or a vector, with samples along the first axis.
    ids : The sample of each row, or None.
    features : The name of each column, or None.
    default_ids : Whether ``ids`` only count the rows, as R and pandas do where there are no IDs.
    empty_rows : bool, per row, or None. In a table without IDs, the rows with nothing in any cell.
    source : What an option may call its file or sheet, the usual name first.
    variable : What its file calls it, if that is not its name.
    axis : Where the samples lay in that file, if they could lie either way.
    part_of : The file of cells that it was split off, as one assay of several.
    layer : Which of its file's layers or measures it is, unless that is the usual one.
    categories : For a mixed view, whose values are cells, the columns declared to hold categories.
    kept : The columns of a mixed view that the user wants as they are written.
    is_spare : Whether it is an annotation that was set aside from a view.
    """

    name: str
    values: Any
    ids: list[str] | None = None
    features: list[str] | None = None
    default_ids: bool = False
    empty_rows: np.ndarray | None = None
    source: tuple[str, ...] = ()
    axis: Axis | None = None
    part_of: str | None = None
    layer: str | None = None
    categories: frozenset[str] | None = None
    kept: frozenset[str] = frozenset()
    is_spare: bool = False
    variable: str | None = None

    @property
    def file(self) -> str:
        """What a message puts before ``=`` in an option for it."""
        return self.source[0] if self.source else self.name

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def take(self, rows: np.ndarray) -> Self:
        ids = None if self.ids is None else [self.ids[row] for row in rows]
        return replace(self, values=self.values[rows], ids=ids, empty_rows=None)

    def take_features(self, columns: list[int]) -> Self:
        features = self.features and [self.features[j] for j in columns]
        return replace(self, values=self.values[:, columns], features=features)

    def without_samples(self, names: Container[str]) -> Self:
        kept = [name not in names for name in self.ids or []]
        return self if all(kept) else self.take(np.flatnonzero(kept))

    def without_features(self, names: Container[str]) -> Self:
        kept = [j for j, name in enumerate(self.features or []) if name not in names]
        return self if len(kept) == len(self.features or []) else self.take_features(kept)

    def describing(self, name: str, values: np.ndarray) -> Self:
        """Labels or an annotation, with a value for each of its rows."""
        return replace(self, name=name, values=values, features=None)


def in_sample_order(part: Part, positions: np.ndarray | None, n_samples: int) -> np.ndarray:
    """A vector's values by sample, with NaN or None where it has none. Position -1 drops a row."""
    if positions is None:
        return np.asarray(part.values)
    numeric = part.values.dtype.kind in "biuf"
    values = np.full(n_samples, np.nan if numeric else None)
    values[positions[positions >= 0]] = part.values[positions >= 0]
    return values


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """The items by their keys, both in order of appearance."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def as_text(value: Any) -> str:
    """An ID or a class as people write it: 7, even where it was stored as 7.0."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def quoted(names: Iterable[Any], most: int = 5) -> str:
    """Names for a message, which stays short however many and long they are."""
    names = list(names)
    shown = ", ".join(f"{name!r:.60}" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
