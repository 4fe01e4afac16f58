"""Cells by features as views and annotations, from AnnData, MuData or a counter's files."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from icer_core.data import names
from icer_core.data.frames import frame_part, series_part
from icer_core.data.parts import Part, quoted
from icer_core.data.validation import MAX_VIEWS, as_matrix
from icer_core.errors import InputError
from icer_core.reading.context import Parts, Reading
from icer_core.reading.plan import certain, given, guess


@dataclass(frozen=True)
class Cells:
    """An AnnData. ``load`` takes ``raw/var``, or one of ``keys`` such as X or layers/counts."""

    obs: pd.DataFrame
    var: pd.DataFrame
    keys: list[str]
    load: Callable[[str], Any]

    def find(self, layer: str) -> str | None:
        keys = (layer, f"layers/{layer}", f"obsm/{layer}", f"{layer}/X")
        return next((key for key in keys if key in self.keys), None)

    def entries(self, kind: str) -> list[str]:
        return [key.partition("/")[2] for key in self.keys if key.startswith(f"{kind}/")]

    @property
    def layers(self) -> list[str]:
        """What the option ``layer`` may name."""
        return ["raw" if key == "raw/X" else key.split("/", 1)[-1] for key in self.keys]


def in_memory(name: str, given: Any, reading: Reading) -> Parts:
    """The parts of an AnnData or a MuData."""
    if not hasattr(given, "mod"):
        return as_parts({name: partial(_cells, given)}, None, reading)
    return as_parts({k: partial(_cells, x) for k, x in given.mod.items()}, given.obs, reading)


def _cells(data: Any) -> Cells:
    def load(key: str) -> Any:
        kind, _, name = key.partition("/")
        is_entry = kind in ("layers", "obsm")
        value = getattr(data, kind)[name] if is_entry else attrgetter(key.replace("/", "."))(data)
        return value.to_memory() if hasattr(value, "to_memory") else value

    if not data.obs_names.is_unique:
        name = data.obs_names[data.obs_names.duplicated()][0]
        raise InputError(f"obs_names repeats {name!r:.60}. Call obs_names_make_unique() first.")
    keys = [key for key, value in (("X", data.X), ("raw/X", data.raw)) if value is not None]
    for kind in ("layers", "obsm"):
        keys += [f"{kind}/{name}" for name in getattr(data, kind) if name]
    return Cells(data.obs, data.var, keys, load)


def counts_as_parts(
    name: str,
    matrix: Any,
    barcodes: list[str],
    ids: list[str],
    symbols: list[str] | None,
    types: list[str] | None,
    reading: Reading,
) -> Parts:
    """A counter's matrix. Features go by their symbols, with the ID beside one that repeats."""
    counts = Counter(zip(symbols or ids, types or ids[:1] * len(ids), strict=True))
    repeated = {symbol for (symbol, _), n in counts.items() if n > 1}
    index = [f"{s} ({i})" if s in repeated else s for s, i in zip(symbols or ids, ids, strict=True)]
    var = pd.DataFrame({"feature_types": types} if types else {}, index)
    summaries = filter(names.SUMMARY.fullmatch, index[1:][-5:])
    reason = "It counts what no feature was given."
    if aside := reading.set_aside(reading.unexpected(summaries), None, reason):
        kept = np.flatnonzero(~var.index.isin(aside))
        matrix, var = as_matrix(name, matrix)[:, kept], var.iloc[kept]
    cells = Cells(pd.DataFrame(index=barcodes), var, ["X"], lambda _: matrix)
    return as_parts({name: lambda: cells}, None, reading)


