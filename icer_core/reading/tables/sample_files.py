"""Files that each hold one sample, as counters write them, as one table with a column for each."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
import pyarrow as pa

from icer_core.data import names
from icer_core.data.alignment import first_repeated
from icer_core.data.parts import grouped, quoted
from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.file import File, common_start
from icer_core.reading.following import SAMPLE_FILES
from icer_core.reading.plan import guess
from icer_core.reading.tables.columns import Columns
from icer_core.reading.tables.layouts import ToolLayout
from icer_core.reading.tables.numbers import NA, NUMBER, TEXT
from icer_core.reading.tables.parts import refuse_text
from icer_core.reading.tables.table import Table

Role = TypeVar("Role")

_FEWEST, _WIDEST = 4, 10


@dataclass(frozen=True, eq=False)
class _Sample:
    """``measures`` are the columns of its values."""

    file: File
    table: Table
    measures: list[int]

    @cached_property
    def features(self) -> list[str]:
        return self.table.text(0)

    @property
    def titles(self) -> list[str]:
        return [self.table.header[j] for j in self.measures]


def merge_sample_files(
    tables: Sequence[tuple[File, Table, Role]], order: list[str], reading: Reading
) -> list[tuple[Table, Role]]:
    """With one table for each assay's files, whose name takes their place in ``order``."""
    free = [(file, table) for file, table, role in tables if not role]
    samples = filter(None, (_as_sample(file, table, reading) for file, table in free))
    assays = [assay for group in _by_features(samples) for assay in _whole_assays(group, reading)]
    merged: dict[Table, Table | None] = {}
    taken = {table.name for _, table in free}
    folders = [common_start([sample.file.folders for sample in assay]) for assay in assays]
    for assay, folder in zip(assays, folders, strict=True):
        # Where assays share a folder, the ending of a file's name says which it is.
        ending = common_start([_ending(sample.file)[::-1] for sample in assay])[::-1]
        is_shared = folders.count(folder) > 1
        choices = [*(() if is_shared else folder[-1:]), ending.strip("_.- "), "samples"]
        choices += [f"samples {n + 2}" for n in range(len(taken))]
        taken.add(name := next(name for name in choices if name and name not in taken))
        order.insert(order.index(assay[0].table.names[0]), name)
        merged |= dict.fromkeys(sample.table for sample in assay)
        merged[assay[0].table] = _merge(name, assay, ending if is_shared else "", reading)
    for assay in assays:
        _refuse_other_layout(assay[0], [table for _, table in free if table not in merged])
    wholes = [(merged.get(table, table), role) for _, table, role in tables]
    return [(table, role) for table, role in wholes if table is not None]


def _by_features(samples: Iterable[_Sample]) -> list[list[_Sample]]:
    groups: list[tuple[set[str], list[_Sample]]] = []
    for sample in samples:
        for features, group in groups:
            n_shared = len(features.intersection(sample.features))
            if 2 * n_shared > min(len(features), len(sample.table)):
                group.append(sample)
                features.update(sample.features)
                break
        else:
            groups.append((set(sample.features), [sample]))
    return [group for _, group in groups]


def _whole_assays(group: list[_Sample], reading: Reading) -> list[list[_Sample]]:
    found = [assay for alike in _by_columns(group) for assay in _assays(alike)]
    whole = [a for a in found if len(a) >= _FEWEST or _is_as_in_fit(a[0], reading)]
    if whole and (stray := next((a[0] for a in found if a not in whole), None)):
        raise InputError(
            f"{stray.table.name!r} has the features of the files that hold one sample each, but "
            f"the columns {quoted(stray.titles)} where those have {quoted(whole[0][0].titles)}. "
            "Write it as they are, or leave it out."
        )
    return whole


def _refuse_other_layout(sample: _Sample, others: list[Table]) -> None:
    for table in others:
        if len(sample.measures) > 1 and set(sample.titles) <= set(table.header):
            raise InputError(
                f"{table.name!r} has the measures of the files that hold one sample each, but "
                "another layout. Write it as they are, or leave it out."
            )


