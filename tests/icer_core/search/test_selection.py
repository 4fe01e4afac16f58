import warnings

import numpy as np
import pytest
import torch

from harness.generated import HARD_CASES, gaussian, gaussian_views
from icer_core import ICER, IcerWarning
from icer_core.equations.assignment import as_members
from icer_core.evidence.scores import score_labels
from icer_core.network.tuning import TUNING
from icer_core.search.selection import Search
from icer_core.search.views import Weights
from tests.support.samples import as_samples


def search_of(views, k, mask=None):
    mask = np.ones((len(views[0]), len(views)), bool) if mask is None else mask
    centred = [x - x[seen].mean(axis=0) for x, seen in zip(views, mask.T, strict=True)]
    weights = Weights(torch.ones(len(views)), ["related"] * len(views))
    return Search(as_samples(centred, mask), weights, None, k, 0, True, TUNING)


def cluster(views, k, mask=None):
    search = search_of(views, k, mask)
    return search.answer(search.run()).numpy()


def judge(views, *candidates):
    return search_of(views, len(set(candidates[0]))).judge(torch.tensor(np.array(candidates)))


def test_long_tails_do_not_leave_one_cluster_with_nearly_all_samples():
    views, _, _ = gaussian_views(n=400, n_views=8, k=8, width=20, rate=0, spread=3)
    lengths = np.random.default_rng(0).lognormal(size=(400, 1))
    assert np.bincount(cluster([x * lengths for x in views], 8)).max() < 150


def test_a_small_cluster_is_found_rather_than_a_large_one_halved():
    views, truth = gaussian([400, 100, 20], [10, 10], 6, np.random.default_rng(0))
    assert score_labels(truth, cluster(views, 3))["acc"] > 0.99


def test_a_clump_of_near_copies_does_not_pay_for_joining_two_real_clusters():
    rng = np.random.default_rng(0)
    views, truth = gaussian([200] * 3, [30, 30], 3.5, rng)
    for view in views:
        view[:15] = 6 * rng.standard_normal(30) + 0.01 * view[:15]
    assert score_labels(truth, cluster(views, 3))["acc"] > 0.9


@pytest.mark.parametrize(
    ("case", "least"),
    [
        ("concentric rings", 0.99),
        ("a strong gradient in all views", 0.95),
        ("types that only one view resolves", 0.8),
        ("a cohort of 120 with mutations", 0.9),
    ],
)
def test_a_hard_case_is_clustered_well(case, least):
    arrays = HARD_CASES[case](0)
    with warnings.catch_warnings(action="ignore", category=IcerWarning):
        labels = ICER(arrays.n_clusters, device="cpu").fit_predict(arrays.views, mask=arrays.mask)
    assert score_labels(arrays.labels, labels)["acc"] > least


def test_the_judge_prefers_a_gap_to_a_gradient_that_all_views_share():
    rng = np.random.default_rng(0)
    truth, level = np.arange(400) % 2, rng.normal(size=400)
    views = [
        np.c_[6 * truth, 6 * level, np.zeros((400, 4))] + rng.normal(size=(400, 6)) for _ in "ab"
    ]
    gap, gradient = judge(views, truth, (level > 0).astype(int)).score
    assert gap > gradient


def test_the_judge_prefers_what_all_views_support_to_one_views_own_clusters():
    views, _, truth = gaussian_views(k=2, rate=0, spread=0.8)
    own = np.arange(len(truth)) % 2
    views[0] = np.c_[views[0], 8 * own]
    found = judge(views, truth, own)
    assert found.score[0] > found.score[1]
    assert search_of(views, 2).shares(torch.tensor(own)) == pytest.approx([1, 0, 0], abs=0.1)


def test_no_view_predicts_random_labels_although_it_could_learn_them_by_heart():
    views, _, truth = gaussian_views(n=80, width=60, rate=0)
    search, shuffled = search_of(views, 3), np.random.default_rng(1).permutation(truth)
    real, random = (search.evidence(as_members(torch.tensor(x), 3)) for x in (truth, shuffled))
    assert (real.sum(dim=0).argmax(dim=0).numpy() == truth).all()
    assert random.sum(dim=0).softmax(dim=0).amax(dim=0).mean() < 0.45


@pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")
@pytest.mark.parametrize("seed", range(3))
def test_five_samples_that_lie_apart_from_95_get_the_second_cluster(seed):
    views, truth = gaussian([95, 5], [500, 100], 14, np.random.default_rng(seed))
    assert score_labels(truth, ICER(2, device="cpu").fit_predict(views))["ari"] == 1


def test_as_many_clusters_as_asked_come_out_where_each_is_smaller_than_a_neighbourhood():
    views, mask, _ = gaussian_views(n=200, k=40, width=20, spread=0.9)
    assert len(set(cluster(views, 40, mask))) == 40


def test_samples_do_not_gather_by_their_empty_texts():
    rng = np.random.default_rng(0)
    truth = np.arange(450) % 3
    texts = [rng.poisson(0.06 + 0.1 * (np.arange(300) % 3 == truth[:, None])) for _ in range(3)]
    empty = rng.integers(3, size=450)[:, None] != np.arange(3)
    empty &= rng.random(empty.shape) < 0.8
    views = [text * ~blank[:, None] for text, blank in zip(texts, empty.T, strict=True)]
    with warnings.catch_warnings(action="ignore", category=IcerWarning):
        labels = ICER(3, device="cpu", pretrain_epochs=10, epochs=10).fit_predict(views)
    assert score_labels(truth, labels)["acc"] > 0.85
