"""A table with a row per value, and the columns sample, feature, view and value."""

from typing import Any

import numpy as np
import pandas as pd

from icer_core.data import names
from icer_core.data.alignment import spelling_variants
from icer_core.data.parts import Part, quoted
from icer_core.data.rows import group_means
from icer_core.data.validation import MAX_VIEWS, check_view_count
from icer_core.errors import InputError
from icer_core.reading.context import Parts, Reading
from icer_core.reading.plan import certain, given, guess
from icer_core.reading.tables.layouts import find_columns
from icer_core.reading.tables.numbers import EMPTY, NUMBER, TEXT
from icer_core.reading.tables.table import Table, no_rows
from icer_core.reports.plans import Decision


def long_columns(table: Table) -> dict[str, int] | None:
    """The column of each role, if the table is long. Without a view column it is one view."""
    layout = table.layout
    if layout and layout.long:
        known = {role: find_columns(own, table.header) for role, own in layout.long.items()}
        return {role: own[0] for role, own in known.items()} if all(known.values()) else None
    if layout and layout.role != "view":
        return None
    roles: dict[str, int] = {}
    for role in ("sample", "value", "feature", "view"):
        found = names.matches(names.LONG_COLUMNS[role], table.header[:20])
        if free := [j for j in found if j not in roles.values()]:
            roles[role] = free[0]
    if all(
        role in roles and names.LONG_COLUMNS[role][0].fullmatch(table.header[roles[role]])
        for role in ("sample", "feature", "value")
    ):
        return roles
    if "value" not in roles or not is_named(table, roles):
        roles = _by_type(table, roles)
    return roles if roles and _is_crossed(table, roles) else None


def _by_type(table: Table, named: dict[str, int]) -> dict[str, int]:
    """Under any names, if the values are the only numbers and the keys the only text."""
    free = [j for j, name in enumerate(table.header[:21]) if name and j not in named.values()]
    keys = [role for role in ("sample", "feature") if role not in named]
    texts = list(filter(table.is_text, free))
    numbers = [j for j in free if j not in texts]
    if len(numbers) != ("value" not in named) or (keys and len(texts) != len(keys)):
        return {}
    roles = named | dict(zip(keys, texts, strict=False))
    return roles | {"value": numbers[0]} if numbers else roles


def _is_crossed(table: Table, roles: dict[str, int]) -> bool:
    """Whether samples and features each repeat, and neither follows from the other."""
    if not table.is_text(roles["feature"]) or table.is_text(roles["value"]):
        return False
    (samples, ids), (features, labels) = (table.codes(roles[r]) for r in ("sample", "feature"))
    if 1.5 * max(len(ids), len(labels)) > len(table) or _is_function_of(features, samples):
        return False
    pairs = samples.astype(int) * len(labels) + features
    return is_named(table, roles) or len(np.unique(pairs)) == len(table)


def is_named(table: Table, roles: dict[str, int]) -> bool:
    """Whether the names of the columns say which holds the samples and which the features."""
    return bool(table.layout and table.layout.long) or all(
        role in roles and names.matches(names.LONG_COLUMNS[role], [table.header[roles[role]]])
        for role in ("sample", "feature")
    )


def _weigh(table: Table, found: Parts, reading: Reading) -> Decision:
    """Under other names, the samples are in the column that has other views' IDs."""
    roles = long_columns(table) or {}
    columns = {role: table.header[j] for role, j in roles.items()}
    if not roles or is_named(table, roles):
        return certain(columns, "Their names say so.")
    swapped = columns | {"sample": columns["feature"], "feature": columns["sample"]}
    if axis := reading.options.samples_in:
        return given(swapped if axis == "columns" else columns)
    first, second = (set(table.codes(roles[role])[1]) for role in ("sample", "feature"))
    if reading.fitted and (reading.fitted.views_with(first) or reading.fitted.views_with(second)):
        is_swapped = not reading.fitted.views_with(second)
        return certain(swapped if is_swapped else columns, "The model has these features.")
    ids = {name for view in found.views for name in view.ids or []}
    if not ids.isdisjoint(first | second):
        is_swapped = len(second & ids) > len(first & ids)
        return certain(swapped if is_swapped else columns, "Other views have these samples.")
    return guess(
        columns,
        f"The column {columns['sample']!r:.60} of {table.source} was taken for the samples, which "
        f"is a guess. If {columns['feature']!r:.60} holds them, set "
        f"samples_in={reading.file}=columns.",
    )


def _decide_columns(table: Table, found: Parts, reading: Reading) -> dict[str, int]:
    earlier: Any = reading.as_in_fit("columns")
    fits = earlier and set(earlier["value"].values()) <= set(table.header)
    fitting = [earlier["value"]] if fits else []
    columns = reading.decide("columns", lambda: _weigh(table, found, reading), among=fitting)
    named = {name for name in columns.values() if name in table.header}
    if len(named) < len(columns) or not {"sample", "feature", "value"} <= columns.keys():
        raise InputError(
            f"As a long table, {table.source} needs a column each for the sample, the feature and "
            f'the value. It has {quoted(table.header, 12)}: name them in the plan\'s "columns".'
        )
    return {role: table.header.index(name) for role, name in columns.items()}


