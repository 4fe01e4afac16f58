"""CSV, TSV and their kin as one table of text cells."""

import csv
import re
from collections import Counter
from dataclasses import replace
from itertools import islice, takewhile

import pyarrow as pa
import pyarrow.csv as arrow_csv

from icer_core.data import names
from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.file import File
from icer_core.reading.formats.guards import errors_reported_as
from icer_core.reading.tables.header import HEAD_ROWS, Head, find_header
from icer_core.reading.tables.numbers import Origin, is_number
from icer_core.reading.tables.table import Table, columns_of, make_table

# In the sniffer's order of preference: a comma may be a decimal mark, and a space part of a name.
_DELIMITERS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)")
_QUOTED = re.compile(r'"[^"]*"')
_SPACES = re.compile("  +")
_EMPTY_LINES = re.compile(r"\n*(?=.)|", re.DOTALL)
_HEAD_CHARACTERS, _LAST_COMMENTS = 2**17, 5
_SNIFFED_CELLS = 30
_MAX_BLOCK = 2**30


def read(file: File, reading: Reading) -> list[Table]:
    reading.check_size(file.name, file.path.stat().st_size)
    text = _decode(file, reading)
    n_above = reading.options.header_row or 0
    text = _with_short_preamble(text) if reading.options.header_row is None else text
    lines = _first_lines(text, n_above)
    delimiter = _DELIMITERS.get(reading.options.delimiter) or _sniff(lines, file)
    if delimiter == " " and '"' not in text:  # columns that are lined up with runs of spaces
        text = re.sub(r"(?m)^ | (?=\r|$)", "", _SPACES.sub(" ", text))
        lines = _first_lines(text, n_above)

    with errors_reported_as(f"{file.name} has a quote that is never closed. Remove it."):
        records = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
        rows, ends = [], [0]
        for record in records:
            rows.append(record)
            ends.append(records.line_num)
    head = (not n_above and _head_of_gct(rows)) or find_header(rows, file.name, reading)
    if head.names and head.names[0] == "#":  # numpy.savetxt writes the header as a comment
        head = replace(head, names=head.names[1:]) if delimiter == " " else head
    elif head.names:
        head.names[0] = head.names[0].removeprefix("# ")
    widths = Counter(len(row) for row in rows[head.body :] if any(map(str.strip, row)))
    width = widths.most_common(1)[0][0]
    start = sum(map(len, lines[: ends[head.body]]))
    body = text[
        start : max(start + 1, _end_of_data(text, delimiter, width, file, reading))
    ].encode()
    del text
    columns = _columns(body, delimiter, width, file)
    reading.count_bytes(file.name, max(len(body), 4 * width * len(columns[0])))
    origin: Origin = "semicolons" if delimiter == ";" else "text"
    return [make_table(file.stem, file.name, head, columns, reading, origin)]


def _with_short_preamble(text: str) -> str:
    """With all but the last few opening comments emptied, so that rows keep their numbers."""
    if not text.startswith(("#", "!")):
        return text
    comments = list(takewhile(lambda line: line[0][0] in "#!\r\n", _LINE.finditer(text)))
    if len(comments) <= _LAST_COMMENTS or comments[-1].end() == len(text):
        return text
    named = next((i for i, line in enumerate(comments) if line[0][1:2].isdigit()), len(comments))
    if (n_emptied := min(named - 1, len(comments) - _LAST_COMMENTS)) <= 0:  # IDs such as #1
        return text
    return "\n" * n_emptied + text[comments[n_emptied].start() :]


def _head_of_gct(rows: list[list[str]]) -> Head | None:
    """The second line of GCT 1.3 counts the columns and the rows that are not data."""
    if len(rows) < 4 or rows[0][:1] != ["#1.3"] or len(sizes := [*filter(None, rows[1])]) != 4:
        return None
    if not all(map(str.isdecimal, sizes)) or (body := 3 + int(sizes[3])) >= len(rows):
        return None
    captions = [row for row in rows[3:body] if any(row)]
    return Head(
        rows[2], body, above=rows[0][:1], captions=captions, details=rows[2][1 : 1 + int(sizes[2])]
    )


