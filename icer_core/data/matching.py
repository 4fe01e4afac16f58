"""New samples, arranged like the data that a model was fitted to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from icer_core.data import mixed
from icer_core.data.corrected import set_aside_corrected
from icer_core.data.dataset import Annotation, Dataset, Levels, Matrix
from icer_core.data.outcomes import numbered_features
from icer_core.data.parts import quoted
from icer_core.data.restoring import restored_columns
from icer_core.data.rows import blank_rows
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
    covariates_from: str | None = None

    def features(self, view: str) -> list[str] | None:
        return self.feature_names[self.view_names.index(view)] if self.feature_names else None

    @cached_property
    def columns(self) -> dict[str, set[str]]:
        """By view whose features have names, the columns that a table of it has."""
        named = ((view, self.features(view)) for view in self.view_names)
        return {v: set(mixed.columns_of(f, self.levels.get(v, {}))) for v, f in named if f}

    def views_with(self, columns: Iterable[str]) -> list[str]:
        """Most of a view's columns suffice, so that a message can name those that are lacking."""
        given = set(columns)
        return [view for view, own in self.columns.items() if len(own & given) > len(own) / 2]

    def view_for(self, name: str, columns: Iterable[str], taken: Sequence[str] = ()) -> str | None:
        """The model's view that comes under this name, or else with these columns."""
        if name in self.view_names:
            return name
        alike = [view for view in self.views_with(columns) if view not in taken]
        return alike[0] if len(alike) == 1 else None


@dataclass(frozen=True)
class _View:
    """``spare`` holds what the reader set aside from it, with a value for every sample."""

    name: str
    rows: Matrix
    seen: np.ndarray
    features: list[str] | None
    levels: mixed.ColumnLevels
    spare: dict[str, Annotation]
    part_of: str | None
    places: list[int]

    @property
    def columns(self) -> list[str]:
        return [*mixed.columns_of(self.features or [], self.levels), *self.spare]


def match_views(dataset: Dataset, by_position: bool, fitted: Layout) -> Dataset:
    """``dataset`` with the model's views in the model's order, and a view that it lacks as missing.

    Views go by name, or by position if they came as a list. A view under another name, as
    from another file, is known by its features. Features go by name where both sides have names.
    """
    dataset = set_aside_corrected(
        dataset, fitted.batch_from, fitted.covariates_from, fitted.columns
    )
    names, warnings = fitted.view_names, [*dataset.warnings]
    given = [_view(dataset, v) for v in range(len(dataset.view_names))]
    if by_position:
        check_list(len(given), names)
        given = [replace(view, name=name) for view, name in zip(given, names, strict=True)]
    _refuse_transposed(dataset, fitted)
    observed: list[Matrix] = [np.empty((0, width), np.float32) for width in fitted.widths]
    lacking = dict(dataset.lacking)
    mask = np.zeros((dataset.n_samples, len(names)), bool)
    for name, view in _with_restored(given, dataset, fitted).items():
        v, known, levels = names.index(name), fitted.features(name), fitted.levels.get(name, {})
        mask[:, v] = view.seen
        if (
            known
            and view.features
            and (view.levels != levels or (levels and view.features != known))
        ):
            encoded = mixed.encode_as(name, _columns(view), known, levels)
            rows = encoded.matrix()
            mask[view.seen, v] = ~blank_rows(rows)
            observed[v], warnings = rows[~blank_rows(rows)], warnings + encoded.warnings
        else:
            absent = (
                [j for j, x in enumerate(known or []) if x not in own]
                if (own := set(view.columns)) and view.features
                else []
            )
            if absent and known and len(known) - len(absent) > 1:
                rows, extra = view.rows, [known[j] for j in absent]
                shape = rows.shape[0], len(absent)
                block = (
                    np.full(shape, np.nan, np.float32)
                    if isinstance(rows, np.ndarray)
                    else sparse.csr_array(shape, dtype=np.float32)
                )
                view = replace(
                    view,
                    rows=side_by_side([rows, block]),
                    features=[*(view.features or []), *extra],
                )
                lacking[name] = np.array(absent)
                warnings.append(
                    f"View {name!r} lacks {len(absent):,} of the model's {len(known):,} features."
                )
            observed[v] = _match_features(name, view, known, fitted.widths[v])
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


def _view(dataset: Dataset, v: int) -> _View:
    name = dataset.view_names[v]
    origin = dataset.origins.get(name)
    spare = {}
    for item in (item for item in dataset.set_aside if origin and item["file"] == origin["file"]):
        for key in (item["name"], f"{item['name']} ({item['file']})"):
            if key in dataset.annotations:
                spare[item["name"]] = dataset.annotations[key]
        if item["axis"] is None:  # a type of features, each of which is an annotation
            start, held = f"{item['name']}: ", dataset.annotations
            spare |= {key.removeprefix(start): held[key] for key in held if key.startswith(start)}
    features = dataset.feature_names[v] if dataset.feature_names else None
    levels, part_of = dataset.levels.get(name, {}), origin and origin["part_of"]
    rows, places = dataset.observed[v], origin.get("places", []) if origin else []
    return _View(name, rows, dataset.mask[:, v], features, levels, spare, part_of, places)


