import warnings

import numpy as np
import pytest

from harness.generated import TINY, gaussian_views, two_factors
from icer_core import ICER, IcerWarning, InputError
from icer_core.data.validation import build_dataset
from icer_core.evidence.scores import score_labels
from icer_core.options import Options
from icer_core.result.in_memory import fit_result


def fit(arrays, **options):
    with warnings.catch_warnings(action="ignore", category=IcerWarning):
        return ICER(arrays.n_clusters, device="cpu", **TINY, **options).fit(
            arrays.views, mask=arrays.mask
        )


def accuracy(arrays, labels):
    return score_labels(arrays.labels, labels)["acc"]


@pytest.mark.parametrize("count", [5, 30, 70, 90])
def test_a_view_of_noise_changes_nothing_however_many_samples_have_it(count):
    arrays = gaussian_views(n=90, spread=1.2)
    noise = np.random.default_rng(count).normal(size=(90, 30))
    plain, noisy = fit(arrays), fit(arrays.with_view(noise, np.arange(90) < count))
    np.testing.assert_array_equal(noisy.labels_, plain.labels_)
    assert noisy.contributions_.tolist() == [*plain.contributions_, 0]
    assert any("'view_3'" in warning and "left out" in warning for warning in noisy.warnings_)


def test_a_view_with_a_factor_of_its_own_gives_both_readings_and_an_alternative():
    arrays = two_factors(0)
    model = fit(arrays)
    [warning] = model.warnings_
    assert all(words in warning for words in ("noise", "grouping of its own", "view_weights"))
    assert accuracy(arrays, model.alternatives_[0]["labels"]) > 0.95
    assert model.alternatives_[0]["shares"][2] > 0.3 > model.contributions_[2]


def test_a_view_with_a_weight_is_always_used():
    arrays = two_factors(0)
    model = fit(arrays, view_weights={"view_2": 1})
    assert accuracy(arrays, model.labels_) > 0.95
    assert model.warnings_ == []


def test_a_large_weight_lets_one_view_decide():
    views, mask, labels = arrays = two_factors(0)
    model = ICER(2, device="cpu", view_weights={"view_2": 20}, **TINY).fit(views, mask=mask)
    assert accuracy(arrays._replace(labels=labels % 2), model.labels_) > 0.95


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_weight_of_0_is_the_fit_without_that_view(preset, tmp_path):
    views, mask, _ = arrays = gaussian_views(spread=1.0)
    mask[:, 1] |= ~mask[:, 2]
    without = fit(arrays._replace(views=views[1:], mask=mask[:, 1:]), preset=preset)
    model = fit(arrays, preset=preset, view_weights={"view_0": 0})
    np.testing.assert_array_equal(model.labels_, without.labels_)
    assert model.history_[-1]["shares"] == [0, *without.contributions_]
    model.save(tmp_path / "model")
    loaded = ICER.load(tmp_path / "model")
    assert loaded.get_params()["view_weights"] == {"view_0": 0}
    np.testing.assert_array_equal(loaded.predict(views, mask=mask), model.labels_)
    assert not loaded.sample_contributions(views, mask=mask)["view_0"].any()


def test_samples_whose_only_view_was_left_out_get_no_label_and_are_counted():
    views, mask, _ = gaussian_views(n=300, rate=0)
    views[2] = np.random.default_rng(0).permutation(views[2])
    mask[:40, :2] = False
    outcome = fit_result(build_dataset(views, mask), Options(n_clusters=3, **TINY), "cpu")
    assert np.flatnonzero(outcome.fit.labels < 0).tolist() == [*range(40)]
    assert any(
        w.startswith("40 of 300 samples have only 'view_2'") for w in outcome.findings()["warnings"]
    )
    assert {marker["cluster"] for marker in outcome.findings()["markers"]} == {0, 1, 2}

    model = fit(gaussian_views(), view_weights={"view_2": 0})
    with pytest.warns(IcerWarning, match="2 of 2 samples have only 'view_2'"):
        assert model.predict({"view_2": views[2][:2]}).tolist() == [-1, -1]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"rna": 1}, "names 'rna', which is not a view"),
        ({"view_0": -1}, "view_weights is -1"),
        ("view_0=much", "view_weights is 'much'"),
        ("view_0=0,view_1=0,view_2=0", "leaves out every view"),
    ],
)
def test_a_bad_weight_is_named(weights, message):
    with pytest.raises(InputError, match=message):
        fit(gaussian_views(), view_weights=weights)
