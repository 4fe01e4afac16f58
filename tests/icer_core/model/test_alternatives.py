from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score

from harness.generated import TINY, gaussian_views
from icer_core import ICER
from icer_core.data.validation import build_dataset
from icer_core.model.fitting import fit_model
from icer_core.options import Options
from icer_core.search.tuning import TUNING


@pytest.mark.parametrize("landmarks", [5000, 150])
def test_the_other_way_to_halve_four_corners_is_an_alternative(landmarks):
    rng, corner = np.random.default_rng(0), np.arange(300) % 4
    halves = corner // 2, corner % 2
    views = [np.c_[5 * halves[0], 5 * halves[1]] + rng.normal(size=(300, 2)) for _ in range(3)]
    options, tuning = Options(n_clusters=2, **TINY), replace(TUNING, landmarks=landmarks)
    fit = fit_model(build_dataset(views), options, torch.device("cpu"), tuning=tuning)
    answers = [fit.labels, *(alternative["labels"] for alternative in fit.alternatives)]
    for half in halves:
        assert max(adjusted_rand_score(half, labels) for labels in answers) > 0.95
    for i, alternative in enumerate(fit.alternatives, 1):
        assert alternative["agreement"] == pytest.approx(adjusted_rand_score(*answers[: i + 1 : i]))
        assert all(adjusted_rand_score(answers[i], other) < 0.7 for other in answers[:i])
        assert alternative["shares"].sum() == pytest.approx(1)
    scores = [alternative["score"] for alternative in fit.alternatives]
    assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_clear_clusters_have_no_alternative(preset):
    views, mask, _ = gaussian_views()
    assert ICER(3, preset=preset, device="cpu", **TINY).fit(views, mask=mask).alternatives_ == []
