import json

import numpy as np
import pytest
from scipy import sparse, stats

from icer_core.evidence.features.markers import find_markers
from icer_core.evidence.heat_map import lay_out_heat_map
from tests.support.features import prepared


def laid_out(views, mask, labels, **annotations):
    source = prepared(*views, mask=mask, view_depths="none")
    return lay_out_heat_map(source, labels, find_markers(source, labels, 20), annotations)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_each_column_is_one_sample_and_a_masked_row_is_a_gap(form):
    rng, labels = np.random.default_rng(0), np.arange(40) % 2
    labels[0] = -1
    views = [rng.random((40, 2)) + 3 * np.eye(2)[labels] for _ in range(2)]
    mask = np.column_stack([np.ones(40, bool), np.arange(40) < 30])
    scores = stats.zscore(views[1][1:30]).round(1)
    views[1][30:] = 1e6
    found = laid_out([*map(form, views)], mask, labels, row=np.arange(40.0))
    rows = np.array(found["annotations"]["row"], int)
    assert sorted(rows) == [*range(1, 40)]
    assert found["labels"] == labels[rows].tolist() == sorted(found["labels"])
    assert found["views"][1]["features"] == ["0", "1"]
    expected = np.vstack([scores, np.full((10, 2), np.nan)])[rows - 1].T
    np.testing.assert_allclose(np.array(found["views"][1]["values"], float), expected, atol=0.11)


def test_many_samples_and_clusters_give_a_bounded_map():
    rng = np.random.default_rng(0)
    labels = np.r_[rng.integers(70, size=30_000), [70] * 1000]
    found = laid_out([rng.normal(size=(len(labels), 71)) + 5 * np.eye(71)[labels]], None, labels)
    assert (found["n_samples"], found["n_clusters"], len({*found["labels"]})) == (31_000, 71, 50)
    assert {*map(str, found["labels"])} <= {*found["views"][0]["features"]}
    assert len(json.dumps(found)) < 300_000


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_dot_counts_what_is_detected_or_else_what_lies_above_the_mean(form):
    rng, labels = np.random.default_rng(0), np.r_[np.arange(80) % 2, 2, 2]
    counts = rng.poisson(0.3 + 3 * np.eye(3, 2)[labels]).astype(float)
    scores = rng.normal(size=(82, 2)) + 2 * np.eye(3, 2)[labels]
    first, second = laid_out([form(counts), scores], None, labels)["views"]
    assert (first["dots"]["above"], second["dots"]["above"]) == ("zero", "mean")
    for view, key, values in (
        (first, "fractions", counts > 0),
        (second, "fractions", scores > scores.mean(axis=0)),
        (second, "means", stats.zscore(scores)),
    ):
        columns = values[:, [*map(int, view["features"])]]
        expected = [*(columns[labels == k].mean(axis=0) for k in (0, 1)), [np.nan] * 2]
        np.testing.assert_allclose(np.array(view["dots"][key], float).T, expected, atol=0.006)
