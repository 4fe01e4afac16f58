"""New samples, arranged like the data that a model was fitted to: each feature goes by its name."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from icer_core.data import mixed
from icer_core.data.alignment import positions_in
from icer_core.data.corrected import set_aside_corrected
from icer_core.data.dataset import Dataset, Levels, Matrix
from icer_core.data.outcomes import numbered_features
from icer_core.data.parts import Part, quoted
from icer_core.data.rows import blank_rows
from icer_core.errors import InputError

_CORRECTED = ("batch_from", "covariates_from")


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

    def as_json(self) -> dict[str, Any]:
        """Clients take exactly these keys, so whatever a release adds goes into ``read_with``."""
        told = asdict(self)
        told["read_with"] |= {name: told.pop(name) for name in _CORRECTED}
        return told | {"batch_from": self.batch_from[0] if self.batch_from else None}

    @classmethod
    def from_json(cls, told: dict[str, Any]) -> "Layout":
        read_with = dict(told["read_with"])
        corrected: dict[str, Any] = {name: read_with.pop(name) for name in _CORRECTED}
        return cls(**{**told, **corrected, "read_with": read_with})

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
    is_alike = dataset.view_names == names and dataset.feature_names == fitted.feature_names
    if dataset.read_for and not is_alike:
        dataset = dataset.read_for(fitted, dataset)
    corrected = [*fitted.batch_from, *fitted.covariates_from]
    dataset = set_aside_corrected(dataset, [x for x in corrected if x not in fitted.all_columns])
    if by_position:
        check_list(len(dataset.view_names), names)
    _refuse_transposed(dataset, fitted)
    sources = (
        {name: v for v, name in enumerate(names)} if by_position else _sources(dataset, fitted)
    )
    observed: list[Matrix] = [np.empty((0, width), np.float32) for width in fitted.widths]
    mask = np.zeros((dataset.n_samples, len(names)), bool)
    warnings, lacking = list(dataset.warnings), dict(dataset.lacking)
    for v, name in enumerate(names):
        _refuse_set_aside(dataset, sources.get(name), name, fitted)
        if name not in sources:
            continue
        view = _with_levels_of_model(dataset, sources[name], name, fitted, warnings)
        rows, absent = _in_order_of_model(view, fitted.features(name), fitted.widths[v])
        if len(absent):
            lacking[name] = absent
            warnings.append(_about_lacking(name, absent, fitted))
        blank, seen = blank_rows(rows), dataset.mask[:, sources[name]]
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
        read_for=None,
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


def _sources(dataset: Dataset, fitted: Layout) -> dict[str, int]:
    """For each of the model's views that was given, which one it is."""
    names, sources = dataset.view_names, dict[str, int]()
    for v, name in enumerate(names):
        if own := fitted.view_for(name, mixed.view_columns(dataset, v), [*names, *sources]):
            sources[own] = v
    files = [dataset.origins[x]["part_of"] if x in dataset.origins else None for x in names]
    for v, name in enumerate(names):
        # A file of cells may have further assays.
        if not any(u == v or (files[v] and files[u] == files[v]) for u in sources.values()):
            raise InputError(
                f"The model has no view {name!r}. Its views are {quoted(fitted.view_names, 8)}: "
                "give the view, or its file, one of those names."
            )
    return sources


def _refuse_set_aside(dataset: Dataset, v: int | None, view: str, fitted: Layout) -> None:
    """A data set that was read without the model's plan may have lost a view, or some of it."""
    if v is None:
        width = fitted.widths[fitted.view_names.index(view)]
        whole = fitted.columns.get(view) or set(numbered_features(view, width))
        is_aside = whole <= {item["name"] for item in dataset.set_aside}
        lost, file = {view, *(whole if is_aside else ())}, None
    else:
        absent = fitted.columns.get(view, set()).difference(mixed.view_columns(dataset, v))
        # A column of text has nothing to give to a feature of numbers.
        texts = {name for name, own in dataset.annotations.items() if isinstance(own, list)}
        lost = absent - texts.difference(fitted.levels.get(view, ()))
        origin = dataset.origins.get(dataset.view_names[v])
        file = origin and origin["file"]
    for item in dataset.set_aside:
        if item["name"] in lost and file in (None, item["file"]):
            raise InputError(
                f"The model has {item['name']!r:.60}, which was set aside when this data set was "
                f"read. Give the files themselves, or read them with keep={item['file']}="
                f"{item['name']:.60}.",
                suggest=["keep"],
            )


def _with_levels_of_model(
    dataset: Dataset, v: int, view: str, fitted: Layout, warnings: list[str]
) -> Part:
    """Other samples may have other categories than the model's own had."""
    rows, features, known = dataset.observed[v], dataset.features(v), fitted.features(view)
    own, levels = dataset.levels.get(dataset.view_names[v], {}), fitted.levels.get(view, {})
    if not features or not known or own == levels:
        return Part(view, rows, features=features or None)
    encoded = mixed.encode_as(view, mixed.decode(rows, features, own), known, levels)
    warnings += encoded.warnings
    return Part(view, encoded.matrix(), features=encoded.features)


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
    shared = n_known.keys() & n_given.keys()
    if [name for name in given if name in shared] != [name for name in known if name in shared]:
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
