import pytest
import torch

from icer_core.equations.assignment import squared_distances
from icer_core.equations.transport import reference_cost, unbalanced_cost


def problem(n, k, mean_cost, seed=0):
    generator = torch.Generator().manual_seed(seed)
    p, q = (2 * torch.randn(2, n, k, generator=generator, dtype=torch.float64)).softmax(dim=2)
    centres = torch.randn(k, 4, generator=generator, dtype=torch.float64)
    cost = squared_distances(centres, centres).fill_diagonal_(0)
    return p, q, cost * mean_cost / cost.mean()


@pytest.mark.parametrize(
    ("k", "mean_cost"), [(2, 1), (3, 0.3), (10, 1), (10, 3), (10, 30), (50, 3)]
)
def test_values_are_within_a_thousandth_of_pot(k, mean_cost):
    p, q, cost = problem(12, k, mean_cost)
    torch.testing.assert_close(
        unbalanced_cost(p, q, cost), reference_cost(p, q, cost), atol=1e-3, rtol=0
    )


def test_the_fixed_number_of_steps_lands_just_above_the_optimum():
    p, q, cost = problem(64, 10, 3)
    excess = unbalanced_cost(p, q, cost, None) - unbalanced_cost(p, q, cost, 1e-6)
    assert excess.min() > -1e-6
    assert excess.max() < 0.02


def test_no_mass_moves_between_far_centres():
    p, q, _ = problem(8, 5, 1)
    far = 1e4 * (1 - torch.eye(5, dtype=torch.float64))
    hellinger = (p.sqrt() - q.sqrt()).square().sum(dim=1)
    torch.testing.assert_close(unbalanced_cost(p, q, far), hellinger, atol=1e-6, rtol=0)


def test_equal_distributions_cost_nothing():
    p, _, cost = problem(8, 10, 3)
    assert unbalanced_cost(p, p, cost).abs().max() < 1e-3


@pytest.mark.parametrize("tolerance", [None, 8e-4])
@pytest.mark.parametrize("mean_cost", [0, 1, 100, 1e6])
def test_values_and_gradients_are_finite_with_zeros_and_a_hundred_clusters(mean_cost, tolerance):
    p, q, cost = (x.float() for x in problem(6, 100, mean_cost))
    p[:3], q[2:5] = torch.eye(100)[:3], torch.eye(100)[1:4]
    value = unbalanced_cost(p.requires_grad_(), q.requires_grad_(), cost, tolerance)
    value.sum().backward()
    assert ((value > -1e-3) & (value < 2 + 1e-3)).all()
    assert p.grad.isfinite().all()
    assert q.grad.isfinite().all()


def test_gradients_match_finite_differences():
    p, q, cost = problem(2, 3, 1)
    inputs = tuple(x.requires_grad_() for x in (p, q, cost))
    assert torch.autograd.gradcheck(
        lambda *x: unbalanced_cost(*x, tolerance=1e-10), inputs, eps=1e-5, atol=1e-3
    )


def test_leading_axes_broadcast():
    p, q, cost = problem(4, 3, 1)
    stacked = unbalanced_cost(torch.stack([p, q]), q, cost)
    torch.testing.assert_close(stacked[0], unbalanced_cost(p, q, cost))
