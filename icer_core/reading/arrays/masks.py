"""Which array is the mask."""

import re

import numpy as np

from icer_core.data import names
from icer_core.data.parts import Part, quoted
from icer_core.data.rows import blank_rows, zero_rows
from icer_core.data.validation import MAX_VIEWS
from icer_core.errors import InputError
from icer_core.options import NONE
from icer_core.reading.arrays.variables import Variable
from icer_core.reading.context import Reading
from icer_core.reading.masks import orient_mask, overruled_by_nan


def is_mask(variable: Variable) -> bool:
    """Whether it has a mask's name, and, unless that name is plain mask, a mask's values."""
    if variable.base_name == "mask" and not variable.cell:
        return True
    if not names.MASK.fullmatch(variable.base_name) or not 0 < len(variable.shape) <= 3:
        return False
    narrow = variable.is_vector or 0 < min(variable.shape) <= MAX_VIEWS
    return narrow and variable.value.size > 1 and variable.is_binary()


def looks_like_mask(variable: Variable, views: list[Variable], reading: Reading) -> bool:
    """Whether it holds a 0 or a 1 for each sample and view, under some other name."""
    options = variable.options(reading)
    if options.role or variable.is_in([*options.views, *options.ignore]) or not variable.is_matrix:
        return False
    in_their_cell = variable.cell and any(view.cell == variable.cell for view in views)
    named_as_view = in_their_cell or names.VIEW.fullmatch(variable.name)
    if named_as_view or len(views) not in variable.shape:
        return False
    n_samples = variable.shape[variable.shape[0] == len(views)]
    return all(n_samples in view.shape for view in views) and variable.is_binary()


def confirm_mask(variable: Variable, views: list[Part], has_mask: bool, reading: Reading) -> bool:
    """Whether to take it as the mask: only if it marks rows that hold nothing anyway."""
    name = variable.base_name
    if has_mask or variable.options(reading).mask_from == NONE:
        reading.notes.append(f"{name!r} was ignored: it looks like a mask, but is not the mask.")
        return False
    marks = _by_sample(variable.dense(), len(views)) == 1
    blank = np.column_stack([blank_rows(view.values) for view in views])
    if blank.any():
        agrees = np.array_equal(marks, ~blank)
        (reading.notes if agrees else reading.warnings).append(overruled_by_nan(name))
        return False
    zero = np.column_stack([zero_rows(view.values) for view in views])
    if marks.shape == zero.shape and zero.any() and (zero[~marks].all() or zero[marks].all()):
        return True
    raise InputError(
        f"{name!r} looks like a mask: it holds a 0 or a 1 for each sample and view. If it is, set "
        f"mask_from={name}. Otherwise name it in ignore, or with the other views in views.",
        suggest=["mask_from", "ignore", "views"],
    )


def mask_part(masks: list[Variable], n_views: int, kept: list[int], reading: Reading) -> Part:
    """The mask's columns for the views ``kept`` of the ``n_views`` that the array files hold."""
    masks = [mask for mask in masks if mask.base_name == "mask"] or masks
    first, features = masks[0], None
    if len(masks) > 1 and all(mask.is_vector and mask.shape == first.shape for mask in masks):
        values = np.column_stack([mask.dense().ravel() for mask in masks])
        features = [re.sub("(?i)[_.]?mask[_.]?", "", mask.name) for mask in masks]
    else:
        values = _first_of(masks, n_views, reading)
    if values.ndim == 1 and n_views == 1:
        values = values[:, None]
    if values.ndim == 2 and n_views in values.shape and len(kept) < n_views and not features:
        values = _by_sample(values, n_views)[:, kept]
    mask = Part(first.base_name, values, features=features, source=first.file.aliases)
    return orient_mask(mask, len(kept), reading)


def _first_of(masks: list[Variable], n_views: int, reading: Reading) -> np.ndarray:
    """Benchmarks come with several draws of the mask, in a cell array or a stack."""
    if len(base_names := dict.fromkeys((mask.base_name, mask.file.name) for mask in masks)) > 1:
        raise InputError(
            f"There are several masks: {quoted(f'{name} in {file}' for name, file in base_names)}. "
            "Set mask_from to one of them, or give only one of the files.",
            suggest=["mask_from"],
        )
    values = np.atleast_1d(masks[0].dense())
    n_masks, remedy = len(masks), f"Set mask_from to another, such as {masks[-1].name}."
    if values.ndim == 3:
        axis = 2 if masks[0].from_matlab or values.shape[2] != n_views else 0
        n_masks, remedy = values.shape[axis], "To use another, save it alone."
        values = values.take(0, axis)
    if n_masks > 1:
        reading.warnings.append(
            f"{masks[0].base_name!r} holds {n_masks} masks, and the first was used. {remedy}"
        )
    return values


def _by_sample(mask: np.ndarray, n_views: int) -> np.ndarray:
    return mask if mask.shape[1] == n_views else mask.T
