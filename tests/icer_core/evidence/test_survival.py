import json

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.statistics import multivariate_logrank_test
from lifelines.utils import median_survival_times
from scipy import stats

from icer_core import InputError
from icer_core.data.survival_columns import read_follow_up
from icer_core.evidence.survival import _permutation_form, compare_survival


def cohort(n=150, whole_days=True):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"cluster": rng.choice(3, n, p=[0.25, 0.5, 0.25])})
    table["age"], table["stage"] = rng.normal(60, 10, n), rng.choice([*"aabc"], n)
    death = rng.exponential(100 / np.exp(0.6 * table.cluster + 0.03 * (table.age - 60)))
    end = rng.uniform(0, 200, n)
    time = np.minimum(death, end)
    return table.assign(time=time.round() if whole_days else time, event=1.0 * (death < end))


def survival(table, *covariates, reference=None):
    given = {
        name: x.tolist() if x.dtype.kind == "O" else x.to_numpy(float) for name, x in table.items()
    }
    columns = {"time": "time", "event": "event", "covariates": [*covariates]}
    found = compare_survival(read_follow_up(given, columns), table.cluster.to_numpy(), reference)
    json.dumps(found, allow_nan=False)
    return found


def ratios(found):
    records = found["hazard_ratios"] + found["covariate_ratios"]
    return [[r[key] for key in ("hazard_ratio", "low", "high", "p_value")] for r in records]


def test_the_test_and_the_curves_are_those_of_lifelines():
    found = survival(table := cohort())
    test = multivariate_logrank_test(table.time, table.cluster, table.event)
    assert (found["statistic"], found["p_value"]) == pytest.approx(
        (test.test_statistic, test.p_value)
    )
    for curve, (_, own) in zip(found["curves"], table.groupby("cluster"), strict=True):
        other = KaplanMeierFitter().fit(own.time, own.event)
        expected = other.survival_function_.join([other.confidence_interval_, other.event_table])
        expected = expected.loc[curve["time"]]
        ours = pd.DataFrame({key: curve[key] for key in ("survival", "low", "high")}).dropna()
        np.testing.assert_allclose(ours, expected.iloc[: len(ours), :3], atol=1e-8)
        assert curve["at_risk"] == expected.at_risk.tolist()
        assert curve["censored"] == expected.censored.tolist()
        assert curve["median"] == other.median_survival_time_
        interval = median_survival_times(other.confidence_interval_).iloc[0].tolist()
        assert curve["median_interval"] == [x if x < np.inf else None for x in interval]
        assert curve["numbers_at_risk"] == [(own.time >= t).sum() for t in found["risk_times"]]


@pytest.mark.parametrize(("reference", "others"), [(None, [0, 2]), (0, [1, 2])])
def test_the_adjusted_hazard_ratios_are_those_of_lifelines(reference, others):
    table = cohort()
    table.loc[:4, "age"], table.loc[5, "time"], table.loc[6, "cluster"] = np.nan, np.nan, -1
    found = survival(table, "age", "stage", reference=reference)
    design = pd.get_dummies(table[7:], columns=["cluster", "stage"], dtype=float)
    terms = [*(f"cluster_{k}" for k in others), "age", "stage_b", "stage_c"]
    other = CoxPHFitter().fit(design[["time", "event", *terms]], "time", "event").summary
    expected = other[["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%", "p"]]
    np.testing.assert_allclose(ratios(found), expected, rtol=2e-3)
    assert [ratio["cluster"] for ratio in found["hazard_ratios"]] == others
    assert found["n_samples"] == 148
    assert [note[:24] for note in found["notes"]] == [
        *("1 sample(s) lack a time ", "1 sample(s) have no clus", "The hazard ratios leave "),
    ]


def test_a_cluster_without_events_has_no_ratio_and_is_not_the_reference():
    table = cohort()
    table.loc[table.cluster == 1, "event"] = 0
    found = survival(table)
    assert found["p_value"] < 1e-6
    assert ratios(found) in (
        [[None] * 4, *ratios(survival(table[table.cluster != 1]))][::s] for s in (1, -1)
    )
    assert found["curves"][1]["median"] is None
    assert "no hazard ratio for cluster(s) 1" in found["notes"][-1]
    with pytest.raises(InputError, match="not a cluster with an event"):
        survival(table, reference=1)


def test_a_covariate_that_adds_nothing_is_dropped_and_named():
    table = cohort()
    table = table.assign(months=12 * table.age, site=0.1, type=table.cluster.map("t{}".format))
    found = survival(table, "age", "months", "site", "type")
    np.testing.assert_allclose(ratios(found), ratios(survival(table, "age")), rtol=1e-6)
    assert "not fully adjusted for 'months', 'site', 'type'" in found["notes"][0]


