import json
import re
from pathlib import Path

import numpy as np
import pytest

from harness.generated import TINY, gaussian_views
from icer_core import ICER
from icer_core.evidence.verdict import about_stability, with_ablation, write_verdict
from icer_core.export.stored_findings import upgrade_findings

pytestmark = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")


@pytest.mark.parametrize(
    ("draw", "n", "widths", "k"),
    [("normal", 200, (20, 30), 3), ("lognormal", 80, (500, 40), 2), ("uniform", 300, (4,), "auto")],
)
def test_on_noise_there_is_nothing_to_find(draw, n, widths, k):
    views = [getattr(np.random.default_rng(width), draw)(size=(n, width)) for width in widths]
    model = ICER(k, max_clusters=5, **TINY).fit(views)
    assert re.match(
        r"There is nothing to find: .* (stability|modularity) of \d", model.verdict(views)
    )


@pytest.mark.parametrize("n_views", [1, 3])
def test_clear_clusters_all_come_back(n_views):
    views, _, _ = gaussian_views(n_views=n_views, rate=0)
    assert "all 3 clusters come back" in ICER(3, **TINY).fit(views).verdict(views)


def clusters(*stability, sizes=None):
    sizes = sizes or [10] * len(stability)
    return [
        {"cluster": k, "size": size, "stability": s}
        for k, (size, s) in enumerate(zip(sizes, stability, strict=True))
    ]


def ablation(**by_view):
    keys = ("changed", "changed_by_chance", "unlabelled")
    return [{"view": view, **dict(zip(keys, x, strict=True))} for view, x in by_view.items()]


def verdict(unlabelled=0, weights=(), **given):
    evidence = {
        "options": {"view_weights": dict(weights)},
        "structure": True,
        "noise_check": None,
        "clusters": clusters(0.9, 0.8),
        "contributions": [{"name": "rna", "share": 0.7}, {"name": "dna", "share": 0.3}],
        **{key: [] for key in ("ablation", "alternatives", "associations", "confounded_batches")},
        **dict.fromkeys(("count_choice", "cluster_names", "batch_from", "known_labels_from")),
        "needs_new_fit": [],
        "corrected_for": [],
        "edits": [],
        "n_dropped": 0,
        "reproduction": [],
    } | given
    n_samples = sum(cluster["size"] for cluster in evidence["clusters"]) + unlabelled
    return write_verdict(evidence | {"dataset": {"n_samples": n_samples}})


def test_it_names_the_clusters_the_needed_view_and_the_next_steps():
    one_batch = [{"cluster": 3, "fraction": 0.98}]
    text = verdict(
        clusters=clusters(0.9, 0.4, 0.7, 0.8),
        ablation=ablation(rna=(0.08, 0.03, 0), dna=(0.41, 0.04, 0)),
        alternatives=[{"number": 1, "score": -0.02}],
        count_choice={"reason": "", "other": [2]},
        associations=[
            {"annotation": "site", "strength": 0.8, "p_value": 1e-9, "concentrated": []},
            {"annotation": "plate", "strength": 0.3, "p_value": 1e-9, "concentrated": one_batch},
        ],
    )
    for part in (
        "clusters 0 and 3 come back (stability 0.80 to 0.90); cluster 2 comes back in part "
        "(stability 0.70); cluster 1 falls apart (stability 0.40)",
        "depend on 'dna': without 'dna', 41% of the samples change cluster",
        "try 2 clusters",
        "alternative 1, which the data supports about as well (score -0.02)",
        "'site', which they follow (strength 0.80)",
        "98% of cluster 3 comes from one part of 'plate'",
    ):
        assert part in text


@pytest.mark.parametrize("structure", [True, False])
def test_it_counts_the_samples_with_no_label(structure):
    assert "leaves out 180 of the 200 samples" in verdict(unlabelled=180, structure=structure)
    assert "leaves out" not in verdict(structure=structure)


