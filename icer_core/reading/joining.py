"""Which row of each part is which sample: by ID where there are IDs, and else by position."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icer_core.data.alignment import Join, first_repeated, loose_keys, no_overlap
from icer_core.data.parts import Part, quoted
from icer_core.data.rows import group_means
from icer_core.data.vectors import unknown_entries
from icer_core.errors import InputError
from icer_core.reading.context import Reading

# The parts in their given order; the sample of each row, or None where row i is sample i; the IDs
Matched = tuple[list[Part], list[np.ndarray | None], list[str] | None]


def match_rows(parts: Sequence[Part], n_views: int, reading: Reading) -> Matched:
    """The first ``n_views`` parts are the views, which alone decide what samples there are."""
    how = reading.options.match_ids
    parts = _without_row_numbers(parts, n_views) if how == "auto" else list(parts)
    if how != "position":
        parts = _with_ids_by_position(parts, n_views, reading)
    views = parts[:n_views]
    named = [view for view in views if view.ids is not None]
    if how == "position" or not named:
        return _by_position(parts, n_views, reading)
    reference = named[0]
    if without_ids := [view for view in views if view.ids is None]:
        raise InputError(
            f"View {reference.name!r} has sample IDs, but "
            f"{quoted(view.name for view in without_ids)} has none. Give "
            "every table a column of IDs and name it in id_column, or set "
            f"match_ids={without_ids[0].file}=position if the rows are in the same order.",
            suggest=["id_column", "match_ids"],
            file=without_ids[0].file,
        )
    in_order = all(view.ids == reference.ids for view in views)
    parts = [_with_ids_of(reference, p, in_order, reading) if p.ids is None else p for p in parts]
    in_order = in_order and all(part.ids == reference.ids for part in parts[n_views:])
    if in_order and how != "loose" and not first_repeated(reference.ids or []):
        return parts, [None] * len(parts), reference.ids
    return _by_id(parts, n_views, reading)


def in_order_of(order: list[str] | None, matched: Matched) -> Matched:
    """With the samples in this order, as a MuData lists them, if it has them all."""
    parts, positions, ids = matched
    if not order or not ids or order == ids or not set(order).issuperset(ids):
        return matched
    present = set(ids)
    place = {name: row for row, name in enumerate(name for name in order if name in present)}
    moves = np.array([*(place[name] for name in ids), -1])
    return parts, [moves[:-1] if rows is None else moves[rows] for rows in positions], list(place)


def _how(part: Part, reading: Reading) -> str:
    return reading.of(*part.source).options.match_ids


def _with_ids_by_position(parts: list[Part], n_views: int, reading: Reading) -> list[Part]:
    """Parts that alone go by position take the IDs of the first view that has its own."""
    chosen = [part for part in parts if _how(part, reading) == "position"]
    reference = next((v for v in parts[:n_views] if v.ids and v not in chosen), None)
    for part in chosen if reference else ():
        if reference and len(part) != len(reference):
            raise InputError(
                f"{part.name!r} has {len(part)} rows and {reference.name!r} has {len(reference)}, "
                "so they cannot be matched by position. Give both a column of IDs."
            )
    if reference is None:
        return [replace(part, ids=None) if part in chosen else part for part in parts]
    return [replace(p, ids=reference.ids, default_ids=False) if p in chosen else p for p in parts]


def _without_row_numbers(parts: Sequence[Part], n_views: int) -> list[Part]:
    """The 1, 2, 3 of R and pandas are IDs only beside IDs that are numbers too."""
    real = [p for p in parts if p.ids and not p.default_ids and p.ids[0].isdecimal()]
    views = parts[:n_views]
    if any(p in views for p in real) or (real and len(set(map(len, views))) == 1):
        return list(parts)
    return [replace(part, ids=None) if part.default_ids else part for part in parts]


def _by_id(parts: Sequence[Part], n_views: int, reading: Reading) -> Matched:
    how = reading.options.match_ids
    parts = [_without_repeats(part, reading) for part in parts]
    join = Join(parts, n_views, loosely=how == "loose")
    doubted = [p for p, part in enumerate(parts) if _how(part, reading) != "exact"]
    n_doubted = sum(p < n_views for p in doubted)
    checked = (
        join
        if len(doubted) == len(parts)
        else n_doubted and Join([parts[p] for p in doubted], n_doubted, how == "loose")
    )
    if checked and how != "loose" and (fault := checked.near_match()):
        raise InputError(
            f"{fault} Set match_ids=loose if they are one sample, or match_ids=exact if they are "
            "two.",
            suggest=["match_ids"],
        )
    if checked and not reading.fitted and (fault := checked.disjoint_view()):
        raise InputError(
            f"{fault} Give both the same IDs, or a sample map. Or set id_column if the IDs are in "
            "another column, samples_in if the samples lie the other way, match_ids=position if "
            "the rows are the same samples in the same order, or match_ids=exact if they are "
            "different samples. For parts of one view with much the same features, set "
            "stack=yes.",
            suggest=["id_column", "samples_in", "match_ids", "stack"],
        )
    reading.warnings += join.overlap_warnings()
    for part, n_shared in zip(parts[n_views:], join.shared_counts()[n_views:], strict=True):
        if not n_shared:
            raise InputError(
                f"{no_overlap(part, parts[0])} Give both the same IDs or a sample map, with a row "
                "per sample in a table that describes the samples. Or set id_column or samples_in, "
                "or name the file or sheet in ignore.",
                suggest=["id_column", "samples_in", "ignore"],
                file=part.file,
            )
    return parts, [*join.positions], join.sample_ids


def _by_position(parts: Sequence[Part], n_views: int, reading: Reading) -> Matched:
    parts = _without_empty_rows(parts, reading)
    first = parts[0]
    for view in parts[:n_views]:
        if len(view) != len(first):
            numbers = ", or match_ids=exact to join on the row numbers" if view.default_ids else ""
            raise InputError(
                f"View {view.name!r} has {len(view)} rows, but view {first.name!r} has "
                f"{len(first)}, and there are no sample IDs to join them on. Add a column of IDs "
                "and name it in id_column, or give each table a row for every sample. Set "
                f"samples_in=columns if the samples are in columns{numbers}.",
                suggest=["id_column", "samples_in", *(["match_ids"] if numbers else [])],
            )
    for part in parts[n_views:]:
        if len(part) != len(first) and part.values.ndim == 1:  # a mask has its own message
            raise InputError(
                f"{part.name!r} has {len(part)} entries, but there are {len(first)} samples and no "
                "IDs to match them by. Give one per sample, or set header_row or samples_in if "
                "either was mistaken.",
                suggest=["header_row", "samples_in"],
            )
    named = [p for p in parts if p.ids and not p.default_ids and len(p) == len(first)]
    ids = named[0].ids if named else None
    if named and reading.options.match_ids != "position":
        if any(part.ids != ids for part in named):
            raise InputError(
                f"{quoted(part.name for part in named)} list their sample IDs in different "
                "orders, and the views have none. Give the views a column of IDs, or set "
                "match_ids=position.",
                suggest=["match_ids"],
            )
        _with_ids_of(named[0], first, True, reading)
    elif len(parts) > 1 and any(part.features or part.ids for part in parts):
        reading.notes.append("Rows were matched by position, not by sample ID.")
    if ids and (repeated := first_repeated(ids)):
        reading.notes.append(f"The sample IDs were ignored, since {repeated[0]!r:.60} repeats.")
        ids = None
    return parts, [None] * len(parts), ids


def _with_ids_of(reference: Part, part: Part, in_order: bool, reading: Reading) -> Part:
    if part.empty_rows is not None and len(part) != len(reference):
        part = part.take(np.flatnonzero(~part.empty_rows))
    if not in_order or len(part) != len(reference):
        raise InputError(
            f"{part.name!r} has no sample IDs, and its {len(part)} rows cannot be matched by "
            f"position, since the views have other rows: {reference.name!r} has "
            f"{len(reference)}. Give it a column of IDs, and name that in id_column.",
            suggest=["id_column"],
        )
    reading.warnings.append(
        f"{part.name!r} has no sample IDs, so its rows were taken to be in the order of "
        f"{reference.name!r}."
    )
    return replace(part, ids=reference.ids, default_ids=False)


def _without_empty_rows(parts: Sequence[Part], reading: Reading) -> list[Part]:
    """Without IDs an empty row is a missing sample or only layout. The lengths tell which."""
    blank = [np.zeros(len(p), bool) if p.empty_rows is None else p.empty_rows for p in parts]
    if not any(b.any() for b in blank):
        return list(parts)
    ends = [len(b) - int(np.argmin(b[::-1])) for b in blank]
    inner = [p.name for p, b, end in zip(parts, blank, ends, strict=True) if b[:end].any()]
    could_drop = len({int((~b).sum()) for b in blank}) == 1
    if len(set(map(len, blank))) > 1 and (could_drop or min(map(len, blank)) < max(ends)):
        kept = [~b for b in blank]
        if inner:
            reading.warnings.append(
                f"The empty rows of {quoted(inner)} were skipped. Without sample IDs that shifts "
                "the rows below: write NA in the row of a missing sample."
            )
    else:
        anywhere = np.any([~b[: max(ends)] for b in blank], axis=0)
        kept = [anywhere] * len(parts)
        if n_skipped := int((~anywhere).sum()):
            reading.notes.append(f"{n_skipped} rows are empty everywhere, and were skipped.")
        if any(b[: max(ends)][anywhere].any() for b in blank):
            (reading.warnings if could_drop else reading.notes).append(
                "Empty rows were read as samples that lack a view. Remove any that are only space."
            )
    return [p.take(np.flatnonzero(k)) for p, k in zip(parts, kept, strict=True)]


def _without_repeats(part: Part, reading: Reading) -> Part:
    ids = part.ids or []
    keys = loose_keys(ids) if reading.options.match_ids == "loose" else ids
    if not (repeated := first_repeated(keys)):
        return part
    how = reading.of(*part.source).options.repeated_ids
    numbers: dict[str, int] = {}
    groups = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    firsts = part.take(np.unique(groups, return_index=True)[1])
    if part.values.ndim == 1:  # labels and annotations may say the same thing twice
        kept = firsts.values[groups]
        agree = (kept == part.values) | (unknown_entries(kept) & unknown_entries(part.values))
        if how == "first" or agree.all():
            return firsts
    has_mean = part.values.dtype != object and (part.values.ndim > 1 or part.is_spare)
    if how == "refuse" or (how == "mean" and not has_mean):
        choices = ["first", "mean"] if has_mean else ["first"]
        raise InputError(
            f"{part.name!r} has the ID {ids[keys.index(repeated[0])]!r:.60} repeated "
            f"{repeated[1]} times. Keep one row per sample, or set "
            f"repeated_ids={part.file}={' or '.join(choices)}. If "
            "these are not the sample IDs, set id_column or samples_in.",
            suggest=["repeated_ids", "id_column", "samples_in"],
            file=part.file,
            values={"repeated_ids": choices},
        )
    reading.notes.append(f"Of the rows of {part.name!r} that share an ID, the {how} was taken.")
    return firsts if how == "first" else replace(firsts, values=group_means(part.values, groups))
