import numpy as np
import pytest

from harness.generated import TINY, gaussian_views
from icer_core import ICER
from icer_core.answers.verdict import about_stability, write_verdict

pytestmark = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")


@pytest.mark.parametrize(
    ("draw", "n", "widths", "k"),
    [("normal", 200, (20, 30), 3), ("lognormal", 80, (500, 40), 2), ("uniform", 300, (4,), "auto")],
)
def test_on_noise_there_is_nothing_to_find(draw, n, widths, k):
    views = [getattr(np.random.default_rng(width), draw)(size=(n, width)) for width in widths]
    model = ICER(k, max_clusters=5, **TINY).fit(views)
    assert model.verdict(views).startswith("There is nothing to find")


@pytest.mark.parametrize("n_views", [1, 3])
def test_clear_clusters_all_come_back(n_views):
    views, _, _ = gaussian_views(n_views=n_views, rate=0)
    assert "all 3 clusters come back" in ICER(3, **TINY).fit(views).verdict(views)


def clusters(*stability):
    return [{"cluster": k, "size": 9, "stability": s} for k, s in enumerate(stability)]


def test_it_names_the_clusters_the_needed_view_and_the_next_steps():
    verdict = write_verdict(
        {
            "structure": True,
            "clusters": clusters(0.9, 0.4, 0.7, 0.8),
            "contributions": [{"name": "rna", "share": 0.7}, {"name": "dna", "share": 0.3}],
            "ablation": [
                {"view": "rna", "changed": 0.08, "changed_by_chance": 0.03},
                {"view": "dna", "changed": 0.41, "changed_by_chance": 0.04},
            ],
            "alternatives": [{"number": 1, "score": -0.02}],
            "count_choice": {"reason": "", "other": [2]},
            "associations": [{"annotation": "site", "strength": 0.8, "p_value": 1e-9}],
        }
    )
    for part in (
        "clusters 0 and 3 come back; cluster 2 comes back in part; cluster 1 falls apart",
        "depend on 'dna': without 'dna', 41% of the samples change cluster",
        "try 2 clusters",
        "alternative 1",
        "'site'",
    ):
        assert part in verdict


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
