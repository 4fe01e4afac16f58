"""A table whose cells are parsed, but whose meaning is still open."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from icer_core.data import names
from icer_core.data.mixed import Cell, as_cells
from icer_core.data.outcomes import find_outcomes
from icer_core.data.parts import as_text, quoted
from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.tables import numbers
from icer_core.reading.tables.columns import Column, Columns
from icer_core.reading.tables.header import Head
from icer_core.reading.tables.layouts import ToolLayout, recognise
from icer_core.reading.tables.numbers import EMPTY, NA, NUMBER, TEXT

# What comes along when text is pasted from a web page: no-break and zero-width spaces.
_INVISIBLE = str.maketrans("\u00a0\u202f", "  ", "\u200b\ufeff")


@dataclass(frozen=True, eq=False)
class Table:
    """A CSV file, a Parquet file or a sheet.

    Attributes
    ----------
    name : The file's stem or the sheet's name.
    names : What an option may call it, the usual name first.
    source : What messages call it.
    header : d column names. Without ``has_header`` they are generated, for options and messages.
    written : The cells as they were written, of which it has the columns at ``places``, and the
        ``rows`` if not all.
    values, kinds : (d, n) each cell as a number or NaN, and what kind of cell it is.
    indexed : Whether the format itself says that the first column names the rows.
    categories : The columns that the format declares to hold categories.
    details : The columns that the format declares to be no data, such as a second index.
    captions : By their names, the rows of text between header and data, each as cells by column.
    layout : The tool's layout that its header shows, if any.
    ids, corner : Once the column that names the rows is split off, its cells and its own name.
    default_ids : Whether ``ids`` only count the rows.
    is_mixed : Whether it is a view of numbers and categories.
    """

    name: str
    names: tuple[str, ...]
    source: str
    header: list[str]
    has_header: bool
    written: Columns
    places: Sequence[int]
    values: np.ndarray
    kinds: np.ndarray
    number_format: numbers.NumberFormat
    indexed: bool = False
    categories: frozenset[str] = frozenset()
    details: frozenset[str] = frozenset()
    captions: dict[str, dict[str, str]] = field(default_factory=dict)
    layout: ToolLayout | None = None
    rows: np.ndarray | None = None
    ids: list[str] | None = None
    corner: str = ""
    default_ids: bool = False
    is_mixed: bool = False

    def __len__(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def n_text(self) -> np.ndarray:
        """(d,) the cells of each column that are neither numbers, empty nor NA."""
        counts = np.zeros(len(self.header), int)
        for j in np.flatnonzero(self.kinds.max(axis=1, initial=0) == TEXT):
            counts[j] = np.count_nonzero(self.kinds[j] == TEXT)
        return counts

    @property
    def column_names(self) -> list[str] | None:
        return self.header if self.has_header else None

    def within(self, struct: str) -> Self:
        return replace(self, source=f"{self.source} (a field of {struct!r})")

    def column(self, j: int) -> Column:
        column = self.written[self.places[j]]
        return column if self.rows is None else column.take(self.rows)

    def all_names(self) -> set[str]:
        """Those of its columns, and those that could name its rows."""
        texts = {0, *np.flatnonzero(self.n_text)[:3].tolist()}
        return set(self.header).union(*map(self.text, texts))

    def is_text(self, j: int) -> bool:
        return bool(self.n_text[j]) and self.n_text[j] >= np.count_nonzero(self.kinds[j] == NUMBER)

    def text_columns(self) -> list[int]:
        return list(filter(self.is_text, np.flatnonzero(self.n_text).tolist()))

    def is_integral(self, j: int) -> bool:
        """Whether the column has numbers, and none with a fraction."""
        values = self.values[j][self.kinds[j] == NUMBER]
        return len(values) > 0 and bool((values == np.rint(values)).all())

    def has_numbers(self) -> bool:
        return any(not self.is_text(j) and NUMBER in kinds for j, kinds in enumerate(self.kinds))

    def count_levels(self, j: int) -> int:
        return sum(1 for cell in set(self.text(j)) if not numbers.is_na(cell))

    def outcomes(self) -> list[int]:
        """The columns of survival times and events."""
        return find_outcomes(self.header, self.count_levels, self.name)

    def empty_rows(self) -> np.ndarray:
        """Which rows have nothing in any cell."""
        blank = self.kinds[0] == EMPTY
        blank[blank] = (self.kinds[:, blank] == EMPTY).all(axis=0)
        return blank

    def strings(self, j: int) -> Column:
        return _as_strings(self.column(j))

    def codes(self, j: int) -> tuple[np.ndarray, list[str]]:
        """Each cell's place among the column's distinct texts, and those in order of appearance."""
        written = self.column(j).dictionary_encode(null_encoding="encode")
        texts = _as_strings(written.dictionary).dictionary_encode()
        return texts.indices.to_numpy()[written.indices.to_numpy()], texts.dictionary.to_pylist()

    def text(self, j: int) -> list[str]:
        return list(self.strings(j).to_numpy(zero_copy_only=False).tolist())

    def vector(self, j: int) -> np.ndarray:
        """Labels or an annotation: numbers with NaN where unknown, or text with None."""
        if not self.n_text[j] and not self.has_leading_zeros(j):
            return self.number_format.numbers(self.column(j))
        # Among words, none and missing may well be classes.
        cells = self.strings(j).to_numpy(zero_copy_only=False).copy()
        for i in np.flatnonzero((self.kinds[j] == EMPTY) | (self.kinds[j] == NA)):
            if cells[i].lower() not in names.NA_OR_LEVEL:
                cells[i] = None
        return np.asarray(cells)

    def cells(self, j: int) -> list[Cell]:
        """A column of a mixed view: each cell as a number, a text or None."""
        if self.has_leading_zeros(j) and self.is_integral(j):
            return as_cells(self.text(j))
        values = self.number_format.numbers(self.column(j)).tolist()
        as_numbers = self.kinds[j] == NUMBER
        return as_cells(
            x if is_number else text
            for x, text, is_number in zip(values, self.text(j), as_numbers, strict=True)
        )

    def has_leading_zeros(self, j: int) -> bool:
        """Whether a cell has leading zeros, which only a code has."""
        column = self.column(j)
        return column.type == pa.string() and bool(
            pc.any(pc.match_substring_regex(column, "^ *0[0-9]")).as_py()
        )

    def select(self, kept: Sequence[int]) -> Self:
        """The table of these columns."""
        if len(kept) == len(self.header):
            return self
        adjacent = kept and kept[-1] - kept[0] < len(kept)
        run = slice(kept[0], kept[-1] + 1) if adjacent else list(kept)
        return replace(
            self,
            header=[self.header[j] for j in kept],
            places=[self.places[j] for j in kept],
            values=self.values[run],
            kinds=self.kinds[run],
            indexed=self.indexed and 0 in kept,
        )

    def without(self, *dropped: int | None) -> Self:
        gone = set(dropped)
        return self.select([j for j in range(len(self.header)) if j not in gone]) if gone else self

    def filter(self, kept: np.ndarray) -> Self:
        """The table of the rows where ``kept`` is set."""
        if kept.all():
            return self
        rows = np.flatnonzero(kept) if self.rows is None else self.rows[kept]
        ids = self.ids and list(compress(self.ids, kept))
        return replace(
            self, rows=rows, ids=ids, values=self.values[:, kept], kinds=self.kinds[:, kept]
        )

    def without_rows(self, rows: list[int]) -> Self:
        return self.filter(~np.isin(np.arange(len(self)), rows)) if rows else self


def make_table(
    name: str,
    source: str,
    head: Head,
    written: Columns,
    reading: Reading,
    origin: numbers.Origin = "typed",
) -> Table:
    """Parse the columns, except those that are ignored or have neither a name nor a value."""
    given = _fit_header(head, written.width, source, reading)
    header = [cell or f"column {j + 1}" for j, cell in enumerate(given)]
    reading.register_names(name, *header)
    ignored = reading.ignored_among(header)
    if not (places := [j for j, cell in enumerate(header) if cell not in ignored]):
        raise _nothing_left(name, source) if header else no_rows(source)
    blocks = partial(written.blocks, places)
    parsed = numbers.parse_blocks(blocks, source, origin, reading)
    if not parsed[0].size:
        raise no_rows(source)
    shown, has_header = [header[j] for j in places], head.names is not None
    table = Table(name, reading.names, source, shown, has_header, written, places, *parsed)
    table = _without_empty_columns(table, given, head, reading)
    captions = {
        next(filter(None, row)): dict(zip(header, row, strict=False)) for row in head.captions
    }
    return replace(
        table,
        captions={name: row for name, row in captions.items() if not reading.ignores(name)},
        details=frozenset(head.details),
        layout=recognise(table.header, head.above),
    )


def _without_empty_columns(table: Table, given: list[str], head: Head, reading: Reading) -> Table:
    """Of the columns without a name, the first holds the IDs, and any other gets a warning."""
    is_filled = (table.kinds != EMPTY).any(axis=1) if not all(given) else []
    kept = [k for k, j in enumerate(table.places) if given[j] or is_filled[k]]
    if not kept:
        raise _nothing_left(table.name, table.source)
    table = table.select(kept)
    if head.names is None:
        return table
    first, *others = table.places
    if table.places[-1] >= len(head.names) + head.shift:
        raise _misfit(head, table.written.width, table.source, reading)
    if unnamed := [table.header[k] for k, j in enumerate(others, start=1) if not given[j]]:
        reading.read_in_doubt(
            unnamed,
            f"In {table.source}, {quoted(unnamed)} had values but no name. If they are not data, "
            "name them in ignore.",
        )
    is_index = names.UNNAMED.fullmatch(given[first])
    return replace(table, header=["", *table.header[1:]]) if is_index else table


def _nothing_left(name: str, source: str) -> InputError:
    return InputError(f"No column of {source} is left. Ignore the whole of {name!r} instead.")


def no_rows(source: str) -> InputError:
    return InputError(f"There are no rows of data in {source}. Save it again with its data.")


def _columns_of(data: pa.Table) -> list[Column]:
    """Each column in one piece."""
    batches = data.combine_chunks().to_batches()
    return list(batches[0].columns if len(batches) == 1 else (c.combine_chunks() for c in data))


def table_of_arrow(name: str, source: str, data: pa.Table, reading: Reading, n_index: int) -> Table:
    """The first ``n_index`` columns are an index, whose first level names the rows."""
    columns = []
    for title, column in zip(data.column_names, _columns_of(data), strict=True):
        kind = column.type
        if pa.types.is_nested(kind):
            if title not in reading.options.ignore:
                raise InputError(
                    f"The column {title!r:.60} of {source} holds lists or records. Give each "
                    f"feature a column of its own, or set ignore={reading.file}={title:.60}.",
                    suggest=["ignore"],
                    file=reading.file,
                    values={"ignore": [title]},
                )
        elif pa.types.is_boolean(kind) or pa.types.is_decimal(kind):
            column = column.cast(pa.float64())
        elif not pa.types.is_integer(kind) and not pa.types.is_floating(kind):
            column = column.cast(pa.string()).fill_null("")
            column.validate(full=True)
        columns.append(column)
    head = Head(data.column_names, details=data.column_names[1:n_index])
    table = make_table(name, source, head, Columns.of(columns), reading)
    about = (data.schema.pandas_metadata or {}).get("columns", [])
    categories = frozenset(str(c["name"]) for c in about if c["pandas_type"] == "categorical")
    indexed = n_index > 0 and data.column_names[0] not in reading.options.ignore
    return replace(table, indexed=indexed, categories=categories)


def table_of_frame(name: str, source: str, frame: Any, reading: Reading) -> Table:
    indexed = frame.index.dtype.kind not in "iu"
    frame = frame.reset_index(names="") if indexed else frame
    data = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    reading.count_bytes(source, data.nbytes)
    return table_of_arrow(name, source, data, reading, int(indexed))


def _fit_header(head: Head, width: int, source: str, reading: Reading) -> list[str]:
    """One name per column. R's header is one cell short, and others trail a separator."""
    header = list(map(_normalise, head.names or []))
    if head.shift:
        header = ["", *header]
        reading.notes.append(f"The header of {source} is one cell short, as R writes it.")
    if width and any(header[width:]):
        raise _misfit(head, width, source, reading)
    return [*header, *[""] * width][:width]


def _misfit(head: Head, width: int, source: str, reading: Reading) -> InputError:
    n_names = max((j + 1 for j, cell in enumerate(head.names or []) if cell.strip()), default=0)
    return InputError(
        f"The header of {source} has {n_names + head.shift} names, but its rows have {width} "
        f"cells. Set header_row={reading.file}=ROW or delimiter={reading.file}=NAME if either was "
        "mistaken, and quote numbers that have a decimal comma between commas.",
        suggest=["header_row", "delimiter"],
        file=reading.file,
    )


def _as_strings(column: Column) -> Column:
    """As text, without the spaces around it, and with accents in one form."""
    if pa.types.is_floating(column.type):
        cells = ["" if x is None or x != x else as_text(x) for x in column.to_pylist()]
        return pa.array(cells, pa.string())
    column = pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null(""))
    if pc.all(pc.string_is_ascii(column)).as_py() is False:
        return pa.array(map(_normalise, column.to_pylist()), pa.string())
    return column


def _normalise(cell: str) -> str:
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", cell.translate(_INVISIBLE).strip())
