"""From a table's cells to numbers, with the decimal mark that the table itself shows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from icer_core.data.names import NA_VALUES
from icer_core.errors import InputError
from icer_core.reading.context import Reading

Column: TypeAlias = pa.Array
Origin = Literal["text", "semicolons", "sheet", "typed"]

NUMBER, EMPTY, NA, TEXT = range(4)  # what a cell can hold

_EMPTY_OR_NA = pa.array(["", *sorted(NA_VALUES)])
_BOOLEANS = {"TRUE": 1, "True": 1, "true": 1, "FALSE": 0, "False": 0, "false": 0}
_GROUP_SEPARATORS = " '\u00a0\u202f\u2019"
_OTHER_MARK = bytes.maketrans(b",.", b".,")
_BATCH_CELLS = 2**16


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

    def parse(self, columns: Sequence[Column], dtype: type) -> tuple[np.ndarray, np.ndarray]:
        """Two (d, n) arrays: the values, NaN where there is none, and the kind of each cell."""
        shape = (len(columns), len(columns[0]))
        values: np.ndarray = np.empty(shape, dtype)
        kinds = np.zeros(shape, np.uint8)
        with np.errstate(over="ignore"):  # an overflow gives inf, which validation reports
            for batch, cells in _batches(columns):
                flat_values, flat_kinds = values[batch].reshape(-1), kinds[batch].reshape(-1)
                if cells.type == pa.string():
                    flat_values[:] = self._parse_text(cells, flat_kinds)
                    continue
                flat_values[:] = cells.to_numpy()
                if (unknown := np.isnan(flat_values)).any():
                    flat_kinds[unknown] = EMPTY if self.origin == "sheet" else NA
        return values, kinds

    def _parse_text(self, cells: pa.ChunkedArray, kinds: np.ndarray) -> np.ndarray:
        if all(is_number(cell) or is_na(cell) for cell in cells[:3].to_pylist()):
            missing = pc.is_in(cells, _EMPTY_OR_NA)
            try:
                known = pc.if_else(missing, None, cells) if pc.any(missing).as_py() else cells
                known = known if self.mark == "." else _swap_marks(known)
                known[:50].cast(pa.float64())  # a cast that fails on every cell is slow
                values: np.ndarray = known.cast(pa.float64()).to_numpy()
            except pa.ArrowInvalid:
                pass
            else:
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


def detect_format(
    columns: Sequence[Column], source: str, origin: Origin, reading: Reading
) -> NumberFormat:
    """Most numbers show the decimal mark: 0.5 and 1,25 can each be read in only one way."""
    texts = [column for column in columns if column.type == pa.string()]
    if (given := reading.options.decimal) != "auto":
        mark, other = ".," if given == "point" else ",."
        starts = pa.chunked_array([column[:100] for column in texts[:50]], pa.string())
        used = {
            m
            for m in ".,"
            if pc.any(pc.match_substring_regex(starts, f"^[-+0-9]*[{m}][0-9]+$")).as_py()
        }
        if (
            used == {other}
            and "decimal" not in reading.given.named(reading.names)
            and reading.n_files > 1
        ):
            reading.warnings.append(
                f"The numbers of {source} have only the mark {other!r}, which with decimal={given} "
                f"groups thousands. If it sets off decimals there, set decimal={reading.file}=auto."
            )
        return NumberFormat(mark, origin)
    for sample in ([column[:100] for column in texts[:50]], texts):
        votes, doubtful = {".": 0, ",": 0}, None
        for _, cells in _batches(sample):
            marked = pc.or_(pc.match_substring(cells, "."), pc.match_substring(cells, ","))
            cells = pc.utf8_trim_whitespace(cells.filter(marked))
            point, comma = (pc.match_substring_regex(cells, _pattern(m)).to_numpy() for m in votes)
            votes["."] += int((point & ~comma).sum())
            votes[","] += int((comma & ~point).sum())
            either = cells.filter(point & comma)
            # 1.234 is plain enough, except between the semicolons that decimal commas call for.
            if origin != "semicolons":
                either = either.filter(pc.match_substring(either, ","))
            doubtful = doubtful or (either[0].as_py() if len(either) else None)
        if any(votes.values()):
            # A sheet's true numbers vote for the point, which says nothing about a typed 1,234.
            grouped = origin != "sheet" or _shows_grouping(texts)
            return NumberFormat(max(votes, key=votes.__getitem__), origin, grouped)
    if doubtful:
        raise InputError(
            f"In {source}, the mark in {doubtful!r} could set off decimals or thousands. Set "
            f"decimal={reading.file}=point or decimal={reading.file}=comma.",
            suggest=["decimal"],
            file=reading.file,
        )
    return NumberFormat(".", origin)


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
    return any(pc.any(pc.match_substring_regex(c, twice)).as_py() for _, c in _batches(texts))


def _mark_missing(cells: pa.ChunkedArray, missing: np.ndarray, kinds: np.ndarray) -> None:
    if missing.any():
        kinds[missing] = NA
        kinds[pc.binary_length(cells).to_numpy() == 0] = EMPTY


def _batches(columns: Sequence[Column]) -> Iterator[tuple[slice, pa.ChunkedArray]]:
    """Runs of columns of one type, end to end, so that a wide table takes few calls.

    The first column goes alone, since it tends to be the only one that is not numbers.
    """
    types = [column.type for column in columns]
    step = max(1, _BATCH_CELLS // max(1, len(columns[0]))) if columns else 1
    start = 0
    for end in range(1, len(columns) + 1):
        if end in (1, len(columns), start + step) or types[end] != types[start]:
            yield slice(start, end), pa.chunked_array([pa.concat_arrays(columns[start:end])])
            start = end
