"""Whether a table has its samples in rows or in columns: by the look of its names, and by which
of them the other tables have too."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from icer_core.data import names
from icer_core.data.alignment import loose_keys
from icer_core.data.inspection import Axis
from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.sample_names import match_wrapped
from icer_core.reading.tables.header import is_enumeration
from icer_core.reading.tables.row_names import KeyedTable
from icer_core.reading.tables.unlike import edges

_MANY, _MOST = 0.5, 0.8
_FEW_SAMPLES, _PROBED = 10, 5000


class Overlap(NamedTuple):
    """Of two lists of names: the ``share`` of the shorter that both have, how many those are, and
    whether they are all of either."""

    share: float = 0.0
    n_names: int = 0
    is_whole: bool = False


def sample_axes(tables: list[KeyedTable], known: list[list[str]], reading: Reading) -> list[Axis]:
    """``known`` holds lists of names that are sample IDs for certain, such as those of labels."""
    given = [reading.of(*keyed.table.names).options.samples_in or keyed.axis for keyed in tables]
    rows = [[] if keyed.default_ids else keyed.ids or [] for keyed in tables]
    columns = [_informative(keyed.column_names or []) for keyed in tables]
    certain = [*known]
    certain += [rows[t] if axis == "rows" else columns[t] for t, axis in enumerate(given) if axis]
    overlap = _Names().overlap

    def axis_of(t: int, keyed: KeyedTable) -> Axis:
        # A header that matches nothing, as most do, settles it without a look at the rows.
        hint = _hint(keyed)
        if (not columns[t] and hint != "columns") or _is_symmetric(keyed):
            return "rows"
        others = [u for u in range(len(tables)) if u != t and not given[u]]
        other_rows, other_columns = [rows[u] for u in others], [columns[u] for u in others]
        if (by_column := overlap(columns[t], certain)).share:
            return "columns" if by_column > overlap(rows[t], certain) else "rows"
        across = overlap(columns[t], other_rows)
        if keyed.ids is None:
            return "columns" if across.share >= _MANY or hint == "columns" else "rows"
        by_column = max(across, overlap(columns[t], other_columns))
        if not by_column.share and hint != "columns":
            lists = [*certain, *other_rows, *other_columns]
            if not hint and _has_wrapped_header(rows[t], columns[t], lists):
                return "columns"
            is_tall = len(rows[t]) > len(columns[t])
            if not hint and is_tall and _axis_of_numbered(keyed) == "columns":
                _say_guessed(keyed, "rows", "Their names look like genes. ", reading.warnings)
            return "rows"
        if overlap(rows[t], certain).share:
            return "rows"
        by_row = overlap(rows[t], other_rows + other_columns)
        if across.share >= _MANY > by_row.share:
            return "columns"
        axis, sure = (hint, True) if hint else _guess(keyed, by_row, by_column, other_rows)
        if not sure or min(by_row.share, by_column.share) >= _MANY:
            _say_guessed(
                keyed,
                axis,
                f"It shares {by_row.n_names} row names and {by_column.n_names} column names with "
                "another table. ",
                reading.notes if sure else reading.warnings,
            )
        return axis

    axes = [given[t] or axis_of(t, keyed) for t, keyed in enumerate(tables)]
    if len(tables) == 1 and not (given[0] or known or _hint(tables[0])):
        _say_guessed(tables[0], axes[0], "", reading.notes)
    for keyed, axis, is_given in zip(tables, axes, given, strict=True):
        is_spectrum = axis == "columns" and names.SPECTRAL_AXIS.fullmatch(keyed.corner)
        if is_spectrum and not is_given and not any(map(str.isdigit, "".join(keyed.table.header))):
            reading.warnings.append(
                f"{keyed.table.source} was read as spectra in columns. If {keyed.corner!r:.60} is "
                f"a feature that sorts its rows, set id_column={keyed.table.names[0]}=none."
            )
    return axes


def _say_guessed(keyed: KeyedTable, axis: Axis, why: str, messages: list[str]) -> None:
    other = "columns" if axis == "rows" else "rows"
    messages.append(
        f"The {axis} of {keyed.table.source} were taken as samples, which is a guess. {why}If they "
        f"are features, set samples_in={keyed.table.names[0]}={other}."
    )


class _Names:
    """Overlaps between lists of names, each of which is put in its loose form once."""

    def __init__(self) -> None:
        self._keys: dict[int, tuple[list[str], set[str]]] = {}

    def overlap(self, these: list[str], others: list[list[str]]) -> Overlap:
        """With the best match among ``others``."""
        best = Overlap()
        for those in others:
            if these and those and (count := len(self._of(these) & self._of(those))):
                sizes = len(self._of(these)), len(self._of(those))
                best = max(best, Overlap(count / min(sizes), count, count == max(sizes)))
        return best

    def _of(self, given: list[str]) -> set[str]:
        if id(given) not in self._keys:
            self._keys[id(given)] = given, set(loose_keys(given[:100_000])) - {""}
        return self._keys[id(given)][1]


def _has_wrapped_header(rows: list[str], header: list[str], others: list[list[str]]) -> bool:
    """Whether it names another table's samples, but for a prefix, a suffix or a path."""
    others = [own[:_PROBED] for own in others if own]
    if any(not set(rows[:_PROBED]).isdisjoint(own) for own in others):
        return False

    def n_matching(entries: list[str]) -> int:
        inner = entries[len(entries) // 4 : len(entries) - len(entries) // 5]  # with no details
        inner = (inner if len(entries) > _FEW_SAMPLES else entries)[:_PROBED]
        pairs = (match_wrapped(inner, own, False) for own in others if inner)
        shared = (set(loose_keys(a)) & set(loose_keys(b)) for a, b in filter(None, pairs))
        return max((sum(not key.isdigit() for key in keys) for keys in shared), default=0)

    return (count := n_matching(header)) > 1 and count > n_matching(rows)


def _axis_of_numbered(keyed: KeyedTable) -> Axis | None:
    """Where the names are numbered as IDs are, if those across them are like symbols of genes."""
    ids, header = (keyed.ids or [])[:100], keyed.table.header[:100]

    def are_numbered(entries: list[str]) -> bool:
        alike = _scheme(entries) is not None and not names.most_match(
            names.GENERATED_FEATURE, entries
        )
        return alike and not names.are_gene_symbols(entries)

    if min(len(ids), len(header)) < _FEW_SAMPLES:
        return None
    if are_numbered(ids) and names.are_gene_symbols(header):
        return "rows"
    return "columns" if are_numbered(header) and names.are_gene_symbols(ids) else None


def _is_symmetric(keyed: KeyedTable) -> bool:
    """Similarities or distances between the samples read the same either way."""
    values = keyed.table.values
    return keyed.ids == keyed.table.header and np.allclose(values, values.T, equal_nan=True)


def _informative(header: list[str]) -> list[str]:
    """The header, unless a program generated it: any two tables may share V1, V2 or 0, 1, 2."""
    if header and header[0].isdecimal():
        return [] if is_enumeration(header) else header
    return [] if all(map(names.GENERATED_FEATURE.fullmatch, header)) else header


def _hint(keyed: KeyedTable) -> Axis | None:
    """What a table says of itself, in the name of its first column or the look of its names.

    A bare "sample" in the corner says nothing, since it may as well name the header.
    """
    header = (keyed.column_names or [])[:100]
    if keyed.corner.lower() == "probe" and keyed.table.number_format.origin == "semicolons":
        return None  # in a German table it is a sample
    if header and names.FEATURE_AXIS.fullmatch(keyed.corner):
        return "columns"
    ids = [] if keyed.default_ids else (keyed.ids or [])[:100]
    if names.most_match(names.GENERATED_SAMPLE, ids) or names.most_match(
        names.KNOWN_FEATURE, header
    ):
        return "rows"
    if len(header) > 1 and names.most_match(names.GENERATED_SAMPLE, header):
        return "columns"
    if names.SAMPLE_ID.fullmatch(keyed.corner) and not _is_bare(keyed):
        return "rows"
    ends = [keyed.table.header[j] for j in edges(len(keyed.table.header))]
    about_samples = names.LABEL_COLUMN, names.SAMPLE_DETAIL
    described = bool(names.matches(about_samples, list(keyed.table.captions)))
    described |= len(header) >= _FEW_SAMPLES and any(map(names.SURE_DETAIL.fullmatch, ends))
    return (
        "columns" if header and (described or names.most_match(names.KNOWN_FEATURE, ids)) else None
    )


def _is_bare(keyed: KeyedTable) -> bool:
    return keyed.corner.lower() in ("sample", "samples")


def _guess(
    keyed: KeyedTable, by_row: Overlap, by_column: Overlap, other_rows: list[list[str]]
) -> tuple[Axis, bool]:
    """The axis, and whether it is beyond doubt, of a table whose header another table has too."""
    n_rows, n_columns = len(keyed.table), len(keyed.table.header)
    more: Axis = "columns" if by_column[:2] > by_row[:2] else "rows"
    too_few = more == "columns" and n_columns < min(_FEW_SAMPLES, n_rows)
    if not by_row.share:  # other features of the same samples, or other samples as in batches
        scheme = _scheme(keyed.ids or [])
        alike = scheme is not None and scheme in map(_scheme, other_rows)
        if too_few or (
            alike and by_column.is_whole and (_is_bare(keyed) or not _scheme(keyed.table.header))
        ):
            return "rows", _is_bare(keyed) or too_few
        return "columns", not alike and not _is_bare(keyed)
    if min(by_row.share, by_column.share) >= _MANY and (numbered := _axis_of_numbered(keyed)):
        return numbered, False
    if min(by_row.share, by_column.share) < _MANY and not too_few:
        return ("rows", True) if _is_bare(keyed) and more == "rows" else (more, not _is_bare(keyed))
    # Two assays of the same genes have them all, but seldom all of the samples, which are fewer.
    if by_row.is_whole != by_column.is_whole and min(n_rows, n_columns) >= _FEW_SAMPLES:
        shorter: Axis = "rows" if n_rows < n_columns else "columns"
        if by_row.is_whole == (shorter == "columns") and not names.GENERIC_ID.fullmatch(
            keyed.corner
        ):
            return shorter, False
    if _is_bare(keyed) or (
        names.GENERIC_ID.fullmatch(keyed.corner) and by_row.n_names > by_column.n_names
    ):
        return "rows", _is_bare(keyed) and not by_row.is_whole
    if (
        too_few
        or by_row.share == by_column.share
        or (by_column.n_names > by_row.n_names) != (more == "columns")
    ):
        raise InputError(
            f"It is not clear where the samples lie: {keyed.table.source} shares {by_row.n_names} "
            f"row names and {by_column.n_names} column names with another table. Set "
            f"samples_in={keyed.table.names[0]}=rows or columns.",
            suggest=["samples_in"],
            file=keyed.table.names[0],
        )
    return more, False


def _scheme(entries: list[str]) -> str | None:
    """How most of these names are built, if they are numbered alike: aa0 for BK29 and FH768."""
    shapes = Counter(re.sub(r"\d+", "0", re.sub(r"[^\W\d_]", "a", name)) for name in entries[:100])
    return next(
        (shape for shape, n in shapes.items() if "0" in shape and n >= _MOST * shapes.total()), None
    )
