"""New samples, arranged like the data that a model was fitted to: each feature goes by its name."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from icer_core.data import mixed
from icer_core.data.alignment import positions_in
from icer_core.data.corrected import set_aside_corrected
from icer_core.data.dataset import Annotation, Dataset, Levels, Matrix
from icer_core.data.outcomes import SET_ASIDE_AS_OUTCOME, numbered_features
from icer_core.data.parts import Part, in_sample_order, quoted
from icer_core.data.rows import blank_rows
from icer_core.errors import InputError


@dataclass(frozen=True, eq=False)
class Layout:
    """What a model knows of the data set that it was fitted to, under the names of ``Dataset``."""

    view_names: list[str]
    widths: list[int]
    feature_names: list[list[str] | None] | None
    levels: Levels
    batch_from: list[str]
    read_with: dict[str, Any]
    covariates_from: list[str] = field(default_factory=list)

    def features(self, view: str) -> list[str] | None:
        return self.feature_names[self.view_names.index(view)] if self.feature_names else None

    @cached_property
    def columns(self) -> dict[str, set[str]]:
        """By view whose features have names, the columns that a table of it has."""
        named = ((view, self.features(view)) for view in self.view_names)
        return {v: set(mixed.columns_of(f, self.levels.get(v, {}))) for v, f in named if f}

    @cached_property
    def all_columns(self) -> set[str]:
        return set().union(*self.columns.values())

    def views_with(self, columns: Iterable[str]) -> list[str]:
        """Those that have most of their columns among these, or else have most of these."""
        given = set(columns)
        shared = {view: len(own & given) for view, own in self.columns.items()}
        whole = [view for view, n in shared.items() if 2 * n > len(self.columns[view])]
        return whole or [view for view, n in shared.items() if n > max(1, len(given) / 2)]

    def view_for(self, name: str, columns: Iterable[str], taken: Sequence[str] = ()) -> str | None:
        """The model's view that comes under this name, or else with these columns."""
        if name in self.view_names:
            return name
        alike = [view for view in self.views_with(columns) if view not in taken]
        return alike[0] if len(alike) == 1 else None


def match_views(dataset: Dataset, by_position: bool, fitted: Layout) -> Dataset:
    """``dataset`` with the model's views in the model's order, and a view that it lacks as missing.

    Views go by name, or by position if they came as a list. A view under another name, as
    from another file, is known by its features. Features go by name where both sides have names.
    """
    names = fitted.view_names
    corrected = [*fitted.batch_from, *fitted.covariates_from]
    dataset = set_aside_corrected(dataset, [x for x in corrected if x not in fitted.all_columns])
    if by_position:
        check_list(len(dataset.view_names), names)
    _refuse_transposed(dataset, fitted)
    in_order = {name: [v] for v, name in enumerate(names)}
    sources = in_order if by_position else _sources(dataset, fitted)
    observed: list[Matrix] = [np.empty((0, width), np.float32) for width in fitted.widths]
    mask = np.zeros((dataset.n_samples, len(names)), bool)
    warnings, lacking = list(dataset.warnings), dict(dataset.lacking)
    for v, name in enumerate(names):
        if name in sources:
            view, seen = _completed(dataset, sources[name], name, fitted, warnings)
        elif found := _from_set_aside(dataset, name, fitted):
            view, seen = found
        else:
            continue
        rows, absent = _in_order_of_model(view, fitted.features(name), fitted.widths[v])
        if len(absent):
            lacking[name] = absent
            warnings.append(_about_lacking(name, absent, fitted))
        blank = blank_rows(rows)
        observed[v], mask[seen, v] = rows[~blank] if blank.any() else rows, ~blank
    return replace(
        dataset,
        view_names=names,
        observed=observed,
        mask=mask,
        feature_names=fitted.feature_names,
        levels=fitted.levels,
        warnings=tuple(warnings),
        origins={},
        lacking=lacking,
    )


def check_list(n_views: int, names: list[str]) -> None:
    if n_views != len(names):
        raise InputError(
            f"Got a list of {n_views} views, but the model has {len(names)}. Give all in "
            f"order, or a dict with some of {quoted(names, 8)}."
        )


def _refuse_transposed(dataset: Dataset, fitted: Layout) -> None:
    ids = set(dataset.sample_ids or [])
    given = {feature for names in dataset.feature_names or [] for feature in names or []}
    for view, known in fitted.columns.items():
        if known <= ids and not known & given:
            raise InputError(
                f"The features of view {view!r} were read as sample IDs. Put the samples in rows, "
                "or for a file set samples_in to columns.",
                suggest=["samples_in"],
            )


