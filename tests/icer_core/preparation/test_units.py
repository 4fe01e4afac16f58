"""Recipes carried out on rows that lack features, and on values at the edge of float32."""

from itertools import combinations

import numpy as np
import pytest
from scipy import sparse

from icer_core.preparation.recipe import Wishes, decide_treatment
from icer_core.preparation.reduction import fit_preparation

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
RNG, CLASSES = np.random.default_rng(0), np.arange(90) % 3
LOGS = RNG.normal(25, 2, 120) + RNG.normal(0, 1, (3, 120))[CLASSES] + RNG.normal(0, 0.4, (90, 120))
COUNTS = RNG.poisson(np.exp(LOGS / 2 - 9 + RNG.normal(0, 0.5, (90, 1)))).astype(float)
SPARSE = RNG.poisson(0.1, (90, 120)).astype(float)
LACKING = np.arange(0, 120, 2)


def prepare(rows, **wishes):
    rows, wishes = rows.astype(np.float32), Wishes(**wishes)
    treatment = decide_treatment(rows, wishes)
    return fit_preparation(rows, treatment, np.random.default_rng(0), np.arange(len(rows)))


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


GAPS = np.random.default_rng(1).random(LOGS.shape) < 0.03
KINDS = {
    "logs": (LOGS, None),
    "counts": (COUNTS, None),
    "0/1": (COUNTS > 30, None),
    "mixed": (LOGS[:, :8], "mixed"),
    "dense text": (COUNTS, "text"),
    "sparse text": (SPARSE, "text"),
    "sparse counts": (SPARSE, None),
    "sparse 0/1": (SPARSE > 0, None),
}


@pytest.mark.parametrize(
    ("step", "choices"),
    [
        ("depth", ("ratios", "totals", "none")),
        ("transform", ("logs", "roots", "none")),
        ("gaps", ("low", "random", "mean")),
    ],
)
@pytest.mark.parametrize("name", KINDS)
def test_each_choice_of_a_step_is_carried_out_on_each_kind_of_view(name, step, choices):
    rows, kind = KINDS[name]
    rows = np.where(GAPS[:, : rows.shape[1]], np.nan, rows).astype(np.float32)
    found = [prepare(rows, kind=kind, **{step: choice}) for choice in choices]
    assert [preparation.recipe[step] for preparation in found] == [*choices]
    if step == "depth":
        assert found[0].units.depth
        assert not found[0].unit_rows
    points = [preparation.apply(rows) for preparation in found]
    assert np.isfinite(points).all()
    if step != "transform" or "0/1" not in name:  # which no transform changes
        for one, other in combinations(points, 2):
            assert not np.allclose(one @ one.T, other @ other.T, atol=0.001)


def test_gaps_that_look_random_are_lowered_if_the_user_says_that_they_are_low():
    rows = np.where(GAPS, np.nan, LOGS)
    [block] = prepare(rows, gaps="low", depth="none").blocks(rows)
    assert ((block.values - np.nanmean(rows, axis=0)) / np.nanstd(rows, axis=0))[GAPS].max() < -0.5


def test_a_wish_about_gaps_leaves_a_sparse_view_that_has_none_as_it_is():
    assert prepare(SPARSE, gaps="low").recipe["words"] == prepare(SPARSE).recipe["words"]


def test_one_huge_count_leaves_sparse_counts_their_size_factors():
    rows = SPARSE.copy()
    rows[0, 0] = 2e6
    assert prepare(rows, depth="totals").units.total > 0
