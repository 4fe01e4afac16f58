"""How a text table is written: its encoding, and what separates its cells."""

import re
from functools import cache, partial

from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.file import File
from icer_core.reading.plan import certain, guess
from icer_core.reading.tables.header import HEAD_ROWS
from icer_core.reading.tables.numbers import is_na, is_number
from icer_core.reports.plans import Decision

# In order of preference: a comma may be a decimal mark, and a space part of a name.
DELIMITERS = {"tab": "\t", "semicolon": ";", "comma": ",", "bar": "|", "space": " "}
_HEAD_BYTES, _LONG_LINES = 2**17, 7  # of a very wide table, a header and a few rows
_LAST_COMMENTS = 5  # one of which may be the header
_SNIFFED_CELLS = 30


def read_encoding(file: File, reading: Reading) -> str:
    check = cache(partial(_check_encoding, file))
    encoding = reading.decide("encoding", partial(check, "utf-8"))
    check(encoding)
    return str(encoding)


def _check_encoding(file: File, encoding: str) -> Decision:
    try:
        with file.path.open(encoding=encoding, newline="\n") as text:  # which seeks no line ends
            if not any("\0" in block for block in iter(partial(text.read, 2**20), "")):
                return certain(encoding, "It is valid UTF-8.")
        fault = f"holds a NUL character, so it is not {encoding} text"
    except UnicodeError:
        fault = f"is not {encoding} text"
    raise InputError(
        f"{file.name} {fault}. If it is a table, save it as UTF-8, or set "
        f"encoding={file.stem}=cp1252 for Excel's CSV or encoding={file.stem}=utf-16 for its "
        "Unicode Text. Otherwise give npz, npy, MATLAB, Parquet, xlsx, h5ad or h5mu.",
        suggest=["encoding"],
        file=file.stem,
        values={"encoding": ["cp1252", "utf-16"]},
    )


def first_lines(file: File, encoding: str, header_row: int) -> list[str]:
    """Enough to see the header and the rows below it.

    All but the last few opening comments are emptied, so that rows keep their numbers.
    """
    lines: list[str] = []
    n_comments = n_bytes = n_long = 0
    with file.path.open(encoding=encoding, newline="") as text:
        for line in text:
            lines.append(line.removeprefix("\ufeff") or "\n")
            is_comment = lines[-1][0] in "#!\r\n" and not lines[-1][1:2].isdigit()  # unlike ID #1
            if is_comment and len(lines) == n_comments + 1:
                n_comments += 1
            elif len(lines) > header_row:
                n_bytes += len(line)
                n_long += n_bytes > _HEAD_BYTES
            if n_long >= _LONG_LINES or len(lines) >= HEAD_ROWS + max(n_comments, header_row):
                break
    n_emptied = 0 if n_comments == len(lines) else max(0, n_comments - _LAST_COMMENTS)
    return ["\n" if i < n_emptied and i + 1 != header_row else x for i, x in enumerate(lines)]


def sniff(lines: list[str], file: File) -> Decision:
    """It goes by records that are well below any title and above any footnote."""
    records = lines
    if '"' in (text := "".join(lines)):
        records = re.split("[\r\n]+", re.sub(r'(?<![^\s,;|])"(?:[^"]++|"")*+"', "x", text))
    plain = [record.strip(" \r\n") for record in records if record.strip(" \r\n\t,;|")]
    plain = [re.sub("  +", " ", line) if "  " in line else line for line in plain]
    if not plain:
        raise InputError(f"Every cell of {file.name} is empty. Save it again with its data.")
    sample = plain[len(plain) // 2 : -1][-5:] or plain[-1:]
    if file.suffix == ".csv" and _may_group_thousands(plain):
        return guess(
            "space",
            f"In {file.name}, the space in {plain[-1]!r:.60} was taken to part two cells, which is "
            f"a guess. If it groups thousands, set delimiter={file.stem}=comma.",
        )
    marks = _likely_marks(plain, sample)
    # A space in a .csv is part of a name, unless R has quoted the cells or numbers lie around it.
    if file.suffix != ".csv" or '" ' in "".join(lines[:2]) or _are_spaced_numbers(plain, sample):
        marks.append(" ")
    sample = [marks[0].join(s.split(marks[0], _SNIFFED_CELLS)[:_SNIFFED_CELLS]) for s in sample]
    even = (x for x in marks if x in sample[0] and len({line.count(x) for line in sample}) == 1)
    mark = next(even, marks[0])  # there is none in a single column, or in rows of unequal length
    name = next(name for name, own in DELIMITERS.items() if own == mark)
    return certain(name, "It parts the rows most evenly.")


def _likely_marks(lines: list[str], sample: list[str]) -> list[str]:
    def n_lines_with(mark: str) -> int:  # the header has the delimiter, but not a mark within cells
        least = max(1, sample[0].count(mark) - 1)
        return sum(line.count(mark) >= least for line in lines)

    marks = [mark for mark in DELIMITERS.values() if mark != " "]
    for mark in "\t;":  # where some lines do without commas, those of the others are in cells
        if all(mark in s for s in sample) and any(mark in s and "," not in s for s in lines):
            marks = [other for other in marks if other != ","]
    return sorted(marks, key=n_lines_with, reverse=True)


def _may_group_thousands(lines: list[str]) -> bool:
    """Whether all rows, the first too, have the same spaces, and could be one number each."""
    is_even = len({line.count(" ") for line in lines}) == 1 and " " in lines[0]
    return is_even and all(is_number(line) and "," not in line for line in lines[1:] or lines)


def _are_spaced_numbers(lines: list[str], sample: list[str]) -> bool:
    """Unlike classes such as Stage 2 or 10 to 20, and single numbers such as 1 200."""
    n_names = next((line for line in lines if line[0] != "#"), "").count(" ") + 1
    for line in sample:
        first, *rest = line.split(" ", _SNIFFED_CELLS)[:_SNIFFED_CELLS]
        values = [first, *rest] if is_number(first) else rest
        is_range = n_names < len(values) <= 3  # as 18 - 30 under one name, which is no title
        if not rest or is_range or (len(values) == 1 and values[0].isdecimal()):
            return False
        if not all(is_number(cell) or is_na(cell) for cell in values[:2]):
            return False
    return not all(map(is_number, lines[1:] or lines))
