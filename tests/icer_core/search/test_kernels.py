"""The search's steps in torch, each beside another implementation."""

import numpy as np
import pytest
import torch
from scipy.linalg import subspace_angles
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from harness.generated import gaussian_views
from icer_core.equations.shapley import shapley_values, shapley_weights
from icer_core.equations.transport import cost_from_certainty, reference_cost
from icer_core.search.neighbours import Neighbours, nearest
from icer_core.search.partition import adjusted_rand, k_means, spectral_embedding
from icer_core.search.views import Views
from icer_core.training.adam import Adam


@pytest.fixture
def points():
    return torch.tensor(gaussian_views(n=150, spread=0.8)[0][0]).float()


@pytest.fixture
def generator():
    return torch.Generator().manual_seed(0)


def test_neighbours_are_scikit_learns(points):
    expected = NearestNeighbors(n_neighbors=7).fit(points).kneighbors(return_distance=False)
    np.testing.assert_array_equal(nearest(points, 7), expected)


def test_the_spectrum_spans_the_leading_eigenvectors(points, generator):
    graph = Neighbours(Views.single(points), [15]).graph()
    scale = graph.degrees().rsqrt()
    exact = torch.linalg.eigh(scale * (graph @ torch.eye(150)) * scale.T).eigenvectors[:, -3:]
    [found] = spectral_embedding([graph], 3, generator)
    assert subspace_angles(found, exact / exact.norm(dim=1, keepdim=True)).max() < 0.01


def test_k_means_and_the_rand_index_are_scikit_learns(points, generator):
    expected = KMeans(3, n_init=4, random_state=0).fit_predict(points)
    found = k_means(torch.stack([points, points.flip(0)]), 3, generator)
    agreement = [adjusted_rand_score(expected, labels) for labels in found]
    assert agreement[0] == adjusted_rand_score(expected, found[1].flip(0)) == 1
    assert adjusted_rand(found, torch.tensor(expected).long()).tolist() == pytest.approx(agreement)


def test_the_closed_form_of_the_transport_cost_is_pots(generator):
    q = torch.randn(5, 4, generator=generator).softmax(dim=1)
    expected = reference_cost(torch.eye(4)[[0] * 5], q, 2 * (1 - torch.eye(4)))
    torch.testing.assert_close(cost_from_certainty(q[:, 0]), expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("n_views", [3, 9])
def test_shared_shapley_weights_give_the_values_of_a_single_game(n_views):
    values = np.random.default_rng(0).random(2**n_views)
    coalitions, weights = shapley_weights(n_views, 8, np.random.default_rng(1))
    [expected] = shapley_values(values.take, 1, n_views, 8, np.random.default_rng(1))
    np.testing.assert_allclose(values[coalitions @ (1 << np.arange(n_views))] @ weights, expected)


def test_adam_is_torchs(points):
    ours, theirs = (points.clone().requires_grad_() for _ in range(2))
    adam, reference = Adam([ours]), torch.optim.Adam([theirs], lr=0.1)
    adam.learning_rate = 0.1
    for _ in range(3):
        reference.zero_grad()
        (ours.cos().sum() + theirs.cos().sum()).backward()
        adam.step()
        reference.step()
    torch.testing.assert_close(ours, theirs)
