import numpy as np

from harness.generated import TINY, gaussian_views
from icer_core import ICER


def test_an_interval_holds_the_shares_of_other_seeds_and_is_narrow():
    views, mask, _ = gaussian_views(n=300, spread=1.5)
    models = [ICER(3, random_state=seed, **TINY).fit(views, mask=mask) for seed in range(4)]
    shares = np.array([model.contributions_ for model in models])
    ends = np.array([[view["interval"] for view in model.view_contributions_] for model in models])
    held = (ends[:, None, :, 0] <= shares) & (shares <= ends[:, None, :, 1])
    assert held.mean() >= 0.9
    assert np.diff(ends).mean() < 0.07
