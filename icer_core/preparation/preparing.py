"""The first step of a fit: each view prepared as the options say, with batch effects removed."""

import numpy as np

from icer_core.data.dataset import Dataset
from icer_core.data.groups import Groups
from icer_core.network.tuning import Tuning
from icer_core.options import EVERY_VIEW, Options
from icer_core.preparation.batches import Batches, remove_batches
from icer_core.preparation.effects import Design
from icer_core.preparation.fingerprints import row_fingerprints
from icer_core.preparation.prepared import Prepared
from icer_core.preparation.reduction import Preparation, fit_preparation


def prepare_views(
    dataset: Dataset, options: Options, groups: Groups | None, known: Groups | None, tuning: Tuning
) -> tuple[Prepared, Batches | None]:
    """``groups`` are the batches."""
    views = range(len(dataset.view_names))
    fingerprints = [row_fingerprints(rows) for rows in dataset.observed]

    def fit_views(design: Design | None) -> list[Preparation]:
        return [_fit(dataset, v, fingerprints[v], options, design) for v in views]

    plain = Prepared(dataset, fit_views(None), None, known and known.codes, fingerprints)
    return remove_batches(plain, fit_views)


def _fit(
    dataset: Dataset, v: int, fingerprints: np.ndarray, options: Options, design: Design | None
) -> Preparation:
    name, top = dataset.view_names[v], options.top_features
    kind = options.view_kinds.get(name, "mixed" if name in dataset.levels else None)
    categories = []
    if kind == "mixed" and dataset.feature_names:
        places = {feature: j for j, feature in enumerate(dataset.feature_names[v] or [])}
        columns = dataset.levels.get(name, {}).items()
        categories = [[places[f"{column}={x}"] for x in levels] for column, levels in columns]
    return fit_preparation(
        dataset.observed[v],
        kind,
        np.random.default_rng(options.seed),
        np.argsort(fingerprints, kind="stable"),
        design=design and design.take(dataset.mask[:, v]),
        categories=categories,
        # The columns of a mixed view have different units, and so no order by variance.
        top=top.get(name, None if kind == "mixed" else top.get(EVERY_VIEW)),
    )
