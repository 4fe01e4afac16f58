"""Whether each cluster comes back when a part of the samples is clustered from scratch."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from icer_core.devices import explain_out_of_memory
from icer_core.evidence.consensus import consensus
from icer_core.evidence.stability.edited import edited_stability
from icer_core.evidence.stability.refits import mean_over_refits, refit_parts
from icer_core.model.fitted import Model
from icer_core.model.predicting.edited import EditedPredictor
from icer_core.model.refit import Level, check_enough
from icer_core.preparation.prepared import Prepared
from icer_core.reports.clusters import Cluster
from icer_core.reports.counts import Consensus


class Stability(NamedTuple):
    """Both come from the same refits."""

    clusters: list[Cluster]
    consensus: Consensus


def measure_stability(
    model: Model,
    prepared: Prepared,
    labels: np.ndarray,
    confidence: np.ndarray,
    device: torch.device,
    n_refits: int | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Stability:
    """Among these samples, as the model labelled them. The refits use the fit's views.

    It is each cluster's mean Jaccard index with its best match, after Hennig (2007).
    """
    predictor, k = model.predictor, model.predictor.n_clusters
    check_enough(int((labels >= 0).sum()), k, "Stability")
    with explain_out_of_memory(device):
        if isinstance(predictor, EditedPredictor):
            found = edited_stability(model, predictor, prepared, device, n_refits, progress)
            stability, refits = found
        else:
            options = model.options.model_copy(update={"alternative": model.alternative})
            rows, pieces = np.arange(len(labels)), np.arange(k)
            level = Level(
                prepared, rows, labels, pieces, prepared.known, options, model.view_choice
            )
            refits = refit_parts(level, device, n_refits, progress)
            stability = mean_over_refits(refits.jaccard)
    sizes, sure = (np.bincount(labels + 1, x, k + 1)[1:] for x in (None, confidence))
    clusters: list[Cluster] = [
        {
            "cluster": j,
            "size": int(sizes[j]),
            "stability": float(stability[j]),
            "confidence": float(sure[j] / max(sizes[j], 1)),
        }
        for j in range(k)
    ]
    return Stability(clusters, consensus(labels[refits.rows], refits.labels))
