import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from harness.generated import TINY, gaussian_views
from icer_core import ICER

pytestmark = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")

ONE_CLUSTER = "It sets n_clusters=1, and a share in one cluster has no meaning."
WORDING = "The input is refused, but in words that name the view and not in scikit-learn's."
AS_CLASSIFIER = "It takes any estimator with predict_proba for a classifier."
EXPECTED_FAILURES = {
    "check_dont_overwrite_parameters": ONE_CLUSTER,
    "check_methods_subset_invariance": ONE_CLUSTER,
    "check_fit2d_1sample": ONE_CLUSTER,
    "check_fit2d_1feature": ONE_CLUSTER,
    "check_fit2d_predict1d": ONE_CLUSTER,
    "check_n_features_in_after_fitting": WORDING,
    "check_complex_data": WORDING,
    "check_estimators_empty_data_messages": WORDING,
    "check_dtype_object": "A dict among the numbers is an InputError, and not a TypeError.",
    "check_methods_sample_order_invariance": "With OpenBLAS, a row's place moves its last bit.",
    "check_estimator_sparse_array": AS_CLASSIFIER,
    "check_estimator_sparse_matrix": AS_CLASSIFIER,
}

VIEWS, MASK, TRUTH = gaussian_views(n=90)
FRAME = pd.concat(
    {f"v{v}": pd.DataFrame(np.where(MASK[:, [v]], x, np.nan)) for v, x in enumerate(VIEWS)}, axis=1
)


def test_only_the_named_checks_of_scikit_learn_fail():
    results = check_estimator(
        ICER(2, pretrain_epochs=0, epochs=10, steps_per_epoch=1),
        expected_failed_checks=EXPECTED_FAILURES,
        on_skip=None,
    )
    assert sum(result["status"] == "passed" for result in results) > 30


def test_searches_and_cross_validation_split_a_two_level_frame_by_sample():
    given = {"scoring": "adjusted_rand_score", "cv": KFold(2, shuffle=True, random_state=0)}
    search = GridSearchCV(ICER(**TINY), {"n_clusters": [2, 3]}, refit=False, **given)
    assert search.fit(FRAME, TRUTH).best_params_ == {"n_clusters": 3}
    known = {"known_labels": pd.Series(np.where(np.arange(90) % 5, -1, TRUTH))}
    scores = cross_val_score(ICER(3, **TINY), FRAME, TRUTH, params=known, **given)
    assert scores.min() > 0.9


def test_set_output_gives_frames_with_the_inputs_index_also_in_a_pipeline():
    frame = FRAME.set_axis([f"s{i}" for i in range(90)])
    pipeline = make_pipeline(ICER(3, **TINY), LogisticRegression()).set_output(transform="pandas")
    pipeline = clone(pipeline).fit(frame, TRUTH)
    assert pipeline.score(frame, TRUTH) > 0.9
    model = pipeline[0]
    embedding = model.transform(frame[:5])
    assert [*embedding.index] == [*frame.index[:5]]
    np.testing.assert_allclose(model.transform(frame[::-1])[::-1][:5], embedding, atol=1e-5)
    assert (model.predict(frame[::-1])[::-1] == model.predict(frame)).all()
    by_view = {name: frame[name][:5] for name in model.view_names_}
    assert [*model.transform(by_view).index] == [*frame.index[:5]]
    assert [*embedding.columns] == [*model.get_feature_names_out()]
    assert isinstance(model.set_output(transform="default").transform(frame), np.ndarray)
    with config_context(transform_output="pandas"):
        assert isinstance(ICER(3, **TINY).fit_transform(frame), pd.DataFrame)
