"""Which column of a table names its rows."""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from icer_core.data import names
from icer_core.data.alignment import first_repeated
from icer_core.data.inspection import Axis
from icer_core.errors import InputError
from icer_core.options import NONE
from icer_core.reading.context import Reading
from icer_core.reading.tables.layouts import find_columns
from icer_core.reading.tables.numbers import EMPTY, NA, NUMBER
from icer_core.reading.tables.table import Table, no_rows

_MAX_FOOTNOTES = 10


@dataclass(frozen=True, eq=False)
class KeyedTable:
    """``table`` has the other columns. ``corner`` is the name of the column that held ``ids``.
    ``axis`` is where the samples lie, if that is known without a look at the other tables.
    """

    table: Table
    ids: list[str] | None = None
    corner: str = ""
    default_ids: bool = False
    axis: Axis | None = None
    is_mixed: bool = False

    def without_rows(self, rows: list[int]) -> Self:
        if not rows:
            return self
        kept = ~np.isin(np.arange(len(self.table)), rows)
        return replace(
            self, table=self.table.filter(kept), ids=list(compress(self.ids or [], kept))
        )

    @cached_property
    def column_names(self) -> list[str] | None:
        return self.table.header if self.table.has_header else None


def split_row_names(
    table: Table, shared_first: bool, is_view: bool, features: Container[str], reading: Reading
) -> KeyedTable:
    """``shared_first`` says whether another table starts with a column of the same name.
    ``features`` are columns that hold no IDs for certain.
    """
    filled = table.filter(~table.empty_rows())
    if not len(filled):
        raise no_rows(table.source)
    asked = reading.options.id_column
    row_index = 0 if _has_row_numbers(filled) else None
    j = next((filled.header.index(name) for name in asked if name in filled.header), None)
    if j is None and NONE not in asked and table.layout:
        j = next(iter(find_columns(table.layout.ids, filled.header)), None)
    if j is None and (NONE not in asked or filled.header[0] == "") and len(filled.header) > 1:
        j = (
            row_index
            if NONE in asked
            else _find_column(filled, row_index, shared_first, is_view, features)
        )
    if j is None:
        return KeyedTable(table)

    filled = _without_footnotes(filled, j, reading)
    ids = filled.text(j)
    if ignored := reading.ignored_among(ids):
        filled = filled.filter(np.array([name not in ignored for name in ids]))
        ids = filled.text(j)
    rest, corner = filled.without(j, 0 if filled.header[0] == "" else None), filled.header[j]
    if j == row_index:
        return KeyedTable(rest, ids, corner, default_ids=True)
    column = f"column {corner!r:.60}" if corner else "first column"
    reading.notes.append(f"The rows of {table.source} are named by its {column}.")
    return KeyedTable(rest, ids, corner if table.has_header else "")


def _without_footnotes(table: Table, j: int, reading: Reading) -> Table:
    """Drop rows that hold neither an ID nor a value, and footnotes in the column of IDs."""
    remarks = table.kinds[j] == EMPTY
    remarks[remarks] = np.isin(table.kinds[:, remarks], (EMPTY, NA)).all(axis=0)
    for i in range(len(table) - 1, max(0, len(table) - _MAX_FOOTNOTES), -1):
        if np.count_nonzero(table.kinds[:, i] != EMPTY) > 1:
            break
        first, note = (table.strings(j)[k].as_py() for k in (0, i))
        if names.FOOTNOTE.fullmatch(note) and not names.FOOTNOTE.fullmatch(first):
            reading.notes.append(f"The note {note!r:.60} below {table.source} was ignored.")
            remarks[i] = True
    return table if remarks.all() else table.filter(~remarks)


def _has_row_numbers(table: Table) -> bool:
    """Whether the first column is the unnamed 1, 2, 3 of R or the 0, 1, 2 of pandas."""
    first = table.values[0]
    if table.header[0] != "" or first[0] not in (0, 1) or table.has_leading_zeros(0):
        return False
    return np.array_equal(first, np.arange(len(table)) + first[0])


def _find_column(
    table: Table, row_index: int | None, shared_first: bool, is_view: bool, features: Container[str]
) -> int | None:
    """The column of IDs. ``row_index`` is 0 if the first column only numbers the rows."""

    def could_be_ids(j: int) -> bool:
        certain = j == first and names.FRONT_ID.fullmatch(header[j])
        return header[j] not in features and bool(
            table.is_text(j) or table.is_integral(j) or certain
        )

    def is_distinct(j: int) -> bool:
        return first_repeated(table.text(j)) is None

    first = 0 if row_index is None else 1
    header = table.header
    # An ID column stands at either end, or is text.
    edges = {*range(min(5, len(header))), len(header) - 1, *np.flatnonzero(table.n_text).tolist()}
    searched = range(len(header)) if len(header) < 1000 else sorted(edges)
    by_name = [
        j
        for pattern in (names.SAMPLE_ID, names.GENERIC_ID)
        for j in searched
        if pattern.fullmatch(header[j]) and could_be_ids(j)
    ]
    by_name = list(dict.fromkeys(by_name))
    if row_index is None and (table.indexed or header[0] == ""):
        # Row numbers that are left after a sort or a filter give way to a column of IDs.
        numbered = header[0] == "" and not table.n_text[0] and not table.has_leading_zeros(0)
        copied = by_name and table.strings(by_name[0]).equals(table.strings(0))
        return by_name[0] if by_name and (numbered or copied) else 0
    if (
        header[first] not in features
        and names.FEATURE_ID.fullmatch(header[first])
        and (table.is_text(first) or (table.is_integral(first) and is_distinct(first)))
    ):
        return first
    if names.SPECTRAL_AXIS.fullmatch(header[first]) and not by_name and len(table) >= 10:
        steps = np.diff(table.values[first])
        if (steps > 0).all() or (steps < 0).all():
            return first
    if len(by_name) > 1:
        by_name.sort(key=is_distinct, reverse=True)
    if by_name:
        return by_name[0]
    if len(header) == first + 1:
        return row_index
    texts = [
        j
        for j in np.flatnonzero(table.n_text).tolist()
        if table.is_text(j) and header[j] not in features
    ]
    if (j := next((j for j in texts[:5] if is_distinct(j)), None)) is not None:
        return j
    if first in texts and not names.LABEL_COLUMN.fullmatch(header[first]):
        ids = table.text(first)
        if 2 * len(set(ids)) > len(ids):
            return first
    if (
        header[first] in features
        or not table.is_integral(first)
        or EMPTY in table.kinds[first]
        or not is_distinct(first)
    ):
        return row_index
    own_name = table.has_header and not names.GENERATED_FEATURE.fullmatch(header[first])
    if table.has_leading_zeros(first) or (own_name and shared_first):
        return first
    if not is_view:
        return first if row_index is None else row_index
    others = table.values[first + 1 :, :50][table.kinds[first + 1 :, :50] == NUMBER]
    rises = bool((np.diff(table.values[first]) > 0).all())
    packed = len(table) >= 10 and np.ptp(table.values[first]) < 1.5 * len(table)
    stands_out = rises or packed or table.n_text[first] or (others != np.rint(others)).any()
    if len(table) > 4 and stands_out:
        raise InputError(
            f"The column {header[first]!r:.60} of {table.source} holds distinct whole numbers, "
            "which could be sample IDs or a feature. Set "
            f"id_column={table.names[0]}={header[first]:.60}, or id_column={table.names[0]}=none.",
            suggest=["id_column"],
            file=table.names[0],
            values={"id_column": [header[first], NONE]},
        )
    return row_index
