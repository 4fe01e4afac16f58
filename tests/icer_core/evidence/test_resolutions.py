import json

import numpy as np
import pytest

from harness.generated import TINY, gaussian_views
from icer_core.data.validation import build_dataset
from icer_core.devices import CPU
from icer_core.evidence.resolutions import resolution_tree
from icer_core.model.fitting import fit_model
from icer_core.model.resolutions import label_resolutions
from icer_core.options import Options


@pytest.fixture(scope="module")
def grown():
    views, mask, _ = gaussian_views(n=180, k=3, width=20)
    fit = fit_model(
        build_dataset(views, mask), Options(n_clusters="auto", max_clusters=6, **TINY), CPU
    )
    labels = label_resolutions(fit.model.resolutions, fit.prepared)
    return labels, resolution_tree(fit.model, fit.prepared, labels, CPU, {2: [0.25, 0.5]})


def test_the_flows_count_the_samples_that_two_clusters_share(grown):
    labels, tree = grown
    assert [row["n_clusters"] for row in tree] == [2, 3, 4, 5, 6]
    assert json.loads(json.dumps(tree, allow_nan=False)) == tree
    for k, row in enumerate(tree[:-1], 2):
        assert row["sizes"] == np.bincount(labels[k]).tolist()
        assert sum(flow["size"] for flow in row["flows"]) == 180
        for flow in row["flows"]:
            shared = (labels[k] == flow["source"]) & (labels[k + 1] == flow["target"])
            assert shared.sum() == flow["size"]
    assert tree[-1]["flows"] == []


def test_the_flows_of_a_plain_split_do_not_cross(grown):
    above, below = grown[1][:2]
    places = sorted(
        (above["order"].index(flow["source"]), below["order"].index(flow["target"]))
        for flow in above["flows"]
        if flow["size"] > 10
    )
    assert [target for _, target in places] == [0, 1, 2]


def test_real_clusters_are_stable_cuts_through_them_are_not_and_measured_ones_stand(grown):
    stabilities = {row["n_clusters"]: row["stabilities"] for row in grown[1]}
    assert min(stabilities[3]) > 0.95
    assert min(stabilities[6]) < 0.7
    assert stabilities[2] == [0.25, 0.5]
