import numpy as np
import pytest
import torch

from harness.generated import TINY, gaussian_views
from icer_core.model.fitting import fit_model
from icer_core.options import Options


class Kept:
    def __init__(self, start=None):
        self.start, self.saved = start, []

    def load(self):
        return self.start

    def due(self):
        return True

    def save(self, state):
        self.saved.append(state)


def fit(checkpoints, **options):
    dataset, reports = gaussian_views(spread=1.0).dataset(), []
    parsed, device = Options(n_clusters=3, **TINY, **options), torch.device("cpu")
    return fit_model(dataset, parsed, device, lambda *r: reports.append(r), checkpoints), reports


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_fit_resumed_in_any_stage_equals_an_undisturbed_one(preset):
    kept = Kept()
    whole, _ = fit(kept, preset=preset)
    searched = TINY["pretrain_epochs"] + 1  # one checkpoint follows the search, not an epoch
    for number in (1, searched - 1, searched, searched + 3, len(kept.saved)):
        resumed, reports = fit(Kept(kept.saved[number - 1]), preset=preset)
        np.testing.assert_array_equal(resumed.confidence, whole.confidence)
        np.testing.assert_array_equal(resumed.labels, whole.labels)
        np.testing.assert_equal(resumed.alternatives, whole.alternatives)
        assert resumed.model.history == whole.model.history
        assert resumed.model.contributions == whole.model.contributions
        epoch, points = number - (number >= searched), [point for _, point in reports if point]
        assert points == [point for point in whole.model.history if point["epoch"] > epoch]
        assert any(p["stage"] == "clustering" for p, _ in reports) == (number < searched)


def test_the_progress_of_a_fit_that_stops_early_resumes_where_it_stood():
    dataset, kept = gaussian_views().dataset(), Kept()

    def progress(checkpoints):
        reports, device = [], torch.device("cpu")
        fit_model(
            dataset, Options(n_clusters=3), device, lambda p, _: reports.append(p), checkpoints
        )
        return reports

    saved_at = [report for report in progress(kept) if report["stage"] == "pretraining"][3]
    first = progress(Kept(kept.saved[3]))[0]
    assert (first["fraction"], first["epochs"]) == (saved_at["fraction"], saved_at["epochs"])


def test_a_damaged_or_foreign_checkpoint_makes_the_fit_start_over():
    kept, foreign = Kept(), Kept()
    whole, _ = fit(kept)
    fit(foreign, seed=1)
    for blob in (kept.saved[5][:-100], b"junk", foreign.saved[5]):
        again, reports = fit(Kept(blob))
        assert [point for _, point in reports if point] == whole.model.history
        np.testing.assert_array_equal(again.labels, whole.labels)
