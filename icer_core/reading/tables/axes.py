"""Whether a table has its samples in rows or in columns. All the evidence is weighed here.

In order of weight: a model's features or a tool's layout; the names that the table shares with
other files; and, for a table that shares none, its own names and its shape.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from icer_core.data import names
from icer_core.data.alignment import loose_keys
from icer_core.errors import InputError
from icer_core.reading.aside import across
from icer_core.reading.context import Reading
from icer_core.reading.plan import certain, guess
from icer_core.reading.sample_names import match_wrapped
from icer_core.reading.tables.header import is_enumeration
from icer_core.reading.tables.table import Table
from icer_core.reading.tables.unlike import edges, numbered_alike
from icer_core.reports.plans import Axis, Decision

_MANY = 0.5
_FEW_SAMPLES, _PROBED = 10, 5000
_GENOME = 5000  # symbols, which is more than any collection of cell lines has names
_TALL = 5  # times as many rows as columns, as an assay has features for its samples


class Overlap(NamedTuple):
    """Of two lists of names: the ``share`` of the shorter that both have, how many those are, and
    whether they are all of either."""

    share: float = 0.0
    n_names: int = 0
    is_whole: bool = False


class _Names(list[str]):
    """Along one side of a table. They are put in their loose form only if they are compared."""

    @cached_property
    def keys(self) -> set[str]:
        return set(loose_keys(self[:100_000])) - {""}

    def overlap(self, others: list[Self]) -> Overlap:
        """With the best match among ``others``."""
        best = Overlap()
        for other in others:
            if self and other and (count := len(self.keys & other.keys)):
                sizes = len(self.keys), len(other.keys)
                best = max(best, Overlap(count / min(sizes), count, count == max(sizes)))
        return best


def sample_axes(
    tables: list[Table], known: list[list[str]], features: list[list[str]], reading: Reading
) -> list[Axis]:
    """``known`` holds lists of sure sample IDs, as of labels, and ``features`` of sure features."""
    places = [reading.of(*table.names) for table in tables]
    shown = [_shown(table, own) for table, own in zip(tables, places, strict=True)]
    sides = list(map(_sides, tables))
    samples, described, open_tables = [*map(_Names, known)], [*map(_Names, features)], []
    for side, own, decision in zip(sides, places, shown, strict=True):
        if axis := own.options.samples_in or (decision and decision["value"]):
            samples.append(side[str(axis)])
        else:
            open_tables.append(side)
    axes = []
    for table, own, side, decision in zip(tables, places, sides, shown, strict=True):
        others = [other for other in open_tables if other is not side]
        evidence = _Evidence(table, side["rows"], side["columns"], samples, described, others)
        axes.append(own.decide("samples_in", evidence.weigh, decision))
        if own.follows_plan("samples_in"):
            _check_plan(table, axes[-1], own)
    return axes


def _sides(table: Table) -> dict[str, _Names]:
    rows, columns = _row_names(table), _informative(table.column_names or [])
    return {"rows": _Names(rows), "columns": _Names(columns)}


def likelier_axis(table: Table, others: list[Table], by_any_sign: bool) -> Axis | None:
    """For a table that does not say it. Weaker signs than numbered IDs across genes may count."""
    if (axis := _axis_of_numbered(table)) or not by_any_sign or not (rows := _row_names(table)):
        return axis
    other_names = [side for other in others for side in _sides(other).values()]
    if _Names(rows).overlap(other_names).share >= _MANY:  # as views share their samples
        return "rows"
    by_row, by_column = _likeness_to_ids(rows[:100]), _likeness_to_ids(table.header[:100])
    if by_row != by_column:
        return "rows" if by_row > by_column else "columns"
    return "rows" if len(rows) < len(table.header) else None


def by_own_names(table: Table) -> Decision | None:
    """What a table says of itself, in the name of its first column or the look of its names."""
    header, ids, corner = (table.column_names or [])[:100], _row_names(table)[:100], table.corner
    if corner.lower() == "probe" and table.number_format.origin == "semicolons":
        return None  # in a German table it is a sample
    if header and names.FEATURE_AXIS.fullmatch(corner):
        return certain("columns", f"Its column {corner!r:.60} names features.")
    has_accessions = names.most_match(names.KNOWN_FEATURE, header)
    if has_accessions or names.most_match(names.GENERATED_SAMPLE, ids):
        return certain("rows", "Its rows are named as samples are, or its columns as features are.")
    if len(header) > 1 and names.most_match(names.GENERATED_SAMPLE, header):
        return certain("columns", "Its columns are named as samples are.")
    if names.SAMPLE_ID.fullmatch(corner) and not _is_bare(table):
        return certain("rows", f"Its column {corner!r:.60} names samples.")
    if header and _has_details_of_transposed(table):
        return certain("columns", "Its rows describe samples, or its columns describe features.")
    is_numbered = names.most_match(names.NUMBERED_FEATURE, ids) and _informative(header)
    if header and (is_numbered or names.most_match(names.KNOWN_FEATURE, ids)):
        return certain("columns", "Its rows are named as features are.")
    return None


def _shown(table: Table, reading: Reading) -> Decision | None:
    """A model's samples lie across its features, and a column of a mixed view has one type."""
    fitted = reading.fitted
    if fitted:
        sides = {"rows": table.header, "columns": table.ids or []}
        axes = [axis for axis, side in sides.items() if fitted.views_with(side)]
        counts = {axis: len(fitted.all_columns.intersection(sides[axis])) for axis in axes}
        if counts:
            return certain(max(counts, key=counts.__getitem__), "It has the model's features.")
    if table.layout:
        reading.notes.append(f"{table.source} has the layout of {table.layout.tool}.")
        return certain(table.layout.samples_in, f"It has the layout of {table.layout.tool}.")
    if table.is_mixed:
        return certain("rows", "It has a column for each number or category.")
    return None