def as_parts(
    modalities: Mapping[str, Callable[[], Cells]], shared: pd.DataFrame | None, reading: Reading
) -> Parts:
    """One AnnData, which may hold several assays, or a MuData's modalities and ``shared`` obs."""
    found = Parts()
    if shared is not None:
        copies = [c for c in shared.columns if str(c).partition(":")[0] in modalities]
        _add_columns(shared.drop(columns=copies), _index(shared), found, reading)
    for name, opened in modalities.items():
        if reading.of(name).leaves_out(name) if shared is None else not reading.keeps_view(name):
            continue
        cells = opened()
        cells = replace(cells, load=cache(cells.load))
        features = list(map(str, cells.var.index))
        if shared is None:
            reading = reading.recognise(features, is_whole_file=bool(_types(cells.var)))
            reading.record_features(features)
            views = _assays(name, cells, found, reading)
        else:
            views = [_view(name, cells, None, reading.of(name).recognise(features))]
        index = _index(cells.obs)
        found.views += [replace(view, source=reading.names, **index) for view in views]
        if views:
            _add_columns(cells.obs, index, found, reading.of())
    return found


def _assays(name: str, cells: Cells, found: Parts, reading: Reading) -> list[Part]:
    """A view for each type of feature, and one for each further assay in obsm."""
    key = cells.find(_layer(name, cells, cells.var.index, reading.of(name))) or ""
    types = {} if key.startswith(("obsm/", "raw/")) else _types(cells.var)
    types = {} if _is_one_view(cells.var.index, types, reading) else types
    named_as_tags = filter(names.SAMPLE_TAGS.fullmatch, types)
    tags = reading.set_aside(named_as_tags, None, "It tags the samples.")
    for kind in (kind for kind in types if key and kind in tags):
        found.annotations += _tags(kind, _entry(name, cells, key), types[kind], cells, reading)
    pieces: dict[str, Any] = {kind: own for kind, own in types.items() if kind not in tags}
    views = [
        _view(own, cells, columns, reading.of(own))
        for own, columns in (pieces or {name: None}).items()
        if reading.keeps_view(own, name)
    ]
    if not key.startswith("obsm/"):
        views += _in_obsm(cells, {view.layer for view in views}, reading)
    return [replace(view, part_of=name) for view in views] if len(views) > 1 or types else views


def _is_one_view(features: pd.Index, types: dict[str, np.ndarray], reading: Reading) -> bool:
    """Whether a model has them unsplit: its one view here has more of them than any type has."""
    if not (fitted := reading.fitted) or not types:
        return False
    given = features.astype(str)
    if len(views := fitted.views_with(given)) != 1:
        return False
    known = Counter(fitted.features(views[0]))
    whole, *parts = (
        (known & Counter(given[own])).total() for own in (slice(None), *types.values())
    )
    return whole > max(parts)


def _tags(
    kind: str, whole: Part, columns: np.ndarray, cells: Cells, reading: Reading
) -> list[Part]:
    """Each tag's counts as an annotation."""
    reading.count_bytes(f"the tags {kind!r:.60}", 8 * len(cells.obs) * len(columns))
    counts, index = whole.values[:, columns], _index(cells.obs)
    counts = counts.toarray() if sparse.issparse(counts) else counts
    return [
        Part(f"{kind}: {tag}", own.astype(float), source=reading.names, **index)
        for tag, own in zip(cells.var.index[columns], counts.T, strict=True)
    ]


def _types(var: pd.DataFrame) -> dict[str, np.ndarray]:
    """The columns of each assay, if there are several. feature_type may also be a biotype."""
    for column in ("feature_types", "modality", "feature_type"):
        if column in var:
            # The astype(str) of pandas 3 keeps a gap, whose features would be in no view.
            codes, types = pd.factorize(np.array([*map(str, var[column])], object))
            are_biotypes = column == "feature_type" and "Gene Expression" not in types
            if 1 < len(types) <= MAX_VIEWS and not are_biotypes:
                return {name: np.flatnonzero(codes == k) for k, name in enumerate(types)}
    return {}


