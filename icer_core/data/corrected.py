"""The columns that a fit corrects for, wherever the user put them: they end up as annotations."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from icer_core.data import mixed
from icer_core.data.dataset import Annotation, Dataset
from icer_core.data.groups import annotation, column_names
from icer_core.data.parts import quoted
from icer_core.data.rows import blank_rows
from icer_core.errors import InputError
from icer_core.options import Columns


def with_corrections(
    dataset: Dataset,
    batch_from: Columns | None,
    covariates_from: Columns | None,
    kept: Container[str] = (),
) -> Dataset:
    """As the options of these names say. Without one, the data set keeps its own.

    ``kept`` has the columns of a model's views, for its new samples.
    """
    options = {
        "batch_from": batch_from or dataset.batch_from,
        "covariates_from": covariates_from or dataset.covariates_from,
    }
    known = columns_in(dataset) if any(options.values()) else ()
    batches, covariates = (column_names(given, known) for given in options.values())
    dataset = set_aside_corrected(dataset, [x for x in batches + covariates if x not in kept])
    for option, names in zip(options, (batches, covariates), strict=True):
        for name in names:
            annotation(dataset, option, name)
    return replace(dataset, batch_from=batches, covariates_from=covariates)


def set_aside_corrected(dataset: Dataset, names: list[str]) -> Dataset:
    """Those of these columns that lie in a view are moved to the annotations.

    As a feature, a plate or an age would bring back the effect that is removed.
    """
    given = set(dataset.annotations)
    for v in range(len(dataset.view_names)):
        if found := [x for x in dict.fromkeys(names) if x in mixed.view_columns(dataset, v)]:
            dataset = _annotated(dataset, v, [name for name in found if name not in given])
            dataset = _without(dataset, v, found)
    return dataset


def columns_in(dataset: Dataset) -> set[str]:
    """The names of the annotations and of the views' columns."""
    views = (mixed.view_columns(dataset, v) for v in range(len(dataset.view_names)))
    return set(dataset.annotations).union(*views)


def _places(dataset: Dataset, v: int, columns: list[str]) -> np.ndarray:
    """Which features of the view come from these columns."""
    levels = dataset.levels.get(dataset.view_names[v], {})
    own = {*columns, *(f"{name}={level}" for name in columns for level in levels.get(name, []))}
    return np.array([feature in own for feature in dataset.features(v)])


def _annotated(dataset: Dataset, v: int, columns: list[str]) -> Dataset:
    """A column that several views have is pieced together, since each may lack some samples."""
    if not columns:
        return dataset
    levels = dataset.levels.get(dataset.view_names[v], {})
    places = np.flatnonzero(_places(dataset, v, columns))
    features = [dataset.features(v)[j] for j in places]
    found: dict[str, Annotation] = {}
    for name, cells in mixed.decode(dataset.observed[v][:, places], features, levels).items():
        values = np.array(dataset.annotations.get(name, [None] * dataset.n_samples), object)
        known = [cell is not None for cell in cells]
        values[np.flatnonzero(dataset.mask[:, v])[known]] = np.array(cells, object)[known]
        is_text = any(isinstance(value, str) for value in values)
        found[name] = values.tolist() if is_text else values.astype(float)
    return replace(dataset, annotations=dataset.annotations | found)


def _without(dataset: Dataset, v: int, columns: list[str]) -> Dataset:
    view, others = dataset.view_names[v], np.flatnonzero(~_places(dataset, v, columns))
    if not len(others):
        raise InputError(
            f"View {view!r} holds only {quoted(columns)}, whose effect is to be removed. Give it "
            "as annotations, and not as a view."
        )
    observed, mask, levels = [*dataset.observed], dataset.mask.copy(), dict(dataset.levels)
    observed[v] = observed[v][:, others]
    if (blank := blank_rows(observed[v])).any():
        observed[v] = observed[v][~blank]
        mask[dataset.mask[:, v], v] = ~blank
    names, features = [*(dataset.feature_names or [])], dataset.features(v)
    names[v] = [features[j] for j in others]
    if view in levels:
        levels[view] = {name: own for name, own in levels[view].items() if name not in columns}
    note = f"View {view!r} is clustered without {quoted(columns)}, whose effect is removed."
    return replace(
        dataset,
        observed=observed,
        mask=mask,
        feature_names=names,
        levels=levels,
        notes=(*dataset.notes, note),
    )
