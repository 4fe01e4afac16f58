import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from icer_core import InputError
from icer_core.equations.partitions import best_jaccard
from icer_core.evidence.comparison import compare_labels


def test_samples_are_paired_by_id_and_the_unlabelled_do_not_count():
    first = pd.Series([0, 0, 0, 1, 1, -1, 1], [*"abcdefg"])
    second = pd.Series([0, 0, 1, 2, 2, 2, 0], [*"edcbafz"])
    assert compare_labels(first, second, (2, 3)) == {
        "n_samples": 5,
        "agreement": pytest.approx(adjusted_rand_score([0, 0, 0, 1, 1], [2, 2, 1, 0, 0])),
        "changed": pytest.approx(0.2),
        "cross_table": [[0, 1, 2], [2, 0, 0]],
    }


def test_fits_with_nothing_to_pair_are_refused():
    with pytest.raises(InputError, match="No sample has a cluster in both"):
        compare_labels(pd.Series([0, 1], [*"ab"]), pd.Series([0, 1], [*"cd"]), (2, 2))
    with pytest.raises(InputError, match="3 and 2 samples that go by their row numbers"):
        compare_labels(pd.Series([0, 1, 1]), pd.Series([0, 1]), (2, 2))


def test_each_cluster_gets_the_jaccard_index_of_its_best_match():
    table = np.array([[3, 1], [0, 4], [0, 0]])
    np.testing.assert_allclose(best_jaccard(table), [0.75, 0.8, np.nan])
