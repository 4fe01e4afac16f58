import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from icer_core import InputError
from icer_core.equations.partitions import best_jaccard
from icer_core.evidence.comparison import Labelling, compare_labels


def labelling(labels, ids):
    return Labelling([*ids], np.array(labels), max(labels) + 1)


def test_samples_are_paired_by_id_and_the_unlabelled_do_not_count():
    first = labelling([0, 0, 0, 1, 1, -1, 1], [*"abcdefg"])
    second = labelling([0, 0, 1, 2, 2, 2, 0], [*"edcbafz"])
    assert compare_labels(first, second) == {
        "n_samples": 5,
        "agreement": pytest.approx(adjusted_rand_score([0, 0, 0, 1, 1], [2, 2, 1, 0, 0])),
        "changed": pytest.approx(0.2),
        "cross_table": [[0, 1, 2], [2, 0, 0]],
    }


def test_fits_with_nothing_to_pair_are_refused():
    with pytest.raises(InputError, match="No sample has a cluster in both"):
        compare_labels(labelling([0, 1], [*"ab"]), labelling([0, 1], [*"cd"]))
    with pytest.raises(InputError, match="3 and 2 samples that go by their row numbers"):
        compare_labels(labelling([0, 1, 1], "012"), labelling([0, 1], "01"))


def test_each_cluster_gets_the_jaccard_index_of_its_best_match():
    table = np.array([[3, 1], [0, 4], [0, 0]])
    np.testing.assert_allclose(best_jaccard(table), [0.75, 0.8, np.nan])
