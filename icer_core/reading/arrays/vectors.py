"""Variables that describe the samples or the features: labels, annotations, IDs and names."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from icer_core.data import names
from icer_core.data.alignment import check_length
from icer_core.data.parts import Part, as_text
from icer_core.data.vectors import as_ids, as_vector
from icer_core.errors import InputError
from icer_core.reading.arrays.variables import Variable
from icer_core.reading.context import Reading
from icer_core.reading.plan import certain


def label_part(variable: Variable) -> Part:
    values = variable.dense()
    if variable.is_matrix and (axis := one_hot_axis(variable)) is not None:
        values = values.argmax(axis=axis)
    return Part(variable.base_name, as_vector(variable.name, values), source=variable.file.aliases)


def vector_parts(variables: list[Variable], role: str, source: str, reading: Reading) -> list[Part]:
    """The vectors of a file that was given as labels or as annotations."""
    kept = [v for v in variables if not reading.ignores(*v.names)]
    ids = [v for v in kept if is_ids(v) and not v.is_whole_file]
    vectors = [v for v in kept if v not in ids and (v.is_vector or is_labels(v))]
    if role == "labels":
        asked = [v for v in vectors if reading.options.labels_from in v.names]
        vectors = asked or [v for v in vectors if is_labels(v)] or vectors
    if not vectors:
        raise InputError(
            f"{source} was given as {role}, but holds no vector with a value per sample."
        )
    parts = [label_part(v) for v in vectors]
    sample_ids = common_ids(ids, parts, reading)
    return [replace(part, ids=sample_ids) for part in parts]


def one_hot_axis(variable: Variable) -> int | None:
    if variable.is_matrix and variable.is_binary():
        for axis in (1, 0):
            if (variable.value.sum(axis=axis) == 1).all():
                return axis
    return None


def is_labels(variable: Variable) -> bool:
    """X and Y are also the usual names of two views, so Y must look like classes."""
    pattern = names.LABEL_TABLE if variable.is_whole_file else names.LABELS
    if not pattern.fullmatch(variable.base_name):
        return False
    if variable.base_name.lower().startswith("label") and variable.value.size > 0:
        return True
    if variable.is_vector and variable.is_numeric:
        values = variable.dense().astype(float)
        return bool(((values == np.rint(values)) | np.isnan(values)).all())
    return variable.is_vector or one_hot_axis(variable) is not None


def is_ids(variable: Variable) -> bool:
    named = not variable.cell and bool(names.ID_VARIABLE.fullmatch(variable.name))
    return variable.base_name == "sample_ids" or (named and variable.is_vector)


def common_ids(variables: list[Variable], parts: list[Part], reading: Reading) -> list[str] | None:
    if not variables:
        return None
    vectors = [Part(v.name, as_vector(v.name, v.dense())) for v in variables]
    ids = as_ids(vectors[0].values)
    for variable, vector in zip(variables, vectors, strict=True):
        if vector is not vectors[0] and as_ids(vector.values) != ids:
            raise InputError(
                f"The sample IDs {variables[0].name!r} in {variables[0].file.name} and "
                f"{variable.name!r} in {variable.file.name} differ. Arrays must list the same "
                "samples in the same order. Give tables to have them joined on ID, or set "
                "id_column.",
                suggest=["id_column"],
            )
        for part in parts:
            check_length(vector, len(part))
    if variables[0].name != "sample_ids":
        reading.notes.append(f"{variables[0].name!r} was taken as the sample IDs.")
    return ids


def name_features(
    views: list[Part], left_out: list[Variable], rest: list[Variable], reading: Reading
) -> list[Part]:
    """Give each view the list of names that fits it alone, and take that list out of ``rest``.

    The views that the user has ``left_out`` have lists too, which must go to no other. A model's
    view gets the list that it had.
    """
    lists = [v for v in rest if _names_features(v, reading)]
    rivals = [
        Part(v.name, np.empty((0, width)), source=v.file.aliases, variable=v.name)
        for v in left_out
        for width in set(v.shape)
    ]
    named, shift = list(views), _shift(lists, [*views, *rivals])
    fitted = reading.fitted
    of_model = {name: fitted.features(name) for name in fitted.view_names} if fitted else {}
    for variable in lists:
        features = list(map(as_text, as_vector(variable.name, variable.value)))
        fits = [v for v, view in enumerate(named) if of_model.get(view.name) == features]
        if len(fits) != 1:
            fits = _views_named(variable, [*named, *rivals], shift)
        if len(fits) == 1 and (v := fits[0]) < len(named) and not named[v].features:
            named[v] = replace(named[v], features=features)
            reason = f"{variable.name!r} names the features of view {named[v].name!r}."
            reading.notes.append(reason)
            variable.at(reading).decide("role", partial(certain, "feature_names", reason), among=())
            rest.remove(variable)
    return named


def _names_features(variable: Variable, reading: Reading) -> bool:
    options = variable.options(reading)
    if not variable.is_vector or variable.is_in(options.ignore):
        return False
    is_named = names.FEATURE_NAMES.fullmatch(variable.base_name) and not variable.is_numeric
    return options.role == "feature_names" or bool(is_named)


def _number(name: str | None) -> int | None:
    found = re.findall(r"\d{1,9}", name or "")
    return int(found[-1]) if found else None


def _shift(lists: list[Variable], views: list[Part]) -> int:
    """What the views count ahead of the lists: 1 where feature_names_0 goes with X1."""
    of_lists = {_number(variable.name) for variable in lists} - {None}
    of_views = {_number(view.variable) for view in views}
    fitting = (n for n in (0, 1, -1) if all((own or 0) + n in of_views for own in of_lists))
    return next(fitting, 0)


def _views_named(variable: Variable, views: list[Part], shift: int) -> list[int]:
    """Those of its width. Of several, that of its name, its file or its number."""
    words, number = set(names.words_in(variable.name.casefold())), _number(variable.name)

    def is_named(name: str | None) -> bool:
        return bool(own := names.words_in((name or "").casefold())) and words.issuperset(own)

    tests: list[Callable[[Part], object]] = [
        lambda view: is_named(view.name) or is_named(view.variable),
        lambda view: view.source == variable.file.aliases,
        lambda view: number is not None and _number(view.variable) == number + shift,
    ]
    fits = [v for v, view in enumerate(views) if view.values.shape[1] == variable.value.size]
    for test in tests:
        fits = [v for v in fits if test(views[v])] or fits
    return fits
