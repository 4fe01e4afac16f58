import numpy as np
import pandas as pd
import pytest

from harness.measured import CLASSES, N_SAMPLES, reads
from icer_core import ICER, IcerWarning
from icer_core.preparation.axes import principal_axes


@pytest.mark.parametrize(("usual", "is_sparse"), [(60, False), (0.07, True)])
def test_a_shallower_cohort_with_half_of_the_features_keeps_its_place(usual, is_sparse):
    rng = np.random.default_rng(0)
    is_new = np.arange(N_SAMPLES) % 3 == 0
    depths = rng.lognormal(0, 0.2, (N_SAMPLES, 1)) * np.where(is_new, 0.7, 1)[:, None]
    table = pd.DataFrame(reads(rng, 4000, depths, usual, 2500)).add_prefix("g")
    model = ICER(3).fit({"rna": table[~is_new]})
    assert model.model_.preparations[0].stays_sparse == is_sparse
    class_of = pd.crosstab(model.labels_, CLASSES[~is_new]).to_numpy().argmax(axis=1)
    some = table[is_new].iloc[:, ::2]
    for given in (some, some.reindex(columns=table.columns)):
        with pytest.warns(IcerWarning, match="lacks|empty cells") as said:
            labels = model.predict({"rna": given})
        assert (class_of[labels] == CLASSES[is_new]).mean() > 0.9
        assert len(said) == 1


def test_axes_that_tie_at_the_cut_are_left_out_in_any_order():
    rng = np.random.default_rng(0)
    rows = np.column_stack([np.eye(60, 30), rng.random((60, 3)) < 0.3]).astype(np.float32)
    rows -= rows.mean(axis=0)
    first, second = (rows @ principal_axes(x, rng) for x in (rows, rng.permutation(rows)))
    np.testing.assert_allclose(first @ first.T, second @ second.T, atol=1e-4)
