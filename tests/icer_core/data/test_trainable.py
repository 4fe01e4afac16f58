import numpy as np
import pytest

from icer_core import InputError
from icer_core.data.trainable import check_trainable
from icer_core.data.validation import build_dataset
from icer_core.options import Options

VIEWS = {"rna": np.arange(-1.0, 7).reshape(4, 2), "atac": np.ones((4, 3))}
MASK = [[1, 1], [1, 0], [1, 0], [0, 0]]


def test_the_summary_counts_observed_rows():
    assert build_dataset(VIEWS, MASK).summary() == {
        "n_samples": 4,
        "views": [
            {"name": "rna", "n_features": 2, "n_observed": 3},
            {"name": "atac", "n_features": 3, "n_observed": 1},
        ],
    }


@pytest.mark.parametrize(
    ("mask", "options", "phrase"),
    [
        ([[1, 0]] * 4, {}, "No sample has view 'atac'"),
        (MASK, {"n_clusters": 4}, "only 3 samples"),
        (MASK, {"view_kinds": "dna=text"}, "'dna', which is not a view"),
        (MASK, {"view_kinds": "rna=counts"}, "negative values"),
    ],
)
def test_a_data_set_that_cannot_be_fitted_is_refused(mask, options, phrase):
    with pytest.raises(InputError, match=phrase):
        check_trainable(build_dataset(VIEWS, mask), Options.parse({"n_clusters": 2, **options}))
