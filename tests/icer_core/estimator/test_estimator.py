import json
from unittest.mock import Mock

import numpy as np
import ot
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from harness.generated import TINY, gaussian_views
from icer_core import ICER, DeviceError, IcerWarning, InputError
from icer_core.data.validation import build_dataset
from icer_core.evidence.scores import score_labels

either_preset = pytest.mark.parametrize("preset", ["default", "paper"])
any_warning = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")


def fit(views, mask, k=3, **options):
    return ICER(k, **{"device": "cpu", **TINY, **options}).fit(views, mask=mask)


def accuracy(truth, model):
    return score_labels(truth, model.labels_)["acc"]


@either_preset
@pytest.mark.parametrize(("n_views", "rate"), [(1, 0), (2, 0), (3, 0.3), (12, 0.5), (32, 0.3)])
def test_it_finds_clear_clusters_with_one_view_or_many(preset, n_views, rate):
    views, mask, truth = gaussian_views(n=150, n_views=n_views, rate=rate)
    model = fit(views, mask, preset=preset)
    assert accuracy(truth, model) > 0.95
    assert model.contributions_.shape == (n_views,)
    assert model.contributions_.sum() == pytest.approx(1)
    np.testing.assert_array_equal(model.labels_, model.predict(views, mask=mask))


@either_preset
def test_no_sample_needs_to_be_complete(preset):
    views, _, truth = gaussian_views()
    mask = np.arange(len(truth))[:, None] % 3 != np.arange(3)
    assert accuracy(truth, fit(views, mask, preset=preset)) > 0.95


@either_preset
def test_only_the_seed_and_the_observed_values_decide_the_result(preset):
    views, mask, truth = gaussian_views(spread=1.0)
    first = fit(views, mask, preset=preset)
    for garbage in (np.nan, np.inf, 1e300):
        spoilt = [np.where(mask[:, [v]], view, garbage) for v, view in enumerate(views)]
        again = clone(first).fit(spoilt, truth, mask=mask)
        np.testing.assert_array_equal(again.labels_, first.labels_)
        np.testing.assert_array_equal(again.confidence_, first.confidence_)
        assert again.history_ == first.history_
    for labels in (truth, np.random.default_rng(0).permutation(truth)):
        dataset = build_dataset(views, mask, labels=labels)
        np.testing.assert_array_equal(dataset.labels, labels)
        again = clone(first).fit(dataset)
        np.testing.assert_array_equal(again.confidence_, first.confidence_)
        np.testing.assert_array_equal(again.labels_, first.labels_)
        assert again.history_ == first.history_
    assert fit(views, mask, preset=preset, random_state=1).history_ != first.history_


@either_preset
def test_the_history_ends_with_the_reported_shares(preset):
    views, mask, _ = gaussian_views()
    model = fit(views, mask, preset=preset)
    assert len(model.history_) >= 10
    assert model.history_[-1]["shares"] == model.contributions_.tolist()
    assert model.history_[-1]["imbalance"] == model.imbalance_
    assert set(model.history_[-1]["losses"]) == {"rec", "ccl", "c"}


@either_preset
def test_pot_gives_the_same_contributions(preset, monkeypatch):
    # The solvers can agree to the last bit, so only the calls show which of them ran.
    solve = Mock(wraps=ot.solve)
    monkeypatch.setattr(ot, "solve", solve)
    views, mask, _ = gaussian_views(n=60, n_views=2, rate=0, spread=1.0)
    ours = fit(views, mask, preset=preset, contribution_solver="torch")
    solve.assert_not_called()
    pot = fit(views, mask, preset=preset, contribution_solver="pot")
    solve.assert_called()
    np.testing.assert_array_equal(ours.labels_, pot.labels_)
    np.testing.assert_allclose(ours.contributions_, pot.contributions_, atol=2e-3)


@any_warning
@either_preset
@pytest.mark.parametrize(("n", "k"), [(2, 2), (3, 2), (5, 5), (12, 11), (40, 20)])
def test_tiny_data_sets_give_finite_results(preset, n, k):
    views, mask, _ = gaussian_views(n=n, rate=0.2)
    model = fit(views, mask, k, preset=preset)
    assert set(model.labels_) <= set(range(k))
    json.dumps([model.history_, model.view_contributions_], allow_nan=False)


@any_warning
@either_preset
def test_constant_views_and_a_view_of_one_sample_do_no_harm(preset):
    views, mask, truth = gaussian_views(n_views=4, rate=0)
    views[2][:] = 7
    mask[1:, 3] = False
    assert accuracy(truth, fit(views, mask, preset=preset)) > 0.95
    nothing = fit([np.ones((30, 4))] * 2, None, preset=preset)
    json.dumps(nothing.view_contributions_, allow_nan=False)


def test_a_sample_with_no_view_gets_minus_one_and_a_warning():
    views, mask, _ = gaussian_views()
    mask[5] = False
    with pytest.warns(IcerWarning, match="no view"):
        model = fit(views, mask)
    assert np.flatnonzero(model.labels_ == -1).tolist() == [5]
    with pytest.warns(IcerWarning, match="no view"):
        embedding = model.transform(views, mask=mask)
    assert np.isnan(embedding).any(axis=1).tolist() == list(~mask.any(axis=1))


def test_sparse_and_dense_views_give_the_same_result():
    views, mask, _ = gaussian_views(width=150, spread=1.0)
    views = [np.maximum(view - 1.5, 0) for view in views]
    dense, packed = fit(views, mask), fit([sparse.csr_matrix(view) for view in views], mask)
    np.testing.assert_array_equal(dense.confidence_, packed.confidence_)


def test_predict_matches_views_and_features_by_name():
    views, _, _ = gaussian_views(rate=0)
    frames = {f"v{v}": pd.DataFrame(view).add_prefix("f") for v, view in enumerate(views)}
    model = fit(frames, None)
    some = {"v2": frames["v2"].iloc[:, ::-1], "v0": frames["v0"]}
    np.testing.assert_array_equal(model.predict(some), model.labels_)
    with pytest.raises(InputError, match="no view 'rna'"):
        model.predict({"rna": frames["v0"]})
    with pytest.warns(IcerWarning, match=r"'v0' lacks 1 .* 'f3'"):
        model.predict({"v0": frames["v0"].drop(columns="f3")})
    with pytest.raises(InputError, match="has 4 features"):
        model.predict({"v0": views[0][:, :4]})


def test_it_keeps_scikit_learns_conventions():
    views, mask, _ = gaussian_views()
    model = ICER(3, **TINY)
    assert clone(model).get_params() == model.get_params()
    for method in (model.predict, model.transform):
        with pytest.raises(NotFittedError):
            method(views)
    np.testing.assert_array_equal(model.fit_predict(views, mask=mask), model.labels_)
    assert len(clone(model).fit_transform(views, mask=mask)) == len(mask)
    assert model.set_params(n_clusters=2).fit(views, mask=mask).n_clusters_ == 2


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"k": 241}, InputError, "only 240 samples"),
        ({"preset": "best"}, InputError, "preset is 'best'"),
        ({"view_kinds": {"rna": "counts"}}, InputError, "not a view"),
        ({"device": "cuda:99"}, DeviceError, "CUDA devices"),
        ({"device": "tpu"}, DeviceError, "Use auto"),
    ],
)
def test_a_bad_option_is_named(options, error, message):
    with pytest.raises(error, match=message):
        fit(*gaussian_views()[:2], **options)


def test_a_mask_in_the_place_of_y_is_refused():
    views, mask, _ = gaussian_views()
    with pytest.raises(InputError, match="mask=mask"):
        ICER(3).fit(views, mask)
