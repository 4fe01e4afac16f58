"""Recipes carried out on rows that lack features, and on values at the edge of float32."""

import numpy as np
import pytest
from scipy import sparse

from icer_core.preparation.recipe import Wishes, decide_recipe, stays_sparse
from icer_core.preparation.reduction import fit_preparation

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
RNG, CLASSES = np.random.default_rng(0), np.arange(90) % 3
LOGS = RNG.normal(25, 2, 120) + RNG.normal(0, 1, (3, 120))[CLASSES] + RNG.normal(0, 0.4, (90, 120))
COUNTS = RNG.poisson(np.exp(LOGS / 2 - 9 + RNG.normal(0, 0.5, (90, 1)))).astype(float)
SPARSE = RNG.poisson(0.1, (90, 120)).astype(float)
LACKING = np.arange(0, 120, 2)


def prepare(rows, **wishes):
    rows, wishes = rows.astype(np.float32), Wishes(**wishes)
    recipe = decide_recipe(rows, wishes), stays_sparse(rows, wishes)
    return fit_preparation(rows, *recipe, np.random.default_rng(0), np.arange(len(rows)))


@pytest.mark.parametrize(
    ("rows", "wishes"),
    [
        (np.where(LOGS < 23, np.nan, LOGS), {"gaps": "low"}),
        (COUNTS, {"gaps": "mean"}),
        (COUNTS, {"depth": "totals"}),
        (COUNTS, {"depth": "totals", "gaps": "mean"}),
    ],
)
def test_half_of_the_features_put_a_sample_near_where_all_do(rows, wishes):
    preparation = prepare(rows, **wishes)
    whole, half = preparation.apply(rows), preparation.without(LACKING).apply(rows)
    assert np.square(half - whole).mean() < 0.2 * np.square(whole).mean()


def test_lacking_features_do_not_pass_for_a_lower_total():
    preparation = prepare(SPARSE)
    half = sparse.csr_array(SPARSE * (np.arange(120) % 2))
    levelled = preparation.without(LACKING).levelled(half)
    assert levelled.sum() == pytest.approx(half.sum(), rel=0.05)


def with_one_huge(rows):
    rows = rows.copy()
    rows[0, 0] = 3e38
    return rows


@pytest.mark.parametrize(
    ("rows", "wishes"),
    [
        *((with_one_huge(rows), {}) for rows in (LOGS - 25, COUNTS, SPARSE)),
        *((COUNTS * factor, {}) for factor in (1e-40, 1e-30, 1e30)),
        (LOGS * 1e37, {}),
        (SPARSE * 1e38, {}),
        (0 * LOGS, {"gaps": "low", "gap_mark": 0}),
    ],
)
def test_extreme_values_give_finite_rows_and_no_warning(rows, wishes):
    preparation = prepare(rows, **wishes)
    assert all(np.isfinite(x).all() for x in (preparation.apply(rows), *preparation.measure(rows)))
