"""A table's cells as they were written. As text they take several times the room of their numbers,
so of a large file only some columns are held, and the others are read again if they are needed."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Self, TypeAlias

import pyarrow as pa

Column: TypeAlias = pa.Array
Block: TypeAlias = list[Column]  # the same rows of several columns


class Columns:
    """``read`` gives the columns at some places, block by block. The ``likely`` ones are held."""

    def __init__(
        self, width: int, read: Callable[[list[int]], Iterator[Block]], likely: Collection[int]
    ) -> None:
        self.width, self._read, self._likely = width, read, likely
        self._held: dict[int, Column] = {}
        self._n_at_once = 8

    @classmethod
    def of(cls, columns: Sequence[Column]) -> Self:
        whole = cls(len(columns), lambda places: iter([[columns[j] for j in places]]), ())
        whole._held = dict(enumerate(columns))
        return whole

    def blocks(self, places: list[int]) -> Iterator[Block]:
        pieces: dict[int, Block] = {k: [] for k, j in enumerate(places) if j in self._likely}
        for block in self._read(places):
            for k, own in pieces.items():
                own.append(block[k])
            yield block
        self._held |= {places[k]: pa.concat_arrays(own) for k, own in pieces.items() if own}

    def __getitem__(self, j: int) -> Column:
        if j not in self._held:  # more each time, so that all of them take few passes
            self._n_at_once *= 8
            places = list(range(j, min(j + self._n_at_once, self.width)))
            pieces = zip(*self._read(places), strict=True)
            self._held |= dict(zip(places, map(pa.concat_arrays, pieces), strict=True))
        return self._held[j]
