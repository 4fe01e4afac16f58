import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from harness.generated import TINY, draw_known, gaussian_views, own_grouping
from icer_core import ICER, InputError
from icer_core.model.container import rename_model_file
from icer_core.model.predicting.edited import with_labels_first
from icer_core.reports.edits import Edit

pytestmark = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")
RELEASES = Path(__file__).parents[3] / "releases"


def assert_whole(child, views, folder, **given):
    """Its model gives its labels, also from a file, and every other answer goes with them."""
    child.save(folder / "child")
    loaded, kept = ICER.load(folder / "child"), child.labels_ >= 0
    np.testing.assert_array_equal(loaded.predict(views, **given), child.labels_)
    assert loaded.cluster_names_ == child.cluster_names_
    assert loaded.model_.edits == child.model_.edits
    probabilities = loaded.predict_proba(views, **given)
    np.testing.assert_array_equal(probabilities[kept].argmax(axis=1), child.labels_[kept])
    np.testing.assert_allclose(probabilities[kept].max(axis=1), child.confidence_[kept], atol=1e-5)
    for table in (probabilities, loaded.sample_contributions(views, **given).to_numpy()):
        np.testing.assert_allclose(table[kept].sum(axis=1), 1, atol=1e-5)
        assert np.isnan(table[~kept]).all()
    for view in child.view_contributions_:
        assert len(view["cluster_shares"]) == child.n_clusters_
        assert view["interval"][0] <= view["share"] <= view["interval"][1]


@pytest.fixture(scope="module")
def blurred():
    """Many of its samples lie on a border."""
    views, mask, _ = gaussian_views(n=200, k=5, spread=1.8)
    return ICER(5, **TINY).fit(views, mask=mask), views, mask


def test_a_merge_moves_no_sample_although_summed_probabilities_would(blurred, tmp_path):
    parent, views, mask = blurred
    child = parent.edit(views, mask=mask, merge=[[1, 2, 3]])
    np.testing.assert_array_equal(child.labels_, np.array([0, 1, 1, 1, 2, -1])[parent.labels_])
    between = [np.random.default_rng(v).normal(size=(500, 8)) for v in range(3)]
    labels = np.array([0, 1, 1, 1, 2])[parent.predict(between)]
    summed = parent.predict_proba(between) @ np.eye(3)[[0, 1, 1, 1, 2]]
    assert (summed.argmax(axis=1) != labels).any()
    np.testing.assert_array_equal(child.predict(between), labels)
    np.testing.assert_array_equal(child.predict_proba(between).argmax(axis=1), labels)
    assert_whole(child, views, tmp_path, mask=mask)


def test_a_label_shares_equally_with_the_clusters_that_outweigh_it():
    given = np.array([[0.3, 0.6, 0.1], [0.7, 0.2, 0.1]], np.float32)
    found = with_labels_first(given, np.array([0, 0]))
    np.testing.assert_allclose(found, [[0.45, 0.45, 0.1], [0.7, 0.2, 0.1]], atol=1e-4)
    assert found[0, 0] > found[0, 1]


def test_edits_follow_each_other_and_leave_the_other_samples_alone(blurred, tmp_path):
    parent, views, mask = blurred
    first = parent.edit(views, mask=mask, split={0: 2}, drop=[4], names={0: "T"})
    assert first.cluster_names_ == ["T 1", None, None, None, "T 2"]
    others = parent.labels_ != 0
    np.testing.assert_array_equal(
        first.labels_[others], np.array([0, 1, 2, 3, -1])[parent.labels_[others]]
    )
    assert (first.labels_ == 0).sum() >= (first.labels_ == 4).sum() > 0
    assert (first.confidence_[parent.labels_ == 4] > 0).all()
    second = first.edit(views, mask=mask, merge=[[1, 4]], drop=[0])
    third = second.edit(views, mask=mask, split={0: 2})
    np.testing.assert_array_equal(np.isin(third.labels_, [0, 3]), np.isin(first.labels_, [1, 4]))
    np.testing.assert_array_equal(third.labels_ == 1, parent.labels_ == 2)
    assert_whole(third, views, tmp_path, mask=mask)
    for method in (ICER.project, ICER.outliers):
        pd.testing.assert_frame_equal(*(method(x, views, mask=mask) for x in (parent, third)))
    row = np.flatnonzero(third.labels_ == 1)[:1]  # which comes to no split
    assert third.predict([view[row] for view in views], mask=mask[row]) == [1]


def hidden_pair(n=240):
    """Two large groups set the 20 features that vary most. Within one, 10 others show two types."""
    rng, labels = np.random.default_rng(0), np.arange(n) % 3
    views = [rng.normal(size=(n, 60)) for _ in range(2)]
    for view in views:
        view[:, :20] += 8 * (labels == 0)[:, None]
        view[:, 20:30] += 2 * (labels == 1)[:, None]
    return views, labels


@pytest.mark.slow
def test_a_split_finds_by_its_own_features_what_the_whole_fit_cannot_see():
    views, truth = hidden_pair()
    parent, finer = (ICER(k, top_features=20, max_clusters=4, **TINY).fit(views) for k in (2, 3))
    assert adjusted_rand_score(truth, finer.labels_) < 0.7
    child = parent.edit(views, split={0: "auto"})
    assert adjusted_rand_score(truth, child.labels_) > 0.95
    assert child.stability(views, refits=1).min() > 0.9


