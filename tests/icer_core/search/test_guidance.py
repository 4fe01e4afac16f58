import numpy as np
import pandas as pd
import pytest

from harness.generated import TINY, draw_known, four_corners, gaussian_views
from icer_core import ICER, IcerWarning, InputError
from icer_core.evidence.scores import score_labels
from icer_core.search.guidance import cluster_classes

CLEAR = gaussian_views(n=300, k=4)
NAMES = np.array(["B", "NK", "T", "mono", None])


def fit(known, k=4, **options):
    return ICER(k, **TINY, **options).fit(CLEAR.views, mask=CLEAR.mask, known_labels=known)


@pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")
def test_a_tenth_of_the_labels_chooses_among_clusterings_and_refits_follow_it(tmp_path):
    views, (across, up) = four_corners()
    for classes in (across, up, across ^ up):
        known = draw_known(classes, 0.1, 0)
        model = ICER(2).fit(views, known_labels=known)
        assert (model.labels_ == classes)[known < 0].mean() > 0.95
    assert model.cluster_names_ == [0, 1]
    assert model.stability(views, refits=1).min() > 0.9
    model.save(tmp_path / "model")
    loaded = ICER.load(tmp_path / "model")
    assert loaded.cluster_names_ == [0, 1]
    np.testing.assert_array_equal(loaded.predict(views), model.labels_)
    with pytest.raises(InputError, match="refits need them too"):
        loaded.stability(views)


def test_a_class_with_no_known_label_becomes_a_cluster_with_no_name():
    known = np.where(CLEAR.labels == 0, -1, draw_known(CLEAR.labels, 0.1, 0))
    model = fit(pd.Series(NAMES[known], dtype="category"))
    assert model.cluster_names_ == ["NK", "T", "mono", None]
    assert (model.labels_ == (CLEAR.labels - 1) % 4).mean() > 0.98


def test_a_class_may_have_several_clusters():
    model = fit(draw_known(CLEAR.labels // 2, 0.2, 0).astype(float))
    assert sorted(model.cluster_names_) == [0, 0, 1, 1]
    assert score_labels(CLEAR.labels, model.labels_)["acc"] > 0.98


def test_a_few_wrong_labels_are_overruled_and_counted():
    with pytest.warns(IcerWarning, match="4 of the 30 samples with a known label lie in"):
        model = fit(draw_known(CLEAR.labels, 0.1, 0, wrong=0.13))
    assert (model.labels_ == CLEAR.labels).mean() > 0.99


@pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")
def test_a_class_with_one_known_sample_is_not_erased():
    (views, mask, classes), rng = (
        gaussian_views(90, k=2, width=20, spread=2),
        np.random.default_rng(2),
    )
    zero, one = (rng.permutation(np.flatnonzero(classes == c)) for c in (0, 1))
    known = np.full(90, -1)
    known[[*zero[:5], *one[:2]]], known[one[2]] = 0, 1
    model = ICER(2, **TINY).fit(views, mask=mask, known_labels=known)
    assert (model.labels_ == classes).mean() > 0.9


def test_with_no_label_known_the_fit_is_the_plain_one():
    with pytest.warns(IcerWarning, match="was not guided"):
        model = fit([None, -1, np.nan] * 100)
    np.testing.assert_array_equal(model.confidence_, fit(None).confidence_)
    assert model.cluster_names_ == [None] * 4


@pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")
def test_a_view_that_alone_knows_the_classes_is_used_and_auto_makes_room_for_them():
    classes = np.random.default_rng(1).integers(5, size=300)
    own = 6 * np.eye(5)[classes] + np.random.default_rng(2).normal(size=(300, 5))
    model = ICER("auto", max_clusters=5).fit(
        [*CLEAR.views[:2], own], known_labels=draw_known(classes, 0.3, 0)
    )
    assert (model.labels_ == classes).mean() > 0.9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"k": 3}, "4 classes, but n_clusters is 3"),
        ({"preset": "paper"}, "takes no known labels"),
        ({"known_labels_from": "type"}, "Leave one out"),
    ],
)
def test_labels_that_cannot_guide_the_fit_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        fit(CLEAR.labels, **options)


def test_one_stray_label_does_not_name_a_cluster():
    labels, known = np.arange(200) // 100, np.full(200, -1)
    known[:10] = known[-1] = 0
    assert cluster_classes(labels, known, 2) == [0, None]


def test_a_new_type_close_to_a_known_one_gets_the_spare_cluster():
    """Without labels, three clusters would split class 0 and join the new type to class 1."""
    groups = np.arange(400) % 4
    centres = np.array([[0, 0], [14, 0], [0, 30], [6, 30]])
    views = [centres[groups] + np.random.default_rng(v).normal(size=(400, 2)) for v in range(2)]
    known = draw_known(np.array([0, 0, 1, -1])[groups], 0.1, 0)
    model = ICER(3).fit(views, known_labels=known)
    assert model.cluster_names_ == [0, 1, None]
    assert (model.labels_ == np.array([0, 0, 1, 2])[groups]).mean() > 0.97
