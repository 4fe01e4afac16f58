import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from icer_core import IcerWarning, InputError
from icer_core.data.validation import build_dataset
from icer_core.evidence.features.panel import label_by_signature
from icer_core.evidence.features.signature import find_signature
from icer_core.export.signature_table import signature_rows
from tests.support.features import prepared

LABELS, NEW = np.arange(150) % 3, np.arange(900) % 3
CENTRES = np.hstack([np.tile(np.eye(3), 3), np.zeros((3, 191))])


def draw(labels, seed, gap=1.5):
    return gap * CENTRES[labels] + np.random.default_rng(seed).normal(size=(len(labels), 200))


def only_panel(signature, rows):
    """Under another view's name, and in another order."""
    names = signature["features"][::-1]
    dataset = build_dataset([rows[:, [*map(int, names)]]], None)
    return label_by_signature(signature, replace(dataset, feature_names=[names]))[0]


def test_the_panel_has_the_real_features_and_does_on_new_samples_what_it_says():
    rows, new = draw(LABELS, 0), draw(NEW, 1)
    found = json.loads(json.dumps(find_signature(prepared(rows), LABELS, "a", 9), allow_nan=False))
    columns, last = [*map(int, found["features"])], found["sizes"][-1]
    assert sorted(columns) == [*range(9)]
    assert [size["n_features"] for size in found["sizes"]] == [1, 2, 3, 5, 9]
    assert found["sizes"][0]["accuracy"] < 0.7 < found["accuracy"]
    assert last["low"] < (only_panel(found, new) == NEW).mean() < last["high"]
    other = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto").fit(
        rows[:, columns], LABELS
    )
    assert (only_panel(found, new) == other.predict(new[:, columns])).mean() > 0.97
    assert [row[3] for row in signature_rows(found)[-2:]] == [None, found["accuracy"]]


def test_a_panel_of_noise_gets_no_more_than_chance():
    found = find_signature(prepared(draw(LABELS, 0, gap=0)), LABELS, "a", 50)
    assert max(size["low"] for size in found["sizes"]) < found["baseline"] == pytest.approx(1 / 3)


def test_a_panel_of_counts_is_not_misled_by_a_shallower_cohort():
    rng = np.random.default_rng(2)
    levels = rng.normal(6, 1, 200)

    def counts(labels, depth):
        depths = depth * rng.lognormal(0, 0.5, (len(labels), 1))
        return rng.poisson(depths * np.exp(levels + 0.3 * draw(labels, len(labels), gap=2.5)))

    found = find_signature(prepared(counts(LABELS, 1)), LABELS, "a", 10)
    assert min(found["accuracy"], (only_panel(found, counts(NEW, 0.2)) == NEW).mean()) > 0.93


def test_gaps_dropped_samples_and_a_tiny_cluster_are_allowed_for():
    rows, labels = draw(LABELS, 0, gap=4), np.r_[3, 3, [-1] * 8, LABELS[10:]]
    rows[np.random.default_rng(0).random(rows.shape) < 0.1] = np.nan
    found = find_signature(prepared(rows[:, :12], view_depths="none"), labels, "a", 20)
    assert (len(found["features"]), found["n_samples"]) == (12, 142)
    assert 0.95 < found["accuracy"] <= 140 / 142
    assert "never gives cluster(s) 3" in found["notes"][1]


def test_samples_that_lack_a_feature_of_the_panel_are_refused():
    found = find_signature(prepared(draw(LABELS, 0)), LABELS, "a", 5)
    with pytest.raises(InputError, match=r"lacks \d of the signature's 5 features"):
        label_by_signature(found, build_dataset([draw(NEW, 1)[:, :2]], None))


@pytest.mark.parametrize(
    ("labels", "view", "n_features", "cause"),
    [
        (LABELS, "z", 5, "the views are 'a'"),
        (LABELS, "a", 0, "from 1 to"),
        (LABELS, "a", 2.5, "whole number"),
        (np.r_[1, 1, [0] * 148], "a", 5, "two clusters with at least 4"),
    ],
)
def test_a_signature_that_cannot_be_had_is_refused(labels, view, n_features, cause):
    with pytest.raises(InputError, match=cause):
        find_signature(prepared(draw(LABELS, 0)[:, :5]), labels, view, n_features)


def test_a_stored_rule_knows_every_mark_of_a_gap():
    rows, new = draw(LABELS, 0), draw(NEW, 1)
    rows[:3, 0], rows[3:5, 1] = -999, -99
    found = json.loads(json.dumps(find_signature(prepared(rows), LABELS, "a", 9)))
    new[:, 0] = np.nan
    expected = only_panel(found, new)
    for code in (-999, -99, 9999):
        new[:, 0] = code
        with pytest.warns(IcerWarning, match=f"holds {code} in 900 of its cells"):
            assert (only_panel(found, new) == expected).all()