def _in_obsm(cells: Cells, used: set[str | None], reading: Reading) -> list[Part]:
    entries = [name for name in cells.entries("obsm") if f"obsm/{name}" not in used]
    derived = [name for name in entries if names.EMBEDDING.fullmatch(name)]
    unclear = [n for n in entries if n not in derived and not names.ASSAY.fullmatch(n)]
    aside = reading.set_aside(derived, None, "It is an embedding in obsm, and no assay.")
    reason = "It lies in obsm, and may be an assay."
    aside |= reading.set_aside(unclear, None, reason, doubtful=not reading.fitted)
    views = []
    for name in (name for name in entries if name not in aside and reading.keeps_view(name)):
        reading.notes.append(f"View {name!r} is the entry of that name in obsm.")
        views.append(replace(_entry(name, cells, f"obsm/{name}"), layer=None))
    return views


def _view(name: str, cells: Cells, columns: np.ndarray | None, reading: Reading) -> Part:
    features = cells.var.index if columns is None else cells.var.index[columns]
    key = _key(name, cells, _layer(name, cells, features, reading), reading)
    view = _entry(name, cells, key)
    if columns is not None and key.startswith(("X", "layers/")):
        view = replace(view, values=view.values[:, columns], features=list(map(str, features)))
    if key != "X":
        reading.notes.append(f"View {name!r} is {key}.")
    elif layers := cells.entries("layers"):
        reading.notes.append(
            f"View {name!r} is X. Its layers {quoted(layers)} were ignored: to read one, set "
            f"layer={name}={layers[0]}."
        )
    return view


def _key(name: str, cells: Cells, layer: str, reading: Reading) -> str:
    """Where the view's values lie. A layer that was asked of every view need not be in each."""
    if key := cells.find(layer):
        usual = certain(key, "X holds the values, unless a layer is named.")
        reading.record("layer", given(key) if reading.options.layer or key != "X" else usual)
        return key
    if reading.is_asked_of_all("layer") and "X" in cells.keys:
        reading.record("layer", guess("X", f"{name!r} has no layer {layer!r:.60}, so X was read."))
        return "X"
    raise InputError(
        f"{name!r} has no {layer:.60}. It has {quoted(cells.layers, 12) or 'no values'}: set "
        f"layer={name}=NAME.",
        suggest=["layer"],
        file=name,
        values={"layer": cells.layers},
    )


def _layer(name: str, cells: Cells, features: pd.Index, reading: Reading) -> str:
    return reading.options.layer or _layer_of_fit(name, cells, features, reading) or "X"


def _layer_of_fit(name: str, cells: Cells, features: pd.Index, reading: Reading) -> str | None:
    if not reading.fitted or not (layers := reading.remembered("layers")):
        return None
    if view := reading.fitted.view_for(name, map(str, features)):
        return layers.get(view)
    # The features of an entry in obsm or of raw are not those of var.
    others = [key for key in layers.values() if key.startswith(("obsm/", "raw/"))]
    return next(
        (key for key in others if key in cells.keys),
        others[0] if len(reading.fitted.view_names) == len(others) == 1 else None,
    )


def _entry(name: str, cells: Cells, key: str) -> Part:
    values = cells.load(key)
    if isinstance(values, pd.DataFrame):
        part = frame_part(name, values.rename(columns=str))
        values, features = part.values, part.features or []
    elif key.startswith("obsm/"):
        values = as_matrix(name, values)
        features = [f"{key.removeprefix('obsm/')}_{j + 1}" for j in range(values.shape[1])]
    else:
        features = list(map(str, (cells.load("raw/var") if key == "raw/X" else cells.var).index))
    values = as_matrix(name, values)
    if values.shape != (len(cells.obs), len(features)):
        raise InputError(f"{key} of {name!r} does not fit its cells and features. Save it again.")
    return Part(name, values, features=features, layer=None if key == "X" else key)


def _index(obs: pd.DataFrame) -> dict[str, Any]:
    ids = list(map(str, obs.index.tolist()))
    return {"ids": ids, "default_ids": ids[:1] == ["0"] and ids == list(map(str, range(len(ids))))}


def _add_columns(obs: pd.DataFrame, index: dict[str, Any], found: Parts, reading: Reading) -> None:
    for column, values in obs.reset_index(drop=True).items():
        if not reading.ignores(str(column)):
            part = series_part(str(column), values)
            found.add_column(replace(part, source=reading.names, **index), reading)