def test_clusters_that_never_overlap_in_time_have_a_test_and_no_finite_ratio():
    found = survival(pd.DataFrame({"cluster": np.arange(20) // 10, "time": range(20), "event": 1}))
    assert found["p_value"] < 1e-4
    assert ratios(found) == [[None] * 4]
    assert "no finite estimate" in found["notes"][-1]


@pytest.mark.parametrize("change", [{"event": 0}, {"cluster": 0}, {"time": 0, "event": 1}], ids=str)
def test_with_nothing_to_compare_there_are_curves_and_no_test(change):
    found = survival(cohort().assign(**change), "age")
    assert (found["statistic"], found["p_value"]) == (None, None)
    assert sum(curve["n_samples"] for curve in found["curves"]) == 150
    assert "nothing to compare" in found["notes"][0] or "no test" in found["notes"][0]


def test_a_large_cohort_gives_a_small_answer_with_the_planted_ratios():
    found = survival(cohort(60_000, whole_days=False), "age")
    assert len(json.dumps(found)) < 300_000
    np.testing.assert_allclose([r[0] for r in ratios(found)], np.exp([-0.6, 0.6, 0.03]), rtol=0.04)
    assert [sum(c["censored"]) + c["n_events"] - c["n_samples"] for c in found["curves"]] == [0] * 3
    assert "a random" in found["notes"][0]


def with_two_early_deaths(table, **columns):
    early = table[:2].assign(time=[1.0, 2], event=1.0, **columns)
    return pd.concat([table, early], ignore_index=True)


def test_a_tiny_cluster_is_too_few_to_judge_and_decides_nothing():
    without = survival(cohort(), "age")
    found = survival(table := with_two_early_deaths(cohort(), cluster=3), "age")
    for key in ("p_value", "degrees_of_freedom", "reference", "covariate_ratios"):
        assert found[key] == without[key]
    assert found["hazard_ratios"][:2] == without["hazard_ratios"]
    assert ratios(found)[2] == [None] * 4
    assert [ratio["too_few"] for ratio in found["hazard_ratios"]] == [False, False, True]
    assert [curve["too_few"] for curve in found["curves"]] == [False, False, False, True]
    assert "Cluster(s) 3 have too few to judge" in found["notes"][0]
    with pytest.raises(InputError, match="too few to judge"):
        survival(table, reference=3)


def test_only_tiny_clusters_give_no_test_and_no_reference():
    found = survival(cohort().assign(cluster=np.arange(150) % 30), "age")
    assert (found["p_value"], found["reference"]) == (None, None)
    assert [ratio["too_few"] for ratio in found["hazard_ratios"]] == [True] * 30


def test_a_cluster_that_a_covariates_gaps_leave_tiny_has_no_ratio():
    table = cohort()
    table.loc[table.index[table.cluster == 0][3:], "age"] = np.nan
    found = survival(table, "age")
    assert [ratio["too_few"] for ratio in found["hazard_ratios"]] == [True, False]
    assert found["degrees_of_freedom"] == 2


@pytest.mark.parametrize("rare", [{"stage": "d"}, {"flag": 1}], ids=str)
def test_a_covariates_value_that_two_samples_have_is_too_few_to_judge(rare):
    found = survival(with_two_early_deaths(cohort().assign(flag=0), **rare), *rare)
    *common, last = found["covariate_ratios"]
    assert (last["too_few"], last["hazard_ratio"], last["p_value"]) == (True, None, None)
    assert all(ratio["hazard_ratio"] for ratio in [*found["hazard_ratios"], *common])


def test_over_many_modest_clusters_the_test_holds_its_level_and_finds_an_effect():
    rng, labels = np.random.default_rng(5), np.arange(90) % 9

    def p_value(hazard):
        death, end = rng.exponential(1 / hazard), rng.uniform(0, 2, 90)
        time, event = np.minimum(death, end), 1.0 * (death < end)
        return stats.chi2.sf(_permutation_form(time, event, labels), 8)

    assert 0.03 < np.mean([p_value(np.ones(90)) < 0.05 for _ in range(1000)]) < 0.07
    table = cohort().assign(cluster=lambda t: 4 * t.cluster + np.arange(150) % 4)
    found = survival(table[table.groupby("cluster").time.transform("size") >= 10])
    assert found["p_value"] < 0.05
    assert "permutation form" in found["notes"][0]


@pytest.mark.parametrize(
    ("tied", "statistics", "p_values"),
    [
        (
            True,
            [2.2668845, 1.3217437, 0.4852833],
            [0.147849, 0.360665, 0.250279, 0.510436, 0.674385],
        ),
        (
            False,
            [2.255194, 1.1851676, 0.3872514],
            [0.188703, 0.245512, 0.276306, 0.576519, 0.660958],
        ),
    ],
)
def test_the_test_of_proportional_hazards_is_that_of_r(tied, statistics, p_values):
    """The figures are those of cox.zph in survival 3.5, by term and with terms=FALSE."""
    table = cohort(whole_days=tied)
    found = survival(
        table.assign(time=(table.time / 10).round()) if tied else table, "age", "stage"
    )
    tests = found["proportionality"]
    assert [(t["covariate"], t["degrees_of_freedom"]) for t in tests] == [
        (None, 2),
        ("age", 1),
        ("stage", 2),
    ]
    assert [t["statistic"] for t in tests] == pytest.approx(statistics, abs=1e-5)
    each = [r["proportional_p_value"] for r in found["hazard_ratios"] + found["covariate_ratios"]]
    assert each == pytest.approx(p_values, abs=1e-5)
    assert not any("proportional" in note for note in found["notes"])


@pytest.mark.parametrize(
    ("crossing", "subject"), [("cluster", "clusters' hazards"), ("arm", "'arm'")]
)
def test_a_note_says_whose_hazards_cross(crossing, subject):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"cluster": np.arange(200) % 2, "arm": np.arange(200) // 100, "event": 1})
    table["time"] = rng.weibull(np.where(table[crossing], 3, 0.8))
    (note,) = [note for note in survival(table, "arm")["notes"] if "not proportional" in note]
    assert subject in note


def test_events_at_one_time_say_nothing_of_proportional_hazards():
    table = cohort()
    found = survival(table.assign(time=2 - table.event))
    assert found["hazard_ratios"][0]["hazard_ratio"]
    assert found["proportionality"] == []
