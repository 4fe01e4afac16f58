"""Whether arrays without IDs have their samples in rows or in columns."""

import numpy as np
from scipy import sparse

from icer_core.data import names
from icer_core.data.inspection import Axis
from icer_core.data.parts import quoted
from icer_core.data.rows import blank_rows
from icer_core.errors import InputError
from icer_core.reading.arrays.variables import Variable
from icer_core.reading.context import Reading


def sample_axes(
    named: list[tuple[str, Variable]], hints: list[set[int]], reading: Reading
) -> list[Axis]:
    """Each of ``hints`` holds the numbers of samples that the labels, IDs or mask allow."""
    views = [view for _, view in named]
    given = [reading.of(name, *v.names, *v.file.aliases).options.samples_in for name, v in named]
    allowed = [
        {view.shape[axis == "columns"]} if axis else set(view.shape)
        for view, axis in zip(views, given, strict=True)
    ]
    sizes = set.intersection(*allowed)
    if any(views[0].shape[0] in hint and not sizes & hint for hint in hints):
        sizes = set()  # the first view agrees with the hint, so another is at fault
    confirmed = any(given) or any(sizes & hint for hint in hints)
    for hint in hints:
        sizes = sizes & hint or sizes
    if not confirmed and all(names.STANDARD_VIEW.fullmatch(view.name) for view in views):
        sizes &= {views[0].shape[0]}
        confirmed = True
    if not sizes:
        raise _mismatch(views, given, hints)
    n_samples = sizes.pop() if len(sizes) == 1 else _choose(views, reading)

    axes = [
        axis or (None if len(set(view.shape)) == 1 else _axis(view, n_samples))
        for view, axis in zip(views, given, strict=True)
    ]
    if not confirmed and "columns" in axes and all(n_samples < max(view.shape) for view in views):
        reading.warnings.append(
            f"The views have only the size {n_samples} in common, so that was taken for the number "
            "of samples. If it is the number of features, set samples_in=rows."
        )
    layout = {axis for axis in axes if axis}
    return [axis or _axis_of_square(view, layout) for view, axis in zip(views, axes, strict=True)]


def _axis(view: Variable, n_samples: int) -> Axis:
    return "rows" if view.shape[0] == n_samples else "columns"


def _choose(views: list[Variable], reading: Reading) -> int:
    """The number of samples where both sizes fit every view."""
    n_rows, n_columns = views[0].shape
    if 1 in (n_rows, n_columns) and views[0].from_matlab:
        return n_rows * n_columns
    fits = (
        f"{quoted(view.name for view in views)} could hold {n_rows} samples with {n_columns} "
        f"features, or {n_columns} samples with {n_rows}"
    )
    if any(view.shape != views[0].shape for view in views):
        raise InputError(
            f"{fits}. Set samples_in for one of them, as {views[0].name}=rows.",
            suggest=["samples_in"],
        )
    nan_rows = any(blank_rows(view.value).any() for view in views)
    nan_columns = any(blank_rows(view.value.T).any() for view in views)
    if nan_rows != nan_columns:
        return n_rows if nan_rows else n_columns
    if n_rows < n_columns and views[0].from_matlab:
        raise InputError(f"{fits}. Set samples_in to rows or columns.", suggest=["samples_in"])
    (reading.warnings if n_rows < n_columns else reading.notes).append(
        f"{fits}. The rows were taken as samples; if that is wrong, set samples_in=columns."
    )
    return n_rows


def _axis_of_square(view: Variable, layout: set[Axis]) -> Axis:
    if len(layout) == 1:
        return next(iter(layout))
    matrix = view.value
    if names.STANDARD_VIEW.fullmatch(view.name):
        return "rows"
    if sparse.issparse(matrix):
        difference = abs(matrix.astype(float) - matrix.T.astype(float)).max()
        symmetric = difference <= 1e-6 * abs(matrix.astype(float)).max()
    else:
        symmetric = np.allclose(matrix, matrix.T, rtol=1e-5, atol=1e-12, equal_nan=True)
    if not symmetric:
        raise InputError(
            f"{view.name!r} is square, {matrix.shape[0]} by {matrix.shape[1]}, and neither "
            "symmetry nor the other views show where its samples lie. Set "
            f"samples_in={view.name}=rows or columns.",
            suggest=["samples_in"],
            file=view.name,
        )
    return "rows"


def _mismatch(views: list[Variable], given: list[Axis | None], hints: list[set[int]]) -> InputError:
    first = views[0]
    fits = [n for n in first.shape if any(n in hint for hint in hints)]
    axis = given[0] or (_axis(first, fits[0]) if fits else "rows")
    k = axis == "columns"
    odd = next((v for v in views if first.shape[k] not in v.shape), None)
    odd = odd or next((v for v in views if v.shape[k] != first.shape[k]), views[-1])
    return InputError(
        f"View {odd.name!r} has {odd.shape[k]} {axis}, but view {first.name!r} has "
        f"{first.shape[k]}: their shapes are {odd.shape} and {first.shape}. Give every view all "
        "the samples in one order, and mark missing ones in the mask or with NaN. Or name what is "
        "not a view in ignore, or set samples_in.",
        suggest=["ignore", "samples_in"],
    )
