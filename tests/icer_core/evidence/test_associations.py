from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from icer_core.data.validation import build_dataset
from icer_core.evidence.associations import about_associations, about_batch_clusters, associate

LABELS = np.arange(240) % 6


def dataset_with(annotations, **fields):
    return replace(build_dataset([np.eye(240, 2)], None), annotations=annotations, **fields)


def warnings_on(annotations, censored=(), **fields):
    dataset, found = dataset_with(annotations, **fields), associate(annotations, LABELS, censored)
    return [*about_batch_clusters(dataset, LABELS), *about_associations(found, dataset)]


def one_cluster_from_the_first(n_levels):
    codes = np.random.default_rng(0).integers(0, n_levels, 240)
    return np.where(LABELS == 4, 0, codes)


@pytest.mark.parametrize("n_levels", [2, 3, 8, 30])
@pytest.mark.parametrize("as_text", [True, False])
def test_a_cluster_that_comes_wholly_from_one_plate_is_found(n_levels, as_text):
    numbers = (one_cluster_from_the_first(n_levels) + n_levels // 2) % n_levels
    plates = [*map(str, numbers)] if as_text else numbers.astype(float)
    (found,) = associate({"plate": plates}, LABELS)[0]["concentrated"]
    assert (found["cluster"], found["levels"], found["fraction"]) == (4, [f"{n_levels // 2}"], 1)
    assert found["others_fraction"] == np.mean(numbers[LABELS != 4] == n_levels // 2)


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({}, "fit again with it as batch_from"),
        ({"batch_from": ["file"]}, "has been removed"),
        ({"read_with": {"stacked_as": "file"}}, "technical, batch_from=file removes it"),
        ({"read_with": {"stacked_as": "file"}, "batch_from": ["file"]}, "has been removed"),
    ],
)
def test_it_is_warned_of_once_with_the_advice_that_fits(fields, advice):
    files = [f"run{code}" for code in one_cluster_from_the_first(2)]
    (single,) = warnings_on({"file": files}, **fields)
    assert "100% of cluster 4 has 'run0'" in single
    (overall,) = warnings_on({"file": [f"run{k % 2}" for k in LABELS]}, **fields)
    assert overall.startswith("The clusters follow")
    assert advice in single
    assert advice in overall


def test_a_cluster_from_two_of_twelve_plates_or_from_the_oldest_samples_is_found():
    rng, labels = np.random.default_rng(0), np.arange(480) % 12
    plates = np.where(labels == 4, rng.integers(0, 2, 480), rng.integers(0, 12, 480))
    stored = rng.normal(100, 10, 480) + 50 * (labels == 7)
    found = associate({"plate": plates.astype(float), "storage_time": stored}, labels)
    (by_time,), (by_plate,) = (association["concentrated"] for association in found)
    assert (by_plate["cluster"], sorted(by_plate["levels"])) == (4, ["0", "1"])
    assert (by_time["cluster"], by_time["others_fraction"]) == (7, 0)
    assert by_time["levels"][0].endswith("or more")


def test_chance_marks_no_cluster_however_small():
    rng, marked = np.random.default_rng(0), 0
    for _ in range(40):
        labels = rng.choice(15, 90, p=rng.dirichlet(np.ones(15)))
        annotations = {f"{n} sites": rng.integers(0, n, 90).astype(float) for n in (2, 3, 6, 25)}
        found = associate(annotations | {"age": rng.normal(size=90)}, labels)
        marked += any(association["concentrated"] for association in found)
    assert marked <= 1


def test_a_cluster_that_only_leans_to_a_batch_is_not_marked():
    rng, labels = np.random.default_rng(0), np.arange(30_000) % 6
    batch = rng.random(30_000) < np.where(labels == 4, 0.7, 0.5)
    assert associate({"batch": batch.astype(float)}, labels)[0]["concentrated"] == []


@pytest.mark.parametrize("named", [(), ("days", "event")])
def test_only_the_fits_own_outcome_is_left_out_and_a_drift_is_warned_of(named):
    rng = np.random.default_rng(0)
    annotations = {name: rng.exponential(100, 240) for name in ("days", "treatment_days")}
    annotations |= {name: rng.integers(0, 2, 240).astype(float) for name in ("event", "status")}
    annotations["storage_time"] = rng.normal(30 * LABELS, 20)
    tested = {association["annotation"] for association in associate(annotations, LABELS, named)}
    assert tested == annotations.keys() - {*named}
    (warning,) = warnings_on(annotations, named)
    assert "follow the annotation 'storage_time'" in warning


def test_an_annotation_that_three_samples_have_does_not_come_first():
    rare = np.where(np.arange(240) == 0, 1.0, np.nan)
    rare[[6, 1]] = 1, 0
    age = np.random.default_rng(0).normal(LABELS, 4)
    first, second = associate({"rare": rare, "age": age}, LABELS)
    assert (first["annotation"], second["annotation"]) == ("age", "rare")
    assert second["strength"] > first["strength"]
    assert (second["test"], second["p_value"]) == ("Fisher's exact", pytest.approx(1 / 3))
    assert second["n_missing"] == [38, 39, 40, 40, 40, 40]


def test_a_strong_annotation_with_a_rare_level_still_comes_first():
    stage = ["rare", *(f"stage {k}" for k in LABELS[1:])]
    age = np.random.default_rng(0).normal(LABELS, 2)
    assert associate({"age": age, "stage": stage}, LABELS)[0]["annotation"] == "stage"


def test_large_counts_get_the_usual_tests_and_dropped_samples_have_no_part():
    rng = np.random.default_rng(0)
    age, sex, labels = rng.normal(size=240), rng.integers(2, size=240), np.minimum(LABELS, 3) - 1
    found = {a["annotation"]: a for a in associate({"age": age, "sex": 1.0 * sex}, labels)}
    table = stats.contingency.crosstab(sex[labels >= 0], labels[labels >= 0]).count
    assert found["sex"]["p_value"] == pytest.approx(stats.chi2_contingency(table).pvalue)
    groups = [age[labels == k] for k in range(3)]
    assert found["age"]["p_value"] == pytest.approx(stats.kruskal(*groups).pvalue)
    assert found["age"]["quartiles"] == [np.percentile(x, [25, 75]).tolist() for x in groups]
    assert found["age"]["n_missing"] == [0, 0, 0]


def test_small_counts_get_the_p_value_of_all_permutations():
    table = np.array([[4, 0, 1], [1, 3, 0], [0, 1, 2]])
    codes, labels = np.divmod(np.repeat(np.arange(9), table.ravel()), 3)
    chances = [
        stats.random_table.pmf([a, b, table.sum(0) - a - b], table.sum(1), table.sum(0))
        for a in np.array([*np.ndindex(6, 5, 4)])
        for b in np.array([*np.ndindex(5, 5, 4)])
        if (a.sum(), b.sum()) == (5, 4) and (a + b <= table.sum(0)).all()
    ]
    own = stats.random_table.pmf(table, table.sum(1), table.sum(0))
    exact = sum(chance for chance in chances if chance <= own * 1.000001)
    assert associate({"x": 1.0 * codes}, labels)[0]["p_value"] == pytest.approx(exact, rel=0.15)
    # One sample in 50 has a dose, and it is a cluster of its own.
    (found,) = associate({"dose": 0.5 * (np.arange(50) == 0)}, 1 * (np.arange(50) == 0))
    assert found["p_value"] == pytest.approx(1 / 50, rel=0.15)
