"""CSV, TSV and their kin as one table. Only parsers split its records: Python's those at its head,
and Arrow's the rest."""

import codecs
import csv
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv as arrow_csv

from icer_core.data import names
from icer_core.data.parts import quoted
from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.file import File
from icer_core.reading.formats.dialect import DELIMITERS, first_lines, read_encoding, sniff
from icer_core.reading.formats.guards import errors_reported_as
from icer_core.reading.tables.columns import Block, Columns
from icer_core.reading.tables.header import Head, find_header
from icer_core.reading.tables.numbers import Origin, is_na, is_number
from icer_core.reading.tables.table import Table, make_table

# The parser's cost for each column of each block is about that of 30 cells.
_BLOCK_BYTES, _BLOCK_ROWS, _MOST_BLOCK_BYTES = 2**21, 48, 2**30
_END = "\ufffe"  # a last line, which is a record of its own unless a quote is still open


def read(file: File, reading: Reading) -> list[Table]:
    reading.check_size(file.name, n_bytes := file.path.stat().st_size)
    encoding = read_encoding(file, reading)
    lines, sizes = first_lines(file, encoding, reading.options.header_row or 0)
    present = [name for name, mark in DELIMITERS.items() if mark in "".join(lines[-2:])]
    delimiter = DELIMITERS[reading.decide("delimiter", partial(sniff, lines, file), among=present)]
    # Columns may be lined up with runs of spaces, but between quoted cells a run holds empty ones.
    is_aligned = delimiter == " " and '"' not in "".join(lines)
    with errors_reported_as(_unclosed(file)):
        records = _records(lines, delimiter, is_aligned)
        rows, ends = zip(*((row, records.line_num) for row in records), strict=True)
    head = _without_comment_mark(find_header(rows, file.name, reading), delimiter)
    width, n_above = _width(head, rows), [0, *ends][head.body]
    origin: Origin = "semicolons" if delimiter == ";" else "text"

    def parse(path: Path, start: int) -> Table:
        size = min(max(_BLOCK_BYTES, _BLOCK_ROWS * max(sizes)), _MOST_BLOCK_BYTES)
        blocks = partial(_blocks, path, start, delimiter, width, size)
        columns = _columns(blocks, width, rows[head.body :], n_bytes <= size)
        return make_table(file.stem, file.name, head, columns, reading, origin)

    table = None
    is_padded = is_aligned and any(re.search("^ |  | [\r\n]", line) for line in lines[n_above:])
    if codecs.lookup(encoding).name == "utf-8" and not is_padded:
        with suppress(pa.ArrowInvalid):  # rows of several lengths
            table = parse(file.path, sum(sizes[:n_above]))
    if table is None or _ends_in_line_break(table):
        with file.path.open(encoding=encoding, newline="") as text:
            body = (line.removeprefix("\ufeff") for line in islice(text, n_above, None))
            even = _evened(
                _records(chain(body, [_END]), delimiter, is_aligned),
                width,
                delimiter,
                file,
                reading,
            )
            path = _written(even, delimiter, file, reading)
        with errors_reported_as(file.damaged("a table")):
            table = parse(path, 0)
    reading.count_bytes(file.name, max(n_bytes, 4 * width * len(table)))
    return [table]


def _records(lines: Iterable[str], delimiter: str, is_aligned: bool) -> Any:
    lines = (re.sub("  +", " ", line.strip()) for line in lines) if is_aligned else lines
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")


def _without_comment_mark(head: Head, delimiter: str) -> Head:
    """numpy.savetxt writes the header as a comment."""
    if not head.names:
        return head
    first, *rest = head.names
    if first == "#" and delimiter == " ":
        return replace(head, names=rest)
    return replace(head, names=[first.removeprefix("# "), *rest])


def _width(head: Head, rows: Iterable[list[str]]) -> int:
    """That of most rows, or the header's if most leave out the empty cells at their end."""
    widths = Counter(len(row) for row in list(rows)[head.body :] if any(map(str.strip, row)))
    [(usual, _)], n_names = widths.most_common(1), len(head.names or [])
    return n_names if n_names > usual and n_names in widths else usual


