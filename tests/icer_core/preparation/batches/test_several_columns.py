from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from harness.generated import (
    TINY,
    draw_batches,
    draw_covariate,
    gaussian_views,
    with_batch_shifts,
    with_trend,
)
from icer_core import ICER, InputError
from icer_core.data.validation import build_dataset
from icer_core.errors import collect_warnings
from icer_core.estimator.per_sample import with_batch
from icer_core.evidence.scores import score_labels
from icer_core.options import Options
from icer_core.preparation.preparing import prepare_views

N = 180
CLEAN = gaussian_views(n=N, width=12, spread=0.8)
CLEAN = CLEAN._replace(views=CLEAN.views[:2], mask=np.ones((N, 2), bool))
SITE, PLATE = draw_batches(CLEAN.labels, 2, 0.3, 0), draw_batches(CLEAN.labels, 3, 0, 1)
AGE = draw_covariate(CLEAN.labels, 0, 0)
BATCH = pd.DataFrame({"plate, box": PLATE, "site": np.array(["north", "south"])[SITE]})
COVARIATES = pd.DataFrame({"age": 60 + 10 * AGE})


def shifted(*columns, seed=0):
    arrays = CLEAN
    for number, column in enumerate(columns):
        moved = with_batch_shifts(CLEAN, column, seed + number, size=2)
        views = zip(arrays.views, moved.views, CLEAN.views, strict=True)
        arrays = arrays._replace(views=[x + after - before for x, after, before in views])
    return arrays


def with_age(arrays):
    views = zip(arrays.views, with_trend(CLEAN, AGE, 0, size=2).views, CLEAN.views, strict=True)
    return [x + after - before for x, after, before in views]


VIEWS = with_age(shifted(SITE, PLATE))


def prepare(views, batch=None, covariates=None):
    dataset = with_batch(build_dataset(views, None), batch, covariates)
    return prepare_views(dataset, Options(n_clusters=3), None)


def class_share(prepared):
    """The least part of a view's variance that lies between the classes."""
    frames = map(pd.DataFrame, prepared.observed)
    return min(
        x.groupby(CLEAN.labels).transform("mean").var().sum() / x.var().sum() for x in frames
    )


@pytest.fixture(scope="module")
def plain():
    return prepare(CLEAN.views)[0]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    fitted = ICER(3, **TINY).fit(VIEWS, batch=BATCH, covariates=COVARIATES)
    fitted.save(path := tmp_path_factory.mktemp("model") / "model")
    return fitted, ICER.load(path)


def test_two_batch_columns_and_a_covariate_are_all_removed_and_named(model):
    fitted, _ = model
    assert score_labels(CLEAN.labels, fitted.labels_)["acc"] > 0.97
    words = fitted.model_.contributions[0]["recipe"]["words"]
    assert "effects of plate, box, site and age removed" in words


def test_a_saved_model_labels_one_sample_as_the_fit_did_in_any_order_of_columns(model):
    fitted, loaded = model
    given = {"batch": BATCH[["site", "plate, box"]], "covariates": COVARIATES.age}
    np.testing.assert_array_equal(loaded.predict(VIEWS, **given), fitted.labels_)
    one = {key: x.iloc[:1] for key, x in given.items()}
    assert loaded.predict([x[:1] for x in VIEWS], **one) == fitted.labels_[0]


@pytest.mark.parametrize("new", [["site"], ["plate, box"], ["site", "plate, box"]])
def test_new_batches_in_either_column_are_placed(model, new):
    fitted, loaded = model
    columns = [codes for name, codes in (("site", SITE), ("plate, box", PLATE)) if name in new]
    moved = zip(VIEWS, shifted(*columns, seed=7).views, CLEAN.views, strict=True)
    batch = BATCH.assign(**{name: BATCH[name].astype(str) + " again" for name in new})
    views = [x + after - before for x, after, before in moved]
    assert (
        loaded.predict(views, batch=batch, covariates=COVARIATES) == fitted.labels_
    ).mean() > 0.95


