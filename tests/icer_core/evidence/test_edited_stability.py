import numpy as np
import pytest

from harness.generated import TINY, gaussian, gaussian_views
from icer_core import ICER

pytestmark = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")


def stability_after(arrays, k, make_edit, **options):
    given = {"views": arrays.views, "mask": arrays.mask}
    parent = ICER(k, **TINY, **options).fit(**given)
    classes = [np.bincount(arrays.labels[parent.labels_ == j]).argmax() for j in range(k)]
    return parent.edit(**given, **make_edit(np.array(classes))).stability(**given, refits=2)


@pytest.mark.parametrize("preset", ["default", pytest.param("paper", marks=pytest.mark.slow)])
def test_a_merge_of_two_blobs_and_a_split_of_one_are_unstable_and_the_rest_is_not_blamed(preset):
    edit = {"merge": [[0, 1]], "split": {2: 2}}
    found = stability_after(gaussian_views(n=200, k=4), 4, lambda _: edit, preset=preset)
    assert found[[0, 1, 3]].max() < 0.6
    assert found[2] > 0.9


@pytest.mark.slow
def test_all_clusters_are_stable_once_the_halves_of_a_blob_are_merged():
    def halves(classes):
        return {"merge": [np.flatnonzero(classes == np.bincount(classes).argmax())]}

    assert stability_after(gaussian_views(n=150), 4, halves).min() > 0.9


@pytest.mark.slow
def test_a_real_split_is_stable_and_dropped_samples_stay_out_of_the_refits():
    edit = {"split": {0: 2}, "drop": [2]}
    found = stability_after(gaussian_views(n=160, k=4), 3, lambda _: edit)
    assert len(found) == 3
    assert found.min() > 0.9


@pytest.mark.slow
def test_a_large_cluster_does_not_hide_that_a_small_one_merged_with_it_lies_far_off():
    views, _ = gaussian([200, 60, 20], [10, 10], 12, np.random.default_rng(0))
    child = ICER(3, **TINY).fit(views).edit(views, merge=[[0, 2]])
    assert child.stability(views, refits=2)[0] < 0.6


@pytest.mark.slow
def test_the_ablation_and_the_shares_name_the_view_that_a_split_rests_on():
    rng, labels = np.random.default_rng(0), np.arange(330) % 3
    views = [rng.normal(size=(330, 10)) + 4 * (labels == 0)[:, None] for _ in range(3)]
    views[2][:, :5] += 3 * (labels == 1)[:, None]
    parent = ICER(2, **TINY).fit(views)
    child = parent.edit(views, split={0: 2})
    assert child.contributions_[2] > parent.contributions_[2] + 0.1
    found = child.ablation(views)
    assert found["changed"].iloc[2] > 0.25
    assert max(*found["changed"].iloc[:2], *found["changed_by_chance"]) < 0.05
