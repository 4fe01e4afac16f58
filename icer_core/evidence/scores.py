"""Scores of cluster labels against true classes. Nothing in a fit calls this."""

import numpy as np
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from icer_core.equations.partitions import adjusted_rand, changed_fraction
from icer_core.reports.clusters import Scores


def score_labels(truth: np.ndarray | None, labels: np.ndarray) -> Scores | None:
    """ACC, NMI and ARI over the samples that have both a class and a cluster, if there are any."""
    if truth is None or not (scored := (truth >= 0) & (labels >= 0)).any():
        return None
    truth, labels = truth[scored], labels[scored]
    table = contingency_matrix(truth, labels)
    return {
        "acc": 1 - changed_fraction(table),
        "nmi": float(normalized_mutual_info_score(truth, labels)),
        "ari": adjusted_rand(table),
    }
