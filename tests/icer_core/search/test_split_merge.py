import numpy as np

from harness.generated import gaussian
from icer_core.answers.scores import score_labels
from icer_core.search.split_merge import split_and_merge


def repaired(views, start):
    mask = np.ones((len(start), len(views)), bool)
    members = np.eye(start.max() + 1, dtype=np.float32)[start]
    return members, split_and_merge(
        views, mask, members, np.hstack(views), np.random.default_rng(0)
    )


def test_a_halved_large_cluster_gives_way_to_an_overlooked_small_one():
    views, truth = gaussian([400, 100, 20], [10, 10], 6, np.random.default_rng(0))
    start = np.where(truth > 0, 2, views[0][:, 0] > np.median(views[0][:, 0]))
    assert score_labels(truth, start)["acc"] < 0.7
    assert score_labels(truth, repaired(views, start)[1].argmax(axis=1))["acc"] > 0.99


def test_a_good_clustering_is_left_as_it_is():
    views, truth = gaussian([400, 100, 20], [10, 10], 6, np.random.default_rng(0))
    np.testing.assert_array_equal(*repaired(views, truth))


def test_a_clump_of_near_copies_does_not_pay_for_joining_two_real_clusters():
    rng = np.random.default_rng(0)
    views, truth = gaussian([200] * 3, [30, 30], 3.5, rng)
    for view in views:
        view[:15] = 6 * rng.standard_normal(30) + 0.01 * view[:15]
    np.testing.assert_array_equal(*repaired(views, truth))
