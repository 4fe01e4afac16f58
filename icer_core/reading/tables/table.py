"""A table whose cells are parsed, but whose meaning is still open."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from icer_core.data import names
from icer_core.data.mixed import Cell, as_cells
from icer_core.data.parts import as_text, quoted
from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.tables import numbers
from icer_core.reading.tables.header import Head
from icer_core.reading.tables.layouts import ToolLayout, recognise
from icer_core.reading.tables.numbers import EMPTY, NA, NUMBER, TEXT, Column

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
    columns : d columns of n cells as they were written.
    values, kinds : (d, n) each cell as a number or NaN, and what kind of cell it is.
    indexed : Whether the format itself says that the first column names the rows.
    categories : The columns that the format declares to hold categories.
    details : The columns that the format declares to be no data, such as a second index.
    captions : By their names, the rows of text between header and data, each as cells by column.
    layout : The tool's layout that its header shows, if any.
    """

    name: str
    names: tuple[str, ...]
    source: str
    header: list[str]
    has_header: bool
    columns: Sequence[Column]
    values: np.ndarray
    kinds: np.ndarray
    number_format: numbers.NumberFormat
    indexed: bool = False
    categories: frozenset[str] = frozenset()
    details: frozenset[str] = frozenset()
    captions: dict[str, dict[str, str]] = field(default_factory=dict)
    layout: ToolLayout | None = None

    def __len__(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def n_text(self) -> np.ndarray:
        """(d,) the cells of each column that are neither numbers, empty nor NA."""
        counts = np.zeros(len(self.header), int)
        for j in np.flatnonzero(self.kinds.max(axis=1, initial=0) == TEXT):
            counts[j] = np.count_nonzero(self.kinds[j] == TEXT)
        return counts

    def within(self, struct: str) -> Self:
        return replace(self, source=f"{self.source} (a field of {struct!r})")

    def is_text(self, j: int) -> bool:
        return bool(self.n_text[j]) and self.n_text[j] >= np.count_nonzero(self.kinds[j] == NUMBER)

    def is_integral(self, j: int) -> bool:
        """Whether the column has numbers, and none with a fraction."""
        values = self.values[j][self.kinds[j] == NUMBER]
        return len(values) > 0 and bool((values == np.rint(values)).all())

    def has_numbers(self) -> bool:
        return any(not self.is_text(j) and NUMBER in kinds for j, kinds in enumerate(self.kinds))

    def empty_rows(self) -> np.ndarray:
        """Which rows have nothing in any cell."""
        blank = self.kinds[0] == EMPTY
        blank[blank] = (self.kinds[:, blank] == EMPTY).all(axis=0)
        return blank

    def strings(self, j: int) -> Column:
        """A column as text, without the spaces around it, and with accents in one form."""
        column = self.columns[j]
        if pa.types.is_floating(column.type):
            cells = ["" if x is None or x != x else as_text(x) for x in column.to_pylist()]
            return pa.array(cells, pa.string())
        column = pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null(""))
        if pc.all(pc.string_is_ascii(column)).as_py() is False:
            return pa.array(map(_normalise, column.to_pylist()), pa.string())
        return column

    def text(self, j: int) -> list[str]:
        return list(self.strings(j).to_numpy(zero_copy_only=False).tolist())

    def vector(self, j: int) -> np.ndarray:
        """Labels or an annotation: numbers with NaN where unknown, or text with None."""
        if not self.n_text[j] and not self.has_leading_zeros(j):
            return np.asarray(self.number_format.parse([self.columns[j]], np.float64)[0][0])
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
        values = self.number_format.parse([self.columns[j]], np.float64)[0][0].tolist()
        as_numbers = self.kinds[j] == NUMBER
        return as_cells(
            x if is_number else text
            for x, text, is_number in zip(values, self.text(j), as_numbers, strict=True)
        )

    def has_leading_zeros(self, j: int) -> bool:
        """Whether a cell has leading zeros, which only a code has."""
        column = self.columns[j]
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
            columns=[self.columns[j] for j in kept],
            values=self.values[run],
            kinds=self.kinds[run],
            indexed=self.indexed and 0 in kept,
        )

    def without(self, *dropped: int | None) -> Self:
        return self.select([j for j in range(len(self.header)) if j not in dropped])

    def filter(self, kept: np.ndarray) -> Self:
        """The table of the rows where ``kept`` is set."""
        if kept.all():
            return self
        columns = pa.record_batch(list(self.columns), [""] * len(self.columns)).filter(kept).columns
        values, kinds = self.values[:, kept], self.kinds[:, kept]
        return replace(self, columns=columns, values=values, kinds=kinds)


