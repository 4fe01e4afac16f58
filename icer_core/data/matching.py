"""New samples, arranged like the data that a model was fitted to."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from icer_core.data.dataset import Dataset, Levels, Matrix
from icer_core.data.parts import quoted
from icer_core.errors import InputError


@dataclass(frozen=True, eq=False)
class Layout:
    """What a model knows of the data set that it was fitted to, under the names of ``Dataset``."""

    view_names: list[str]
    widths: list[int]
    feature_names: list[list[str] | None] | None
    levels: Levels
    batch_from: str | None
    read_with: dict[str, Any]


def match_views(dataset: Dataset, by_position: bool, fitted: Layout) -> Dataset:
    """``dataset`` with the model's views in the model's order, and a view that it lacks as missing.

    Views go by name, or by position if they came as a list. A view under another name, as
    from another file, is known by its features. Features go by name where both sides have names.
    """
    names, widths, feature_names = fitted.view_names, fitted.widths, fitted.feature_names
    given = dataset.view_names
    if by_position:
        if len(given) != len(names):
            raise InputError(
                f"Got a list of {len(given)} views, but the model has {len(names)}. Give all in "
                f"order, or a dict with some of {quoted(names, 8)}."
            )
        given = names
    known_features = feature_names or [None] * len(names)
    given_features = dataset.feature_names or [None] * len(given)
    features = {name: set(f) for name, f in zip(names, known_features, strict=True) if f}
    _refuse_transposed(dataset, features)
    given = _recognise(given, given_features, names, features)
    observed: list[Matrix] = [np.empty((0, width), np.float32) for width in widths]
    mask = np.zeros((dataset.n_samples, len(names)), bool)
    for source, name in enumerate(given):
        v = names.index(name)
        mask[:, v] = dataset.mask[:, source]
        observed[v] = _match_features(
            name, dataset.observed[source], given_features[source], known_features[v], widths[v]
        )
    return replace(
        dataset, view_names=names, observed=observed, mask=mask, feature_names=feature_names
    )


def _refuse_transposed(dataset: Dataset, features: dict[str, set[str]]) -> None:
    ids = set(dataset.sample_ids or [])
    given = {feature for names in dataset.feature_names or [] for feature in names or []}
    for view, known in features.items():
        if known <= ids and not known & given:
            raise InputError(
                f"The features of view {view!r} were read as sample IDs. Put the samples in rows, "
                "or for a file set samples_in to columns.",
                suggest=["samples_in"],
            )


def _recognise(
    given: list[str],
    given_features: list[list[str] | None],
    names: list[str],
    features: dict[str, set[str]],
) -> list[str]:
    """The model's name for each given view."""
    recognised: list[str] = []
    for name, own in zip(given, given_features, strict=True):
        # Most of its features suffice, so that the message can name those that are lacking.
        alike = [
            view
            for view, known in features.items()
            if view not in (*given, *recognised) and len(known & {*(own or [])}) > len(known) / 2
        ]
        if name not in names and len(alike) != 1:
            raise InputError(
                f"The model has no view {name!r}. Its views are {quoted(names, 8)}: give the "
                "view, or its file, one of those names."
            )
        recognised.append(name if name in names else alike[0])
    return recognised


def _match_features(
    view: str, rows: Matrix, given: list[str] | None, known: list[str] | None, width: int
) -> Matrix:
    if known is None and given and sorted(given) == sorted(numbers := [*map(str, range(width))]):
        known = numbers  # a data frame's own 0, 1, 2, ..., in another order
    if given is None or known is None or given == known:
        if rows.shape[1] != width:
            raise InputError(
                f"View {view!r} has {rows.shape[1]} features, but the model was fitted to {width}. "
                "Give the same features in the same order."
            )
        return rows
    columns = {name: column for column, name in enumerate(given)}
    if lacking := [name for name in known if name not in columns]:
        raise InputError(
            f"View {view!r} lacks {len(lacking)} of the model's features: {quoted(lacking, 8)}. "
            "Add them, as empty columns if they were not measured."
        )
    if len(columns) < len(given) or len(set(known)) < len(known):
        raise InputError(
            f"View {view!r} repeats feature names, so they cannot be matched. Give the same "
            "features in the same order as in the fit."
        )
    return rows[:, [columns[name] for name in known]]
