import numpy as np
import pytest

from harness.generated import TINY, gaussian_views
from icer_core import ICER, IcerWarning, InputError
from icer_core.equations.partitions import best_jaccard, cross_table


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_real_clusters_are_stable_and_a_needless_split_brings_a_warning(preset):
    views, mask, _ = gaussian_views(rate=0)
    right, split = (ICER(k, preset=preset, **TINY).fit(views, mask=mask) for k in (3, 9))
    assert right.stability(views, mask=mask).min() > 0.9
    with pytest.warns(IcerWarning, match="unstable|too few to judge"):
        assert split.stability(views, mask=mask).min() < 0.6
    with pytest.raises(InputError, match="refits is 0"):
        right.stability(views, mask=mask, refits=0)


@pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")
def test_it_is_what_whole_refits_give():
    arrays, runs = gaussian_views(n=200, k=4, spread=1.7), []
    model = ICER(4, **TINY).fit(arrays.views, mask=arrays.mask)
    for seed in range(1, 9):
        rows = np.random.default_rng(seed).permutation(200)[:140]
        views, mask, _ = arrays.take(rows)
        again = ICER(4, random_state=seed, **TINY).fit_predict(views, mask=mask)
        runs.append(best_jaccard(cross_table(model.labels_[rows], again, (4, 4))))
    assert 0.5 < np.mean(runs) < 0.9
    said = model.stability(arrays.views, mask=arrays.mask)
    assert said.mean() == pytest.approx(np.mean(runs), abs=0.1)


@pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")
def test_known_classes_are_stable_only_as_far_as_the_data_supports_them():
    views, _, classes = gaussian_views(rate=0)
    told = np.where((classes == 0) & (np.random.default_rng(0).random(240) < 0.5), 3, classes)
    stability = ICER(4, **TINY).fit(views, known_labels=told).stability(views, refits=4)
    assert stability[[0, 3]].max() < 0.6
    assert stability[[1, 2]].min() > 0.9
