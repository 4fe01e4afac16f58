"""Whether arrays without IDs have their samples in rows or in columns."""

from typing import Any

import numpy as np
from scipy import sparse

from icer_core.data import names
from icer_core.data.parts import quoted
from icer_core.data.rows import blank_rows
from icer_core.errors import InputError
from icer_core.reading.arrays.variables import Variable
from icer_core.reading.context import Reading
from icer_core.reading.plan import certain, given, guess
from icer_core.reports.plans import Axis, Decision


def sample_axes(
    named: list[tuple[str, Variable]], hints: list[set[int]], reading: Reading
) -> list[Axis]:
    """Each of ``hints`` holds the numbers of samples that the labels, IDs or mask allow."""
    views, places = [view for _, view in named], [view.at(reading, name) for name, view in named]
    settled = [
        own.options.samples_in or _axis_of_fit(name, view, own)
        for (name, view), own in zip(named, places, strict=True)
    ]
    count = _count_samples(views, settled, hints)
    axes = [
        axis or (None if len(set(view.shape)) == 1 else _axis(view, count["value"]))
        for view, axis in zip(views, settled, strict=True)
    ]
    layout = {axis for axis in axes if axis}
    decisions = [
        count | {"value": axis} if axis else _axis_of_square(view, layout)
        for view, axis in zip(views, axes, strict=True)
    ]
    return [
        own.record("samples_in", given(own.options.samples_in) if own.options.samples_in else found)
        for own, found in zip(places, decisions, strict=True)
    ]


def _axis_of_fit(name: str, view: Variable, reading: Reading) -> Axis | None:
    """As the model's own lay, if the features then are as many as it has."""
    fitted, earlier = reading.fitted, reading.as_in_fit("samples_in")
    name = reading.options.view or name
    if not fitted or not earlier or name not in fitted.view_names:
        return None
    axis: Axis = "rows" if earlier["value"] == "rows" else "columns"
    width = view.shape[1] if axis == "rows" else view.shape[0]
    return axis if width == fitted.widths[fitted.view_names.index(name)] else None


def _count_samples(views: list[Variable], settled: list[Axis | None], hints: list[set[int]]) -> Any:
    """The decision on their number, which is a size that every view has."""
    allowed = [
        {view.shape[axis == "columns"]} if axis else set(view.shape)
        for view, axis in zip(views, settled, strict=True)
    ]
    sizes, n_rows = set.intersection(*allowed), views[0].shape[0]
    if any(n_rows in hint and not sizes & hint for hint in hints):
        sizes = set()  # the first view agrees with the hint, so another is at fault
    is_confirmed = any(settled) or any(sizes & hint for hint in hints)
    for hint in hints:
        sizes = sizes & hint or sizes
    if not is_confirmed and all(names.STANDARD_VIEW.fullmatch(view.name) for view in views):
        sizes, is_confirmed = sizes & {n_rows}, True
    if not sizes:
        raise _mismatch(views, settled, hints)
    if len(sizes) > 1:
        return _choose(views)
    [size] = sizes
    is_turned = any(view.shape[0] != size for view in views)
    if is_confirmed or not is_turned or any(size == max(view.shape) for view in views):
        return certain(size, f"There are {size:,} samples, which is a size that all arrays have.")
    return guess(
        size,
        f"The views have only the size {size} in common, so that was taken for the number of "
        "samples. If it is the number of features, set samples_in=rows.",
    )


def _axis(view: Variable, n_samples: int) -> Axis:
    return "rows" if view.shape[0] == n_samples else "columns"


def _choose(views: list[Variable]) -> Decision:
    """The number of samples where both sizes fit every view."""
    n_rows, n_columns = views[0].shape
    if 1 in (n_rows, n_columns) and views[0].from_matlab:
        return certain(n_rows * n_columns, "A vector has a value per sample.")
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
        return certain(n_rows if nan_rows else n_columns, "What is all NaN is a missing sample.")
    if n_rows > n_columns:
        return certain(n_rows, "Samples are in rows by custom, and there are more rows.")
    if views[0].from_matlab:
        raise InputError(f"{fits}. Set samples_in to rows or columns.", suggest=["samples_in"])
    remedy = "if that is wrong, set samples_in=columns"
    return guess(n_rows, f"{fits}. The rows were taken as samples; {remedy}.")


def _axis_of_square(view: Variable, layout: set[Axis]) -> Decision:
    if len(layout) == 1:
        return certain(next(iter(layout)), "It is square, and the other views lie so.")
    matrix = view.value
    if names.STANDARD_VIEW.fullmatch(view.name):
        return certain("rows", "A matrix of this name has its samples in rows.")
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
    return certain("rows", "It is symmetric.")


def _mismatch(
    views: list[Variable], settled: list[Axis | None], hints: list[set[int]]
) -> InputError:
    first = views[0]
    fits = [n for n in first.shape if any(n in hint for hint in hints)]
    axis = settled[0] or (_axis(first, fits[0]) if fits else "rows")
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
