"""Which way a mask lies, and whether its 1 means observed. It may be an array or a table."""

from collections.abc import Sequence

import numpy as np

from icer_core.data import names
from icer_core.data.parts import Part, quoted
from icer_core.data.rows import blank_rows, zero_rows
from icer_core.data.validation import MAX_VIEWS
from icer_core.errors import InputError
from icer_core.reading.context import Reading


def orient_mask(mask: Part, n_views: int, reading: Reading) -> Part:
    if mask.values.ndim != 2 or mask.values.shape[0] != n_views or mask.values.shape[1] == n_views:
        return mask
    reading.note_transposed(f"The mask {mask.name!r}")
    return Part(mask.name, mask.values.T, mask.features, mask.ids, source=mask.source)


def interpret_mask(
    name: str,
    mask: np.ndarray,
    views: Sequence[Part],
    positions: Sequence[np.ndarray | None],
    reading: Reading,
) -> np.ndarray | None:
    """The mask with 1 for observed, or None where NaN rows overrule it.

    Only rows that the mask calls observed are looked at, so masked rows affect nothing.
    """
    meaning = reading.options.mask_means
    mask = ~mask if meaning == "missing" else mask
    n_blank = n_empty = 0
    for v, (view, samples) in enumerate(zip(views, positions, strict=True)):
        marked = mask[:, v] if samples is None else mask[samples, v]
        absent = int(mask[:, v].sum() - marked.sum())
        blank = int(blank_rows(view.values)[marked].sum())
        n_blank += blank
        n_empty += absent + blank + int(zero_rows(view.values)[marked].sum())
    if meaning == "auto" and (cause := _sign_of_inversion(name, mask, n_empty)):
        raise InputError(
            f"In the mask {name!r}, 1 seems to mean missing: {cause}. Set mask_means=missing if it "
            "does, or mask_means=observed if it does not.",
            suggest=["mask_means"],
        )
    if n_blank and name != "mask" and not reading.options.mask_from:
        reading.warnings.append(overruled_by_nan(name))
        return None
    standard = name == "mask" and all(names.STANDARD_VIEW.fullmatch(v.name) for v in views)
    if meaning == "missing" or not standard:
        reading.notes.append(
            f"{name!r} was taken as the mask of {quoted((v.name for v in views), MAX_VIEWS)}, in "
            f"that order, with 1 for {'missing' if meaning == 'missing' else 'observed'}."
        )
    return mask


def _sign_of_inversion(name: str, mask: np.ndarray, n_empty: int) -> str | None:
    n_views = mask.sum(axis=1)
    if not mask.any():
        return "it is all 0"
    if n_empty >= 0.9 * n_views.sum() and not mask.all():
        return "the rows that it marks with 1 are empty or all zero"
    n_without = int((n_views == 0).sum())
    if n_without >= max(5, len(mask) / 20) and n_views.max() < mask.shape[1]:
        return f"{n_without} samples would have no view, and none would have all"
    if names.MISSING.fullmatch(name) and (n_without or mask.mean() < 0.5):
        return "its name says so"
    return None


def overruled_by_nan(name: str) -> str:
    return (
        f"{name!r} looks like a mask, but was ignored: the views mark their missing samples with "
        f"NaN. Set mask_from={name} to use it."
    )