@pytest.mark.slow
def test_a_split_removes_the_batches_and_places_a_new_one(tmp_path):
    (views, truth), rng = hidden_pair(360), np.random.default_rng(1)
    batch = np.arange(360) // 120
    views = [view + 1.5 * rng.normal(size=(3, 60))[batch] for view in views]
    old, new = ([view[rows] for view in views] for rows in (batch < 2, batch == 2))
    parent = ICER(2, **TINY).fit(old, batch=batch[:240])
    child = parent.edit(old, batch=batch[:240], split={0: 2})
    assert_whole(child, old, tmp_path, batch=batch[:240])
    labels = np.concatenate([child.labels_, child.predict(new, batch=batch[240:])])
    assert adjusted_rand_score(truth, labels) > 0.9


@pytest.mark.slow
def test_a_cluster_is_split_without_the_view_that_it_lacks(tmp_path):
    views, truth = hidden_pair()
    words = sparse.csr_array(np.random.default_rng(0).poisson(0.05 + np.eye(3, 150)[truth]))
    mask = np.column_stack([np.ones((240, 2), bool), truth == 0])
    mask[[1, 2]] = False, False, True  # too few for the split to know that view
    parent = ICER(2, view_weights={"view_2": 1}, **TINY).fit([*views, words], mask=mask)
    child = parent.edit([*views, words], mask=mask, split={0: 2, 1: 2})
    assert (child.labels_ >= 0).all()
    assert adjusted_rand_score(truth[truth > 0], child.labels_[truth > 0]) > 0.9
    assert_whole(child, [*views, words], tmp_path, mask=mask)


@pytest.mark.slow
def test_known_classes_guide_a_split_and_name_its_parts():
    views, mask, truth = gaussian_views(k=4)
    known = draw_known(truth, 0.3, 0)
    parent = ICER(4, **TINY).fit(views, mask=mask, known_labels=known)
    merged = parent.edit(views, mask=mask, merge=[[1, 2]], drop=[3])
    assert merged.cluster_names_ == [0, "1 + 2"]
    child = merged.edit(views, mask=mask, split={1: 2})
    classes = np.array([*child.cluster_names_, 3])[child.labels_]
    assert (classes == truth).mean() > 0.97
    assert child.stability(views, mask=mask, refits=2).min() > 0.9


def test_samples_that_are_all_alike_cannot_be_split():
    views = [np.repeat(np.eye(3, 5), 10, axis=0) for _ in range(2)]
    with pytest.raises(InputError, match="Cluster 0 cannot be split"):
        ICER(3, **TINY).fit(views).edit(views, split={0: 2})


def test_an_alternative_gets_a_model_that_gives_exactly_its_labels(tmp_path):
    views = own_grouping(0, 150)[0].views
    parent = ICER(3, **TINY).fit(views)
    child = parent.edit(views, alternative=1)
    np.testing.assert_array_equal(child.labels_, parent.alternatives_[0]["labels"])
    np.testing.assert_allclose(child.contributions_, parent.alternatives_[0]["shares"], atol=0.1)
    assert_whole(child, views, tmp_path)


@pytest.mark.parametrize(
    ("release", "preset"),
    [
        ("0.1.0", "default"),
        pytest.param("0.1.0", "paper", marks=pytest.mark.slow),
        pytest.param("0.2.0", "default", marks=pytest.mark.slow),
        pytest.param("0.2.0", "paper", marks=pytest.mark.slow),
    ],
)
def test_a_model_of_an_earlier_release_can_be_edited(release, preset, tmp_path):
    drawn = runpy.run_path(str(RELEASES / "models.py"))["_views"](132)
    views = {name: view[12:] for name, view in drawn.items()}  # those that were fitted
    parent = ICER.load(RELEASES / release / "models" / f"{preset}.safetensors")
    before = parent.predict(views)
    merged = parent.edit(views, merge=[[0, 1]], names={2: "NK"})
    np.testing.assert_array_equal(merged.labels_, np.array([0, 0, 1])[before])
    child = merged.edit(views, split={0: 2}, drop=[1])
    np.testing.assert_array_equal(child.labels_ < 0, before == 2)
    assert_whole(child, views, tmp_path)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "today"])
def test_a_models_file_is_renamed_as_the_model_is(release, blurred, tmp_path):
    source = RELEASES / release / "models/default.safetensors"
    if release == "today":
        blurred[0].save(source := tmp_path / "first")
    rename_model_file(source, tmp_path / "second", Edit.parse({"names": {0: "T", 1: "B"}}))
    rename_model_file(tmp_path / "second", tmp_path / "third", Edit.parse({"names": {0: ""}}))
    expected = ICER.load(source).edit(names={0: "T", 1: "B"}).edit(names={0: ""}).model_
    found = ICER.load(tmp_path / "third").model_
    assert found.names[:3] == [None, "B", None]
    assert (found.names, found.edits) == (expected.names, expected.edits)
