"""Whether a table has its samples in rows or in columns: on the axis whose names overlap more."""

import numpy as np

from icer_core.data import names
from icer_core.data.alignment import loose_keys
from icer_core.data.inspection import Axis
from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.tables.header import is_enumeration
from icer_core.reading.tables.row_names import KeyedTable

Overlap = tuple[float, int]

_MANY = 0.5
_FEW_SAMPLES = 10


def sample_axes(tables: list[KeyedTable], known: list[list[str]], reading: Reading) -> list[Axis]:
    """``known`` holds lists of names that are sample IDs for certain, such as those of labels."""
    given = [reading.of(*keyed.table.names).options.samples_in or keyed.axis for keyed in tables]
    rows = [[] if keyed.default_ids else keyed.ids or [] for keyed in tables]
    columns = [_informative(keyed.column_names or []) for keyed in tables]
    certain = [*known]
    certain += [rows[t] if axis == "rows" else columns[t] for t, axis in enumerate(given) if axis]
    overlap = _Names().overlap

    def axis_of(t: int, keyed: KeyedTable) -> Axis:
        # A header that matches nothing, as most do, settles it without a look at the rows.
        hint = _hint(keyed)
        if (not columns[t] and hint != "columns") or _is_symmetric(keyed):
            return "rows"
        others = [u for u in range(len(tables)) if u != t and not given[u]]
        other_rows, other_columns = [rows[u] for u in others], [columns[u] for u in others]
        if (by_column := overlap(columns[t], certain))[0]:
            return "columns" if by_column > overlap(rows[t], certain) else "rows"
        across = overlap(columns[t], other_rows)
        if keyed.ids is None:
            return "columns" if across[0] >= _MANY or hint == "columns" else "rows"
        by_column = max(across, overlap(columns[t], other_columns))
        if (not by_column[0] and hint != "columns") or overlap(rows[t], certain)[0]:
            return "rows"
        by_row = overlap(rows[t], other_rows + other_columns)
        if across[0] >= _MANY > by_row[0]:
            return "columns"
        # Tables with the same features and other samples overlap on the wrong axis. With the
        # hint their join fails and says why, which is better than clustering genes.
        return hint or _axis_by_overlap(keyed, by_row, by_column, reading)

    axes = [given[t] or axis_of(t, keyed) for t, keyed in enumerate(tables)]
    if len(tables) == 1 and not (given[0] or known or _hint(tables[0])):
        reading.notes.append(
            f"The rows of {tables[0].table.source} were taken as samples. If they are features, "
            "set samples_in=columns."
        )
    return axes


class _Names:
    """Overlaps between lists of names, each of which is put in its loose form once."""

    def __init__(self) -> None:
        self._keys: dict[int, tuple[list[str], set[str]]] = {}

    def overlap(self, these: list[str], others: list[list[str]]) -> Overlap:
        """With the best match among ``others``: the share of the shorter list, and the count."""
        best = (0.0, 0)
        for those in others:
            if these and those and (count := len(self._of(these) & self._of(those))):
                best = max(best, (count / min(len(self._of(these)), len(self._of(those))), count))
        return best

    def _of(self, given: list[str]) -> set[str]:
        if id(given) not in self._keys:
            self._keys[id(given)] = given, set(loose_keys(given[:100_000])) - {""}
        return self._keys[id(given)][1]


def _is_symmetric(keyed: KeyedTable) -> bool:
    """Similarities or distances between the samples read the same either way."""
    values = keyed.table.values
    return keyed.ids == keyed.table.header and np.allclose(values, values.T, equal_nan=True)


def _informative(header: list[str]) -> list[str]:
    """The header, unless a program generated it: any two tables may share V1, V2 or 0, 1, 2."""
    if header and header[0].isdecimal():
        return [] if is_enumeration(header) else header
    return [] if all(map(names.GENERATED_FEATURE.fullmatch, header)) else header


def _hint(keyed: KeyedTable) -> Axis | None:
    """What a table says of itself, in the name of its first column or the look of its names."""
    header = keyed.column_names
    if keyed.corner.lower() == "probe" and keyed.table.number_format.origin == "semicolons":
        return None  # in a German table it is a sample
    if header and names.FEATURE_AXIS.fullmatch(keyed.corner):
        return "columns"
    ids = [] if keyed.default_ids else (keyed.ids or [])[:100]
    if ids and all(map(names.GENERATED_SAMPLE.fullmatch, ids)):
        return "rows"
    if header and len(header) > 1 and all(map(names.GENERATED_SAMPLE.fullmatch, header)):
        return "columns"
    return "rows" if names.SAMPLE_ID.fullmatch(keyed.corner) else None


def _axis_by_overlap(
    keyed: KeyedTable, by_row: Overlap, by_column: Overlap, reading: Reading
) -> Axis:
    more: Axis = "columns" if by_column > by_row else "rows"
    shared = (
        f"{keyed.table.source} shares {by_row[1]} row names and {by_column[1]} column names with "
        "another table"
    )
    too_few = more == "columns" and len(keyed.table.header) < min(_FEW_SAMPLES, len(keyed.table))
    if min(by_row[0], by_column[0]) < _MANY and not too_few:
        return more
    if names.GENERIC_ID.fullmatch(keyed.corner) and by_row[1] > by_column[1]:
        more = "rows"
    elif too_few and not by_row[0]:
        return "rows"
    elif too_few or by_row[0] == by_column[0] or (by_column[1] > by_row[1]) != (more == "columns"):
        raise InputError(
            f"It is not clear where the samples lie: {shared}. Set samples_in to rows or columns.",
            suggest=["samples_in"],
        )
    reading.warnings.append(
        f"The samples were taken to be in {more}, but {shared}. If that is wrong, set samples_in."
    )
    return more