def _columns(
    blocks: "partial[Iterator[Block]]", width: int, rows: Iterable[list[str]], is_small: bool
) -> Columns:
    if is_small:
        pieces = zip(*blocks(list(range(width))), strict=True)
        return Columns.of([own[0] if len(own) == 1 else pa.concat_arrays(own) for own in pieces])
    # IDs and what describes a sample are text, or else stand near an edge.
    row = next((row for row in rows if len(row) == width), [])
    texts = (
        j for j, cell in enumerate(map(str.strip, row)) if not (is_number(cell) or is_na(cell))
    )
    n_edge = min(12, 1 + width // 100)
    return Columns(width, blocks, {*texts, *range(n_edge), *range(width - n_edge, width)})


def _blocks(
    path: Path, start: int, delimiter: str, width: int, block_size: int, places: list[int]
) -> Iterator[Block]:
    """The cells of these columns as text. A row of another width raises ``ArrowInvalid``."""

    def skip_comment(row: arrow_csv.InvalidRow) -> str:
        return "skip" if row.actual_columns == 1 and _is_comment([row.text]) else "error"

    keys = list(map(str, range(width)))
    layout = arrow_csv.ReadOptions(use_threads=False, column_names=keys, block_size=block_size)
    parsing = arrow_csv.ParseOptions(
        delimiter=delimiter,
        newlines_in_values=True,
        ignore_empty_lines=width > 1,
        invalid_row_handler=skip_comment,
    )
    as_text = arrow_csv.ConvertOptions(
        column_types=dict.fromkeys(keys, pa.string()),
        check_utf8=False,
        include_columns=[keys[j] for j in places],
    )
    with pa.OSFile(str(path)) as stream:
        stream.seek(start)
        for batch in arrow_csv.open_csv(stream, layout, parsing, as_text):
            yield batch.columns


def _is_comment(record: list[str]) -> bool:
    return len(record) == 1 and record[0].startswith(("#", "!"))


def _evened(
    records: Iterable[list[str]], width: int, delimiter: str, file: File, reading: Reading
) -> Iterator[list[str]]:
    """The rows of data, each filled up with empty cells as pandas does, and without a trailer."""
    short: list[list[str]] = []  # since the last full row
    firsts: list[str] = []
    for record in takewhile(lambda record: record != [_END], records):
        if record and record[-1].endswith(_END):
            raise InputError(_unclosed(file))
        if any(map(str.strip, record[width:])):
            raise _uneven(record, width, delimiter, file)
        if len(record) < width and width > 1:
            short.append(record)
            continue
        for row in filter(_is_filled, short):
            firsts.append(row[0])
            yield _filled_up(row, width, delimiter, file)
        short = []
        yield record[:width] or [""]
    last = list(filter(_is_filled, _without_trailer(short, file, reading)))
    if len(last) == 1 and not firsts:  # as if the file were cut off
        raise _uneven(last[0], width, delimiter, file)
    yield from (_filled_up(row, width, delimiter, file) for row in last)
    if firsts := firsts + [row[0] for row in last]:
        reading.warnings.append(
            f"In {file.name}, the rows that start with {quoted(firsts)} have too few cells. Those "
            "at their end were taken to be empty; if others are missing, write them as NA."
        )


def _is_filled(record: list[str]) -> bool:
    return any(map(str.strip, record)) and not _is_comment(record)


def _filled_up(record: list[str], width: int, delimiter: str, file: File) -> list[str]:
    """A remark is no row, and among spaces nothing shows which cell is missing."""
    if delimiter == " " or (len(record) == 1 and names.FOOTNOTE.fullmatch(record[0])):
        raise _uneven(record, width, delimiter, file)
    return record + [""] * (width - len(record))


def _without_trailer(short: list[list[str]], file: File, reading: Reading) -> list[list[str]]:
    """A trailer is short lines of words that open with a remark or an empty line."""
    end = len(short)
    for i, record in reversed(list(enumerate(short))):
        cells = [cell.strip() for cell in record] or [""]
        if 2 * sum(map(is_number, cells)) > len(cells):
            break
        if not cells[0] or names.FOOTNOTE.fullmatch(cells[0]):
            end = i
    if first := next((cell for record in short[end:] for cell in record if cell.strip()), None):
        reading.notes.append(f"The lines from {first!r:.60} on, below {file.name}, were ignored.")
    return short[:end]


def _written(rows: Iterable[list[str]], delimiter: str, file: File, reading: Reading) -> Path:
    folder = tempfile.TemporaryDirectory(dir=reading.scratch, ignore_cleanup_errors=True)
    path = Path(reading.temporary.enter_context(folder), "even")
    with path.open("w", encoding="utf-8", newline="") as copy:
        writer = csv.writer(copy, delimiter=delimiter)
        try:
            for i, row in enumerate(rows, start=1):
                reading.check_size(file.name, 4 * i * len(row))
                writer.writerow(row)
        except csv.Error:
            raise InputError(_unclosed(file)) from None
    return path


def _ends_in_line_break(table: Table) -> bool:
    """To Arrow, an open quote in the last column takes in all the rows below it."""
    last = len(table.header) - 1
    return bool(table.n_text[last]) and "\n" in table.strings(last)[-1].as_py()


def _unclosed(file: File) -> str:
    return f"{file.name} has a quote that is never closed. Remove it."


def _uneven(record: list[str], width: int, delimiter: str, file: File) -> InputError:
    cells = "1 cell" if len(record) == 1 else f"{len(record)} cells"
    return InputError(
        f"In {file.name} the row that starts with {delimiter.join(record)[:40]!r} has {cells}, "
        f"and the others have {width}. Complete or remove it, and quote any cell that holds "
        f"{delimiter!r}; if that is not what separates the cells, set delimiter={file.stem}=NAME.",
        suggest=["delimiter"],
        file=file.stem,
    )
