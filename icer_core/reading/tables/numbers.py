"""From a table's cells to numbers, with the decimal mark that the table itself shows."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from icer_core.data.names import NA_VALUES
from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.plan import certain
from icer_core.reading.tables.columns import Block, Column
from icer_core.reports.plans import Decision

Origin = Literal["text", "semicolons", "sheet", "typed"]

NUMBER, EMPTY, NA, TEXT = range(4)  # what a cell can hold

_EMPTY_OR_NA = pa.array(["", *sorted(NA_VALUES)])
_BOOLEANS = {"TRUE": 1, "True": 1, "true": 1, "FALSE": 0, "False": 0, "false": 0}
_GROUP_SEPARATORS = " '\u00a0\u202f\u2019"
_OTHER_MARK = bytes.maketrans(b",.", b".,")


def _pattern(mark: str, grouped: bool = True) -> str:
    other = "," if mark == "." else "."
    in_groups = f"[1-9][0-9]{{0,2}}(?:[{other}{_GROUP_SEPARATORS}][0-9]{{3}})+"
    whole = f"{in_groups}|[0-9]+" if grouped else "[0-9]+"
    digits = f"(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return f"^[-+\u2212]?(?:{digits}|(?i:inf|infinity))$"


_ANY_NUMBER = re.compile(f"{_pattern('.')}|{_pattern(',')}")


def is_number(cell: str) -> bool:
    return cell in _BOOLEANS or _ANY_NUMBER.match(cell) is not None


def is_na(cell: str) -> bool:
    return not cell or cell in NA_VALUES


@dataclass(frozen=True)
class NumberFormat:
    """The decimal mark, and whether the other mark may group thousands."""

    mark: str
    origin: Origin
    grouped: bool = True

    def numbers(self, column: Column) -> np.ndarray:
        """In float64, with NaN where a cell holds none."""
        return np.array(self.parse(column, np.zeros(len(column), np.uint8)), np.float64)

    def parse(self, column: Column, kinds: np.ndarray) -> np.ndarray:
        """The values, with NaN where there is none. ``kinds`` gets the kind of each cell."""
        cells = pa.chunked_array([column])
        if cells.type == pa.string():
            return self._parse_text(cells, kinds)
        values: np.ndarray = cells.to_numpy()
        kinds[np.isnan(values)] = EMPTY if self.origin == "sheet" else NA
        return values

    def _parse_text(self, cells: pa.ChunkedArray, kinds: np.ndarray) -> np.ndarray:
        if all(is_number(cell) or is_na(cell) for cell in cells[:3].to_pylist()):
            known = cells
            if not all(map(_end_in_digits, cells.chunks)):  # which no word for a gap does
                known = pc.if_else(pc.is_in(cells, _EMPTY_OR_NA), None, cells)
            with suppress(pa.ArrowInvalid):
                known = known if self.mark == "." else _swap_marks(known)
                known[:50].cast(pa.float64())  # a cast that fails on every cell is slow
                values: np.ndarray = known.cast(pa.float64()).to_numpy()
                _mark_missing(cells, np.isnan(values), kinds)
                return values
        encoded = cells.combine_chunks().dictionary_encode()  # text tends to repeat itself
        distinct = pa.chunked_array([pc.utf8_trim_whitespace(encoded.dictionary)])
        codes, distinct_kinds = encoded.indices.to_numpy(), np.zeros(len(distinct), np.uint8)
        values = self._parse_formatted(distinct, distinct_kinds).take(codes)
        kinds[:] = distinct_kinds.take(codes)
        return values

    def _parse_formatted(self, cells: pa.ChunkedArray, kinds: np.ndarray) -> np.ndarray:
        numeric = pc.match_substring_regex(cells, _pattern(self.mark, self.grouped)).to_numpy()
        numbers = cells.filter(numeric)
        other = "," if self.mark == "." else "."
        numbers = pc.replace_substring_regex(numbers, f"[{other}{_GROUP_SEPARATORS}]", "")
        numbers = pc.replace_substring(pc.replace_substring(numbers, ",", "."), "\u2212", "-")
        booleans = pc.index_in(cells, pa.array(_BOOLEANS.keys()))
        values = pa.array(_BOOLEANS.values(), pa.float64()).take(booleans).to_numpy().copy()
        values[numeric] = numbers.cast(pa.float64()).to_numpy()
        kinds[np.isnan(values)] = TEXT
        _mark_missing(cells, pc.is_in(cells, _EMPTY_OR_NA).to_numpy(), kinds)
        return values


def parse_blocks(
    blocks: Callable[[], Iterator[Block]], source: str, origin: Origin, reading: Reading
) -> tuple[np.ndarray, np.ndarray, NumberFormat]:
    """Two (d, n) arrays, each cell's value and its kind, and the format that gave them.

    That is decided at the first number with a mark, since whole numbers read alike in any.
    """
    plain, decided = NumberFormat(".", origin), None
    all_values, all_kinds, width = bytearray(), bytearray(), 1  # which grow with no second copy
    for block in blocks():
        width, start = sum(len(batch.places) for batch in block), 0
        values = np.empty((width, block[0].n_rows), np.float32)
        kinds = np.zeros(values.shape, np.uint8)
        for batch in block:
            if not decided and _has_marked_numbers(batch.cells):
                decided = _decide_format(block, blocks, source, origin, reading)
            own = slice(start, start + len(batch.places))
            with np.errstate(over="ignore"):  # an overflow gives inf, which validation reports
                values[own].ravel()[:] = (decided or plain).parse(batch.cells, kinds[own].ravel())
            start = own.stop
        all_values += np.ascontiguousarray(values.T).data
        all_kinds += np.ascontiguousarray(kinds.T).data
    values = np.frombuffer(all_values, np.float32).reshape(-1, width).T
    return values, np.frombuffer(all_kinds, np.uint8).reshape(-1, width).T, decided or plain


def _has_marked_numbers(cells: Column) -> bool:
    if cells.type != pa.string():
        return False
    text = cells.buffers()[-1].to_pybytes()
    return (b"." in text or b"," in text) and any(any(_votes(x)) for x in (cells[:100], cells))


def _votes(cells: Column) -> tuple[int, int, list[str]]:
    """How many cells need a decimal point and how many a comma, and some that could have either."""
    marked = pc.or_(pc.match_substring(cells, "."), pc.match_substring(cells, ","))
    cells = pc.utf8_trim_whitespace(cells.filter(marked))
    point, comma = (
        pc.match_substring_regex(cells, _pattern(mark)).to_numpy(False) for mark in ".,"
    )
    either = cells.filter(point & comma)
    with_comma = either.filter(pc.match_substring(either, ","))
    examples = [*with_comma[:1].to_pylist(), *either[:1].to_pylist()]
    return int((point & ~comma).sum()), int((comma & ~point).sum()), examples


def _decide_format(
    block: Block,
    blocks: Callable[[], Iterator[Block]],
    source: str,
    origin: Origin,
    reading: Reading,
) -> NumberFormat:
    texts = [batch.cells for batch in block if batch.cells.type == pa.string()]
    corner = pa.concat_arrays([cells[:200] for cells in texts[:5]])
    every = ([batch.cells for batch in own] for own in blocks())
    name = reading.decide(
        "decimal", lambda: _weigh(chain([[corner]], every), source, origin, reading)
    )
    mark, other = ".," if name == "point" else ",."
    if name == "comma":
        reading.notes.append(f"The numbers of {source} were read with a decimal comma.")
    is_for_all = reading.is_asked_of_all("decimal") and len(reading.files) > 1
    is_for_others = is_for_all or reading.follows_plan("decimal")
    if is_for_others and _has_mark(corner, other) and not _has_mark(corner, mark):
        reading.warnings.append(
            f"The numbers of {source} have only the mark {other!r}, which with decimal={name} "
            f"groups thousands. If it sets off decimals there, set decimal={reading.file}=auto."
        )
    if origin != "sheet" or reading.asked("decimal"):
        return NumberFormat(mark, origin)
    # A sheet's true numbers vote for the point, which says nothing about a typed 1,234.
    has_votes = any(any(_votes(cells)[:2]) for cells in texts)
    return NumberFormat(mark, origin, not has_votes or _shows_grouping(texts))


def _has_mark(cells: Column, mark: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, f"^[-+0-9]*[{mark}][0-9]+$")).as_py())


def _weigh(
    blocks: Iterable[list[Column]], source: str, origin: Origin, reading: Reading
) -> Decision:
    """Most numbers show the decimal mark: 0.5 and 1,25 can each be read in only one way."""
    doubtful: list[str] = []
    for block in blocks:
        votes = [_votes(cells) for cells in block if cells.type == pa.string()]
        n_points, n_commas = sum(own[0] for own in votes), sum(own[1] for own in votes)
        if n_points or n_commas:
            mark = "point" if n_points >= n_commas else "comma"
            return certain(mark, "Some of its numbers can be read in no other way.")
        # 1.234 is plain enough, except between the semicolons that decimal commas call for.
        doubtful += [x for *_, own in votes for x in own if "," in x or origin == "semicolons"]
    if not doubtful:
        return certain("point", "Its numbers have points, and no commas.")
    raise InputError(
        f"In {source}, the mark in {doubtful[0]!r} could set off decimals or thousands. Set "
        f"decimal={reading.file}=point or decimal={reading.file}=comma.",
        suggest=["decimal"],
        file=reading.file,
    )


def _end_in_digits(cells: Column) -> bool:
    """Whether all do. A look at their last bytes is far faster than a search for each."""
    _, offsets, text = cells.buffers()
    ends = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    return (
        bool(np.diff(ends).all())
        and np.frombuffer(text, np.uint8)[ends[1:] - 1].tobytes().isdigit()
    )


def _swap_marks(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Commas for points and points for commas, so that only a plain decimal comma still casts.

    No cell changes its length, so one pass over the bytes does it, far faster than cell by cell.
    """
    swapped = []
    for chunk in cells.chunks:
        *layout, text = chunk.buffers()
        buffers = [*layout, pa.py_buffer(text.to_pybytes().translate(_OTHER_MARK))]
        swapped.append(pa.Array.from_buffers(chunk.type, len(chunk), buffers, offset=chunk.offset))
    return pa.chunked_array(swapped)


def _shows_grouping(texts: Sequence[Column]) -> bool:
    groups = f"[.,][0-9]{{3}}[.,][0-9]+|[{_GROUP_SEPARATORS}][0-9]{{3}}[.,0-9]*"
    twice = f"^[-+]?[0-9]{{1,3}}(?:{groups})$"
    return any(pc.any(pc.match_substring_regex(c, twice)).as_py() for c in texts)


def _mark_missing(cells: pa.ChunkedArray, missing: np.ndarray, kinds: np.ndarray) -> None:
    if missing.any():
        kinds[missing] = NA
        kinds[pc.binary_length(cells).to_numpy() == 0] = EMPTY