def make_table(
    name: str,
    source: str,
    head: Head,
    columns: Sequence[Column],
    reading: Reading,
    origin: numbers.Origin = "typed",
) -> Table:
    """Parse the columns, except those that are ignored or have neither a name nor a value."""
    if not len(columns) or not len(columns[0]):
        raise no_rows(source)
    header, given = head.names, [""] * len(columns)
    if header is not None:
        given = _fit_header(list(map(_normalise, header)), columns, head.shift, source, reading)
    column_names = [cell or f"column {j + 1}" for j, cell in enumerate(given)]
    reading.register_names(name, *column_names)
    ignored = reading.ignored_among(column_names)
    wanted = (j for j, cell in enumerate(column_names) if cell not in ignored)
    kept = [j for j in wanted if given[j] or not _is_empty(columns[j])]
    if not kept:
        raise InputError(f"No column of {source} is left. Ignore the whole of {name!r} instead.")
    columns = [columns[j] for j in kept]
    number_format = numbers.detect_format(columns, source, origin, reading)
    if number_format.mark == ",":
        reading.notes.append(f"The numbers of {source} were read with a decimal comma.")
    shown = [column_names[j] for j in kept]
    if header is not None and names.UNNAMED.fullmatch(given[kept[0]]):
        shown[0] = ""
    if unnamed := [column_names[j] for j in kept[1:] if header is not None and not given[j]]:
        reading.warnings.append(
            f"In {source}, {quoted(unnamed)} had values but no name. If they are not data, "
            "name them in ignore."
        )
    values, kinds = number_format.parse(columns, np.float32)
    table = Table(
        name,
        reading.names,
        source,
        shown,
        header is not None,
        columns,
        values,
        kinds,
        number_format,
    )
    captions = {
        next(filter(None, row)): dict(zip(column_names, row, strict=False)) for row in head.captions
    }
    captions = {name: row for name, row in captions.items() if not reading.ignores(name)}
    return replace(
        table,
        captions=captions,
        details=frozenset(head.details),
        layout=recognise(shown, head.above),
    )


def no_rows(source: str) -> InputError:
    return InputError(f"There are no rows of data in {source}. Save it again with its data.")


def columns_of(data: pa.Table) -> list[Column]:
    """Each column in one piece."""
    batches = data.combine_chunks().to_batches()
    return list(batches[0].columns if len(batches) == 1 else (c.combine_chunks() for c in data))


def table_of_arrow(name: str, source: str, data: pa.Table, reading: Reading, n_index: int) -> Table:
    """The first ``n_index`` columns are an index, whose first level names the rows."""
    columns = []
    for title, column in zip(data.column_names, columns_of(data), strict=True):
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
    table = make_table(name, source, head, columns, reading)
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


def _fit_header(
    header: list[str], columns: Sequence[Column], shift: bool, source: str, reading: Reading
) -> list[str]:
    """One name per column. R's header is one cell short, and others trail a separator."""
    n_names = max((j + 1 for j, cell in enumerate(header) if cell), default=0)
    n_used = len(columns)
    while n_used > n_names and _is_empty(columns[n_used - 1]):
        n_used -= 1
    if shift:
        header, n_names = ["", *header], n_names + 1
        reading.notes.append(f"The header of {source} is one cell short, as R writes it.")
    if n_names > len(columns) or len(header) < n_used:
        raise InputError(
            f"The header of {source} has {n_names} names, but its rows have {len(columns)} cells. "
            f"Set header_row={reading.file}=ROW or delimiter={reading.file}=NAME if either was "
            "mistaken, and quote numbers that have a decimal comma between commas.",
            suggest=["header_row", "delimiter"],
            file=reading.file,
        )
    return [*header, *[""] * len(columns)][: len(columns)]


def _is_empty(column: Column) -> bool:
    if column.type != pa.string():
        return bool(column.null_count == len(column))
    return not pc.max(pc.binary_length(pc.utf8_trim_whitespace(column))).as_py()


def _normalise(cell: str) -> str:
    if cell.isascii():
        return cell.strip()
    return unicodedata.normalize("NFC", cell.translate(_INVISIBLE).strip())
