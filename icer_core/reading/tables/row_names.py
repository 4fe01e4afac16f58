"""Which column of a table names its rows."""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from icer_core.data import names
from icer_core.data.alignment import first_repeated
from icer_core.data.parts import quoted
from icer_core.errors import InputError
from icer_core.options import NONE
from icer_core.reading.context import Reading
from icer_core.reading.plan import certain, given
from icer_core.reading.tables.layouts import find_columns
from icer_core.reading.tables.numbers import EMPTY, NA, NUMBER
from icer_core.reading.tables.table import Table, no_rows
from icer_core.reports.plans import Decision

_MAX_FOOTNOTES = 10


def split_row_names(
    table: Table, shared_first: bool, is_view: bool, features: Container[str], reading: Reading
) -> Table:
    """The table with its ``ids``, and without their column.

    ``shared_first`` says whether another table starts with a column of the same name.
    ``features`` are columns that hold no IDs for certain.
    """
    filled = table.filter(~table.empty_rows())
    if not len(filled):
        raise no_rows(table.source)
    search = _Search(filled, shared_first, is_view, features)
    name = _decide_column(search, reading)
    if name == NONE and name not in filled.header and not search.is_numbered:
        return table
    j = filled.header.index(name) if name in filled.header else 0
    filled = _without_footnotes(filled, j, reading)
    ids, corner = filled.text(j), filled.header[j]
    rest = replace(filled.without(j, 0 if filled.header[0] == "" else None), ids=ids)
    if ignored := reading.ignored_among(ids):
        rest = rest.filter(np.array([name not in ignored for name in ids]))
    if j == 0 and search.is_numbered:
        return replace(rest, default_ids=True)
    column = f"column {corner!r:.60}" if corner else "first column"
    reading.notes.append(f"The rows of {table.source} are named by its {column}.")
    return replace(rest, corner=corner if table.has_header else "")


def _decide_column(search: "_Search", reading: Reading) -> str:
    header, asked = search.table.header, reading.options.id_columns
    if usable := [name for name in asked if name in header] or [x for x in asked if x == NONE]:
        return str(reading.record("id_column", given(usable[0])))
    name = reading.decide("id_column", search.weigh, among=(NONE, *header))
    if name not in (NONE, *header):
        raise InputError(
            f"The plan takes the IDs of {search.table.source} from its column {name!r:.60}, but it "
            f"has {quoted(header)}. Correct the plan, or set id_column={reading.file}=NAME.",
            suggest=["id_column"],
            file=reading.file,
            values={"id_column": [*filter(None, header[:20]), NONE]},
        )
    return str(name)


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


