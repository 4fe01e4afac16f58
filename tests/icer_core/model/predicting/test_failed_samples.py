import numpy as np
import pytest

from harness.generated import TINY, gaussian
from icer_core import ICER

pytestmark = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")


def flags(views, k):
    return ICER(k, **TINY).fit(views).outliers(views).outlier.to_numpy()


@pytest.mark.parametrize(
    ("size", "n_failed", "k", "fault"),
    [(8, 3, 3, "noise"), (35, 15, 4, "noise"), (30, 3, 4, "blank"), (150, 12, 3, "one view")],
)
def test_failed_samples_are_outliers_although_they_were_fitted(size, n_failed, k, fault):
    rng = np.random.default_rng(1)
    views = [8 + x for x in gaussian([size] * 3, [200, 60], 10, rng)[0]]
    failed = rng.permutation(3 * size) < n_failed
    for x in views if fault == "noise" else views[1:]:
        x[failed] = 0 if fault == "blank" else rng.normal(x[failed], 4)
    found = flags(views, k)
    assert found[failed].all()
    assert found[~failed].mean() < 0.02


@pytest.mark.parametrize("k", [2, 3], ids=["with no cluster", "with its own"])
def test_a_rare_kind_of_sample_is_not_flagged(k):
    views, _ = gaussian([60, 60, 6], [200, 60], 20, np.random.default_rng(1))
    assert not flags(views, k).any()


def test_a_wide_cluster_is_not_flagged():
    rng = np.random.default_rng(1)
    views, classes = gaussian([60, 60, 20], [200, 60], 30, rng)
    for x in views:
        x[classes == 2] = rng.normal(x[classes == 2], 2)
    assert flags(views, 3).mean() < 0.01
