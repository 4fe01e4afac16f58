"""Views prepared as a fit prepares them, for tests that bring their own labels."""

from dataclasses import replace

import numpy as np

from icer_core.data.validation import build_dataset
from icer_core.evidence.features.values import Measured
from icer_core.options import Options
from icer_core.preparation.preparing import prepare_views


def prepared(*views, mask=None, batches=None, covariates=None, **options):
    """The views are named "a", "b" and so on. Batches and covariates are dicts of columns."""
    dataset = replace(build_dataset(list(views), mask), view_names=[*"abcdef"[: len(views)]])
    found = prepare_views(dataset, Options.parse({"n_clusters": 2, **options}), None)[0]
    if not (columns := {**(batches or {}), **(covariates or {})}):
        return found
    dataset = replace(
        dataset,
        annotations={name: np.asarray(x, float) for name, x in columns.items()},
        batch_from=list(batches or ()),
        covariates_from=list(covariates or ()),
    )
    return Measured(dataset, found.preparations)
