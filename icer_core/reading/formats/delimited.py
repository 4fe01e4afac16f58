"""CSV, TSV and their kin as one table, read in blocks of rows.

The CSV parser finds the records. Only a block that has no quote, and so a record in each line, is
cut at its delimiters into an Arrow array, with no object for each cell.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from icer_core.data import names
from icer_core.data.parts import quoted
from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.file import File
from icer_core.reading.formats.dialect import DELIMITERS, first_lines, read_encoding, sniff
from icer_core.reading.tables.columns import Batch, Block, Columns, in_batches
from icer_core.reading.tables.header import Head, find_header
from icer_core.reading.tables.numbers import Origin, is_na, is_number
from icer_core.reading.tables.table import Table, make_table

_BLOCK_CHARACTERS = 2**19  # which the processor's cache holds
_SMALL_BYTES = 2**23  # a file whose cells are all held
_END = "\ufffe"  # after the last line, where only an open quote takes the parser


def read(file: File, reading: Reading) -> list[Table]:
    reading.check_size(file.name, n_bytes := file.path.stat().st_size)
    encoding = read_encoding(file, reading)
    lines = first_lines(file, encoding, reading.options.header_row or 0)
    present = [name for name, mark in DELIMITERS.items() if mark in "".join(lines[-2:])]
    delimiter = DELIMITERS[reading.decide("delimiter", partial(sniff, lines, file), among=present)]
    # Columns may be lined up with runs of spaces, but between quoted cells a run holds empty ones.
    is_aligned = delimiter == " " and not any('"' in line for line in lines)
    text = _Text(file, encoding, delimiter, is_aligned)
    with file.path.open(encoding=encoding, newline="") as stream:
        for _ in lines:
            stream.readline()
        rows, ends = zip(*text.records(lines, stream), strict=True)
        head = _without_comment_mark(find_header(rows, file.name, reading), delimiter)
        later = (row for line in stream for row, _ in text.records([line], stream))
        row = _usual_row(head, rows, later)
    width, n_rows = len(row), 1 + _BLOCK_CHARACTERS // (len(row) + len("".join(row)))
    texts = {j for j, x in enumerate(map(str.strip, row)) if not is_number(x) and not is_na(x)}

    cells = partial(_cells, text, [0, *ends][head.body], width, reading)
    held = list(cells()) if n_bytes <= _SMALL_BYTES else []
    blocks = partial(_blocks, (lambda: held) if held else cells, (n_rows, width), texts)
    n_edge = min(12, 1 + width // 100)  # IDs and what describes a sample stand near an edge
    columns = Columns(width, blocks, {*texts, *range(n_edge), *range(width - n_edge, width)})
    origin: Origin = "semicolons" if delimiter == ";" else "text"
    table = make_table(file.stem, file.name, head, columns, reading, origin)
    reading.count_bytes(file.name, max(n_bytes, 4 * width * len(table)))
    return [table]


@dataclass(frozen=True)
class _Text:
    file: File
    encoding: str
    delimiter: str
    is_aligned: bool

    def records(self, lines: list[str], more: Iterable[str]) -> Iterator[tuple[list[str], int]]:
        """Each that starts in these lines, and the number of its last, which may be among more."""
        every: Iterable[str] = chain(lines, more, [_END])
        every = (re.sub("  +", " ", line.strip()) for line in every) if self.is_aligned else every
        parser = csv.reader(every, delimiter=self.delimiter, skipinitialspace=self.delimiter != " ")
        while parser.line_num < len(lines):
            try:
                cells = next(parser) or [""]
            except csv.Error:  # a cell of over 128 kB
                cells = [_END]
            if cells[-1].endswith(_END):
                raise InputError(f"{self.file.name} has a quote that is never closed. Remove it.")
            yield cells, parser.line_num

    def split(self, block: str, width: int) -> pa.Array | None:
        """The cells of whole lines, unless they need the parser."""
        block = block.replace("\r\n", "\n") if "\r" in block else block
        if '"' in block or "\r" in block:
            return None
        text = (block if block.endswith("\n") else block + "\n").encode()
        mark = self.delimiter.encode()
        ends = np.flatnonzero(np.frombuffer(text.replace(b"\n", mark), np.uint8) == ord(mark))
        is_line_end = np.frombuffer(text, np.uint8)[ends] == ord("\n")
        offsets = np.zeros(len(ends) + 1, np.int32)  # in the text without its marks
        offsets[1:] = ends - np.arange(len(ends))
        is_even = is_line_end[width - 1 :: width].all() and is_line_end.sum() * width == len(ends)
        if not is_even or (self.is_aligned and not np.diff(offsets).all()):
            return None
        cells = text.translate(None, b"\n" + mark)
        return pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(cells))

    def uneven(self, row: list[str], width: int) -> InputError:
        file, cells = self.file, "1 cell" if len(row) == 1 else f"{len(row)} cells"
        return InputError(
            f"In {file.name} the row that starts with {self.delimiter.join(row)[:40]!r} has "
            f"{cells}, and the others have {width}. Complete or remove it, and quote any cell that "
            f"holds {self.delimiter!r}; if that is not what separates the cells, set "
            f"delimiter={file.stem}=NAME.",
            suggest=["delimiter"],
            file=file.stem,
        )


def _without_comment_mark(head: Head, delimiter: str) -> Head:
    """numpy.savetxt writes the header as a comment."""
    if not head.names:
        return head
    first, *rest = head.names
    if first == "#" and delimiter == " ":
        return replace(head, names=rest)
    return replace(head, names=[first.removeprefix("# "), *rest])


def _usual_row(head: Head, rows: Sequence[list[str]], later: Iterable[list[str]]) -> list[str]:
    """One as wide as most, or as the header if most leave out the empty cells at their end."""
    body, header = [row for row in rows[head.body :] if any(map(str.strip, row))], head.names or []
    [(width, _)] = Counter(map(len, body)).most_common(1)
    usual = next(row for row in body if len(row) == width)
    if len(header) <= width:
        return usual
    searched = chain(body, later if header[-1].strip() else [])
    return next((row for row in searched if len(row) == len(header)), usual)


def _cells(text: _Text, n_above: int, width: int, reading: Reading) -> Iterator[pa.Array]:
    """Those of the data, for some whole rows at a time."""
    rows, n_cells = _Rows(text, width, reading), 0
    with text.file.path.open(encoding=text.encoding, newline="") as stream:
        for _ in range(n_above):
            stream.readline()
        while block := (stream.read(_BLOCK_CHARACTERS) + stream.readline()).removeprefix("\ufeff"):
            cells = None if rows.short else text.split(block, width)
            if cells is None:
                lines = io.StringIO(block, newline="").readlines()
                cells = rows.evened(row for row, _ in text.records(lines, stream))
            reading.check_size(text.file.name, 4 * (n_cells := n_cells + len(cells)))
            yield cells
    yield rows.last()


def _blocks(
    cells: Callable[[], Iterable[pa.Array]],
    shape: tuple[int, int],
    texts: Collection[int],
    places: list[int],
) -> Iterator[Block]:
    """``shape`` is about that of each piece of the ``cells``."""
    n_rows, width = shape
    runs = list(in_batches(places, texts.__contains__, n_rows))
    offsets = list(map(np.array, runs))
    for block in filter(len, cells()):
        starts = np.arange(0, len(block), width)
        picked = (
            pc.take(block, (own[:, None] + starts).ravel(), boundscheck=False) for own in offsets
        )
        yield list(map(Batch, runs, picked))


class _Rows:
    """Short rows are filled up with empty cells as pandas does, unless they end the file."""

    def __init__(self, text: _Text, width: int, reading: Reading) -> None:
        self._text, self._width, self._reading = text, width, reading
        self.short: list[list[str]] = []  # since the last full row
        self._filled: list[str] = []

    def evened(self, rows: Iterable[list[str]]) -> pa.Array:
        cells, width = list[str](), self._width
        for row in rows:
            if len(row) < width:
                self.short.append(row)
                continue
            if len(row) > width and "".join(row[width:]).strip():
                raise self._text.uneven(row, width)
            if self.short:
                self._fill_up(self.short, cells)
                self.short = []
            cells += row[:width]
        return pa.array(cells, pa.string())

    def last(self) -> pa.Array:
        cells, file = list[str](), self._text.file
        rows = list(filter(_is_filled, _without_trailer(self.short, file, self._reading)))
        if len(rows) == 1 and not self._filled:  # as if the file were cut off
            raise self._text.uneven(rows[0], self._width)
        self._fill_up(rows, cells)
        if self._filled:
            self._reading.warnings.append(
                f"In {file.name}, the rows that start with {quoted(self._filled)} have too few "
                "cells. Those at their end were taken to be empty; if others are missing, write "
                "them as NA."
            )
        return pa.array(cells, pa.string())

    def _fill_up(self, rows: list[list[str]], cells: list[str]) -> None:
        """A remark is no row, and among spaces nothing shows which cell is missing."""
        for row in filter(_is_filled, rows):
            if self._text.delimiter == " " or (len(row) == 1 and names.FOOTNOTE.fullmatch(row[0])):
                raise self._text.uneven(row, self._width)
            self._filled.append(row[0])
            self._reading.check_size(self._text.file.name, 4 * self._width * len(self._filled))
            cells += row + [""] * (self._width - len(row))


def _is_filled(row: list[str]) -> bool:
    is_comment = len(row) == 1 and row[0].startswith(("#", "!"))
    return any(map(str.strip, row)) and not is_comment


def _without_trailer(short: list[list[str]], file: File, reading: Reading) -> list[list[str]]:
    """A trailer is short lines of words that open with a remark or an empty line."""
    end = len(short)
    for i, record in reversed(list(enumerate(short))):
        cells = [cell.strip() for cell in record]
        if 2 * sum(map(is_number, cells)) > len(cells):
            break
        if not cells[0] or names.FOOTNOTE.fullmatch(cells[0]):
            end = i
    if lost := [cell.strip() for record in short[end:] for cell in record if cell.strip()]:
        said = reading.warnings if any(map(is_number, lost)) else reading.notes
        said.append(f"The lines from {lost[0]!r:.60} on, below {file.name}, were ignored.")
    return short[:end]
