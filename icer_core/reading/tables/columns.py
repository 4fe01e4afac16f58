"""A table's cells as they were written. As text they take several times the room of their numbers,
so of a large file only some columns are held, and the others are read again if they are needed."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, Self, TypeAlias

import pyarrow as pa

Column: TypeAlias = pa.Array

_BATCH_CELLS = 2**15  # few calls for a wide table, and little to parse slowly for one odd cell


class Batch(NamedTuple):
    """The same rows of the columns at some places, end to end."""

    places: list[int]
    cells: pa.Array

    @property
    def n_rows(self) -> int:
        return len(self.cells) // len(self.places)


Block: TypeAlias = list[Batch]


def in_batches(
    places: list[int], kind_of: Callable[[int], object], n_rows: int
) -> Iterator[list[int]]:
    """Runs of columns of one kind. The first goes alone, since it tends to hold the IDs."""
    step = max(1, _BATCH_CELLS // max(1, n_rows))
    for _, alike in groupby(places, lambda j: (j == places[0], kind_of(j))):
        run = list(alike)
        yield from (run[start : start + step] for start in range(0, len(run), step))


class Columns:
    """``read`` gives the columns at some places, in blocks of rows. The ``likely`` are held."""

    def __init__(
        self, width: int, read: Callable[[list[int]], Iterator[Block]], likely: Collection[int]
    ) -> None:
        self.width, self._read, self._likely = width, read, likely
        self._held: dict[int, Column] = {}
        self._n_at_once = 8

    @classmethod
    def of(cls, columns: Sequence[Column]) -> Self:
        def read(places: list[int]) -> Iterator[Block]:
            runs = in_batches(places, lambda j: columns[j].type, len(columns[0]))
            if len(columns[0]):
                yield [Batch(run, pa.concat_arrays([columns[j] for j in run])) for run in runs]

        whole = cls(len(columns), read, ())
        whole._held = dict(enumerate(columns))
        return whole

    def blocks(self, places: list[int], held: Collection[int] = ()) -> Iterator[Block]:
        pieces: dict[int, list[Column]] = {j: [] for j in held or self._likely}
        for block in self._read(places):
            for batch in block:
                if pieces.keys().isdisjoint(batch.places):
                    continue
                for k, j in ((k, j) for k, j in enumerate(batch.places) if j in pieces):
                    own = batch.cells.slice(k * batch.n_rows, batch.n_rows)
                    pieces[j].append(pa.concat_arrays([own]))  # a copy, so that the batch can go
            yield block
        self._held |= {j: pa.concat_arrays(own) for j, own in pieces.items() if own}

    def __getitem__(self, j: int) -> Column:
        if j not in self._held:  # more each time, so that all of them take few passes
            self._n_at_once *= 8
            places = list(range(j, min(j + self._n_at_once, self.width)))
            for _ in self.blocks(places, held=places):
                pass
        return self._held[j]
