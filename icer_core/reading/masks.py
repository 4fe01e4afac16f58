"""Which way a mask lies, and whether its 1 means observed. It may be an array or a table."""

from collections.abc import Iterator, Sequence

import numpy as np

from icer_core.data import names
from icer_core.data.alignment import Placed
from icer_core.data.parts import Part, quoted
from icer_core.data.rows import blank_rows, zero_rows
from icer_core.data.validation import MAX_VIEWS, in_view_order
from icer_core.errors import InputError
from icer_core.reading.context import Reading
from icer_core.reading.plan import certain
from icer_core.reports.plans import Decision


def the_mask(masks: list[Part], views: Sequence[Part], reading: Reading) -> list[Part]:
    """The one mask or none, with a row per sample and its columns in the order of the views."""
    if len(masks) > 1:
        raise InputError(
            f"There are several masks: {quoted(mask.name for mask in masks)}. Set mask_from.",
            suggest=["mask_from"],
            values={"mask_from": [mask.name for mask in masks]},
        )
    return [in_view_order(orient_mask(mask, len(views), reading), views) for mask in masks]


def orient_mask(mask: Part, n_views: int, reading: Reading) -> Part:
    if mask.values.ndim != 2 or mask.values.shape[0] != n_views or mask.values.shape[1] == n_views:
        return mask
    reading.note_transposed(f"The mask {mask.name!r}")
    return Part(mask.name, mask.values.T, mask.features, mask.ids, source=mask.source)


def interpret_mask(
    name: str, mask: np.ndarray, views: Sequence[Placed], reading: Reading
) -> np.ndarray | None:
    """The mask with 1 for observed, or None where NaN rows overrule it.

    Only rows that the mask calls observed are looked at, so masked rows affect nothing.
    """
    meaning = reading.decide("mask_means", lambda: _meaning(name, mask, views), among=())
    mask = ~mask if meaning == "missing" else mask
    has_blank = any(
        blank_rows(view.values)[marked].any() for view, marked in _marked_rows(mask, views)
    )
    if has_blank and name != "mask" and not reading.options.mask_from:
        reading.warnings.append(overruled_by_nan(name))
        return None
    view_names = [view.name for view, _ in views]
    standard = name == "mask" and all(map(names.STANDARD_VIEW.fullmatch, view_names))
    if meaning == "missing" or not standard:
        reading.notes.append(
            f"{name!r} was taken as the mask of {quoted(view_names, MAX_VIEWS)}, in that order, "
            f"with 1 for {meaning}."
        )
    return mask


def _marked_rows(mask: np.ndarray, views: Sequence[Placed]) -> Iterator[tuple[Part, np.ndarray]]:
    for v, (view, samples) in enumerate(views):
        yield view, mask[:, v] if samples is None else mask[samples, v]


def _meaning(name: str, mask: np.ndarray, views: Sequence[Placed]) -> Decision:
    n_views = mask.sum(axis=1)
    n_without = int((n_views == 0).sum())
    n_filled = sum(
        int((marked & ~blank_rows(view.values) & ~zero_rows(view.values)).sum())
        for view, marked in _marked_rows(mask, views)
    )
    if not mask.any():
        sign = "it is all 0"
    elif 10 * n_filled <= n_views.sum() and not mask.all():
        sign = "the rows that it marks with 1 are empty or all zero"
    elif n_without >= max(5, len(mask) / 20) and n_views.max() < mask.shape[1]:
        sign = f"{n_without} samples would have no view, and none would have all"
    elif names.MISSING.fullmatch(name) and (n_without or mask.mean() < 0.5):
        sign = "its name says so"
    else:
        return certain("observed", "The rows that the mask marks with 1 hold the data.")
    raise InputError(
        f"In the mask {name!r}, 1 seems to mean missing: {sign}. Set mask_means=missing if it "
        "does, or mask_means=observed if it does not.",
        suggest=["mask_means"],
    )


def overruled_by_nan(name: str) -> str:
    return (
        f"{name!r} looks like a mask, but was ignored: the views mark their missing samples with "
        f"NaN. Set mask_from={name} to use it."
    )
