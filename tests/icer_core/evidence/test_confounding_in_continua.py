"""As in a tumour cohort, the views share factors along which the samples form no groups."""

import numpy as np
import pytest

from harness.generated import TINY
from icer_core import ICER

pytestmark = pytest.mark.filterwarnings("ignore::icer_core.IcerWarning")
CLASSES = np.arange(100) % 2


def is_doubted(along_factor, own_effect, batch=CLASSES, technical=0.0):
    rng, views = np.random.default_rng(1), []
    factors = rng.normal(size=(100, 3)) + np.outer(CLASSES, [along_factor, 0, 0])
    for width in (200, 80):
        own = rng.normal(0, own_effect, (2, width))[CLASSES] + rng.normal(size=(100, width))
        views.append(factors @ rng.normal(0, 0.4, (3, width)) + own)
    views = [x + rng.normal(0, technical, (2, x.shape[1]))[batch] for x in views]
    warnings = ICER(2, **TINY).fit(views, batch=batch).warnings_
    return any("may have removed classes" in text for text in warnings)


def test_a_batch_that_differs_as_samples_of_one_batch_do_is_named():
    assert is_doubted(along_factor=1, own_effect=0.15)


def test_batches_that_were_the_only_clear_groups_are_named():
    assert is_doubted(along_factor=0, own_effect=0.4)


def test_batches_that_each_hold_both_classes_are_not_named():
    assert not is_doubted(along_factor=0, own_effect=0.6, batch=np.arange(100) // 50, technical=0.7)