def _end_of_data(text: str, delimiter: str, width: int, file: File, reading: Reading) -> int:
    """Where a trailer starts: short lines of words that open with a remark or an empty line."""
    end = start = len(text)
    for line in reversed(
        text[-_HEAD_CHARACTERS // 16 :].splitlines(keepends=True)[1:][-HEAD_ROWS:]
    ):
        cells = line.strip().split(delimiter)
        if len(cells) >= width or 2 * sum(map(is_number, cells)) > len(cells):
            break
        start -= len(line)
        end = start if not cells[0] or names.FOOTNOTE.fullmatch(cells[0]) else end
    if trailer := text[end:].strip():
        reading.notes.append(
            f"The lines from {trailer.splitlines()[0]!r:.60} on, below {file.name}, were ignored."
        )
    return end


def _decode(file: File, reading: Reading) -> str:
    encoding = reading.options.encoding
    try:
        text = file.path.read_bytes().decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        fault = f"is not {encoding} text"
    else:
        if "\0" not in text:
            return text if text.endswith("\n") else text + "\n"
        fault = f"holds a NUL character, so it is not {encoding} text"
    raise InputError(
        f"{file.name} {fault}. If it is a table, save it as UTF-8, or set "
        f"encoding={file.stem}=cp1252 for Excel's CSV or encoding={file.stem}=utf-16 for its "
        "Unicode Text. Otherwise give npz, npy, MATLAB, Parquet, xlsx, h5ad or h5mu.",
        suggest=["encoding"],
        file=file.stem,
        values={"encoding": ["cp1252", "utf-16"]},
    )


def _first_lines(text: str, n_skipped: int) -> list[str]:
    """Enough lines to see the header and the rows below it, but few of a very wide table."""
    lines: list[str] = []
    n_long = 0
    n_empty = _EMPTY_LINES.match(text).end()  # type: ignore[union-attr]
    for match in islice(_LINE.finditer(text), HEAD_ROWS + n_skipped + n_empty):
        lines.append(match[0])
        n_long += match.end() > _HEAD_CHARACTERS
        if n_long > 6 + n_skipped + _LAST_COMMENTS * (text[n_empty] in "#!"):
            break
    return lines


def _sniff(lines: list[str], file: File) -> str:
    """The sniffer sees only lines that are well below any title and above any footnote."""
    plain = [_SPACES.sub(" ", _QUOTED.sub("x", line).strip(" \r\n")) for line in lines]
    plain = [line for line in plain if line.strip(" \t,;|")]
    if not plain:
        raise InputError(f"Every cell of {file.name} is empty. Save it again with its data.")
    sample = plain[len(plain) // 2 : -1][-5:] or plain[-1:]

    def n_lines_with(mark: str) -> int:  # the header has the delimiter, but not a mark within cells
        least = max(1, sample[0].count(mark) - 1)
        return sum(mark in line and line.count(mark) >= least for line in plain)

    *marks, space = _DELIMITERS.values()
    for mark in "\t;":  # where some lines do without commas, those of the others are in cells
        if all(mark in s for s in sample) and any(mark in s and "," not in s for s in plain):
            marks = [other for other in marks if other != ","]
    # A space in a .csv is part of a name, unless R has quoted the cells around it.
    spaced = file.suffix != ".csv" or '" ' in "".join(lines[:2])
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(marks, key=n_lines_with, reverse=True) + [space] * spaced
    likeliest = sniffer.preferred[0]
    sample = [likeliest.join(s.split(likeliest, _SNIFFED_CELLS)[:_SNIFFED_CELLS]) for s in sample]
    try:
        return sniffer.sniff("\n".join(sample), "".join(sniffer.preferred)).delimiter
    except csv.Error:  # a single column, or rows of unequal length, which parsing will name
        return likeliest


def _columns(body: bytes, delimiter: str, width: int, file: File) -> list[pa.Array]:
    ragged = []

    def skip_if_no_data(row: arrow_csv.InvalidRow) -> str:
        is_comment = row.actual_columns == 1 and row.text.startswith(("#", "!"))
        if is_comment or not row.text.strip(f' \t"{delimiter}'):
            return "skip"
        ragged.append(row)
        return "error"

    keys, block_size = list(map(str, range(width))), min(len(body) + 1, _MAX_BLOCK)
    layout = arrow_csv.ReadOptions(use_threads=False, column_names=keys, block_size=block_size)
    parsing = arrow_csv.ParseOptions(
        delimiter=delimiter,
        newlines_in_values=True,
        ignore_empty_lines=width > 1,
        invalid_row_handler=skip_if_no_data,
    )
    types = dict.fromkeys(keys, pa.string())
    as_text = arrow_csv.ConvertOptions(column_types=types, check_utf8=False)
    try:
        table = arrow_csv.read_csv(pa.BufferReader(body), layout, parsing, as_text)
    except pa.ArrowInvalid:
        if not ragged:
            raise InputError(file.damaged("a table")) from None
        n_cells = ragged[0].actual_columns
        raise InputError(
            f"In {file.name} the row that starts with {ragged[0].text[:40]!r} has "
            f"{n_cells} cell{'s' * (n_cells > 1)}, and the others have {width}. Complete or remove "
            f"it, and quote any cell that holds {delimiter!r}; if that is not what separates the "
            f"cells, set delimiter={file.stem}=NAME.",
            suggest=["delimiter"],
            file=file.stem,
        ) from None
    return columns_of(table)
