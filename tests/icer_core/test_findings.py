import cProfile
from dataclasses import replace

import numpy as np

from harness.generated import TINY, gaussian_views
from icer_core import ICER
from icer_core.data.preparation import Preparation
from icer_core.data.validation import build_dataset
from icer_core.findings import run_job
from icer_core.options import Options


def test_a_job_prepares_each_view_once_and_agrees_with_the_estimator():
    dataset = build_dataset(*gaussian_views()[:2])
    with cProfile.Profile() as profile:
        outcome = run_job(dataset, Options(n_clusters=3, **TINY), "cpu")
    [calls] = (s.callcount for s in profile.getstats() if s.code is Preparation.apply.__code__)
    assert calls == len(dataset.view_names)

    model = ICER(3, device="cpu", **TINY).fit(dataset)
    np.testing.assert_array_equal(outcome.fit.labels, model.labels_)
    np.testing.assert_array_equal(outcome.embedding, model.transform(dataset))
    np.testing.assert_array_equal(outcome.projection, model.project(dataset))


def test_the_map_carries_the_annotations_that_can_colour_it_and_no_names():
    dataset = build_dataset(*gaussian_views(n=30, rate=0)[:2])
    age = np.where(np.arange(30) == 1, np.nan, 50.5)
    known = {
        "age": age,
        "site": ["a", "b", None] * 10,
        "patient": [f"p{i % 29}" for i in range(30)],
    }
    known["record"] = 12340001.0 + np.arange(30)
    outcome = run_job(replace(dataset, annotations=known), Options(n_clusters=3, **TINY), "cpu")
    carried = outcome.findings["scatter"]["annotations"]
    assert (carried["age"], carried["site"]) == ([50.5, None, *[50.5] * 28], known["site"])
    assert (set(carried["patient"]), set(carried["record"])) == ({"(rarer values)"}, {12340000})
