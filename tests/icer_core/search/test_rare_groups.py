from dataclasses import replace

import numpy as np
import torch

from harness.generated import rare_among_many
from icer_core.model.fitting import fit_model
from icer_core.model.refit import rows_to_refit
from icer_core.network.tuning import TUNING
from icer_core.options import Options


def test_a_cluster_too_rare_for_the_random_samples_is_found():
    arrays, tuning = rare_among_many(30_000, 40), replace(TUNING, landmarks=1000)
    options = Options(n_clusters=11, pretrain_epochs=10, early_stopping=True)
    fit = fit_model(arrays.dataset(), options, torch.device("cpu"), tuning=tuning)
    labels, rare = fit.labels, arrays.labels == 10
    assert rare[rows_to_refit(fit.model, fit.prepared, labels, "Stability")].sum() > 35
    found = labels == np.bincount(labels[rare]).argmax()
    assert 2 * (found & rare).sum() / (found.sum() + rare.sum()) > 0.9
