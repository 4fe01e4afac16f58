"""What is taken from a view of any format: controls, outcomes, and whatever a plan sets aside.

Controls measure an instrument's noise and no cell. Clusters that are made of an outcome differ in
it, whatever it is, so survival times and events become annotations.
"""

from dataclasses import replace

import numpy as np

from icer_core.data import names
from icer_core.data.outcomes import (
    SET_ASIDE_AS_OUTCOME,
    count_values,
    numbered_features,
    outcome_features,
)
from icer_core.data.parts import Part
from icer_core.reading.context import Parts, Reading
from icer_core.reports.plans import Axis

ALL_CONTROLS = "controls"  # what the option keep calls them together
NARROW = 10  # a table of outcomes has a few endpoints; with more columns it may be an assay
AS_PLANNED = "The plan says so."
_CONTROL = f"It is a control, which measures noise; keep={ALL_CONTROLS} keeps them all."


def set_aside_features(found: Parts, reading: Reading) -> None:
    """From the views of ``found``, in place. One that has nothing left goes."""
    # Beside a positive one, negative is an ion mode or a questionnaire's scale.
    has_positive = any(
        name[:8].lower() == "positive"
        for view in found.views
        for name in (view.name, *(view.features or []))
    )
    # A mask with a column for each says that they are all meant as views.
    is_masked = any(len(found.views) in mask.values.shape for mask in found.masks)
    views = []
    for view in found.views:
        own, planned = reading.of(*view.source), reading.at(view)
        view = _without_controls(view, has_positive, planned.asks_for(view.name), own)
        view = _without_outcomes(view, is_masked, planned.asks_for(view.name), found, own)
        view = _as_planned(view, found, planned)
        if view.values.shape[1]:
            views.append(view)
    found.views[:] = views


def outcomes_aside(
    view: str, columns: list[str], is_all: bool, axis: Axis | None, reading: Reading
) -> set[str]:
    """Those of a view's outcome ``columns`` that neither the user nor the model wants in it."""
    reading.register_names(*columns)
    is_asked_for = reading.asks_for(view) or reading.options.view_kinds == "mixed"
    if view in reading.options.keep or (is_asked_for and is_all):
        return set()
    return reading.set_aside(reading.unexpected(columns, view), axis, SET_ASIDE_AS_OUTCOME)


def across(axis: Axis | None) -> Axis | None:
    return axis and ("columns" if axis == "rows" else "rows")


def _without_controls(view: Part, has_positive: bool, is_asked_for: bool, reading: Reading) -> Part:
    is_control = (names.CONTROL_FEATURE if has_positive else names.CONTROL_OR_NEGATIVE).fullmatch
    features = view.features or []
    is_type = names.CONTROL_TYPE.fullmatch(view.name) or (view.part_of and is_control(view.name))
    if not (controls := features if is_type else list(filter(is_control, features))):
        return view
    reading.register_names(ALL_CONTROLS, *controls)
    if reading.options.keep & {ALL_CONTROLS, view.name} or (is_asked_for and controls == features):
        return view
    unexpected = reading.unexpected(controls, view.name)
    if not is_type:
        return view.without_features(reading.set_aside(unexpected, None, _CONTROL))
    is_expected = reading.fitted and unexpected != controls
    if is_expected or not reading.set_aside([view.name], None, _CONTROL):
        return view
    return view.without_features(set(controls))


def _without_outcomes(
    view: Part, is_masked: bool, is_asked_for: bool, found: Parts, reading: Reading
) -> Part:
    """Those of a table with its samples in rows have gone already, as its events may be words."""
    width = view.values.shape[1]
    outcomes = list(range(width)) if _is_unnamed_outcome(view) else outcome_features(view)
    if not outcomes or (len(outcomes) == width and (is_masked or is_asked_for)):
        return view
    features = view.features or numbered_features(view.name, width)
    columns = [features[j] for j in outcomes]
    aside = outcomes_aside(view.name, columns, len(outcomes) == width, across(view.axis), reading)
    return found.split_off(replace(view, features=features), aside) if aside else view


def _is_unnamed_outcome(view: Part) -> bool:
    """A matrix such as survival, whose few columns have no names but include an event's flag."""
    width = view.values.shape[1]
    if view.features or width > NARROW or not names.OUTCOME_TABLE.fullmatch(view.name):
        return False
    is_dense = isinstance(view.values, np.ndarray)
    return is_dense and any(count_values(view.values, j) == 2 for j in range(width))


def _as_planned(view: Part, found: Parts, reading: Reading) -> Part:
    """Without the features and samples that a plan names, and that no rule has taken."""
    if not (planned := reading.options.aside):
        return view
    features = (name for name in view.features or [] if name in planned)
    view = found.split_off(view, reading.set_aside(features, across(view.axis), AS_PLANNED))
    ids = [] if view.default_ids else view.ids or []
    aside = reading.set_aside((name for name in ids if name in planned), view.axis, AS_PLANNED)
    return view.without_samples(aside)
