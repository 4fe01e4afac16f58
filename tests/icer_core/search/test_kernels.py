"""The search's steps in torch, each beside another implementation."""

import numpy as np
import pytest
import torch
from scipy.linalg import subspace_angles
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from harness.generated import gaussian_views
from icer_core.equations.partitions import adjusted_rand, cross_table
from icer_core.network.adam import Adam
from icer_core.network.samples import Samples
from icer_core.search.neighbours import Neighbours, nearest
from icer_core.search.partition import k_means, spectral_embedding


@pytest.fixture
def points():
    return torch.tensor(gaussian_views(n=150, spread=0.8)[0][0]).float()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_neighbours_are_scikit_learns(points):
    expected = NearestNeighbors(n_neighbors=7).fit(points).kneighbors(return_distance=False)
    np.testing.assert_array_equal(nearest(points, 7), expected)


def test_the_spectrum_spans_the_leading_eigenvectors(points, rng):
    graph = Neighbours(Samples.single(points), [15]).graph()
    scale = graph.degrees().rsqrt()
    exact = torch.linalg.eigh(scale * (graph @ torch.eye(150)) * scale.T).eigenvectors[:, -3:]
    [found] = spectral_embedding([graph], 3, rng)
    assert subspace_angles(found, exact / exact.norm(dim=1, keepdim=True)).max() < 0.01


def test_k_means_and_the_rand_index_are_scikit_learns(points, rng):
    expected = KMeans(3, n_init=4, random_state=0).fit_predict(points)
    found = k_means(torch.stack([points, points.flip(0)]), 3, rng)
    agreement = [adjusted_rand_score(expected, labels) for labels in found]
    assert agreement[0] == adjusted_rand_score(expected, found[1].flip(0)) == 1
    tables = (cross_table(expected, labels.numpy(), (3, 3)) for labels in found)
    assert [*map(adjusted_rand, tables)] == pytest.approx(agreement)


def test_points_with_no_say_get_a_label_but_move_no_centre(points, rng):
    stray = torch.cat([points, 50 + points[:40]])
    [found] = k_means(stray[None], 3, rng, say=(torch.arange(190) < 150).float()[None])
    assert adjusted_rand_score(found[:150], k_means(points[None], 3, rng)[0]) == 1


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
