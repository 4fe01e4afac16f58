"""Survival times and events become annotations, however they lay in their file."""

from dataclasses import replace

import numpy as np

from icer_core.data import names
from icer_core.data.inspection import Axis
from icer_core.data.outcomes import (
    SET_ASIDE_AS_OUTCOME,
    count_values,
    numbered_features,
    outcome_features,
)
from icer_core.data.parts import Part
from icer_core.reading.context import Parts, Reading

NARROW = 10  # a table of outcomes has a few endpoints; with more columns it may be an assay


def set_aside_outcomes(found: Parts, reading: Reading) -> None:
    """For the views of arrays, long tables and tables with their samples in columns.

    ``tables/outcomes.py`` sees to the other tables, whose events may be words.
    """
    # A mask with a column for each says that they are all meant as views.
    masked = any(len(found.views) in mask.values.shape for mask in found.masks)
    views = (_without_outcomes(v, masked, found, reading.of(*v.source)) for v in found.views)
    found.views[:] = [view for view in views if view is not None]


def aside_from_view(
    view: str, columns: list[str], n_columns: int, axis: Axis | None, reading: Reading
) -> set[str]:
    """Those of a view's outcome ``columns`` that neither the user nor the model wants in it."""
    options = reading.options
    is_asked_for = view in options.views or options.view_kinds == "mixed"
    reading.register_names(*columns)
    if view in options.keep or (is_asked_for and len(columns) == n_columns):
        return set()
    needed = reading.needed_by_model(view, columns)
    unneeded = (name for name in columns if name not in needed)
    return reading.set_aside(unneeded, axis, SET_ASIDE_AS_OUTCOME)


def _without_outcomes(view: Part, masked: bool, found: Parts, reading: Reading) -> Part | None:
    width = view.values.shape[1]
    outcomes = list(range(width)) if _is_unnamed_outcome(view) else outcome_features(view)
    if not outcomes or (masked and len(outcomes) == width):
        return view
    features = view.features or numbered_features(view.name, width)
    axis: Axis | None = view.axis and ("columns" if view.axis == "rows" else "rows")
    aside = aside_from_view(view.name, [features[j] for j in outcomes], width, axis, reading)
    if not aside:
        return view
    for j in (j for j in outcomes if features[j] in aside):
        values = view.values[:, j]
        if not any(isinstance(cell, str) for cell in values.tolist()):
            values = values.astype(float)
        found.annotations.append(
            replace(view, name=features[j], values=values, features=None, is_spare=True)
        )
    kept = [j for j, name in enumerate(features) if name not in aside]
    return view.take_features(kept) if kept else None


def _is_unnamed_outcome(view: Part) -> bool:
    """A matrix such as survival, whose few columns have no names but include an event's flag."""
    width = view.values.shape[1]
    if view.features or width > NARROW or not names.OUTCOME_TABLE.fullmatch(view.name):
        return False
    is_dense = isinstance(view.values, np.ndarray)
    return is_dense and any(count_values(view.values, j) == 2 for j in range(width))
