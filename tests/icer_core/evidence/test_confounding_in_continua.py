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


@pytest.mark.parametrize(("seed", "follow"), [(2, 0.7), (3, 0.7), (2, 0)])
def test_a_covariate_with_an_effect_is_named_only_if_it_follows_a_factor(seed, follow):
    """In one draw the factor is removed with the covariate, and in the other it stays."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(100, 3))
    age = follow * factors[:, 0] + (1 - follow**2) ** 0.5 * rng.normal(size=100)
    causes = np.column_stack([factors, 2 * age])
    views = [causes @ rng.normal(0, 0.4, (4, d)) + rng.normal(size=(100, d)) for d in (200, 80)]
    warnings = ICER(2, **TINY).fit(views, covariates={"age": age}).warnings_
    assert any("effect of 'age' may have removed" in text for text in warnings) == (follow > 0)