def test_a_cluster_of_very_few_samples_is_never_endorsed():
    few = clusters(1.0, 1.0, 0.3, 0.0, sizes=[1, 4, 5, 0])
    text = verdict(clusters=few)
    assert "Clusters 0 and 1 have 1 to 4 samples each: too few to judge." in text
    assert "come back" not in text
    unstable, small = about_stability(few)
    assert (unstable[:21], "too few to judge" in small) == ("Cluster 2 is unstable", True)


def test_the_only_view_with_a_weight_is_needed():
    found = ablation(rna=(None, None, 1), dna=(0, 0, 0))
    for given in ([], found):
        text = verdict(weights={"dna": 0}, ablation=given)
        assert "depend on 'rna' alone" in text
        assert "ablation" not in text


def test_a_view_is_needed_where_many_samples_have_no_other():
    text = verdict(ablation=ablation(rna=(0.03, 0.01, 0.3), dna=(0.02, 0.01, 0.29)))
    assert "30% have only 'rna' and 29% have only 'dna'" in text
    assert "no single view" not in text


def test_each_sentence_follows_from_the_figures_as_they_are_shown():
    rng = np.random.default_rng(0)
    for _ in range(500):
        stability = rng.choice([0.6, 0.75, 0.4], 4) + rng.normal(0, 0.01, 4)
        sizes, score = rng.choice([0, 2, 5, 30], 4), rng.normal(0, 0.2)
        draws = rng.choice([0, 0.1, 0.2], (2, 3)) + rng.uniform(0, 0.01, (2, 3))
        text = verdict(
            clusters=clusters(*stability, sizes=sizes.tolist()),
            ablation=ablation(rna=draws[0], dna=draws[1]),
            alternatives=[{"number": 1, "score": score}],
        )
        shown = {f"{x:.2f}" for x in stability[sizes >= 5]}
        groups = re.findall(r"(back|in part|apart) \(stability ([\d.]+)(?: to ([\d.]+))?\)", text)
        assert bool(groups) == bool(shown)
        for word, *figures in groups:
            low, high = {"back": (0.75, 2), "in part": (0.6, 0.75), "apart": (0, 0.6)}[word]
            assert all(x in shown and low <= float(x) < high for x in figures if x)

        changed, by_chance, alone = (100 * draws).round().astype(int).T
        for v, name in enumerate(("rna", "dna")):
            needed = re.search(f"depend on [^:]*'{name}'[^:]*: .*'{name}', {changed[v]}% ", text)
            assert bool(needed) == (changed[v] - by_chance[v] >= 10)
            assert (f"{alone[v]}% have only '{name}'" in text) == (alone[v] >= 10)
        assert ("no single view" in text) == (max(*(changed - by_chance), *alone) < 10)
        assert (f"about as well (score {score:+.2f})" in text) == (abs(round(score, 2)) < 0.15)
        assert (f"better (score {score:+.2f})" in text) == (round(score, 2) >= 0.15)


def test_a_stored_fit_whose_refits_were_told_the_labels_is_not_endorsed():
    folder = Path(__file__).parents[2] / "releases/0.2.0/sqlite"
    stored = [json.loads(path.read_text()) for path in folder.rglob("*findings.json")]
    assert {bool(findings["n_known"]) for findings in stored} == {True, False}
    for findings in map(upgrade_findings, stored):
        unneeded = ablation(**{view["name"]: (0, 0, 0) for view in findings["contributions"]})
        text = with_ablation(findings, unneeded)["verdict"]
        assert ("takes a new fit" in text) == bool(findings["n_known"]) != ("(stability" in text)
        assert not (findings["n_known"] and "no single view" in text)


def test_many_unstable_clusters_are_counted():
    [message] = about_stability(clusters(0.9, 0.9, *[0.3] * 25))
    assert message.startswith("25 of the 27 clusters are unstable")


@pytest.mark.parametrize(
    ("shape", "levels", "k"), [((300, 4), 2, 3), ((300, 3), 5, 3), ((300, 1), None, "auto")]
)
def test_noise_of_few_features_is_noise_too(shape, levels, k):
    rng = np.random.default_rng(0)
    views = [rng.integers(levels, size=shape) if levels else rng.normal(size=shape)]
    model = ICER(k, max_clusters=5, **TINY).fit(views)
    assert model.verdict(views).startswith("There is nothing to find")
