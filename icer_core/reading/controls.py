"""The control features of spatial assays, which measure the instrument's noise and no cell."""

from icer_core.data import names
from icer_core.data.parts import Part
from icer_core.reading.context import Parts, Reading

ALL_CONTROLS = "controls"  # what the option keep calls them together
_REASON = f"It is a control, which measures noise; keep={ALL_CONTROLS} keeps them all."


def set_aside_controls(found: Parts, reading: Reading) -> None:
    """Take out the views that are a type of control, and the features that are named as one."""
    # Beside a positive one, negative is an ion mode or a questionnaire's scale.
    has_positive = any(
        name[:8].lower() == "positive"
        for view in found.views
        for name in (view.name, *(view.features or []))
    )
    views = []
    for view in found.views:
        if not (aside := _aside(view, has_positive, reading.of(*view.source))):
            views.append(view)
            continue
        features = list(enumerate(view.features or []))
        found.controls.append(view.take_features([j for j, name in features if name in aside]))
        if kept := [j for j, name in features if name not in aside]:
            views.append(view.take_features(kept))
    found.views[:] = views


def _aside(view: Part, has_positive: bool, reading: Reading) -> set[str]:
    """The view's controls, unless the user or the model wants them."""

    def is_control(name: str) -> bool:
        is_negative = not has_positive and names.NEGATIVE_PROBE.fullmatch(name)
        return bool(is_negative or names.CONTROL_FEATURE.fullmatch(name))

    features, options = view.features or [], reading.options
    is_control_type = names.CONTROL_TYPE.fullmatch(view.name) or (
        view.part_of and is_control(view.name)
    )
    controls = features if is_control_type else list(filter(is_control, features))
    if not controls:
        return set()
    reading.register_names(ALL_CONTROLS, *controls)
    is_asked_for = view.name in options.views and len(controls) == len(features)
    if is_asked_for or ALL_CONTROLS in options.keep or view.name in options.keep:
        return set()
    needed = reading.needed_by_model(view.name, controls)
    if not is_control_type:
        return reading.set_aside((name for name in controls if name not in needed), None, _REASON)
    if needed:
        return set()
    reading.set_aside([view.name], None, _REASON)
    return set(controls)
