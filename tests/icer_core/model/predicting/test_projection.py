import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score
from sklearn.neighbors import KNeighborsClassifier

from harness.generated import TINY, gaussian_views
from icer_core import ICER

pytestmark = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_map_shows_the_true_groups_whatever_the_labels_are(preset):
    whole = gaussian_views(n=500, k=5)
    old, new = whole.take(np.arange(300)), whole.take(np.arange(300, 500))
    models = [ICER(k, preset=preset, **TINY).fit(old.views, mask=old.mask) for k in (2, 7)]
    first, second = (model.project(old.views, mask=old.mask) for model in models)
    pd.testing.assert_frame_equal(first, second)
    voters = KNeighborsClassifier().fit(first, old.labels)
    assert voters.score(models[0].project(new.views, mask=new.mask), new.labels) > 0.95


def test_the_map_of_noise_shows_no_islands():
    views, _, _ = gaussian_views(n=300, width=30, rate=0, spread=1000)
    model = ICER(4).fit(views)
    assert silhouette_score(model.project(views), model.labels_) < 0.15


def test_samples_that_are_all_alike_have_a_map():
    views = [np.tile([[0.0, 1.0], [1.0, 0.0]], (10, 1))]
    points = ICER(2, **TINY).fit(views).project(views)
    assert np.isfinite(points.to_numpy()).all()
    assert len(points.drop_duplicates()) == 2
