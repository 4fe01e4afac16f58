import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from icer_core.equations import shapley
from icer_core.equations.shapley import imbalance_index, shapley_values, shares

FEW_AND_MANY = [1, 3, 6, 12, 32]


def game(weights):
    """A utility with diminishing returns, in which a view counts by its weight."""
    return lambda c: np.sqrt(1 + (c[..., None] >> np.arange(len(weights)) & 1) @ weights)


def values(weights, n_samples=200):
    return shapley_values(game(weights), n_samples, len(weights), 8, np.random.default_rng(0))


def weights_for(n_views):
    return np.random.default_rng(n_views).uniform(0.5, 2, n_views)


@pytest.mark.parametrize("n_views", FEW_AND_MANY)
def test_efficiency(n_views):
    weights = weights_for(n_views)
    np.testing.assert_allclose(values(weights).sum(axis=1), np.sqrt(1 + weights.sum()) - 1)


@pytest.mark.parametrize("n_views", FEW_AND_MANY[1:])
def test_a_null_player_gets_nothing(n_views):
    weights = weights_for(n_views)
    weights[-1] = 0
    np.testing.assert_allclose(values(weights)[:, -1], 0, atol=1e-12)


@pytest.mark.parametrize("n_views", FEW_AND_MANY[1:])
def test_symmetry_holds_within_the_standard_error(n_views):
    weights = weights_for(n_views)
    weights[-1] = weights[0]
    phi = values(weights)
    gap = phi[:, 0] - phi[:, -1]
    assert abs(gap.mean()) <= 4 * gap.std() / np.sqrt(len(gap)) + 1e-12


def test_sampled_values_lie_within_their_standard_error_of_the_exact_ones(monkeypatch):
    weights = weights_for(12)
    sampled = values(weights)
    monkeypatch.setattr(shapley, "MAX_EXACT_VIEWS", 12)
    errors = sampled.std(axis=0) / np.sqrt(len(sampled))
    assert (abs(sampled.mean(axis=0) - values(weights, 1)[0]) < 4 * errors).all()


def test_the_glove_game_has_its_known_values():
    def pairs(coalitions):
        return ((coalitions & 1 > 0) & (coalitions & 6 > 0)).astype(float)

    phi = shapley_values(pairs, 1, 3, 0, np.random.default_rng(0))
    np.testing.assert_allclose(phi[0], [2 / 3, 1 / 6, 1 / 6])


@pytest.mark.parametrize("n_views", FEW_AND_MANY)
def test_imbalance_reaches_both_bounds(n_views):
    assert imbalance_index(np.full(n_views, 1 / n_views)) == 0
    assert imbalance_index(np.eye(n_views)[0]) == pytest.approx(1 - 1 / n_views)


@settings(derandomize=True, max_examples=100, database=None, deadline=None)
@given(st.lists(st.floats(-1, 1), min_size=1, max_size=32))
def test_shares_and_imbalance_stay_in_bounds_even_for_negative_values(phi):
    psi = shares(np.array(phi))
    assert psi.min() >= 0
    assert psi.sum() == pytest.approx(1)
    assert 0 <= imbalance_index(psi) <= 1 - 1 / len(phi) + 1e-12
