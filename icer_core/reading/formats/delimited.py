"""CSV, TSV and their kin as one table, read in blocks of rows.

A record is held as one text with NUL between its cells, since no file that is read has a NUL.
Arrow splits a block of those at once, with no object for each cell or column.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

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

_BLOCK_CELLS = 2**17  # about 10 MB as text
_SMALL_BYTES = 2**23  # a file whose cells are all held
_END = "\ufffe"  # a last line, which is a record of its own unless a quote is still open


def read(file: File, reading: Reading) -> list[Table]:
    reading.check_size(file.name, n_bytes := file.path.stat().st_size)
    encoding = read_encoding(file, reading)
    lines = first_lines(file, encoding, reading.options.header_row or 0)
    present = [name for name, mark in DELIMITERS.items() if mark in "".join(lines[-2:])]
    delimiter = DELIMITERS[reading.decide("delimiter", partial(sniff, lines, file), among=present)]
    # Columns may be lined up with runs of spaces, but between quoted cells a run holds empty ones.
    is_aligned = delimiter == " " and not any('"' in line for line in lines)

    def records() -> Iterator[str]:
        with file.path.open(encoding=encoding, newline="") as text:
            every: Iterable[str] = chain(lines, islice(text, len(lines), None))
            every = (re.sub("  +", " ", line.strip()) for line in every) if is_aligned else every
            yield from _records(every, delimiter, file)

    head, width, texts = _read_head(islice(records(), len(lines)), delimiter, file, reading)

    def cells() -> Iterator[pa.Array]:
        rows = _evened(islice(records(), head.body, None), width, delimiter, file, reading)
        n_cells = 0
        while block := list(islice(rows, 1 + _BLOCK_CELLS // width)):
            reading.check_size(file.name, 4 * (n_cells := n_cells + width * len(block)))
            yield pc.split_pattern(pa.array(block, pa.string()), "\0").values

    held = list(cells()) if n_bytes <= _SMALL_BYTES else []
    blocks = partial(_blocks, (lambda: held) if held else cells, width, texts)
    n_edge = min(12, 1 + width // 100)  # IDs and what describes a sample stand near an edge
    columns = Columns(width, blocks, {*texts, *range(n_edge), *range(width - n_edge, width)})
    origin: Origin = "semicolons" if delimiter == ";" else "text"
    table = make_table(file.stem, file.name, head, columns, reading, origin)
    reading.count_bytes(file.name, max(n_bytes, 4 * width * len(table)))
    return [table]


def _records(lines: Iterable[str], delimiter: str, file: File) -> Iterator[str]:
    """The parser takes as many lines as a record needs. Without a quote, that is one as it is."""
    rest = chain(lines, [_END])
    for line in iter(rest.__next__, _END):
        if '"' not in line:
            yield line.rstrip("\r\n").replace(delimiter, "\0")
            continue
        parser = csv.reader(
            chain([line], rest), delimiter=delimiter, skipinitialspace=delimiter != " "
        )
        try:
            record = "\0".join(next(parser))
        except csv.Error:  # a cell of over 128 kB
            record = _END
        if record.endswith(_END):
            raise InputError(f"{file.name} has a quote that is never closed. Remove it.")
        yield record


def _read_head(
    records: Iterable[str], delimiter: str, file: File, reading: Reading
) -> tuple[Head, int, set[int]]:
    """The header, the width of the rows, and the columns that start with text."""
    rows = [record.split("\0") for record in records]
    head = _without_comment_mark(find_header(rows, file.name, reading), delimiter)
    body = [row for row in rows[head.body :] if any(map(str.strip, row))]
    widths = Counter(map(len, body))
    [(width, _)], n_names = widths.most_common(1), len(head.names or [])
    if n_names > width and n_names in widths:  # most rows leave out the empty cells at their end
        width = n_names
    first = map(str.strip, next(row for row in body if len(row) == width))
    return (
        head,
        width,
        {j for j, cell in enumerate(first) if not is_number(cell) and not is_na(cell)},
    )


def _without_comment_mark(head: Head, delimiter: str) -> Head:
    """numpy.savetxt writes the header as a comment."""
    if not head.names:
        return head
    first, *rest = head.names
    if first == "#" and delimiter == " ":
        return replace(head, names=rest)
    return replace(head, names=[first.removeprefix("# "), *rest])


def _blocks(
    cells: Callable[[], Iterable[pa.Array]], width: int, texts: Collection[int], places: list[int]
) -> Iterator[Block]:
    """Each of the ``cells`` holds some whole rows, one after the other."""
    runs = list(in_batches(places, texts.__contains__, 1 + _BLOCK_CELLS // width))
    offsets = list(map(np.array, runs))
    for block in cells():
        starts = np.arange(0, len(block), width)
        picked = (block.take((own[:, None] + starts).ravel()) for own in offsets)
        yield list(map(Batch, runs, picked))


def _evened(
    records: Iterable[str], width: int, delimiter: str, file: File, reading: Reading
) -> Iterator[str]:
    """The rows of data, each filled up with empty cells as pandas does, and without a trailer."""
    short: list[list[str]] = []  # since the last full row
    filled: list[str] = []

    def filled_up(rows: Iterable[list[str]]) -> Iterator[str]:
        """A remark is no row, and among spaces nothing shows which cell is missing."""
        for row in filter(_is_filled, rows):
            if delimiter == " " or (len(row) == 1 and names.FOOTNOTE.fullmatch(row[0])):
                raise _uneven(row, width, delimiter, file)
            filled.append(row[0])
            yield "\0".join(row) + "\0" * (width - len(row))

    for record in records:
        if (n_cells := record.count("\0") + 1) < width:
            short.append(record.split("\0"))
            continue
        if short:
            yield from filled_up(short)
            short = []
        if n_cells > width:
            record, *extra = record.rsplit("\0", n_cells - width)
            if "".join(extra).strip():
                raise _uneven([*record.split("\0"), *extra], width, delimiter, file)
        yield record
    last = list(filter(_is_filled, _without_trailer(short, file, reading)))
    if len(last) == 1 and not filled:  # as if the file were cut off
        raise _uneven(last[0], width, delimiter, file)
    yield from filled_up(last)
    if filled:
        reading.warnings.append(
            f"In {file.name}, the rows that start with {quoted(filled)} have too few cells. Those "
            "at their end were taken to be empty; if others are missing, write them as NA."
        )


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
    if first := next((cell for record in short[end:] for cell in record if cell.strip()), None):
        reading.notes.append(f"The lines from {first!r:.60} on, below {file.name}, were ignored.")
    return short[:end]


def _uneven(record: list[str], width: int, delimiter: str, file: File) -> InputError:
    cells = "1 cell" if len(record) == 1 else f"{len(record)} cells"
    return InputError(
        f"In {file.name} the row that starts with {delimiter.join(record)[:40]!r} has {cells}, "
        f"and the others have {width}. Complete or remove it, and quote any cell that holds "
        f"{delimiter!r}; if that is not what separates the cells, set delimiter={file.stem}=NAME.",
        suggest=["delimiter"],
        file=file.stem,
    )
