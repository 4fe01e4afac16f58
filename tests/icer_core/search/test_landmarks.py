from dataclasses import replace

import numpy as np
import torch

from harness.generated import many_samples
from icer_core.model.fitting import fit_model
from icer_core.options import Options
from icer_core.search.tuning import TUNING


def test_a_cluster_too_rare_for_the_random_samples_is_found():
    arrays, tuning = many_samples(30_000, rare=40), replace(TUNING, landmarks=1000)
    options = Options(n_clusters=11)
    fit = fit_model(arrays.dataset(), options, torch.device("cpu"), tuning=tuning)
    labels, rare = fit.labels, arrays.labels == 10
    assert rare[fit.model.rows_to_refit(fit.prepared, labels, "Stability")].sum() > 35
    found = labels == np.bincount(labels[rare]).argmax()
    assert 2 * (found & rare).sum() / (found.sum() + rare.sum()) > 0.9
