"""Blocks of rows, so that no step needs a copy of a whole view."""

from collections.abc import Iterator

from icer_core.data.rows import Matrix, stored_values

_BLOCK_ENTRIES = 2**20
_LEAST_ENTRIES = 64  # of a row, since it is reduced to as many


def in_blocks(rows: Matrix, as_dense: bool = False, size: int = _BLOCK_ENTRIES) -> Iterator[slice]:
    """Of about ``size`` entries. ``as_dense`` says that each sparse block will be made dense."""
    n_rows, n_features = rows.shape
    entries = n_features if as_dense else stored_values(rows).size // max(n_rows, 1)
    step = max(1, size // max(entries, _LEAST_ENTRIES))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))