@dataclass(frozen=True)
class _Search:
    """The evidence on which column holds the IDs. Each rule gives a column or None."""

    table: Table
    shared_first: bool
    is_view: bool
    features: Container[str]

    def weigh(self) -> Decision:
        rules = {
            self._of_layout: "The tool that wrote the table has them there.",
            self._index: "It is the table's index.",
            self._of_features: "Its name says that it names features.",
            self._of_samples: "Its name says that it holds IDs.",
            self._of_text: "It holds distinct texts.",
            self._of_integers: "It holds distinct codes.",
        }
        for rule, reason in rules.items() if len(self.table.header) > 1 else ():
            if (j := rule()) is not None:
                return certain(self.table.header[j], reason)
        return certain(NONE, "No column names the rows.")

    @cached_property
    def is_numbered(self) -> bool:
        """Whether the first column is the unnamed 1, 2, 3 of R or the 0, 1, 2 of pandas."""
        table, first = self.table, self.table.values[0]
        if table.header[0] != "" or len(table.header) == 1 or first[0] not in (0, 1):
            return False
        counts_up = np.array_equal(first, np.arange(len(table)) + first[0])
        return counts_up and not table.has_leading_zeros(0)

    @property
    def _first(self) -> int:
        """The first column after any row numbers."""
        return int(self.is_numbered)

    def _is_distinct(self, j: int) -> bool:
        return first_repeated(self.table.text(j)) is None

    @cached_property
    def _named_as_ids(self) -> list[int]:
        table, header = self.table, self.table.header
        # In a wide table, an ID column stands at either end or is text.
        edges = {*range(5), len(header) - 1, *np.flatnonzero(table.n_text).tolist()}
        searched = range(len(header)) if len(header) < 1000 else sorted(edges)
        patterns = names.SAMPLE_ID, names.GENERIC_ID
        named = dict.fromkeys(j for own in patterns for j in searched if own.fullmatch(header[j]))
        return [j for j in named if header[j] not in self.features and self._could_hold_ids(j)]

    def _could_hold_ids(self, j: int) -> bool:
        is_sure = j == self._first and names.FRONT_ID.fullmatch(self.table.header[j])
        return bool(is_sure or self.table.is_text(j) or self.table.is_integral(j))

    def _of_layout(self) -> int | None:
        wanted = self.table.layout.ids if self.table.layout else []
        return next(iter(find_columns(wanted, self.table.header)), None)

    def _index(self) -> int | None:
        """Row numbers that are left after a sort or a filter give way to a column of IDs."""
        table, named = self.table, self._named_as_ids
        if self.is_numbered or not (table.indexed or table.header[0] == ""):
            return None
        is_numbers = not (table.header[0] or table.n_text[0] or table.has_leading_zeros(0))
        if named and (is_numbers or table.strings(named[0]).equals(table.strings(0))):
            return named[0]
        return 0

    def _of_features(self) -> int | None:
        """Genes, or the masses or wavelengths of spectra, which run in order."""
        table, j = self.table, self._first
        if table.header[j] not in self.features and names.FEATURE_ID.fullmatch(table.header[j]):
            is_codes = table.is_integral(j) and self._is_distinct(j)
            return j if table.is_text(j) or is_codes else None
        if names.SPECTRAL_AXIS.fullmatch(table.header[j]) and not self._named_as_ids:
            steps = np.diff(table.values[j])
            return j if len(table) >= 10 and ((steps > 0).all() or (steps < 0).all()) else None
        return None

    def _of_samples(self) -> int | None:
        named = self._named_as_ids
        return next(filter(self._is_distinct, named), named[0]) if named else None

    def _of_text(self) -> int | None:
        """Or a first column whose texts are mostly distinct, so that a message names the others."""
        table, first = self.table, self._first
        free = [j for j in table.text_columns() if table.header[j] not in self.features]
        if len(table.header) == first + 1:
            return None
        if (j := next(filter(self._is_distinct, free[:5]), None)) is not None:
            return j
        if first not in free or names.LABEL_COLUMN.fullmatch(table.header[first]):
            return None
        return first if 2 * len(set(table.text(first))) > len(table) else None

    def _of_integers(self) -> int | None:
        table, j = self.table, self._first
        name = table.header[j]
        if len(table.header) == j + 1 or name in self.features or EMPTY in table.kinds[j]:
            return None
        if not table.is_integral(j) or not self._is_distinct(j):
            return None
        has_own_name = table.has_header and not names.GENERATED_FEATURE.fullmatch(name)
        if table.has_leading_zeros(j) or (has_own_name and self.shared_first):
            return j
        if not self.is_view:
            return None if self.is_numbered else j
        if len(table) > 4 and self._stands_out(j):
            raise InputError(
                f"The column {name!r:.60} of {table.source} holds distinct whole numbers, which "
                f"could be sample IDs or a feature. Set id_column={table.names[0]}={name:.60}, or "
                f"id_column={table.names[0]}=none.",
                suggest=["id_column"],
                file=table.names[0],
                values={"id_column": [name, NONE]},
            )
        return None

    def _stands_out(self, j: int) -> bool:
        """Whether these whole numbers rise, leave few out, or stand beside fractions."""
        table, own = self.table, self.table.values[j]
        others = table.values[j + 1 :, :50][table.kinds[j + 1 :, :50] == NUMBER]
        is_packed = len(own) >= 10 and np.ptp(own) < 1.5 * len(own)
        has_fractions = (others != np.rint(others)).any()
        return bool((np.diff(own) > 0).all() or is_packed or table.n_text[j] or has_fractions)