def _sources(dataset: Dataset, fitted: Layout) -> dict[str, list[int]]:
    """For each of the model's views, the given one, or the assays that its file was split into."""
    names, sources = dataset.view_names, dict[str, list[int]]()
    files = [dataset.origins[x]["part_of"] if x in dataset.origins else None for x in names]
    for v, name in enumerate(names):
        assays = [u for u, file in enumerate(files) if u == v or (file and file == files[v])]
        taken = [*names, *(own for own, (u, *_) in sources.items() if u not in assays)]
        own = fitted.view_for(name, mixed.view_columns(dataset, v), taken)
        whole = fitted.view_for(
            "", (x for u in assays for x in mixed.view_columns(dataset, u)), taken
        )
        if own or (whole and not fitted.columns[whole].isdisjoint(mixed.view_columns(dataset, v))):
            sources.setdefault(own or whole or "", []).append(v)
    used = {v for own in sources.values() for v in own}
    for v in (v for v in range(len(names)) if v not in used):
        if not files[v] or all(files[u] != files[v] for u in used):  # else it is a further assay
            raise InputError(
                f"The model has no view {names[v]!r}. Its views are "
                f"{quoted(fitted.view_names, 8)}: give the view, or its file, one of those names."
            )
    return sources


def _as_one(dataset: Dataset, sources: list[int], name: str) -> tuple[Part, np.ndarray]:
    """These views side by side, and the samples that have them all."""
    seen = np.logical_and.reduce(dataset.mask[:, sources], axis=1)
    features = [feature for v in sources for feature in dataset.features(v)] or None
    if len(sources) == 1:
        return Part(name, dataset.observed[sources[0]], features=features), seen
    blocks = [dataset.observed[v][seen[dataset.mask[:, v]]] for v in sources]
    view = Part(name, _side_by_side(blocks), features=features)
    origins = (dataset.origins[dataset.view_names[v]] for v in sources)
    places = [place for origin in origins for place in origin.get("places", [])]
    # Names that repeat go by their order in the file.
    return view.take_features(np.argsort(places).tolist()) if places else view, seen


def _completed(
    dataset: Dataset, sources: list[int], name: str, fitted: Layout, warnings: list[str]
) -> tuple[Part, np.ndarray]:
    """The model's view from these views and what was set aside from them, and its samples."""
    view, seen = _as_one(dataset, sources, name)
    if not view.features or not (known := fitted.features(name)):
        return view, seen
    first = dataset.view_names[sources[0]]
    own, levels = dataset.levels.get(first, {}), fitted.levels.get(name, {})
    absent = fitted.columns[name].difference(mixed.columns_of(view.features, own))
    file = dataset.origins[first]["file"] if first in dataset.origins else None
    spare = {key: np.asarray(values)[seen] for key, values in _set_aside(dataset, absent, file)}
    if own != levels or (levels and spare):
        cells = {key: mixed.as_cells(values.tolist()) for key, values in spare.items()}
        encoded = mixed.encode_as(
            name, cells | mixed.decode(view.values, view.features, own), known, levels
        )
        warnings += encoded.warnings
        return Part(name, encoded.matrix(), features=encoded.features), seen
    numbers = {k: x[:, None].astype(np.float32) for k, x in spare.items() if x.dtype.kind == "f"}
    values = _side_by_side([view.values, *numbers.values()])
    return Part(name, values, features=[*view.features, *numbers]), seen


def _from_set_aside(dataset: Dataset, name: str, fitted: Layout) -> tuple[Part, np.ndarray] | None:
    """A view of outcomes or controls that the model has, if the reader has set all of it aside."""
    width = fitted.widths[fitted.view_names.index(name)]
    features = fitted.features(name) or numbered_features(name, width)
    spare = dict(_set_aside(dataset, set(features), None))
    if all(isinstance(spare.get(feature), np.ndarray) for feature in features):
        values = np.array([spare[feature] for feature in features], np.float32).T
        return Part(name, values), np.ones(dataset.n_samples, bool)
    if item := next((x for x in dataset.set_aside if x["name"] == name and not x["axis"]), None):
        raise InputError(
            f"The model has the view {name!r}, which was set aside when this data set was "
            f"read. Give the files themselves, or read them with keep={item['file']}={name}.",
            suggest=["keep"],
        )
    return None


