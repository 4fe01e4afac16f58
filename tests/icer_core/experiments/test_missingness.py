import numpy as np
import pytest

from icer_core import InputError
from icer_core.experiments.missingness import draw_mask


@pytest.mark.parametrize(("n_views", "rate"), [(2, 0.5), (3, 0.1), (3, 0.6), (6, 0.8)])
@pytest.mark.parametrize("seed", range(3))
def test_the_papers_rate_counts_missing_views(n_views, rate, seed):
    mask = draw_mask(1000, n_views, rate, "paper", np.random.default_rng(seed))
    assert 1 - mask.mean() == pytest.approx(rate, abs=0.002)
    assert mask.any(axis=1).all()
    assert np.ptp(mask.mean(axis=0)) > 0


@pytest.mark.parametrize("rate", [0, 0.3, 1])
def test_the_other_rate_counts_incomplete_samples(rate):
    mask = draw_mask(1000, 3, rate, "incomplete-samples", np.random.default_rng(0))
    assert (~mask.all(axis=1)).mean() == rate
    assert mask.any(axis=1).all()


def test_a_rate_that_would_leave_a_sample_empty_is_refused():
    with pytest.raises(InputError, match=r"Use 0 to 0\.5"):
        draw_mask(100, 2, 0.6, "paper", np.random.default_rng(0))
