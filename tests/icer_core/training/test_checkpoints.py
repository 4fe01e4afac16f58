import numpy as np
import pytest

from harness.generated import TINY, gaussian_views
from icer_core import ICER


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
    views, mask, _ = gaussian_views(spread=1.0)
    reports = []
    model = ICER(3, device="cpu", **TINY, **options)
    model.fit(views, mask=mask, checkpoints=checkpoints, callback=lambda *r: reports.append(r))
    return model, reports


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_fit_resumed_in_any_stage_equals_an_undisturbed_one(preset):
    kept = Kept()
    whole, _ = fit(kept, preset=preset)
    searched = TINY["pretrain_epochs"] + 1  # one checkpoint follows the search, not an epoch
    for number in (1, searched - 1, searched, searched + 3, len(kept.saved)):
        resumed, reports = fit(Kept(kept.saved[number - 1]), preset=preset)
        np.testing.assert_array_equal(resumed.confidence_, whole.confidence_)
        np.testing.assert_array_equal(resumed.labels_, whole.labels_)
        np.testing.assert_equal(resumed.alternatives_, whole.alternatives_)
        assert resumed.history_ == whole.history_
        assert resumed.view_contributions_ == whole.view_contributions_
        epoch, points = number - (number >= searched), [point for _, point in reports if point]
        assert points == [point for point in whole.history_ if point["epoch"] > epoch]
        assert any(p["stage"] == "clustering" for p, _ in reports) == (number < searched)


def test_a_damaged_or_foreign_checkpoint_makes_the_fit_start_over():
    kept, foreign = Kept(), Kept()
    whole, _ = fit(kept)
    fit(foreign, random_state=1)
    for blob in (kept.saved[5][:-100], b"junk", foreign.saved[5]):
        again, reports = fit(Kept(blob))
        assert [point for _, point in reports if point] == whole.history_
        np.testing.assert_array_equal(again.labels_, whole.labels_)