def _as_sample(file: File, table: Table, reading: Reading) -> _Sample | None:
    """A few measures of many genes. Several columns with numbers in their names are samples."""
    header = table.header
    if not 1 < len(header) <= min(_WIDEST, len(table) / 2) or not table.is_text(0):
        return None
    is_view_of_fit = reading.fitted and table.name in reading.fitted.view_names
    options = reading.of(*table.names).options
    if is_view_of_fit or options.role or options.samples_in == "rows":
        return None
    some = table.strings(0)[:: max(1, len(table) // 30)].to_pylist()
    are_genes = names.most_match(names.KNOWN_FEATURE, some) or names.are_gene_symbols(some)
    marks = (names.COUNTS, names.FEATURE_DETAIL)  # a counter's header, whatever names its features
    if not are_genes and not all(any(map(mark.fullmatch, header[1:])) for mark in marks):
        return None
    measures = [
        j
        for j, title in enumerate(header)
        if not table.is_text(j)
        and NUMBER in table.kinds[j]
        and not (names.FEATURE_DETAIL.fullmatch(title) or names.ID_HEADER.fullmatch(title))
    ]
    sample = _Sample(file, table, measures)
    has_numbers = table.has_header and any(map(str.isdigit, "".join(sample.titles)))
    return sample if len(measures) == 1 or (measures and not has_numbers) else None


def _by_columns(group: list[_Sample]) -> Iterable[list[_Sample]]:
    """A lone measure may be titled after its sample."""
    return grouped(group, lambda own: tuple(own.titles) if len(own.measures) > 1 else ()).values()


def _is_as_in_fit(sample: _Sample, reading: Reading) -> bool:
    views = reading.fitted.views_with(sample.features) if reading.fitted else []
    return any(reading.remembered("layers").get(view) in sample.titles for view in views)


def _ending(file: File) -> str:
    return re.split(r"\d", file.base_stem)[-1]


def _assays(group: list[_Sample]) -> list[list[_Sample]]:
    """Folders or endings that each have much the same samples are assays of the same genes."""
    splits: tuple[Callable[[File], tuple[object, str]], ...] = (
        lambda file: (file.folders, file.base_stem),
        lambda file: (file.folders[:-1], "/".join((*file.folders[-1:], file.base_stem))),
        lambda file: (_ending(file), file.base_stem.removesuffix(_ending(file))),
    )
    for split in splits:
        assays: dict[object, list[_Sample]] = {}
        for sample in group:
            assays.setdefault(split(sample.file)[0], []).append(sample)
        n_samples = len({split(sample.file)[1] for sample in group})
        are_shared = len(assays) > 1 and 4 * n_samples <= 3 * len(group)
        if are_shared and min(map(len, assays.values())) >= _FEWEST:
            return [assay for own in assays.values() for assay in _assays(own)]
    return [group]


def _merge(name: str, assay: list[_Sample], ending: str, reading: Reading) -> Table:
    """It has a column for each sample and measure, and a layout by which ``layer`` picks some."""
    first = assay[0]
    own_titles = [sample.titles[0] for sample in assay]
    by_title = len(assay) > 1 and len(first.measures) == 1 and not first_repeated(own_titles)
    choices = [
        [sample.file.base_stem.removesuffix(ending) for sample in assay],
        ["".join(sample.file.folders[-1:]) for sample in assay],
        [sample.table.name for sample in assay],
    ]
    ids = own_titles if by_title else min(choices, key=lambda own: -len(set(own)))
    titles = ["value"] if by_title else first.titles
    features, values = _values(assay, reading)
    shown = sorted(titles, key=lambda title: not names.COUNTS.fullmatch(title))
    for sample in assay:  # the plan has one entry for all
        reading.entries.pop(reading.of(*sample.table.names).place, None)
    reading.add_files({(name,): name})
    own = reading.of(name).recognise(features)
    own.entry["format"] = SAMPLE_FILES
    reason = (
        f"{quoted(sample.table.name for sample in assay)} were read as one sample each, of the "
        f"view {name!r}. If each is a view with its samples in rows, set samples_in=rows."
    )
    own.decide("role", lambda: guess("view", reason))
    kinds = np.where(np.isnan(values), NA, NUMBER).astype(first.table.kinds.dtype)
    kinds[0] = TEXT
    return replace(
        first.table,
        name=name,
        names=own.names,
        source=f"the view {name!r}",
        header=["feature", *(f"{sample}: {title}" for title in titles for sample in ids)],
        has_header=True,
        written=Columns.of([pa.array(features), *map(pa.array, values[1:])]),
        places=range(len(values)),
        values=values,
        kinds=kinds,
        captions={},
        layout=ToolLayout(
            SAMPLE_FILES,
            has=[],
            ids=["feature"],
            measures={title: f"(.+): {re.escape(title)}" for title in shown},
        ),
    )


def _refuse_odd_features(assay: list[_Sample]) -> None:
    """A tool lists all features or those that it found. If most files agree, the rest is faulty."""
    listed = [frozenset(sample.features) for sample in assay]
    [(usual, n_files)] = Counter(listed).most_common(1)
    for sample, own in zip(assay, listed, strict=True):
        if own != usual and 2 * n_files > len(assay):
            fault = "lacks" if usual - own else "also lists"
            raise InputError(
                f"{sample.table.name!r} {fault} {quoted(sorted(usual - own or own - usual))}, "
                "unlike the other files that hold one sample each. Write it again, or leave it out."
            )


def _values(assay: list[_Sample], reading: Reading) -> tuple[list[str], np.ndarray]:
    """All features, and (1 + measures x samples, features) values with none in the first row."""
    features = assay[0].features
    if differ := any(sample.features != features for sample in assay):
        _refuse_odd_features(assay)
        features = list(dict.fromkeys(name for sample in assay for name in sample.features))
    places = {feature: i for i, feature in enumerate(features)}
    shape = 1 + len(assay[0].measures) * len(assay), len(features)
    if differ:
        reading.count_bytes(f"{len(assay)} files of one sample", 4 * shape[0] * shape[1])
    values = np.zeros(shape, np.float32)
    values[0] = np.nan
    for i, sample in enumerate(assay):
        table = sample.table.select(sample.measures)
        if table.n_text.any():
            refuse_text(replace(table, ids=sample.features))
        if differ and (repeated := first_repeated(sample.features)):
            raise InputError(
                f"{table.source} repeats the feature {repeated[0]!r:.60}, so it cannot be matched "
                "to the other samples' files. Give them the same features in the same order."
            )
        rows = [places[feature] for feature in sample.features] if differ else slice(None)
        values[1 + i :: len(assay), rows] = table.values
    if lacking := [sample.table.name for sample in assay if len(sample.table) < len(features)]:
        reading.warnings.append(
            f"{quoted(lacking)} list only some of the {len(features):,} features, and the others "
            "were taken as 0. If those were not measured, give one table with gaps for them."
        )
    return features, values
