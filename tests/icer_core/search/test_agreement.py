import numpy as np
import pytest
import torch

from harness.generated import TINY, gaussian_views
from icer_core import ICER, IcerWarning
from icer_core.evidence.scores import score_labels
from icer_core.search.agreement import check_views, linear_p_value
from tests.support.samples import as_samples


def with_unrelated_view(kind):
    views, mask, truth = gaussian_views(n=400, n_views=4, spread=0.8)
    rng = np.random.default_rng(1)
    views[3] = rng.normal(size=views[3].shape) if kind == "noise" else rng.permutation(views[3])
    mask[~mask[:, :3].any(axis=1), 0] = True
    return views, mask, truth


@pytest.mark.parametrize("kind", ["noise", "shuffled"])
def test_an_unrelated_view_is_named_and_earns_nothing(kind):
    views, mask, truth = with_unrelated_view(kind)
    with pytest.warns(IcerWarning, match="'view_3' agrees with the other views no more than"):
        model = ICER(3, **TINY).fit(views, mask=mask)
    assert [view["check"] for view in model.view_contributions_] == ["related"] * 3 + ["unrelated"]
    assert model.contributions_[3] < 0.01
    assert all(point["curriculum"][3] == 0 for point in model.history_)
    assert score_labels(truth, model.labels_)["acc"] > 0.95


def test_a_view_that_hardly_overlaps_is_unchecked_and_keeps_its_weight():
    views, mask, _ = gaussian_views(n=300, rate=0)
    mask[:200, 2], mask[205:, :2] = False, False
    with pytest.warns(IcerWarning) as caught:
        model = ICER(3, **TINY).fit(views, mask=mask)
    assert any("Too few samples overlap to check 'view_2'" in str(w.message) for w in caught)
    assert model.view_contributions_[2]["check"] == "unchecked"
    assert model.contributions_[2] > 0.15


def test_of_two_views_that_disagree_neither_is_blamed():
    views, mask, _ = with_unrelated_view("shuffled")
    assert checks_of(views[2:], mask[:, 2:]) == ["unchecked"] * 2


def checks_of(views, mask):
    return check_views(as_samples(views, mask), np.random.default_rng(0))[0]


def test_the_linear_test_sees_faint_clusters_and_keeps_its_level():
    a, b = map(torch.tensor, gaussian_views(n=200, n_views=2, width=30, spread=3.0)[0])
    assert linear_p_value(a, b) < 1e-4
    orders = (np.random.default_rng(seed).permutation(200)[:60] for seed in range(500))
    by_chance = np.array([linear_p_value(a[:60], b[order]) for order in orders])
    assert 0.02 < np.mean(by_chance < 0.05) < 0.09


def test_noise_seldom_passes_for_related():
    views, mask, _ = gaussian_views(n=70, n_views=2, rate=0)
    noise = np.random.default_rng(0).normal(size=(100, 70, 8))
    checks = [checks_of([*views, x], mask[:, [0, 0, 0]])[2] for x in noise]
    assert checks.count("related") <= 3
    assert checks.count("unrelated") >= 88
