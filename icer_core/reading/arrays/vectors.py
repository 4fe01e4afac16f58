"""Variables that describe the samples or the features: labels, annotations, IDs and names."""

from dataclasses import replace

import numpy as np

from icer_core.data import names
from icer_core.data.parts import Part, as_text
from icer_core.data.validation import check_length
from icer_core.data.vectors import as_ids, as_vector
from icer_core.errors import InputError
from icer_core.reading.arrays.variables import Variable
from icer_core.reading.context import Reading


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


def name_features(views: list[Part], rest: list[Variable], reading: Reading) -> list[Part]:
    """Give each view the list of names that fits it alone, and take that list out of ``rest``."""
    named = list(views)
    for variable in [v for v in rest if v.is_vector and not v.is_numeric]:
        if not names.FEATURE_NAMES.fullmatch(variable.base_name):
            continue
        fits = [v for v, view in enumerate(named) if view.values.shape[1] == variable.value.size]
        fits = [v for v in fits if f"_{named[v].name}_" in f"_{variable.name}_"] or fits
        fits = [v for v in fits if named[v].name == variable.file.stem] or fits
        if (
            len(fits) == 1
            and not named[fits[0]].features
            and not reading.of(*variable.file.aliases).ignores(*variable.names)
        ):
            features = list(map(as_text, as_vector(variable.name, variable.value)))
            named[fits[0]] = view = replace(named[fits[0]], features=features)
            reading.notes.append(f"{variable.name!r} names the features of view {view.name!r}.")
            rest.remove(variable)
    return named
