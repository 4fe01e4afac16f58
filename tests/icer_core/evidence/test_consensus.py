import json

import numpy as np
import pytest

from icer_core.evidence.consensus import consensus


def test_a_cluster_that_half_of_the_refits_cut_shows_as_two_blocks():
    labels, half = np.repeat([0, 1], 6), np.arange(12) % 2
    cut = np.where((labels == 0) & (half == 1), 2, labels)
    found = consensus(labels, np.array([labels, 1 - labels, cut, cut]))
    assert (found["clusters"], found["sizes"]) == ([0, 0, 1, 1], [3, 3, 3, 3])
    assert found["matrix"] == [[1, 0.5, 0, 0], [0.5, 1, 0, 0], [0, 0, 1, 1], [0, 0, 1, 1]]
    assert found["ambiguous"] == pytest.approx(9 / 66)


def test_only_refits_that_drew_both_samples_count_and_dropped_samples_never_do():
    labels = np.array([0, 0, 1, 2, -1])
    found = consensus(labels, np.array([[0, 0, 1, -1, 0], [0, -1, 0, -1, 0]]))
    assert found["matrix"] == [[1, 0.33, None], [0.33, None, None], [None, None, None]]


@pytest.mark.parametrize("k", [3, 300])
def test_the_matrix_is_bounded_and_plain(k):
    rng = np.random.default_rng(0)
    found = consensus(rng.integers(k, size=3000), rng.integers(-1, k, size=(3, 3000)))
    assert 90 < len(found["matrix"]) == len(found["clusters"]) == len(found["sizes"]) <= 100
    assert json.loads(json.dumps(found, allow_nan=False)) == found
