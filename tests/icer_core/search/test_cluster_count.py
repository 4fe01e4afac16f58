import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from harness.generated import TINY, gaussian_views
from icer_core import ICER, IcerWarning, InputError
from icer_core.search.cluster_count import _choose
from icer_core.search.structure import shuffle_features


def choose(views, mask, **options):
    return ICER("auto", device="cpu", **TINY, **options).fit(views, mask=mask)


@pytest.mark.parametrize("k", [2, 5, 12])
def test_it_finds_the_number_of_well_separated_clusters(k):
    views, mask, _ = gaussian_views(n=360, k=k, width=20)
    model = choose(views, mask, max_clusters=14)
    assert model.n_clusters_ == k
    assert all(other < k for other in model.count_choice_["other"])
    assert [candidate["n_clusters"] for candidate in model.candidates_] == list(range(2, 15))


def test_the_chosen_number_gives_the_same_labels_when_it_is_given():
    views, mask, _ = gaussian_views()
    chosen = choose(views, mask, max_clusters=6)
    given = ICER(chosen.n_clusters_, device="cpu", **TINY).fit(views, mask=mask)
    np.testing.assert_array_equal(chosen.labels_, given.labels_)


def test_two_groups_that_split_into_six_show_both_numbers_with_a_reason():
    rng, kind = np.random.default_rng(0), np.arange(360) % 6
    views = [
        3 * rng.normal(size=(2, 20))[kind // 3] + rng.normal(size=(6, 20))[kind] for _ in range(2)
    ]
    model = choose([view + rng.normal(size=view.shape) for view in views], None, max_clusters=9)
    assert {model.n_clusters_, *model.count_choice_["other"]} == {2, 6}
    best = max(candidate["modularity"] for candidate in model.candidates_)
    assert f"modularity of {best:.2f}" in model.count_choice_["reason"]
    assert f"{model.count_choice_['other'][0]} is sound too" in model.count_choice_["reason"]


def test_noise_is_called_noise():
    views, mask, _ = gaussian_views(spread=1000)
    with pytest.warns(IcerWarning) as caught:
        choose(views, mask, max_clusters=8)
    assert any("structure" in str(warning.message) for warning in caught)


@pytest.mark.parametrize("draw", ["lognormal", "poisson"])
def test_lumpy_noise_is_called_noise(draw):
    view = getattr(np.random.default_rng(0), draw)(1, size=(300, 5))
    with pytest.warns(IcerWarning) as caught:
        choose([view], None)
    assert any("no structure" in str(warning.message) for warning in caught)


@pytest.mark.parametrize("width", [1, 10])
def test_two_clusters_along_one_direction_of_one_view_are_no_noise(width):
    view = np.random.default_rng(0).normal(size=(200, width)) + 10 * (np.arange(200) % 2)[:, None]
    model = choose([view], None)
    assert (model.n_clusters_, model.warnings_) == (2, [])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_shuffled_features_keep_their_values_and_lose_their_ties(form):
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.poisson(0.5, (500, 1)), 2, axis=1).astype(np.float32)
    shuffled = sparse.csr_array(shuffle_features(form(rows), rng)).toarray()
    np.testing.assert_array_equal(np.sort(shuffled, axis=0), np.sort(rows, axis=0))
    assert abs(np.corrcoef(shuffled.T)[0, 1]) < 0.2


@pytest.mark.parametrize("n_clusters", [1, "x", 2000, 2.5])
def test_a_bad_number_is_named(n_clusters):
    views, mask, _ = gaussian_views()
    with pytest.raises(InputError, match=f"n_clusters is {n_clusters!r}.*or auto"):
        ICER(n_clusters).fit(views, mask=mask)


# What each sentence claims: its pattern, and the figures that the table gives for its numbers.
CLAIMS = {
    r"best in (\d+) clusters, with a modularity of (\S+\d)": lambda t, k: [t.modularity.max()],
    r"(\d+) \((\S+)\)": lambda t, k: [t.modularity[k]],
    r"That is (?=\S+ for (\d+))(\S+)": lambda t, k: [t.merit[k]],
    r"against (?=\S+ for (\d+))(\S+)": lambda t, k: [t.merit[k]],
    r"But (\d+) clusters .*? separation of (\S+\d)": lambda t, k: [t.separation[k]],
    r"falls to (?=\S+ at (\d+))(\S+)": lambda t, k: [t.separation[k]],
    r"Yet (\d+) are enough: they gain a likelihood of (\S+\d)": lambda t, k: [t.likelihood[k]],
    r"(\d+) is sound too: it has a separation of (\S+\d)": lambda t, k: [t.separation[k]],
    r"(\d+) is sound too: it has a modularity of (\S+\d)": lambda t, k: [t.modularity[k]],
    r"(\d+) is sound too: .*? adds a likelihood of (\S+\d).*? index of (\S+\d)": lambda t, k: [
        t.likelihood[k] - t.likelihood.get(k - 1, 0),
        t.found_again[k],
    ],
}


def test_each_figure_of_a_reason_is_that_of_the_measure_it_names():
    rng, counts, met = np.random.default_rng(0), np.arange(2, 9), set()
    for _ in range(150):
        table = pd.DataFrame({"n_clusters": counts}, counts).assign(
            modularity=rng.uniform(0.4, 0.5, 7),
            separation=np.sort(rng.uniform(0.7, 1, 7))[::-1],
            likelihood=rng.lognormal(-1, 1.5, 7).cumsum(),
            found_again=rng.uniform(0.4, 1, 7),
        )
        k, choice = _choose(table.to_dict("records"), table.found_again.get)
        table["merit"] = table.modularity + 0.02 * table.found_again - 0.04 * np.log(counts)
        for pattern, figures in CLAIMS.items():
            for number, *said in re.findall(pattern, choice["reason"]):
                expected = figures(table, int(number))
                assert [*map(float, said)] == pytest.approx(expected, abs=0.00501)
                met.add(pattern)
        assert all(re.search(r"\d\.\d\d", sentence) for sentence in choice["reason"].split(". "))
        assert re.search(rf"\b{k}\b(?!\.\d)", choice["reason"])
    assert met == set(CLAIMS)
