"""Small generated data sets with known clusters."""

import numpy as np

from icer_core.missingness import mask_with_rates

TINY = {"pretrain_epochs": 4, "epochs": 10, "steps_per_epoch": 3}


def gaussian_views(n=240, n_views=3, k=3, width=8, rate=0.3, spread=0.5, seed=0):
    """Views, mask and true labels. Masked rows keep their values."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(n) % k
    views = [
        rng.normal(size=(k, width))[labels] + spread * rng.normal(size=(n, width))
        for _ in range(n_views)
    ]
    return views, mask_with_rates(n, np.full(n_views, rate), rng), labels
