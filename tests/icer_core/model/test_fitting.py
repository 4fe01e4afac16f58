"""What users see of the network: what it learns, its embedding and its probabilities."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import adjusted_rand_score, silhouette_score

from harness.generated import TINY, class_among_styles, gaussian_views, own_grouping
from harness.images import read_images, three_images
from icer_core import ICER
from icer_core.evidence.scores import score_labels
from tests.support.servers import cannot_run

FASHION = Path("/usr/share/datasets/fashion-mnist")

pytestmark = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")


def test_the_embedding_keeps_the_shared_classes_and_drops_each_views_own_styles():
    views, mask, truth = class_among_styles(0)
    learned, untrained = (
        ICER(4, device="cpu", early_stopping=True, **options).fit_transform(views, mask=mask)
        for options in ({}, {"pretrain_epochs": 0})
    )
    assert silhouette_score(learned, truth) > 0.3
    assert silhouette_score(untrained, truth) < 0.1


@pytest.mark.slow
def test_only_the_network_finds_the_classes_of_three_unrelated_images():
    if not FASHION.is_dir():
        cannot_run("Debian's dataset-fashion-mnist is not installed.")
    views, mask, truth = three_images(*read_images(FASHION), seed=5, n=5000)
    learned, plain = (
        ICER(10, device="cpu", early_stopping=True, **options).fit_predict(views, mask=mask)
        for options in ({}, {"pretrain_epochs": 0})
    )
    assert score_labels(truth, learned)["acc"] > max(0.88, score_labels(truth, plain)["acc"] + 0.1)


def test_the_embedding_of_one_blob_cut_in_five_has_no_gaps_and_is_the_same_for_any_k():
    rng = np.random.default_rng(0)
    blob = rng.normal(size=(400, 6))
    views = [blob @ rng.normal(size=(6, 20)) + rng.normal(size=(400, 20)) for _ in range(2)]
    five, two = (ICER(k, device="cpu").fit(views) for k in (5, 2))
    assert silhouette_score(five.transform(views), five.labels_) < 0.25
    np.testing.assert_array_equal(five.transform(views), two.transform(views))


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_one_model_gives_the_labels_the_confidence_and_the_probabilities(preset, tmp_path):
    views, mask, _ = gaussian_views(spread=1.5)
    model = ICER(3, preset=preset, device="cpu", **TINY).fit(views, mask=mask)
    model.save(tmp_path / "model")
    for fitted in (model, ICER.load(tmp_path / "model")):
        probabilities = fitted.predict_proba(views, mask=mask)
        np.testing.assert_array_equal(probabilities.argmax(axis=1), model.labels_)
        np.testing.assert_array_equal(probabilities.max(axis=1), model.confidence_)
        np.testing.assert_array_equal(fitted.transform(views), model.transform(views))


def test_the_samples_that_refits_move_are_those_of_low_confidence():
    views, mask, _ = arrays = gaussian_views(n=300, spread=2.0)
    model, kept, sure = ICER(3, device="cpu").fit(views, mask=mask), [], []
    for seed in (1, 2):
        rows = np.random.default_rng(seed).permutation(300)[:240]
        some = arrays.take(rows)
        again = ICER(3, device="cpu", random_state=seed).fit_predict(some.views, mask=some.mask)
        usual = pd.crosstab(again, model.labels_[rows]).to_numpy().argmax(axis=1)
        kept += [*(usual[again] == model.labels_[rows])]
        sure += [*model.confidence_[rows]]
    kept, sure = np.array(kept), np.array(sure)
    assert (sure < 0.9).mean() > 0.05
    assert kept[sure < 0.9].mean() == pytest.approx(sure[sure < 0.9].mean(), abs=0.15)
    assert kept[sure > 0.97].mean() > 0.93


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_order_of_samples_features_and_views_changes_no_label(preset):
    (views, mask, truth), rng = gaussian_views(n=200, spread=2.5), np.random.default_rng(0)
    rates = 0.05 + 0.1 * (np.arange(150) % 3 == truth[:, None])
    views, mask = [*views, rng.poisson(rates)], np.column_stack([mask, truth >= 0])
    batch, rows, order = rng.integers(2, size=200), rng.permutation(200), [2, 3, 0, 1]
    views[0] = views[0] + 3 * batch[:, None]
    shuffled = [rng.permutation(views[v][rows], axis=1) for v in order]
    shuffled[1] = sparse.csr_array(shuffled[1])
    model = ICER(4, preset=preset, device="cpu", **TINY)
    labels, shares = model.fit_predict(views, mask=mask, batch=batch), model.contributions_
    model.fit(shuffled, mask=mask[rows][:, order], batch=batch[rows])
    np.testing.assert_array_equal(model.labels_, labels[rows])
    np.testing.assert_allclose(model.contributions_, shares[order], atol=1e-4)


def test_a_grouping_that_only_one_view_has_is_an_alternative():
    (views, mask, shared), own = own_grouping(0)
    model = ICER(3, device="cpu").fit(views, mask=mask)
    assert adjusted_rand_score(shared, model.labels_) > 0.8
    assert max(adjusted_rand_score(own, x["labels"]) for x in model.alternatives_) > 0.8
