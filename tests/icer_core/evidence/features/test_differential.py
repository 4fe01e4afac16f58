import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from statsmodels.api import OLS
from statsmodels.stats.multitest import multipletests

from icer_core import InputError
from icer_core.evidence.features.differential import differential
from icer_core.reports.features import check_contrast
from tests.support.features import prepared

LABELS = np.repeat([0, 1, 2], [60, 40, 20])
ROWS = np.random.default_rng(0).normal(size=(120, 30)).astype(np.float32) + np.eye(30)[LABELS] * 2


def table(source, labels=LABELS, refit=None, cluster=1, against=None):
    """By the features' numbers. Unless it is given, the refit finds the same clusters."""
    refit = np.where(labels < 0, -1, (labels + 1) % 3) if refit is None else refit
    found = differential(source, labels, {"a": refit}, cluster, against).table
    return found.set_index(found.feature.astype(int)).sort_index()


@pytest.mark.parametrize("against", [None, 2])
def test_the_figures_are_those_of_scipy_without_gaps_and_dropped_samples(against):
    rows, labels = ROWS.copy(), np.where(np.arange(120) % 10, LABELS, -1)
    rows[np.random.default_rng(1).random(rows.shape) < 0.1] = np.nan
    rows[labels < 0] += 50
    found = table(prepared(rows, view_depths="none"), labels, against=against)
    others = np.isin(labels, [0, 2] if against is None else [2])
    first, second = rows[labels == 1], rows[others]
    tests = [stats.ttest_ind(first, second, equal_var=x, nan_policy="omit") for x in (True, False)]
    p_values = np.maximum(*(test.pvalue for test in tests))
    expected = {
        "effect": np.nanmean(first, 0) - np.nanmean(second, 0),
        "others_mean": np.nanmean(second, 0),
        "detected": np.isfinite(first).mean(0),
        "n_values": np.isfinite(first).sum(0),
        "n_tested": np.isfinite(first).sum(0) + np.isfinite(second).sum(0),
        "p_value": p_values,
        "q_value": multipletests(p_values, method="fdr_bh")[1],
    }
    for column, values in expected.items():
        np.testing.assert_allclose(found[column], values, rtol=1e-3, err_msg=column)
    assert found.note.isna().all()


def test_the_effect_is_the_coefficient_beside_batches_and_covariates():
    rng = np.random.default_rng(1)
    plate, age = (
        np.where(rng.random(120) < 0.5, LABELS, rng.integers(3, size=120)),
        rng.normal(LABELS),
    )
    design = np.column_stack([LABELS == 1, np.eye(3)[plate], age])
    rows = ROWS + design[:, 1:] @ rng.normal(0, 3, (4, 30))
    found = table(prepared(rows, batches={"p": plate}, covariates={"age": age}, view_depths="none"))
    fits = [OLS(column, design).fit() for column in rows.T]
    np.testing.assert_allclose(found.effect, [fit.params[0] for fit in fits], atol=1e-4)
    np.testing.assert_allclose(found.statistic, [fit.tvalues[0] for fit in fits], 0.25, 0.1)


@pytest.mark.parametrize(("form", "level"), [(np.asarray, 50), (sparse.csr_array, 0.08)])
def test_counts_get_their_fold_change_whatever_their_depth_and_batch(form, level):
    rng, labels = np.random.default_rng(0), np.arange(900) % 3
    plate = np.where(rng.random(900) < 0.5, labels, rng.integers(3, size=900))
    rates = level * rng.lognormal(0, 0.3, 400) * rng.lognormal(0, 0.2, (900, 1))
    rates[:, :10] *= np.where(labels == 1, 4, 1)[:, None]
    rates[:, 10:20] *= np.where(plate == 1, 4, 1)[:, None]
    rows = form(rng.poisson(rates * np.where(labels == 1, 1.5, 1)[:, None]))
    found = table(prepared(rows, batches={"plate": plate}, view_kinds={"a": "counts"}), labels)
    assert {*found.effect_kind} == {"log2 fold change"}
    assert found.effect[:10].mean() == pytest.approx(2, abs=0.3)
    assert found.effect[10:20].mean() == pytest.approx(0, abs=0.3)
    np.testing.assert_allclose(found.detected, (rows[labels == 1] > 0).mean(axis=0))