def _check_plan(table: Table, axis: Axis, reading: Reading) -> None:
    """Where the plan's features lie as they did, the user has turned the table on purpose."""
    entry = reading.earlier.entry(reading.place)
    features = set(entry["features"])
    in_ids, in_header = features & set(table.ids or []), features & set(table.header)
    found, expected = (in_ids, in_header) if axis == "rows" else (in_header, in_ids)
    if entry["features_in"] == across(axis) and len(found) > max(2, 2 * len(expected)):
        reading.warnings.append(
            f"The {axis} of {table.source} were taken as samples, as the plan says, but they "
            f"are named as its features. If they are, set samples_in={reading.file}={across(axis)}."
        )


@dataclass(frozen=True)
class _Evidence:
    """``samples`` and ``features`` are lists of sure names. ``others`` are the open tables'."""

    table: Table
    rows: _Names
    header: _Names
    samples: list[_Names]
    features: list[_Names]
    others: list[dict[str, _Names]]

    def weigh(self) -> Decision:
        if _is_symmetric(self.table):
            return certain("rows", "It is symmetric.")
        for axis, side in (("rows", _Names(self.table.column_names or [])), ("columns", self.rows)):
            if side.overlap(self.features).share >= _MANY:
                return certain(axis, "Another table describes the features across them.")
        # A header that matches nothing, as most do, settles it without a look at the rows.
        if not self.header and self._own_axis != "columns":
            return self._own or certain("rows", "Its columns have no names that samples have.")
        if (sure := self.header.overlap(self.samples)).share:
            axis = "columns" if sure > self.rows.overlap(self.samples) else "rows"
            return certain(axis, "They have the IDs of samples that another file names.")
        return self._by_other_views()

    def _by_other_views(self) -> Decision:
        says_columns = self._own_axis == "columns"
        if self.table.ids is None:
            is_turned = says_columns or self._header_in_rows.share >= _MANY
            return certain("columns" if is_turned else "rows", "Only its columns have names.")
        if not self._by_column.share and not says_columns:
            return self._with_header_of_its_own()
        if self.rows.overlap(self.samples).share:
            return certain("rows", "They have the IDs of samples that another file names.")
        if self._header_in_rows.share >= _MANY > self._by_row.share:
            return certain("columns", "They are named as the rows of another table are.")
        return self._by_own_names() or self._with_shared_header()

    @cached_property
    def _own(self) -> Decision | None:
        return by_own_names(self.table)

    @property
    def _own_axis(self) -> object:
        return self._own and self._own["value"]

    @cached_property
    def _other_rows(self) -> list[_Names]:
        return [other["rows"] for other in self.others]

    @cached_property
    def _other_names(self) -> list[_Names]:
        return [*self._other_rows, *(other["columns"] for other in self.others)]

    @cached_property
    def _header_in_rows(self) -> Overlap:
        return self.header.overlap(self._other_rows)

    @cached_property
    def _by_column(self) -> Overlap:
        return self.header.overlap(self._other_names)

    @cached_property
    def _by_row(self) -> Overlap:
        return self.rows.overlap(self._other_names)

    def _by_own_names(self) -> Decision | None:
        table = self.table
        is_spectrum = self._own_axis == "columns" and names.SPECTRAL_AXIS.fullmatch(table.corner)
        if is_spectrum and not any(map(str.isdigit, "".join(table.header))):
            return guess(
                "columns",
                f"{table.source} was read as spectra in columns. If {table.corner!r:.60} is "
                f"a feature that sorts its rows, set id_column={table.names[0]}=none.",
            )
        return self._own

    def _with_header_of_its_own(self) -> Decision:
        if self._own:
            return self._own
        lists = [*self.samples, *self._other_names]
        if _has_wrapped_header(self.rows, self.header, lists):
            return certain("columns", "But for a prefix or a suffix, another file has their names.")
        if not self.rows.overlap(lists).share:
            return self._alone()
        if len(self.rows) > len(self.header) and _axis_of_numbered(self.table) == "columns":
            return self._guess("rows", "Their names look like genes.")
        return certain("rows", "Another file has their names.")

    def _alone(self) -> Decision:
        """Samples are in rows by custom, but an assay's many features often are."""
        n_rows, n_columns, header = len(self.rows), len(self.header), self.header[:100]
        is_genome = n_rows >= _GENOME and names.are_gene_symbols(self.rows[:100])
        are_genes = is_genome or _axis_of_numbered(self.table) == "columns"
        if are_genes and n_rows > n_columns and not names.GENERIC_ID.fullmatch(self.table.corner):
            return self._guess("columns", "The names of its rows look like genes.")
        if n_rows > _TALL * n_columns and n_columns > 3:
            if names.most_match(names.GROUPED_SAMPLE, header):
                return self._guess("columns", "They are named as groups and their replicates are.")
            if is_genome or names.most_match(names.SHORT_SAMPLE, header):
                return self._guess("rows", "Its columns are few, and named as samples often are.")
        return certain("rows", "Samples are in rows by custom, and nothing speaks against it.")

    def _with_shared_header(self) -> Decision:
        """For a table that does not say what it holds, and whose header another table has too."""
        table, by_row, by_column = self.table, self._by_row, self._by_column
        more: Axis = "columns" if by_column[:2] > by_row[:2] else "rows"
        too_few = more == "columns" and len(self.header) < min(_FEW_SAMPLES, len(table))
        if not by_row.share:
            return self._with_rows_of_its_own(too_few)
        if min(by_row.share, by_column.share) < _MANY and not too_few:
            return self._by_overlap(more, is_sure=more == "rows" or not _is_bare(table))
        if axis := self._of_same_genes():
            return self._by_overlap(axis, is_sure=False)
        if _is_bare(table):
            return self._by_overlap("rows", is_sure=not by_row.is_whole)
        if names.GENERIC_ID.fullmatch(table.corner) and by_row.n_names > by_column.n_names:
            return self._by_overlap("rows", is_sure=False)
        counts_agree = (by_column.n_names > by_row.n_names) == (more == "columns")
        if too_few or by_row.share == by_column.share or not counts_agree:
            raise InputError(
                f"It is not clear where the samples lie: {table.source} shares "
                f"{by_row.n_names} row names and {by_column.n_names} column names with another "
                f"table. Set samples_in={table.names[0]}=rows or columns.",
                suggest=["samples_in"],
                file=table.names[0],
            )
        return self._by_overlap(more, is_sure=False)

    def _with_rows_of_its_own(self, too_few: bool) -> Decision:
        """These are other features of the same samples, or other samples as in batches."""
        is_bare, scheme = _is_bare(self.table), _scheme(self.table.ids or [])
        are_alike = scheme is not None and scheme in map(_scheme, self._other_rows)
        is_batch = are_alike and self._by_column.is_whole and (is_bare or not _scheme(self.header))
        if too_few or is_batch:
            return self._by_overlap("rows", is_sure=is_bare or too_few)
        return self._by_overlap("columns", is_sure=not are_alike and not is_bare)

    def _of_same_genes(self) -> Axis | None:
        """Two assays of the same genes have them all, but seldom all of the fewer samples."""
        table, by_row, by_column = self.table, self._by_row, self._by_column
        if min(by_row.share, by_column.share) >= _MANY and (axis := _axis_of_numbered(table)):
            return axis
        n_rows, n_columns = len(table), len(self.header)
        if by_row.is_whole == by_column.is_whole or min(n_rows, n_columns) < _FEW_SAMPLES:
            return None
        shorter: Axis = "rows" if n_rows < n_columns else "columns"
        fits = by_row.is_whole == (shorter == "columns")
        return shorter if fits and not names.GENERIC_ID.fullmatch(table.corner) else None

    def _by_overlap(self, axis: Axis, is_sure: bool) -> Decision:
        reason = (
            f"It shares {self._by_row.n_names} row names and {self._by_column.n_names} column "
            "names with another table."
        )
        return certain(axis, reason) if is_sure else self._guess(axis, reason)

    def _guess(self, axis: Axis, reason: str) -> Decision:
        table = self.table
        return guess(
            axis,
            f"The {axis} of {table.source} were taken as samples, which is a guess. {reason} If "
            f"they are features, set samples_in={table.names[0]}={across(axis)}.",
        )


