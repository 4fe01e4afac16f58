"""A named array of an npz, npy or MATLAB file, whose meaning is still open."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from icer_core.reading.context import Reading
from icer_core.reading.file import File


@dataclass(frozen=True, eq=False)
class Variable:
    """An array, dense or sparse.

    Attributes
    ----------
    cell : The cell array that holds it, if any. The members of X are named X_1, X_2, ...
    struct : The struct of which it is a field, if any.
    is_whole_file : Whether it is all of its file, and so is named after the file.
    """

    name: str
    value: Any
    file: File
    cell: str | None = None
    struct: str | None = None
    is_whole_file: bool = False
    from_matlab: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        """Whatever an option may call it."""
        field = self.struct and f"{self.struct}.{self.base_name}"
        return tuple(filter(None, (self.name, self.cell, field, self.struct)))

    @property
    def base_name(self) -> str:
        """The name in the file, which for a member of a cell array is that of the array."""
        return self.cell or self.name

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.value.shape)

    @property
    def is_numeric(self) -> bool:
        return self.value.dtype.kind in "biuf"

    @property
    def is_vector(self) -> bool:
        return sum(size > 1 for size in self.shape) == 1 and 0 not in self.shape

    @property
    def is_matrix(self) -> bool:
        return len(self.shape) == 2 and min(self.shape) > 1

    def at(self, reading: Reading, *aliases: str) -> Reading:
        """The reading at this variable."""
        return reading.of(self.name, *aliases, *self.names, *self.file.aliases)

    def options(self, reading: Reading) -> Any:
        return self.at(reading).options

    def is_in(self, aliases: Container[str]) -> bool:
        return any(name in aliases for name in self.names)

    def dense(self) -> np.ndarray:
        return np.asarray(self.value.toarray() if sparse.issparse(self.value) else self.value)

    def is_binary(self) -> bool:
        values = self.value.data if sparse.issparse(self.value) else self.value
        starts = (values[:1], values[:20], values)  # most arrays fail early
        return self.is_numeric and all(((x == 0) | (x == 1)).all() for x in starts)

    def within(self, struct: str) -> Self:
        return replace(self, struct=struct)