def _with_restored(given: list[_View], dataset: Dataset, fitted: Layout) -> dict[str, _View]:
    """The views by the model's names, with the outcomes and controls that it was fitted to."""
    if not dataset.set_aside:
        return _recognise(_rejoined(given, fitted), fitted)
    features = {
        name: fitted.features(name) or numbered_features(name, width)
        for name, width in zip(fitted.view_names, fitted.widths, strict=True)
    }
    restored = restored_columns(dataset, set().union(*features.values()))

    def completed(view: _View) -> _View:
        akin = [own for own in fitted.columns.values() if not own.isdisjoint(view.features or [])]
        spare = {name: x for name, x in restored.items() if any(name in own for own in akin)}
        return replace(view, spare=spare | view.spare)

    found = _recognise(_rejoined(list(map(completed, given)), fitted), fitted)
    for name in (name for name in fitted.view_names if name not in found):
        if restored.keys() >= set(features[name]):
            rows = np.column_stack([restored[own] for own in features[name]]).astype(np.float32)
            seen = ~blank_rows(rows)
            found[name] = _View(name, rows[seen], seen, fitted.features(name), {}, {}, None, [])
        elif item := next(
            (x for x in dataset.set_aside if x["name"] == name and not x["axis"]), None
        ):
            raise InputError(
                f"The model has the view {name!r}, which was set aside when this data set was "
                f"read. Give the files themselves, or read them with keep={item['file']}={name}.",
                suggest=["keep"],
            )
    return found


def _columns(view: _View) -> mixed.Columns:
    rows = np.flatnonzero(view.seen)
    spare = {name: mixed.as_cells(x[i] for i in rows) for name, x in view.spare.items()}
    return spare | mixed.decode(view.rows, view.features or [], view.levels)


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


def _rejoined(given: list[_View], fitted: Layout) -> list[_View]:
    """Views that the reader split off one matrix, as one again for a model that has it whole."""
    for whole in dict.fromkeys(view.part_of for view in given if view.part_of):
        pieces = [view for view in given if view.part_of == whole]
        if any(view.name in fitted.view_names for view in pieces):
            continue
        name = fitted.view_for(whole, (column for view in pieces for column in view.columns))
        known = fitted.columns.get(name or "", set())
        pieces = [view for view in pieces if known.intersection(view.columns)]
        if len(pieces) > 1 and all(np.array_equal(p.seen, pieces[0].seen) for p in pieces):
            rows = side_by_side([view.rows for view in pieces])
            features = [feature for view in pieces for feature in view.features or []]
            order = np.argsort([place for view in pieces for place in view.places])
            if len(order) == len(features):  # repeated names are matched by their order
                rows, features = rows[:, order], [features[j] for j in order]
            joined = replace(pieces[0], name=name or whole, rows=rows, features=features)
            given = [joined, *(view for view in given if all(view is not p for p in pieces))]
    return given


def side_by_side(blocks: Sequence[Matrix]) -> Matrix:
    if any(map(sparse.issparse, blocks)):
        return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.hstack(blocks)


def _recognise(given: list[_View], fitted: Layout) -> dict[str, _View]:
    """The given views by the model's names. A further assay in a file of cells is passed over."""
    found: dict[str, _View] = {}
    unknown = []
    for view in given:
        if name := fitted.view_for(view.name, view.columns, [*found, *(v.name for v in given)]):
            found[name] = view
        else:
            unknown.append(view)
    for view in unknown:
        if not view.part_of or all(other.part_of != view.part_of for other in found.values()):
            raise InputError(
                f"The model has no view {view.name!r}. Its views are "
                f"{quoted(fitted.view_names, 8)}: give the view, or its file, one of those names."
            )
    return found


def _match_features(name: str, view: _View, known: list[str] | None, width: int) -> Matrix:
    rows, given = view.rows, view.features
    if known is None and given and sorted(given) == sorted(numbers := [*map(str, range(width))]):
        known = numbers  # a data frame's own 0, 1, 2, ..., in another order
    if given is None or known is None or given == known:
        if rows.shape[1] != width:
            raise InputError(
                f"View {name!r} has {rows.shape[1]} features, but the model was fitted to {width}. "
                "Give the same features in the same order."
            )
        return rows
    absent = set(known).difference(given)
    spare = {n: x for n, x in view.spare.items() if n in absent and isinstance(x, np.ndarray)}
    if spare:
        block = np.column_stack([*spare.values()])[view.seen].astype(np.float32)
        rows, given = side_by_side([rows, block]), [*given, *spare]
    columns = {feature: column for column, feature in enumerate(given)}
    if lacking := [feature for feature in known if feature not in columns]:
        raise mixed.lacking_features(name, lacking)
    if len(columns) == len(given) and len(set(known)) == len(known):
        return rows[:, [columns[feature] for feature in known]]
    # Repeated names can be matched only if all but the spare ones are in the order of the fit.
    if [feature for feature in known if feature not in spare] != view.features:
        raise InputError(
            f"View {name!r} repeats feature names, so they cannot be matched. Give the same "
            "features in the same order as in the fit."
        )
    in_turn = iter(range(len(given)))
    return rows[:, [columns[feature] if feature in spare else next(in_turn) for feature in known]]