@pytest.mark.parametrize("as_counts", [False, True])
def test_many_features_that_rise_together_do_not_make_the_others_fall(as_counts):
    rng, real = np.random.default_rng(0), np.arange(100) < 25
    rows = np.outer(LABELS == 1, real) + rng.normal(0, 0.5, (120, 100)) + rng.normal(9, 1, 100)
    rows += rng.normal(size=(120, 1))
    source = prepared(rng.poisson(2**rows) if as_counts else rows)
    assert source.preparations[0].recipe["depth"] == "ratios"
    found = table(source)
    assert (found.p_value[~real] < 0.05).mean() < 0.12
    assert found.effect.groupby(real).mean().tolist() == pytest.approx([0, 1], abs=0.06)


def test_a_small_cluster_of_zeros_is_no_finding():
    rows = np.column_stack([np.arange(120) < 5, ROWS[:, 0] > 0])
    assert table(prepared(rows), cluster=2).p_value[0] > 0.2


@pytest.mark.parametrize(
    ("refits", "batches", "note", "reason"),
    [
        ({}, None, "no other view", "always look significant"),
        ({"a": np.full(120, -1)}, None, "no other view", "always look significant"),
        ({"a": np.zeros(120, int)}, None, "not found without this view", "do not clearly find"),
        ({"a": LABELS}, {"plate": LABELS}, "confounded with a batch", "hardly share a batch"),
    ],
)
def test_where_there_is_no_test_the_p_value_is_empty_and_says_why(refits, batches, note, reason):
    found, (text,) = differential(prepared(ROWS, batches=batches), LABELS, refits)
    assert found[["p_value", "q_value"]].isna().all(axis=None)
    assert {*found.note} == {note}
    assert reason in text
    assert found.groupby("cluster").feature.first().tolist() == ["0", "1", "2"]


def test_a_refit_that_agrees_by_chance_gives_cautious_p_values_and_says_so():
    found = table(prepared(ROWS), refit=np.random.default_rng(0).integers(5, size=120))
    assert found.p_value.min() > 0.05
    assert {*found.note} == {"not found without this view"}


def test_clusters_that_the_refit_joins_are_tested_together_but_not_against_each_other():
    source, joined = prepared(ROWS), np.where(LABELS == 0, np.arange(120) % 2, 2)
    assert table(source, refit=joined).q_value[[0, 1]].max() < 0.01
    assert table(source, refit=joined).p_value[2] == 1  # lower here, and higher there
    assert table(source, refit=joined, against=0).q_value[[0, 1]].max() < 0.01
    assert table(source, refit=joined, against=2).p_value.isna().all()


def test_constant_and_nearly_empty_features_and_a_cluster_without_the_view_have_rows():
    rows = ROWS.copy()
    rows[:, 5], rows[2:, 6] = 7.1, np.nan
    mask = np.column_stack([LABELS < 2, np.ones(120)])
    found = differential(prepared(rows, ROWS, mask=mask, view_depths="none"), LABELS, {"a": LABELS})
    by_name = found.table.set_index(["view", "cluster", "feature"]).sort_index().loc["a"]
    assert by_name.loc[(0, "5"), ["statistic", "p_value"]].tolist() == [0, 1]
    assert {by_name.note[0, "6"], *by_name.note[2]} == {"too few values"}
    assert by_name.effect[2].isna().all()


def test_one_cluster_has_the_rows_that_it_has_among_all():
    source = prepared(ROWS)
    whole, one = (differential(source, LABELS, {"a": LABELS}, k, 0).table for k in (None, 2))
    pd.testing.assert_frame_equal(whole[whole.cluster == 2].reset_index(drop=True), one)
    assert {*whole.cluster} == {1, 2}


@pytest.mark.parametrize("pair", [(3, None), (-1, None), (True, None), ("0", 1), (0, 1.5), (1, 1)])
def test_a_contrast_that_makes_no_sense_is_refused(pair):
    with pytest.raises(InputError, match=r"cluster|against"):
        check_contrast(*pair, 3)
