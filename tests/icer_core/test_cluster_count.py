import numpy as np
import pytest

from icer_core import ICER, IcerWarning, InputError
from tests.icer_core.clusters import TINY, gaussian_views


def choose(views, mask, **options):
    return ICER("auto", device="cpu", **TINY, **options).fit(views, mask=mask)


@pytest.mark.parametrize("k", [2, 5, 12])
def test_it_finds_the_number_of_well_separated_clusters(k):
    views, mask, _ = gaussian_views(n=360, k=k, width=20)
    model = choose(views, mask, max_clusters=14)
    assert model.n_clusters_ == k
    assert [candidate["n_clusters"] for candidate in model.candidates_] == list(range(2, 15))


def test_the_chosen_number_gives_the_same_labels_when_it_is_given():
    views, mask, _ = gaussian_views()
    chosen = choose(views, mask, max_clusters=6)
    given = ICER(chosen.n_clusters_, device="cpu", **TINY).fit(views, mask=mask)
    np.testing.assert_array_equal(chosen.labels_, given.labels_)


def test_noise_is_called_noise():
    views, mask, _ = gaussian_views(spread=1000)
    with pytest.warns(IcerWarning) as caught:
        choose(views, mask, max_clusters=8)
    assert any("structure" in str(warning.message) for warning in caught)


@pytest.mark.parametrize("n_clusters", [1, "x", 2000, 2.5])
def test_a_bad_number_is_named(n_clusters):
    views, mask, _ = gaussian_views()
    with pytest.raises(InputError, match=f"n_clusters is {n_clusters!r}.*or auto"):
        ICER(n_clusters).fit(views, mask=mask)
