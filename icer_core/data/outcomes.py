"""Columns that hold an outcome. Clusters that are made of one differ in it, whatever it is."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from icer_core.data import names
from icer_core.data.parts import Part, quoted

SET_ASIDE_AS_OUTCOME = "It holds an outcome, which is kept as annotations and not clustered."
_EVENT_LEVELS = 3  # censored, the event, and a competing event


def find_outcomes(
    columns: Sequence[str], count_levels: Callable[[int], int], table: str = ""
) -> list[int]:
    """The times and events among the columns. ``count_levels(j)`` counts a column's values.

    A plain name such as days or status counts only beside its partner, or in a ``table`` whose own
    name speaks of outcomes.
    """
    times, events = [], []
    for j, name in enumerate(columns):
        if name[-1:].isdigit():  # which spares most of a wide table the patterns
            continue
        if names.EVENT.fullmatch(name) and count_levels(j) <= _EVENT_LEVELS:
            events.append(j)
        elif names.TIME.fullmatch(name):
            times.append(j)
    found = sorted(times + events)
    if (times and events) or names.ABOUT_OUTCOMES.fullmatch(table):
        return found
    return [j for j in found if names.SURE_OUTCOME.fullmatch(columns[j])]


def outcome_features(view: Part) -> list[int]:
    """The view's features that are outcomes. A sparse view holds counts, and has none."""
    if not isinstance(view.values, np.ndarray):
        return []
    return find_outcomes(_columns(view.features), lambda j: count_values(view.values, j), view.name)


def numbered_features(view: str, width: int) -> list[str]:
    """What the columns of an outcome's matrix are called as annotations, if they have no names."""
    return [f"{view}_{j + 1}" for j in range(width)]


def count_values(values: np.ndarray, j: int) -> int:
    """The number of distinct values in a column of numbers or of cells, without its gaps."""
    return len({x for x in values[:, j].tolist() if x is not None and x == x})


def about_outcomes(view: Part) -> list[str]:
    """A warning if outcomes are among the features, as where the user gave them as a view."""
    if not (found := outcome_features(view)):
        return []
    columns = _columns(view.features)
    return [
        f"View {view.name!r} has the outcome {quoted(dict.fromkeys(columns[j] for j in found))} "
        "among its features. Clusters that are made of an outcome differ in it even if it is pure "
        "chance. To test survival, give it as annotations and not in a view."
    ]


def about_clustered(
    view_names: Sequence[str],
    feature_names: Sequence[Sequence[str] | None] | None,
    columns: Iterable[str],
) -> list[str]:
    """A warning for each view that has one of these survival ``columns`` as a feature."""
    warnings, wanted = [], list(dict.fromkeys(columns))
    for view, features in zip(view_names, feature_names or [], strict=False):
        held = {*(features or []), *_columns(features)}
        if shared := [column for column in wanted if column in held]:
            warnings.append(
                f"View {view!r} has {quoted(shared)} among its features. If the clusters were made "
                "with that view, they differ in survival even by pure chance, and the p-values and "
                "hazard ratios mean nothing. Fit again without these features."
            )
    return warnings


def _columns(features: Sequence[str] | None) -> list[str]:
    """The column that each feature came from. A mixed view's are named column=level."""
    return [name.partition("=")[0] for name in features or []]