def _set_aside(
    dataset: Dataset, wanted: set[str], file: str | None
) -> Iterator[tuple[str, Annotation]]:
    """Of the ``wanted`` features, the outcomes, the controls, and what else left this ``file``.

    Only a data set that was read on its own, without the model's plan, has set any aside.
    """
    held = dataset.annotations
    if any(item["reason"] == SET_ASIDE_AS_OUTCOME for item in dataset.set_aside):
        yield from ((name, held[name]) for name in wanted & held.keys())
    for name in (item["name"] for item in dataset.set_aside if item["file"] == file):
        keys = {name: name, f"{name} ({file})": name}
        keys |= {key: key.removeprefix(f"{name}: ") for key in held if key.startswith(f"{name}: ")}
        yield from ((own, held[key]) for key, own in keys.items() if own in wanted and key in held)
    yield from _controls(dataset, wanted).items()


def _controls(dataset: Dataset, wanted: set[str]) -> dict[str, np.ndarray]:
    columns: dict[str, np.ndarray] = {}
    for part in dataset.controls:
        places = {name: j for j, name in enumerate(part.features or []) if name in wanted}
        ids = dataset.sample_ids
        rows = positions_in(ids, part.ids) if places and ids and part.ids else None
        for name, j in places.items():
            column = sparse.csr_array(part.values[:, [j]]).toarray()[:, 0]
            values = in_sample_order(Part(name, column), rows, dataset.n_samples).astype(float)
            columns[name] = np.fmax(columns.get(name, values), values)  # of stacked runs
    return columns


def _in_order_of_model(
    view: Part, known: list[str] | None, width: int
) -> tuple[Matrix, np.ndarray]:
    """The rows with a column for each of the model's features, and the numbers of those lacking."""
    rows, given = view.values, view.features
    if known is None and given and sorted(given) == sorted(numbers := [*map(str, range(width))]):
        known = numbers  # a data frame's own 0, 1, 2, ..., in another order
    if given is None or known is None or given == known:
        if rows.shape[1] != width:
            raise InputError(
                f"View {view.name!r} has {rows.shape[1]} features, but the model was fitted to "
                f"{width}. Give the same features in the same order."
            )
        return rows, np.empty(0, np.int64)
    places = _places(view.name, given, known)
    absent = np.flatnonzero(places < 0)
    if width - len(absent) < min(2, width):  # one feature shows no pattern to place a sample by
        raise mixed.lacking_features(view.name, [known[j] for j in absent])
    if not isinstance(rows, np.ndarray):  # -1 is then a column with nothing stored
        empty = sparse.csr_array((rows.shape[0], 1), dtype=np.float32)
        return sparse.hstack([rows, empty], format="csr")[:, places].sorted_indices(), absent
    rows = rows.take(places, axis=1)
    rows[:, absent] = np.nan
    return rows, absent


def _places(view: str, given: list[str], known: list[str]) -> np.ndarray:
    """Where each known feature is, or -1. A name that repeats goes by its order."""
    n_given, n_known = Counter(given), Counter(known)
    repeated = {name for name in known if max(n_given[name], n_known[name]) > 1 and n_given[name]}
    places = positions_in(given, known)
    if not repeated:
        return places
    # What was set aside has been added at the end, so only the start must be in the fit's order.
    start = given[: max(j for j, name in enumerate(given) if name in repeated) + 1]
    shared = n_known.keys() & start
    if [name for name in start if name in shared] != [name for name in known if name in shared]:
        raise InputError(
            f"View {view!r} repeats feature names, so they cannot be matched. Give the same "
            "features in the same order as in the fit."
        )
    places[[name in repeated for name in known]] = np.flatnonzero([x in repeated for x in given])
    return places


def _about_lacking(view: str, absent: np.ndarray, fitted: Layout) -> str:
    features = fitted.features(view) or []
    columns = mixed.columns_of((features[j] for j in absent), fitted.levels.get(view, {}))
    return (
        f"View {view!r} lacks {len(columns):,} of the model's features: {quoted(columns)}. Its "
        f"samples are placed by the other {len(fitted.columns[view]) - len(columns):,}."
    )


def _side_by_side(blocks: Sequence[Matrix]) -> Matrix:
    if len(blocks) == 1:
        return blocks[0]
    if any(map(sparse.issparse, blocks)):
        return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.hstack(blocks)
