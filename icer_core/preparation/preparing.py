"""The first step of a fit: each view prepared by its recipe, with batch effects removed."""

from collections.abc import Sequence

import numpy as np

from icer_core.data.dataset import Dataset
from icer_core.data.groups import Groups
from icer_core.options import EVERY_VIEW, Options
from icer_core.preparation.batches import Batches, remove_batches
from icer_core.preparation.design import Design
from icer_core.preparation.fingerprints import row_fingerprints
from icer_core.preparation.prepared import Prepared
from icer_core.preparation.recipe import decide_treatments
from icer_core.preparation.reduction import Preparation, fit_preparation
from icer_core.reports.views import Recipe


def prepare_views(
    dataset: Dataset,
    options: Options,
    known: Groups | None,
    like: Sequence[Preparation] | None = None,
) -> tuple[Prepared, Batches | None]:
    """The recipes are decided here, unless they are to be ``like`` those of another fit."""
    fingerprints = [row_fingerprints(rows) for rows in dataset.observed]
    if like is None:
        treatments = decide_treatments(dataset, options)
    else:
        treatments = [other.units.treatment for other in like]

    def fit_views(design: Design | None) -> list[Preparation]:
        return [
            fit_preparation(
                dataset.observed[v],
                treatments[v],
                np.random.default_rng(options.seed),
                np.argsort(fingerprints[v], kind="stable"),
                design=design and design.take(dataset.mask[:, v]),
                categories=_categories(dataset, v, treatments[v].recipe),
                top=_top_features(options, name, treatments[v].recipe),
            )
            for v, name in enumerate(dataset.view_names)
        ]

    plain = Prepared(dataset, fit_views(None), None, known and known.codes, fingerprints)
    return remove_batches(plain, fit_views)


def _categories(dataset: Dataset, v: int, recipe: Recipe) -> list[list[int]]:
    """The 0/1 features of each column of a mixed view."""
    if recipe["kind"] != "mixed" or not dataset.feature_names:
        return []
    places = {feature: j for j, feature in enumerate(dataset.feature_names[v] or [])}
    columns = dataset.levels.get(dataset.view_names[v], {}).items()
    return [[places[f"{column}={x}"] for x in levels] for column, levels in columns]


def _top_features(options: Options, name: str, recipe: Recipe) -> int | None:
    """The columns of a mixed view have different units, and so no order by variance."""
    top = options.top_features
    return top.get(name, None if recipe["kind"] == "mixed" else top.get(EVERY_VIEW))
