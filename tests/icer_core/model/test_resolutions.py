import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from harness.generated import HARD_CASES, TINY, gaussian_views
from icer_core import ICER
from icer_core.model import counting

VIEWS, MASK, CLASSES = gaussian_views(n=200, k=4, width=12)


def fit(views=VIEWS, mask=MASK, known_labels=None, **options):
    model = ICER("auto", device="cpu", **{"max_clusters": 6, **TINY, **options})
    return model.fit(views, mask=mask, known_labels=known_labels)


@pytest.fixture(scope="module")
def model():
    return fit()


def assert_whole(model, counts):
    assert model.resolutions_.nunique().to_dict() == {k: k for k in counts}
    np.testing.assert_array_equal(model.resolutions_[model.n_clusters_], model.labels_)


def test_each_number_that_was_tried_has_a_column_of_that_many_clusters(model):
    assert_whole(model, range(2, 7))


def test_coarser_resolutions_join_whole_classes_and_finer_ones_cut_them(model):
    for k, labels in model.resolutions_.items():
        table = pd.crosstab(CLASSES, labels.to_numpy()).to_numpy()
        assert table.max(axis=1 if k <= 4 else 0).sum() >= 0.97 * len(CLASSES)


def test_a_stored_resolution_predicts_its_column(model, tmp_path):
    model.save(tmp_path / "model")
    child = ICER.load(tmp_path / "model").edit(VIEWS, mask=MASK, resolution=6)
    np.testing.assert_array_equal(child.labels_, model.resolutions_[6])
    np.testing.assert_array_equal(child.predict(VIEWS, mask=MASK), model.resolutions_[6])


def test_the_order_of_samples_features_and_views_changes_no_resolution(model):
    rows = np.random.default_rng(0).permutation(len(MASK))
    again = fit([view[rows, ::-1] for view in VIEWS[::-1]], MASK[rows, ::-1])
    np.testing.assert_array_equal(again.resolutions_, model.resolutions_.iloc[rows])


def test_samples_that_the_sweep_did_not_see_are_labelled_too(monkeypatch):
    monkeypatch.setattr(counting, "_ROWS", 100)
    views, mask, classes = gaussian_views(n=400, k=2, width=12)
    model = fit(views, mask, max_clusters=3)
    assert_whole(model, (2, 3))
    assert adjusted_rand_score(classes, model.labels_) > 0.95
    assert pd.crosstab(classes, model.resolutions_[3].to_numpy()).max().sum() >= 0.97 * 400


def test_with_known_labels_each_resolution_has_class_j_as_cluster_j():
    known = np.where(np.arange(len(CLASSES)) < 60, CLASSES, -1)
    model = fit(known_labels=known, max_clusters=5)
    assert_whole(model, (4, 5))
    own = model.resolutions_[5].to_numpy()
    assert (own == CLASSES)[own < 4].mean() > 0.95


def test_the_papers_preset_has_resolutions():
    assert_whole(fit(preset="paper", max_clusters=5), range(2, 6))


@pytest.mark.slow
def test_no_resolution_of_curved_clusters_has_an_empty_one():
    views, mask, _ = HARD_CASES["concentric rings"](0)
    assert_whole(ICER("auto").fit(views, mask=mask), range(2, 21))
