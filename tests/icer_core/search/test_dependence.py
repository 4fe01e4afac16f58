import numpy as np
import pytest
import torch

from icer_core.equations.assignment import as_members
from icer_core.search.dependence import dependence_left
from tests.support.samples import as_samples


def left_by(n, shared_level, merge=False):
    rng, truth = np.random.default_rng(0), np.arange(n) % 3
    level = shared_level * rng.normal(size=(n, 1))
    views = [np.c_[3 * np.eye(3)[truth], level, np.zeros((n, 4))] for _ in range(2)]
    views = [x + rng.normal(size=(n, 8)) for x in views]
    samples = as_samples([x - x.mean(axis=0) for x in views], np.ones((n, 2), bool))
    labels = torch.tensor(truth.clip(max=1) if merge else truth)
    return float(dependence_left(samples, as_members(labels[None], 3)))


def test_the_classes_leave_nothing_over_where_they_are_all_that_the_views_share():
    assert left_by(3000, 0) < 0.02


@pytest.mark.parametrize(("shared_level", "merge"), [(2, False), (0, True)])
def test_a_shared_gradient_or_a_merged_pair_of_classes_is_left_over(shared_level, merge):
    assert left_by(3000, shared_level, merge) > 0.2


def test_few_samples_cannot_show_that_nothing_is_left():
    assert left_by(45, 0) > 0.05