def pivot(table: Table, found: Parts, reading: Reading) -> None:
    roles = _decide_columns(table, found, reading)
    nameless = (table.kinds[roles["sample"]] == EMPTY) & (table.kinds[roles["feature"]] == EMPTY)
    table = table.filter(~nameless | (table.kinds[roles["value"]] == NUMBER))
    if not len(table):
        raise no_rows(table.source)
    _check_cells(table, roles)
    samples, sample_ids = table.codes(roles["sample"])
    features, feature_names = table.codes(roles["feature"])
    one_view = np.zeros(len(table), int), [table.name]
    views, view_names = table.codes(roles["view"]) if "view" in roles else one_view
    if variants := spelling_variants(view_names):
        raise InputError(f"{table.source} has the views {quoted(variants)}. Spell one view alike.")
    chosen = [v for v, name in enumerate(view_names) if reading.keeps_view(name)]
    check_view_count(max(1, len(chosen)))
    reading.record_features(feature_names)
    for v in chosen:
        entries = np.flatnonzero(views == v)
        rows, ids = _renumber(samples[entries], sample_ids)
        columns, header = _renumber(features[entries], feature_names)
        reading.count_bytes(f"view {view_names[v]!r} of {table.source}", 4 * len(ids) * len(header))
        empty = np.full((len(ids), len(header)), np.nan, np.float32)
        part = Part(view_names[v], empty, ids, header, source=table.names)
        _fill(part, rows * len(header) + columns, table.values[roles["value"]][entries], reading)
        found.views.append(part)
        for role, texts in (("samples", ids), ("features", header)):
            if variants := spelling_variants(texts):
                reading.warnings.append(
                    f"In view {part.name!r}, {quoted(variants)} were read as two {role}. If they "
                    "are one, spell them alike."
                )
    reading.notes.append(f"{table.source} was read as a long table, with a row per value.")

    further = table.without(*roles.values())
    _add_sample_columns(further, samples, sample_ids, found, reading)
    if "view" not in roles:
        _warn_of_view_column(further, features, reading)


def _check_cells(table: Table, roles: dict[str, int]) -> None:
    for role, j in roles.items():
        kind, fault = (TEXT, "text for its value") if role == "value" else (EMPTY, f"no {role}")
        if (faulty := table.kinds[j] == kind).any():
            row = [table.strings(k)[int(faulty.argmax())].as_py() for k in roles.values()]
            raise InputError(
                f"In {table.source} the row with {quoted(row)} has {fault}. Correct or remove it."
            )


def _add_sample_columns(
    table: Table, samples: np.ndarray, sample_ids: list[str], found: Parts, reading: Reading
) -> None:
    """A further column with one value per sample, such as MOFA's group, describes the samples."""
    for j, name in enumerate(table.header):
        if not name:  # row numbers
            continue
        if not _is_function_of(table.codes(j)[0], samples):
            reading.notes.append(f"The column {name!r} of {table.source} was ignored.")
        else:
            firsts = np.unique(samples, return_index=True)[1]
            column = Part(name, table.vector(j)[firsts], sample_ids, source=table.names)
            found.add_column(column, reading)


def _warn_of_view_column(table: Table, features: np.ndarray, reading: Reading) -> None:
    """A further column that sorts the features into a few groups may name the views."""
    for j in table.text_columns():
        codes, groups = table.codes(j)
        if 1 < len(groups) <= MAX_VIEWS and _is_function_of(codes, features):
            reading.warnings.append(
                f"{table.source} was read as one view. If its column {table.header[j]!r:.60}, with "
                f"{quoted(groups)}, names the views, rename that column to view."
            )


def _is_function_of(codes: np.ndarray, keys: np.ndarray) -> bool:
    """Whether rows with the same key have the same code."""
    by_key = np.empty(keys.max() + 1, codes.dtype)
    by_key[keys] = codes
    return bool((codes == by_key[keys]).all())


def _renumber(codes: np.ndarray, texts: list[str]) -> tuple[np.ndarray, list[str]]:
    """The codes counted from 0 again, in their order of appearance, and their texts."""
    renumbered, used = pd.factorize(codes)
    return renumbered, [texts[code] for code in used]


def _fill(view: Part, cells: np.ndarray, values: np.ndarray, reading: Reading) -> None:
    flat = view.values.reshape(-1)
    taken = np.zeros(len(flat), bool)
    taken[cells] = True
    if np.count_nonzero(taken) == len(cells):
        flat[cells] = values
        return
    distinct, firsts, groups, counts = np.unique(cells, True, True, True)
    if np.array_equal(values[firsts][groups], values, equal_nan=True):  # said again, as per peptide
        flat[distinct] = values[firsts]
        return
    how = reading.of(view.name).options.repeated_ids or reading.options.repeated_ids or "refuse"
    reading.record("repeated_ids", given(how))
    if how == "refuse":
        i, j = divmod(int(distinct[counts.argmax()]), view.values.shape[1])
        sample, feature = (view.ids or [])[i], (view.features or [])[j]
        raise InputError(
            f"View {view.name!r} has {counts.max()} values for the sample {sample!r:.60} and the "
            f"feature {feature!r:.60}. Keep one, or set repeated_ids={view.file}=first or mean.",
            suggest=["repeated_ids"],
            file=view.file,
        )
    flat[distinct] = values[firsts] if how == "first" else group_means(values, groups)
    reading.notes.append(f"Of repeated values in view {view.name!r}, the {how} was taken.")
