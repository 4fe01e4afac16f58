import warnings

import numpy as np

from harness.generated import gaussian_views
from icer_core import ICER, IcerWarning
from icer_core.answers.scores import score_labels
from icer_core.search.targets import find_targets


def test_long_tails_do_not_leave_one_cluster_with_nearly_all_samples():
    views, mask, _ = gaussian_views(n=400, n_views=8, k=8, width=20, rate=0, spread=3)
    rng = np.random.default_rng(0)
    lengths = rng.lognormal(size=(400, 1))
    views = [(x * lengths).astype(np.float32) for x in views]
    targets = find_targets(views, mask, np.hstack(views), 8, rng)
    assert np.bincount(targets.argmax(axis=1)).max() < 150


def test_samples_do_not_gather_by_their_empty_texts():
    rng = np.random.default_rng(0)
    truth = np.arange(450) % 3
    texts = [rng.poisson(0.06 + 0.1 * (np.arange(300) % 3 == truth[:, None])) for _ in range(3)]
    empty = rng.integers(3, size=450)[:, None] != np.arange(3)
    empty &= rng.random(empty.shape) < 0.8
    views = [text * ~blank[:, None] for text, blank in zip(texts, empty.T, strict=True)]
    with warnings.catch_warnings(action="ignore", category=IcerWarning):
        labels = ICER(3, device="cpu", pretrain_epochs=10, epochs=10).fit_predict(views)
    assert score_labels(truth, labels)["acc"] > 0.85
