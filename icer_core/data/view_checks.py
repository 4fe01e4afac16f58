"""What is wrong with a view's observed rows, or needs a look. Masked rows are never seen here."""

from itertools import compress

import numpy as np

from icer_core.data import names
from icer_core.data.alignment import first_repeated
from icer_core.data.dataset import Matrix, stored_values
from icer_core.data.parts import Part, quoted
from icer_core.data.rows import blank_rows, zero_rows
from icer_core.errors import InputError


def check_view(view: Part, rows: np.ndarray, observed: Matrix, has_mask: bool) -> list[str]:
    """The warnings about ``observed``, which holds these ``rows`` of the view."""
    name, warnings = view.name, []
    if n_empty := _count_empty_cells(view, rows, observed):
        if view.categories is not None:  # a gap in a column of categories is in each level
            columns = {(f or "").partition("=")[0]: j for j, f in enumerate(view.features or [])}
            n_empty = int(np.isnan(observed[:, [*columns.values()]]).sum())
        warnings.append(
            f"View {name!r} has {n_empty} empty cells in observed rows. They count as gaps."
        )
    if view.features and (repeated := first_repeated(view.features)):
        warnings.append(
            f"View {name!r} has {repeated[1]} features named {repeated[0]!r:.60}. All were kept, "
            "but results cannot tell them apart by name."
        )
    if view.features and view.default_ids and names.SAMPLE_ID.fullmatch(view.features[0]):
        warnings.append(
            f"The column {view.features[0]!r} of view {name!r} was read as a feature. If it "
            "holds the sample IDs, make it the index."
        )
    if not has_mask and (n_zero := _count_odd_zero_rows(observed)):
        warnings.append(
            f"View {name!r} has {n_zero} all-zero rows, which were read as data. If they stand "
            "for missing samples, give a mask or write them as NaN."
        )
    return warnings


def _count_odd_zero_rows(observed: Matrix) -> int:
    """Where many rows have only a few entries, as with mutations, many have none by chance."""
    if (n_zero := int(zero_rows(observed).sum())) < max(3, observed.shape[0] / 20):
        return 0
    entries = (observed != 0).sum(axis=1)
    n_nearly_zero = ((entries > 0) & (entries <= min(3, observed.shape[1] / 2))).sum()
    return n_zero if n_zero > 2 * n_nearly_zero else 0


def about_unlinked_views(view_names: list[str], mask: np.ndarray) -> list[str]:
    """A warning if the views fall into groups that no sample links, even by way of other views."""
    held = mask.any(axis=0)
    if not held.any() or mask[:, held].all(axis=1).any():
        return []
    linked = np.arange(len(view_names)) == held.argmax()
    while ((reached := mask[mask[:, linked].any(axis=1)].any(axis=0)) != linked).any():
        linked = reached
    if not (apart := held & ~linked).any():
        return []
    return [
        f"The views {quoted(compress(view_names, linked))} share no sample with "
        f"{quoted(compress(view_names, apart))}, so nothing shows which of their clusters belong "
        "together. Check that they are of one study and write their IDs alike, or fit them apart."
    ]


def _count_empty_cells(view: Part, rows: np.ndarray, observed: Matrix) -> int:
    """Also refuse infinite values, and observed rows that are empty."""
    values = stored_values(observed)
    flat = values.reshape(-1)
    with np.errstate(all="ignore"):  # one quick pass: any NaN or inf shows in the sum of squares
        if view.values.dtype.kind != "f" or np.isfinite(flat @ flat):
            return 0

    def row(i: int) -> str:
        r = rows[i]
        return f"row {r} (counted from 0)" if view.ids is None else f"{view.ids[r]!r:.60}"

    if np.isinf(values).any():
        i, j = (found[0] for found in (abs(observed) == np.inf).nonzero())
        column = j if view.features is None else view.features[j]
        raise InputError(
            f"View {view.name!r} has a value that is infinite or beyond float32's 3.4e38, in "
            f"column {column!s:.60} of {row(i)}. Rescale it, or replace it with NaN."
        )
    if (blank := blank_rows(observed)).any():
        raise InputError(
            f"The mask marks {row(int(blank.argmax()))} of view {view.name!r} as observed, but "
            "that row is all NaN. Set the mask to 0 there, since 1 means observed, or leave the "
            "mask out."
        )
    return int(np.count_nonzero(np.isnan(values)))
