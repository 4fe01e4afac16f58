import math

import pytest
import torch

from icer_core.equations.losses import clustering_loss, consistency_loss, reconstruction_loss
from icer_core.equations.transport import reference_cost


@pytest.mark.parametrize("distance", [0.0, 0.5, 3.0])
def test_consistency_has_its_closed_form_for_views_that_are_sure(distance):
    """Moving a unit of mass over a cost g is worth 2 - 2 exp(-g / 2), and staying is free."""
    first, second = torch.eye(2)
    q = torch.stack([torch.stack([first, first]), torch.stack([second, second])])
    fused, cost = torch.stack([first, first]), distance * (1 - torch.eye(2))
    present = torch.tensor([[True, True], [True, False]])
    only_disagreement = 2 - 2 * math.exp(-distance / 2)
    found = consistency_loss(q, fused, cost, present)
    assert found.item() == pytest.approx(only_disagreement / 2, abs=1e-3)


def test_consistency_sums_pots_values_over_observed_views_and_averages_over_samples():
    generator = torch.Generator().manual_seed(0)
    fused, *views = torch.randn(4, 6, 4, generator=generator).softmax(dim=2)
    centres = torch.randn(4, 3, generator=generator)
    cost, present = torch.cdist(centres, centres) ** 2, torch.rand(3, 6, generator=generator) < 0.6
    by_pot = torch.stack([reference_cost(q, fused, cost) for q in views])
    found = consistency_loss(torch.stack(views), fused, cost, present)
    assert found.item() == pytest.approx(by_pot[present].sum().item() / 6, abs=2e-3)


def test_reconstruction_counts_only_observed_views():
    x, present = torch.zeros(2, 2, 3), torch.tensor([[True, True], [True, False]])
    rebuilt = torch.tensor([[1.0, 2.0], [3.0, 99.0]])[:, :, None].expand(2, 2, 3)
    assert reconstruction_loss(x, rebuilt, present).item() == pytest.approx((1 + 4 + 9) / 2)


def test_the_clustering_loss_is_the_kl_divergence():
    target, q = torch.tensor([[1.0, 0.0], [0.5, 0.5]]), torch.tensor([[0.25, 0.75], [0.5, 0.5]])
    assert clustering_loss(target, q).tolist() == pytest.approx([math.log(4), 0])
