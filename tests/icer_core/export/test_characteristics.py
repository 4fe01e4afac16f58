import numpy as np

from icer_core.evidence.associations import associate
from icer_core.export.characteristics import characteristics
from icer_core.export.without_samples.annotations import hide_levels

LABELS = np.repeat([0, 1, 2], [12, 5, 2])
ANNOTATIONS = {
    "age": np.r_[np.nan, 50.5 + np.arange(18)],
    "sex": [*"ffffffffmmmm", *"fmmm", None, *"fm"],
}


def test_it_has_counts_and_quartiles_with_the_missing_and_the_test():
    age, sex = associate(ANNOTATIONS, LABELS)
    assert characteristics([age, sex], ["T", None, None]) == [
        ["annotation", "level", "cluster 0 (T)", "cluster 1", "cluster 2", "test", "p_value"],
        [
            *("age", "median (quartiles)"),
            *("55.5 (53 to 58)", "63.5 (62.5 to 64.5)", "67 (66.75 to 67.25)"),
            *("Kruskal-Wallis (permutation)", age["p_value"]),
        ],
        ["age", "(missing)", "1", "0", "0", None, None],
        [
            *("sex", "f", "8 (66.7%)", "1 (25.0%)", "1 (50.0%)"),
            *("Fisher's exact (Monte Carlo)", sex["p_value"]),
        ],
        ["sex", "m", "4 (33.3%)", "3 (75.0%)", "1 (50.0%)", None, None],
        ["sex", "(missing)", "0", "1", "0", None, None],
    ]


def test_a_report_without_samples_shows_no_quartiles_of_a_few_and_nothing_of_two():
    findings = {
        "clusters": [{"cluster": k, "size": n} for k, n in enumerate(np.bincount(LABELS))],
        "scatter": {"labels": [], "annotations": {}},
    }
    shown = [
        hide_levels(a, findings, set(), {2}).association for a in associate(ANNOTATIONS, LABELS)
    ]
    _, age, *others = characteristics(shown)
    assert age[2:5] == ["55.5 (53 to 58)", "63.5", ""]
    assert {row[4] for row in others} == {""}


def test_a_constant_has_no_p_value():
    _, row, _ = characteristics(associate({"site": ["Bern"] * 19}, LABELS))
    assert row[-2:] == [None, None]
