import numpy as np
import pandas as pd
import pytest

from harness.cases import Arrays
from harness.generated import TINY, draw_batches, gaussian_views, with_batch_shifts
from icer_core import ICER, IcerWarning, InputError
from icer_core.errors import collect_warnings
from icer_core.evidence.scores import score_labels
from icer_core.preparation.batches.shifts import BATCH_TUNING, fit_shifts
from icer_core.preparation.batches.significance import terms_shown
from icer_core.preparation.design import Design

CLEAN = gaussian_views(n=360, width=20, spread=1.0)
BATCH = draw_batches(CLEAN.labels, 3, 0.5, 0)
SHIFTED = with_batch_shifts(CLEAN, BATCH, 0, size=2)


def fit(arrays, batch, **options):
    return ICER(3, **TINY, **options).fit(arrays.views, mask=arrays.mask, batch=batch)


def two_batches(batch):
    return Design({"batch": ["a", "b"]}, batch[:, None], [], np.empty((len(batch), 0)))


def accuracy(arrays, labels):
    return score_labels(arrays.labels, labels)["acc"]


@pytest.fixture(scope="module")
def model():
    return fit(SHIFTED, np.array(["a", "b", "c"])[BATCH])


def test_a_shift_is_removed_where_batches_hold_unequal_mixes(model):
    assert accuracy(SHIFTED, model.labels_) > 0.97
    assert accuracy(SHIFTED, fit(SHIFTED, None).labels_) < 0.8


def test_a_shift_far_beyond_the_clipping_is_removed_too():
    shifted = with_batch_shifts(CLEAN, BATCH, 0, size=100)
    assert accuracy(CLEAN, fit(shifted, BATCH).labels_) > 0.97


def test_empty_cells_get_no_shift():
    shifted, rng = with_batch_shifts(CLEAN, BATCH, 0, size=10), np.random.default_rng(0)
    views = [np.where(rng.random(x.shape) < 0.2, np.nan, x) for x in shifted.views]
    with pytest.warns(IcerWarning, match="empty cells"):
        assert accuracy(CLEAN, fit(shifted._replace(views=views), BATCH).labels_) > 0.95


def test_a_shift_is_seen_in_a_few_samples_and_the_test_keeps_its_level():
    rng, batch, found = np.random.default_rng(0), np.arange(36) % 2, []
    for _ in range(400):
        members = np.eye(6)[rng.integers(4, size=36) + 2 * batch]
        points = members @ rng.normal(0, 3, (6, 8)) + rng.normal(size=(36, 8))
        shifted = points + 10 * np.outer(batch, np.eye(8)[0])
        shown = (
            terms_shown(x, two_batches(batch), members, {"batch": 0.05}) for x in (points, shifted)
        )
        found.append([names == ["batch"] for names in shown])
    assert np.mean(found, axis=0) == pytest.approx([0.05, 1], abs=0.03)


def test_a_shift_along_the_widest_axis_is_removed_too():
    rng, batch = np.random.default_rng(0), np.arange(1200) % 2
    points = rng.normal(size=(1200, 20)) * [5, *[1] * 19]
    points[:, 1:3] += 8 * np.eye(3)[rng.integers(3, size=1200), :2]
    points[:, 0] += 5 * batch
    mask, rng = np.ones((1200, 1), bool), np.random.default_rng(0)
    [shifts], _ = fit_shifts([points], mask, two_batches(batch), rng, BATCH_TUNING)
    assert shifts[1, 0] - shifts[0, 0] == pytest.approx(5, abs=1.5)


def test_batches_that_differ_only_in_their_mix_are_left_alone():
    with pytest.warns(IcerWarning, match="The clusters follow the batch"):
        model = fit(CLEAN, draw_batches(CLEAN.labels, 3, 0.8, 1))
    assert accuracy(CLEAN, model.labels_) > 0.97


def test_random_batches_change_nothing():
    with_batches = fit(CLEAN, draw_batches(CLEAN.labels, 4, 0, 0))
    np.testing.assert_array_equal(with_batches.confidence_, fit(CLEAN, None).confidence_)


def test_a_saved_model_labels_any_sample_of_a_known_batch_as_the_fit_did(model, tmp_path):
    model.save(tmp_path / "model")
    loaded, names = ICER.load(tmp_path / "model"), np.array(["a", "b", "c"])[BATCH]
    for rows in (np.arange(360), np.array([7])):
        some = SHIFTED.take(rows)
        labels = loaded.predict(some.views, mask=some.mask, batch=names[rows])
        np.testing.assert_array_equal(labels, model.labels_[rows])


@pytest.mark.parametrize("classes", [[0, 1, 2], [1]])
def test_an_unseen_batch_is_placed_whatever_it_holds(model, classes):
    rows = np.flatnonzero(np.isin(CLEAN.labels, classes))
    new = with_batch_shifts(CLEAN, 0 * BATCH, 5, size=2).take(rows)
    given = {"views": new.views, "mask": new.mask, "batch": ["d"] * len(rows)}
    assert (model.predict(**given) == model.labels_[rows]).mean() > 0.95
    assert model.outliers(**given).outlier.mean() < 0.05


def test_a_model_without_batches_takes_a_new_batch_too():
    plain, new = fit(CLEAN, None), with_batch_shifts(CLEAN, BATCH, 5, size=2)
    assert (plain.predict(new.views, mask=new.mask, batch=BATCH) == plain.labels_).mean() > 0.97


def test_samples_with_no_batch_or_too_small_a_new_one_get_a_warning(model):
    few = SHIFTED.take(np.arange(3))
    for batch, cause in ((None, "came with no batch"), (["d"] * 3, "has not seen the batch 'd'")):
        with collect_warnings() as messages:
            model.predict(few.views, mask=few.mask, batch=batch)
        assert cause in messages[0]


def test_masked_values_do_not_affect_the_correction(model):
    views = [np.where(SHIFTED.mask[:, [v]], x, 1e6) for v, x in enumerate(SHIFTED.views)]
    again = fit(SHIFTED._replace(views=views), np.array(["a", "b", "c"])[BATCH])
    np.testing.assert_array_equal(again.confidence_, model.confidence_)


@pytest.mark.parametrize("linked", [True, False])
def test_batches_with_other_assays_need_a_batch_that_links_them(linked):
    held = np.array([[1, 0], [0, 1], [1, int(linked)]], bool)
    mosaic = Arrays(SHIFTED.views[:2], held[BATCH], SHIFTED.labels)
    with collect_warnings() as messages:
        labels = fit(mosaic, BATCH).labels_
    assert any("confounded" in message for message in messages) != linked
    assert not linked or accuracy(mosaic, labels) > 0.9


def test_a_series_is_matched_by_id_and_a_gap_is_a_batch_of_its_own():
    ids = [f"s{i}" for i in range(360)]
    frames = {f"v{v}": pd.DataFrame(x, ids) for v, x in enumerate(SHIFTED.views)}
    batch = pd.Series(BATCH, ids)[BATCH > 0].iloc[::-1]
    with pytest.warns(IcerWarning, match=f"{(BATCH == 0).sum()} samples have no batch"):
        labels = ICER(3, **TINY).fit_predict(frames, batch=batch)
    assert accuracy(SHIFTED, labels) > 0.97


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        (np.arange(360), "makes 360 batches"),
        (BATCH[:10], "has 10 values"),
        ([None] * 360, "empty for every sample"),
        ("site", "a value for each sample"),
    ],
)
def test_what_cannot_be_a_batch_is_refused(batch, cause):
    with pytest.raises(InputError, match=cause):
        fit(SHIFTED, batch)