def _row_names(table: Table) -> list[str]:
    return [] if table.default_ids else table.ids or []


def _has_details_of_transposed(table: Table) -> bool:
    if names.matches((names.LABEL_COLUMN, names.SAMPLE_DETAIL), list(table.captions)):
        return True
    ends = (table.header[j] for j in edges(len(table.header)))
    return len(table.header) >= _FEW_SAMPLES and any(map(names.SURE_DETAIL.fullmatch, ends))


def _is_bare(table: Table) -> bool:
    """A bare "sample" in the corner says little, since it may as well name the header."""
    return table.corner.lower() in ("sample", "samples")


def _has_wrapped_header(rows: list[str], header: list[str], others: Sequence[list[str]]) -> bool:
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


def _axis_of_numbered(table: Table) -> Axis | None:
    """Where the names are numbered as IDs are, if those across them are like symbols of genes."""
    ids, header = (table.ids or [])[:100], table.header[:100]
    if min(len(ids), len(header)) < _FEW_SAMPLES:
        return None
    if _are_numbered(ids) and names.are_gene_symbols(header):
        return "rows"
    return "columns" if _are_numbered(header) and names.are_gene_symbols(ids) else None


def _are_numbered(entries: list[str]) -> bool:
    is_generated = names.most_match(names.GENERATED_FEATURE, entries)
    return bool(_scheme(entries)) and not is_generated and not names.are_gene_symbols(entries)


def _likeness_to_ids(entries: list[str]) -> tuple[bool, bool]:
    """Whether they are named as S1 or ctrl_2, and whether they are numbered alike at all."""
    patterns = names.SHORT_SAMPLE, names.GROUPED_SAMPLE
    return any(names.most_match(own, entries) for own in patterns), _are_numbered(entries)


def _is_symmetric(table: Table) -> bool:
    """Similarities or distances between the samples read the same either way."""
    values = table.values
    return table.ids == table.header and np.allclose(values, values.T, equal_nan=True)


def _informative(header: list[str]) -> list[str]:
    """The header, unless a program generated it: any two tables may share V1, V2 or 0, 1, 2."""
    if header and header[0].isdecimal():
        return [] if is_enumeration(header) else header
    return [] if all(map(names.GENERATED_FEATURE.fullmatch, header)) else header


def _scheme(entries: list[str]) -> str | None:
    """How most of these names are built, if they are numbered alike: aa0 for BK29 and FH768."""
    return numbered_alike(re.sub(r"\d+", "0", re.sub(r"[^\W\d_]", "a", x)) for x in entries[:100])
