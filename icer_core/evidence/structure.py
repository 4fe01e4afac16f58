"""Whether the samples hold any clusters, and whether removing their batches may have cost some."""

import numpy as np
import torch

from icer_core.devices import explain_out_of_memory
from icer_core.evidence.confounding import centre_batches, find_confounded
from icer_core.evidence.verdict import low_mean_stability
from icer_core.model.counting import NO_STRUCTURE, find_structure, noise_check_in
from icer_core.model.fitted import Model
from icer_core.model.view_choice import choose_views
from icer_core.network.tuning import TUNING
from icer_core.preparation.prepared import Prepared
from icer_core.reports.clusters import Cluster
from icer_core.reports.counts import NoiseCheck
from icer_core.reports.views import ConfoundedBatch
from icer_core.search.structure import Structure


def judge_structure(
    model: Model, prepared: Prepared, clusters: list[Cluster], device: torch.device
) -> tuple[bool, NoiseCheck | None]:
    """Whether there is any, and the figures of a comparison with noise that says otherwise.

    Views that agree have something in common. Otherwise the clusters must mostly come back,
    and be clearer than those of the same features, each shuffled on its own.
    """
    if any(view["check"] == "related" for view in model.contributions):
        return True, None
    if model.count_choice and model.count_choice["reason"].startswith(NO_STRUCTURE):
        return False, noise_check_in(model.candidates)
    if low_mean_stability(clusters) is not None:
        return False, None
    with explain_out_of_memory(device):
        found = _structure(model, prepared, device)
    return (True, None) if found.joint else (False, found.check)


def confounded_batches(
    model: Model, prepared: Prepared, labels: np.ndarray, device: torch.device
) -> list[ConfoundedBatch]:
    """The batches among these samples whose removal may have removed a class."""
    if prepared.corrections is None:
        return []
    # What is left of the batches' differences would pass for structure.
    within = centre_batches(prepared, prepared.corrections.design)
    with explain_out_of_memory(device):
        has_structure = (
            "related" in choose_views(within, model.options, device, TUNING).checks
            or _structure(model, within, device).joint
        )
    root = model.predictor.root  # whose clusters the batches were matched by
    own = labels if root is model.predictor else root.label(prepared)[0]
    return find_confounded(prepared, own, root, has_structure)


def _structure(model: Model, prepared: Prepared, device: torch.device) -> Structure:
    views, k = prepared.view_order(model.predictor.used), model.predictor.n_clusters
    weights = model.view_choice.weights(views, device)
    return find_structure(prepared, views, weights, k, model.options.seed)
