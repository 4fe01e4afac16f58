import cProfile
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from harness.generated import TINY, gaussian_views
from icer_core import ICER, InputError
from icer_core.data.validation import build_dataset
from icer_core.export.report import render_report
from icer_core.options import Options
from icer_core.preparation.reduction import Preparation
from icer_core.result.in_memory import fit_result


def test_a_job_prepares_each_view_once_and_agrees_with_the_estimator():
    dataset = build_dataset(*gaussian_views()[:2])
    with cProfile.Profile() as profile:
        outcome = fit_result(dataset, Options(n_clusters=3, **TINY), "cpu")
        outcome.findings()
    [calls] = (s.callcount for s in profile.getstats() if s.code is Preparation.apply.__code__)
    assert calls == len(dataset.view_names)

    model = ICER(3, device="cpu", **TINY).fit(dataset)
    np.testing.assert_array_equal(outcome.fit.labels, model.labels_)
    np.testing.assert_array_equal(outcome.embedding(), model.transform(dataset))
    np.testing.assert_array_equal(outcome.projection(), model.project(dataset))


def test_the_map_carries_the_annotations_that_can_colour_it_and_no_names():
    dataset = build_dataset(*gaussian_views(n=30, rate=0)[:2])
    age = np.where(np.arange(30) == 1, np.nan, 50.5)
    known = {
        "age": age,
        "site": ["a", "b", None] * 10,
        "patient": [f"p{i % 29}" for i in range(30)],
    }
    known["record"] = 12340001.0 + np.arange(30)
    outcome = fit_result(replace(dataset, annotations=known), Options(n_clusters=3, **TINY), "cpu")
    carried = outcome.findings()["scatter"]["annotations"]
    assert (carried["age"], carried["site"]) == ([50.5, None, *[50.5] * 28], known["site"])
    assert (set(carried["patient"]), carried["record"]) == (
        {"(rarer values)"},
        known["record"].tolist(),
    )


def in_report(path):
    return json.loads(re.search(r'(\{"ablation":.*?)</script>', path.read_text(), re.DOTALL)[1])


def test_the_estimator_writes_the_report_of_a_job_and_so_does_a_loaded_model(tmp_path):
    ids, path = [f"patient-{i}" for i in range(60)], tmp_path / "report.html"
    dataset = replace(build_dataset(*gaussian_views(n=60)[:2]), sample_ids=ids)
    findings = fit_result(dataset, Options(n_clusters=3, **TINY), "cpu").findings()
    model = ICER(3, device="cpu", **TINY).fit(dataset)
    model.save_report(path, dataset, with_samples=True)
    assert path.read_text() == render_report(findings, with_samples=True)

    model.save(tmp_path / "model")
    ICER.load(tmp_path / "model").set_params(device="cpu").save_report(path, dataset)
    assert "patient-" not in path.read_text()
    assert in_report(path)["clusters"] == findings["clusters"]
    assert in_report(path)["alternatives"] is None
    with pytest.raises(InputError, match="The path comes first"):
        model.save_report(dataset, path)


@pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")
def test_the_report_of_a_model_of_the_first_release_says_what_it_lacks(tmp_path):
    folder, path = Path(__file__).parents[2] / "releases/0.1.0/models", tmp_path / "report.html"
    model = ICER.load(folder / "default.safetensors")
    model.save_report(path, dict(np.load(folder / "samples.npz")))
    assert in_report(path)["verdict"] is None
    assert "verdict" in in_report(path)["needs_new_fit"]
