"""Uploads as common tools write them. They are not part of the repository."""

import json

import numpy as np
import pytest

from icer_core import read_dataset
from tests.icer_core.reading.support import full
from tests.icer_core.reading.test_real_files import FORMATS

EXPORTS = FORMATS / "exports"
EXPECTED = json.loads((EXPORTS / "expected.json").read_text()) if EXPORTS.is_dir() else {}


@pytest.mark.parametrize("name", EXPECTED)
def test_an_export_reads_with_no_option(name):
    expected = EXPECTED[name]
    dataset = read_dataset(*(EXPORTS / name / file for file in expected["files"]))
    views = [
        {
            "n_features": rows.shape[1],
            "n_observed": rows.shape[0],
            "sum": pytest.approx(np.nansum(full(dataset, v), dtype=float), rel=1e-5),
        }
        for v, rows in enumerate(dataset.observed)
    ]
    assert (dataset.n_samples, views) == (expected["n_samples"], expected["views"])
    if "n_annotated" in expected:
        labelled = [] if dataset.labels is None else [(dataset.labels >= 0).sum()]
        described = [
            sum(x is not None and x == x for x in own) for own in dataset.annotations.values()
        ]
        assert max(labelled + described) == expected["n_annotated"]
