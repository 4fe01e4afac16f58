"""The models of formats 1 and 2, whose arrays and values lie side by side under dotted names.

Format 2 added ``used``, the views that the network and the densities know. In format 1 they know
all views, and one that the fit left out has a ``trust`` of 0.001. It also added ``sharpness``,
``space``, ``range``, ``limit``, ``batches``, each preparation's ``unit_rows``, and the entries of
``_SINCE_2``. Neither has an ``embedder`` or ``pooling``.

Such a model is saved again in today's format, without the parts that only a fit can give.
"""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import torch

from icer_core.model.fitted import Model
from icer_core.model.predicting.imputation import ViewImputer
from icer_core.model.predicting.novelty import Novelty, ViewRange
from icer_core.model.predicting.predictor import Predictor, network_from
from icer_core.model.predicting.projection import Map, MapSpace, Projection
from icer_core.network.networks import NETWORKS
from icer_core.options import DepthRule, Options, Transform
from icer_core.preparation.batches import Batches
from icer_core.preparation.effects import BatchEffects
from icer_core.preparation.recipe import as_recipe
from icer_core.preparation.reduction import Preparation, ridge_for
from icer_core.preparation.units import Units
from icer_core.search.mixture import ViewDensity

T = TypeVar("T")

_REPORTS = ("view_names", "feature_names", "contributions", "history", "imputation_errors")
_SINCE_2: dict[str, Any] = {
    "count_choice": None,
    "levels": {},
    "read_with": {},
    "cluster_classes": None,
}


def read_older_model(entries: dict[str, Any]) -> Model:
    def part(kind: type[T], prefix: str) -> T:
        return kind(**_under(entries, prefix))

    options, views = Options.parse(entries["options"]), range(len(entries["view_names"]))
    preparations = [_preparation(_under(entries, f"preparation.{v}")) for v in views]
    entries["contributions"] = [view | {"recipe": None} for view in entries["contributions"]]
    state = {name: torch.tensor(x) for name, x in _under(entries, "network").items()}
    network = network_from(NETWORKS[options.preset], state)
    used = np.array(entries.get("used", [True] * len(views)), bool)
    sizes = None if entries["sizes"] is None else torch.tensor(entries["sizes"])
    densities = [part(ViewDensity, f"density.{v}") for v in range(used.sum())]
    for v, density in zip(np.flatnonzero(used), densities, strict=True):
        preparations[v] = _with_ridge(preparations[v], density)
    sharpness = entries.get("sharpness")
    space = novelty = batches = None
    if "batch_names" in entries:
        effects = [part(BatchEffects, f"batches.{v}") for v in views]
        pulls = [np.empty((0, own.shifts.shape[1])) for own in effects]
        batches = Batches({entries["batch_from"]: entries["batch_names"]}, {}, effects, pulls)
    if "limit" in entries:
        ranges = [part(ViewRange, f"range.{v}") for v in range(used.sum())]
        space, novelty = part(MapSpace, "space"), Novelty(used, densities, ranges, entries["limit"])
    return Model(
        options=options,
        preparations=preparations,
        predictor=Predictor(used, network, network, densities, None, sharpness, sizes),
        imputers=[part(ViewImputer, f"imputer.{v}") for v in views],
        map=Map(space, part(Projection, "projection")),
        novelty=novelty,
        batches=batches,
        batch_from=[entries["batch_from"]] if entries.get("batch_from") else [],
        candidates=[c | {"found_again": None, "agreement": None} for c in entries["candidates"]],
        # ``rename_model_file`` adds these two to a file of any format.
        edited_names=entries.get("edited_names"),
        edits=entries.get("edits", []),
        **{name: entries.get(name, absent) for name, absent in _SINCE_2.items()},
        **{name: entries[name] for name in _REPORTS},
    )


def _preparation(entries: dict[str, Any]) -> Preparation:
    """Each kind had one treatment. In format 1 only text had unit rows."""
    kind, total = entries["kind"], entries["depth"]
    unit_rows = entries.get("unit_rows", kind == "text")
    transform: Transform = "roots" if kind in ("counts", "text") else "none"
    depth: DepthRule = "totals" if total or unit_rows else "none"
    recipe = as_recipe(kind, transform, depth, "mean", None, 0, unit_rows)
    parts = abs(entries["fill"]).astype(np.float64) if total else None
    return Preparation(
        Units(recipe, entries["stays_sparse"], entries["fill"], total=total, parts=parts),
        unit_rows,
        ridge=None,
        **{name: entries[name] for name in ("shift", "scale", "components", "centre", "gain")},
    )


def _with_ridge(preparation: Preparation, density: ViewDensity) -> Preparation:
    """So that it can place samples that lack features. The clusters show the axes' variances.

    Unit rows need none, since they get their length back.
    """
    if preparation.unit_rows or preparation.stays_sparse or not preparation.gain.all():
        return preparation
    means, within = density.unwhitened()
    variances = within.diagonal() + np.average(means**2, axis=0, weights=density.sizes + 1e-9)
    shares = preparation.shift[preparation.scale > 0]
    of_feature = float((shares * (1 - shares)).mean()) if preparation.kind == "binary" else 1.0
    return replace(preparation, ridge=ridge_for(abs(of_feature), variances / preparation.gain**2))


def _under(entries: dict[str, Any], prefix: str) -> dict[str, Any]:
    start = prefix + "."
    return {key.removeprefix(start): x for key, x in entries.items() if key.startswith(start)}
