import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from harness.generated import TINY, gaussian_views
from icer_core import ICER, IcerWarning, InputError
from icer_core.search.cluster_count import decide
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


def test_it_finds_many_clusters_that_are_smaller_than_a_neighbourhood():
    views, mask, _ = gaussian_views(n=176, k=22, width=20, rate=0)
    assert choose(views, mask, max_clusters=24).n_clusters_ == 22


def test_the_chosen_number_gives_the_same_labels_when_it_is_given():
    views, mask, _ = gaussian_views()
    chosen = choose(views, mask, max_clusters=6)
    given = ICER(chosen.n_clusters_, device="cpu", **TINY).fit(views, mask=mask)
    np.testing.assert_array_equal(chosen.labels_, given.labels_)


def test_two_groups_that_split_into_six_show_both_numbers():
    rng, kind = np.random.default_rng(0), np.arange(360) % 6
    views = [
        3 * rng.normal(size=(2, 20))[kind // 3] + rng.normal(size=(6, 20))[kind] for _ in range(2)
    ]
    model = choose([view + rng.normal(size=view.shape) for view in views], None, max_clusters=9)
    assert {model.n_clusters_, *model.count_choice_["other"]} == {2, 6}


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


def table(modularity, separation=0.6, likelihood=None, agreement=1.0):
    """Candidates from 2 clusters on, in which by default each cluster adds as much as the last."""
    counts = np.arange(len(modularity)) + 2
    columns = {
        "modularity": modularity,
        "separation": separation,
        "likelihood": counts - 1.0 if likelihood is None else likelihood,
        "agreement": agreement,
    }
    return pd.DataFrame(columns, counts).to_dict("index")


PEAK_AT_4 = [0.3, 0.4, 0.5, 0.45, 0.4]
FEW_RETURN = {2: 0.95, 3: 0.85, 4: 0.55}.get


@pytest.mark.parametrize(
    ("candidates", "found_again", "k", "reason"),
    [
        (table(PEAK_AT_4), lambda k: 0.8, 4, "best in 4 clusters, with a modularity of 0.50.$"),
        (table(PEAK_AT_4), lambda k: 0.5, 4, "best in 4 clusters, with a modularity of 0.50.$"),
        (table(PEAK_AT_4), FEW_RETURN, 3, "^3 clusters are found again.* 0.85.* 4,.* only 0.55.$"),
        (table(PEAK_AT_4, agreement=None), FEW_RETURN, 3, "^3 clusters are found again"),
        (table(PEAK_AT_4, agreement=[0.3, 0.6, 1, 1, 1]), FEW_RETURN, 4, "best in 4 clusters"),
        (
            table(PEAK_AT_4, separation=[1, 1, 0.99, 0.98, 0.8]),
            FEW_RETURN,
            5,
            "^5 clusters are the most that come apart cleanly, with a separation of 0.98.$",
        ),
        (
            table(PEAK_AT_4, likelihood=[2, 4, 4.1, 4.2, 4.2]),
            lambda k: 1,
            3,
            "best in 3 clusters, of the numbers whose last cluster adds likelihood.* 0.40.$",
        ),
    ],
    ids=["peak", "none returns", "fewer return", "one view", "views agree", "clean", "round"],
)
def test_the_reason_is_the_step_that_decided(candidates, found_again, k, reason):
    chosen, said = decide(candidates, found_again)
    assert chosen == k
    assert re.search(reason, said)
