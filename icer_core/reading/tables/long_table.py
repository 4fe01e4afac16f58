"""A table with a row per value, and the columns sample, feature, view and value."""

import numpy as np
import pyarrow as pa

from icer_core.data import names
from icer_core.data.alignment import spelling_variants
from icer_core.data.parts import Part, quoted
from icer_core.data.rows import group_means
from icer_core.data.validation import MAX_VIEWS, check_view_count
from icer_core.errors import InputError
from icer_core.reading.context import Parts, Reading
from icer_core.reading.tables.layouts import find_columns
from icer_core.reading.tables.numbers import EMPTY, NUMBER, TEXT
from icer_core.reading.tables.table import Table, no_rows


def long_columns(table: Table) -> dict[str, int] | None:
    """The column of each role, if the table is long. Without a view column it is one view."""
    layout = table.layout
    if layout and layout.long:
        known = {role: find_columns(own, table.header) for role, own in layout.long.items()}
        return {role: own[0] for role, own in known.items()} if all(known.values()) else None
    header, is_certain = table.header[:20], True
    roles: dict[str, int] = {}
    for role in ("sample", "value", "feature", "view"):
        patterns = names.LONG_COLUMNS[role]
        if found := [j for j in names.matches(patterns, header) if j not in roles.values()]:
            roles[role] = found[0]
            is_certain &= role == "view" or bool(patterns[0].fullmatch(header[found[0]]))
    if layout and layout.role != "view":
        return None
    if is_certain and {"sample", "feature", "value"} <= roles.keys():
        return roles
    if "value" not in roles or not is_named(table, roles):
        # Under any names, if the values are the only numbers and the keys the only text.
        free = [j for j, name in enumerate(table.header[:21]) if name and j not in roles.values()]
        keys = [role for role in ("sample", "feature") if role not in roles]
        texts = list(filter(table.is_text, free))
        numbers = [j for j in free if j not in texts]
        if len(numbers) != ("value" not in roles) or (keys and len(texts) != len(keys)):
            return None
        roles |= dict([*zip(keys, texts, strict=False), *(("value", j) for j in numbers)])
    if not table.is_text(roles["feature"]) or table.is_text(roles["value"]):
        return None
    (samples, ids), (features, labels) = (_encode(table, roles[r]) for r in ("sample", "feature"))
    is_crossed = 1.5 * max(len(ids), len(labels)) <= len(table)
    if is_crossed and not is_named(table, roles):
        is_crossed = len(np.unique(samples.astype(int) * len(labels) + features)) == len(table)
    return roles if is_crossed and not _is_function_of(features, samples) else None


def is_named(table: Table, roles: dict[str, int]) -> bool:
    """Whether the names of the columns say which holds the samples and which the features."""
    return bool(table.layout and table.layout.long) or all(
        role in roles and names.matches(names.LONG_COLUMNS[role], [table.header[roles[role]]])
        for role in ("sample", "feature")
    )


def with_guessed_keys(
    table: Table, roles: dict[str, int], found: Parts, reading: Reading
) -> dict[str, int]:
    """The samples are in the column that has other views' IDs, or lacks a model's features."""
    first, second = (set(_encode(table, roles[role])[1]) for role in ("sample", "feature"))
    ids = {name for view in found.views for name in view.ids or []}
    swapped = len(second & ids) > len(first & ids)
    if reading.fitted and not reading.fitted.views_with(second):
        swapped = bool(reading.fitted.views_with(first))
    if given := reading.options.samples_in:
        swapped = given == "columns"
    elif not reading.fitted and ids.isdisjoint(first | second):
        reading.warnings.append(
            f"The column {table.header[roles['sample']]!r:.60} of {table.source} was taken for the "
            f"samples, which is a guess. If {table.header[roles['feature']]!r:.60} holds them, set "
            f"samples_in={reading.file}=columns."
        )
    return roles | {"sample": roles["feature"], "feature": roles["sample"]} if swapped else roles


def pivot(table: Table, roles: dict[str, int], found: Parts, reading: Reading) -> None:
    nameless = (table.kinds[roles["sample"]] == EMPTY) & (table.kinds[roles["feature"]] == EMPTY)
    table = table.filter(~nameless | (table.kinds[roles["value"]] == NUMBER))
    if not len(table):
        raise no_rows(table.source)
    _check_cells(table, roles)
    samples, sample_ids = _encode(table, roles["sample"])
    features, feature_names = _encode(table, roles["feature"])
    one_view = np.zeros(len(table), int), [table.name]
    views, view_names = _encode(table, roles["view"]) if "view" in roles else one_view
    if variants := spelling_variants(view_names):
        raise InputError(f"{table.source} has the views {quoted(variants)}. Spell one view alike.")
    chosen = [v for v, name in enumerate(view_names) if reading.keeps_view(name)]
    check_view_count(max(1, len(chosen)))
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
        if not _is_function_of(_encode(table, j)[0], samples):
            reading.notes.append(f"The column {name!r} of {table.source} was ignored.")
        else:
            firsts = np.unique(samples, return_index=True)[1]
            found.add_column(
                Part(name, table.vector(j)[firsts], sample_ids, source=table.names), reading
            )


def _warn_of_view_column(table: Table, features: np.ndarray, reading: Reading) -> None:
    """A further column that sorts the features into a few groups may name the views."""
    for j in filter(table.is_text, range(len(table.header))):
        codes, groups = _encode(table, j)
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


def _encode(table: Table, j: int) -> tuple[np.ndarray, list[str]]:
    encoded = table.strings(j).dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()


def _renumber(codes: np.ndarray, texts: list[str]) -> tuple[np.ndarray, list[str]]:
    """The codes counted from 0 again, in their order of appearance, and their texts."""
    encoded = pa.array(codes).dictionary_encode()
    used = [texts[code] for code in encoded.dictionary.to_pylist()]
    return encoded.indices.to_numpy().astype(np.int64), used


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
    how = reading.of(view.name).options.repeated_ids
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