@pytest.mark.parametrize(
    ("covariates", "cause"),
    [
        (None, "came without it"),
        (np.full(N, np.nan), f"{N} of {N} samples have no value"),
        (365 * COVARIATES, "far outside"),
    ],
)
def test_a_covariate_that_new_samples_lack_is_estimated_with_a_warning(model, covariates, cause):
    fitted, loaded = model
    with collect_warnings() as messages:
        labels = loaded.predict(VIEWS, batch=BATCH, covariates=covariates)
    assert cause in messages[0]
    assert (labels == fitted.labels_).mean() > 0.97


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"batch": SITE}, "batch columns are 'plate, box', 'site'"),
        ({"batch": BATCH, "covariates": {"weight": AGE}}, "covariates are 'age'"),
    ],
)
def test_columns_that_cannot_be_told_to_be_the_models_are_refused(model, given, cause):
    with pytest.raises(InputError, match=cause):
        model[1].predict(VIEWS, **given)


@pytest.mark.slow
@pytest.mark.parametrize("second", [SITE, 3 * SITE + PLATE], ids=["duplicated", "nested"])
def test_a_column_that_determines_another_is_removed_once(plain, second):
    prepared, batches = prepare(shifted(SITE, second).views, {"site": SITE, "second": second})
    assert class_share(prepared) > 0.9 * class_share(plain)
    assert "site" in batches.removed_words(0) or second is SITE


@pytest.mark.parametrize("follow", [0, 0.95])
def test_a_covariate_with_no_effect_changes_nothing_even_along_the_classes(plain, follow):
    prepared, batches = prepare(CLEAN.views, covariates=draw_covariate(CLEAN.labels, follow, 1))
    np.testing.assert_array_equal(prepared.observed, plain.observed)
    assert batches.removed_words(0) is None


@pytest.mark.slow
def test_idle_columns_change_nothing_beside_one_with_an_effect():
    views = shifted(SITE).views
    alone, beside = prepare(views, {"site": SITE}), prepare(views, {"site": SITE, "p": PLATE}, AGE)
    np.testing.assert_array_equal(alone[0].observed, beside[0].observed)


@pytest.mark.parametrize(
    ("covariate", "given"),
    [
        (draw_covariate(CLEAN.labels, 0.8, 0), lambda x: 1e18 + 1e15 * x),
        (AGE, lambda x: np.where(np.arange(N) % 4, x, np.nan)),
        (AGE, lambda x: np.where(np.arange(N) % 60, x, 999)),
        (PLATE, lambda x: x),
    ],
    ids=["along the classes", "gaps", "a code for unknown", "three doses"],
)
def test_a_trend_is_removed_and_the_classes_stay(plain, covariate, given):
    prepared, _ = prepare(with_trend(CLEAN, covariate, 0).views, covariates=given(covariate))
    assert class_share(prepared) == pytest.approx(class_share(plain), rel=0.15)


@pytest.mark.slow
def test_the_order_of_samples_features_views_and_columns_plays_no_part():
    rows = np.random.default_rng(0).permutation(N)
    first, _ = prepare(VIEWS, BATCH, AGE)
    batch = BATCH.iloc[rows, ::-1].reset_index(drop=True)
    second, _ = prepare([x[rows, ::-1] for x in VIEWS[::-1]], batch, AGE[rows])
    for one, other in zip(first.observed, second.observed[::-1], strict=True):
        np.testing.assert_allclose(np.abs(one[rows]), np.abs(other), atol=1e-3)


@pytest.mark.slow
def test_sparse_counts_lose_their_batches_and_their_trend():
    rng, n = np.random.default_rng(0), 600
    labels, plate, site = rng.integers(3, size=(3, n))
    order = rng.uniform(-2, 2, n)
    logs = sum(rng.normal(0, 0.7, (3, 1500))[codes] for codes in (labels, plate, site))
    logs += np.outer(order, rng.normal(0, 0.5, 1500))
    counts = [sparse.csr_array(rng.poisson(0.015 * np.exp(logs)))]
    fitted = ICER(3, **TINY).fit(counts, batch=np.c_[plate, site], covariates=order)
    assert fitted.model_.preparations[0].stays_sparse
    assert score_labels(labels, fitted.labels_)["acc"] > 0.9


@pytest.mark.parametrize("n", [1, 2])
def test_a_design_that_has_nothing_to_estimate_changes_nothing(n):
    dataset = with_batch(build_dataset(CLEAN.views, None), [0] * N, {"same": [3] * N})
    dataset = dataset.take(np.arange(5 * n))
    gaps = dataset.annotations | {"same": np.r_[[3.0] * 5 * (n - 1), [np.nan] * 5]}
    _, batches = prepare_views(replace(dataset, annotations=gaps), Options(n_clusters=2), None)
    assert batches.removed_words(0) is None
