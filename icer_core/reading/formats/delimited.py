"""CSV, TSV and their kin as one table of text cells."""

import csv
import re
from collections import Counter
from itertools import islice

import pyarrow as pa
import pyarrow.csv as arrow_csv

from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.file import File
from icer_core.reading.formats.guards import errors_reported_as
from icer_core.reading.tables.header import HEAD_ROWS, find_header
from icer_core.reading.tables.numbers import Origin
from icer_core.reading.tables.table import Table, columns_of, make_table

# In the sniffer's order of preference: a comma may be a decimal mark, and a space part of a name.
_DELIMITERS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)")
_QUOTED = re.compile(r'"[^"]*"')
_SPACES = re.compile("  +")
_HEAD_CHARACTERS = 2**17
_SNIFFED_CELLS = 30
_MAX_BLOCK = 2**30


def read(file: File, reading: Reading) -> list[Table]:
    reading.check_size(file.name, file.path.stat().st_size)
    text = _decode(file, reading)
    lines = _first_lines(text, reading.options.header_row or 0)
    delimiter = _DELIMITERS.get(reading.options.delimiter) or _sniff(lines, file)
    if delimiter == " " and '"' not in text:  # columns that are lined up with runs of spaces
        text = re.sub(r"(?m)^ | (?=\r|$)", "", _SPACES.sub(" ", text))
        lines = _first_lines(text, reading.options.header_row or 0)

    with errors_reported_as(f"{file.name} has a quote that is never closed. Remove it."):
        records = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
        head, ends = [], [0]
        for record in records:
            head.append(record)
            ends.append(records.line_num)
    layout = find_header(head, file.name, reading)
    header = None if layout.header is None else head[layout.header]
    if header and header[0] == "#":  # numpy.savetxt writes the header as a comment
        header = header[1:] if delimiter == " " else header
    elif header:
        header[0] = header[0].removeprefix("# ")
    widths = Counter(len(row) for row in head[layout.body :] if any(map(str.strip, row)))
    width = widths.most_common(1)[0][0]
    n_lines = ends[layout.body]
    body = text[sum(map(len, lines[:n_lines])) :].encode()
    del text
    columns = _columns(body, delimiter, width, file)
    reading.count_bytes(file.name, max(len(body), 4 * width * len(columns[0])))
    origin: Origin = "semicolons" if delimiter == ";" else "text"
    return [make_table(file.stem, file.name, header, columns, reading, layout.shift, origin)]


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
    for match in islice(_LINE.finditer(text), HEAD_ROWS + n_skipped):
        lines.append(match[0])
        n_long += match.end() > _HEAD_CHARACTERS
        if n_long > 6 + n_skipped:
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
