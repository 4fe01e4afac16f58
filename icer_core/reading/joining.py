"""What the files' parts need before they are joined: row numbers dropped, and no ID repeated."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icer_core.data.alignment import Joined, first_repeated, in_order_of, join, loose_keys
from icer_core.data.parts import Part, quoted
from icer_core.data.rows import group_means
from icer_core.data.vectors import unknown_entries
from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.plan import certain, given


def match_rows(parts: Sequence[Part], n_views: int, reading: Reading) -> Joined:
    """The first ``n_views`` parts are the views, which alone decide what samples there are."""
    ways = [_way(part, reading) for part in parts]
    way = reading.of().options.match_ids or (ways[0] if len(set(ways)) == 1 else "auto")
    parts = _without_row_numbers(parts, n_views) if way == "auto" else list(parts)
    if way != "position":
        parts = _with_ids_by_position(parts, ways, n_views)
    named = [view for view in parts[:n_views] if view.ids is not None]
    if way == "position" or not named:
        return _by_position(parts, n_views, way == "position", reading)
    if without_ids := [view for view in parts[:n_views] if view.ids is None]:
        raise InputError(
            f"View {named[0].name!r} has sample IDs, but "
            f"{quoted(view.name for view in without_ids)} has none. Give "
            "every table a column of IDs and name it in id_column, or set "
            f"match_ids={without_ids[0].file}=position if the rows are in the same order.",
            suggest=["id_column", "match_ids"],
            file=without_ids[0].file,
        )
    joined = join(
        parts,
        n_views,
        loosely=way == "loose",
        exact=[p for p, own in enumerate(ways) if own == "exact"],
        must_overlap=not reading.fitted,
        without_repeats=lambda part: _without_repeats(part, way == "loose", reading),
    )
    reading.warnings += joined.warnings
    return joined


def _way(part: Part, reading: Reading) -> str:
    own = reading.of(*part.source)
    reason = "Rows are joined on their IDs, and by position where no view has any."
    return str(own.decide("match_ids", lambda: certain("auto", reason), among=()))


def _with_ids_by_position(parts: list[Part], ways: list[str], n_views: int) -> list[Part]:
    """Parts that alone go by position take the IDs of the first view that has its own."""
    chosen = [part for part, way in zip(parts, ways, strict=True) if way == "position"]
    reference = next((v for v in parts[:n_views] if v.ids and v not in chosen), None)
    if reference is None:
        return [replace(part, ids=None) if part in chosen else part for part in parts]
    for part in chosen:
        if len(part) != len(reference):
            raise InputError(
                f"{part.name!r} has {len(part)} rows and {reference.name!r} has {len(reference)}, "
                "so they cannot be matched by position. Give both a column of IDs."
            )
    return [replace(p, ids=reference.ids, default_ids=False) if p in chosen else p for p in parts]


def _without_row_numbers(parts: Sequence[Part], n_views: int) -> list[Part]:
    """The 1, 2, 3 of R and pandas are IDs only beside IDs that are numbers too."""
    real = [p for p in parts if p.ids and not p.default_ids and p.ids[0].isdecimal()]
    views = parts[:n_views]
    if any(p in views for p in real) or (real and len(set(map(len, views))) == 1):
        return list(parts)
    return [replace(part, ids=None) if part.default_ids else part for part in parts]


def _by_position(parts: list[Part], n_views: int, is_asked: bool, reading: Reading) -> Joined:
    """The samples take the IDs of any part that has some."""
    parts = _without_empty_rows(parts, reading)
    joined = join([replace(part, ids=None) for part in parts], n_views)
    named = [p for p in parts if p.ids and not p.default_ids and len(p) == joined.n_samples]
    ids = named[0].ids if named else None
    if named and not is_asked:
        if any(part.ids != ids for part in named):
            raise InputError(
                f"{quoted(part.name for part in named)} list their sample IDs in different "
                "orders, and the views have none. Give the views a column of IDs, or set "
                "match_ids=position.",
                suggest=["match_ids"],
            )
        reading.warnings.append(in_order_of(parts[0], named[0]))
    elif len(parts) > 1 and any(part.features or part.ids for part in parts):
        reading.notes.append("Rows were matched by position, not by sample ID.")
    if ids and (repeated := first_repeated(ids)):
        reading.notes.append(f"The sample IDs were ignored, since {repeated[0]!r:.60} repeats.")
        ids = None
    return replace(joined, parts=parts, sample_ids=ids)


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


def _without_repeats(part: Part, loosely: bool, reading: Reading) -> Part:
    ids = part.ids or []
    keys = loose_keys(ids) if loosely else ids
    if not (repeated := first_repeated(keys)):
        return part
    own = reading.of(*part.source)
    how = own.record("repeated_ids", given(own.options.repeated_ids or "refuse"))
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
