"""These run wherever torch sees a GPU."""

import numpy as np
import pytest
import torch

from harness.generated import TINY, gaussian_views
from icer_core import ICER, DeviceError
from icer_core.devices import explain_out_of_memory
from icer_core.equations.assignment import as_members
from icer_core.equations.transport import unbalanced_cost
from icer_core.evidence.scores import score_labels
from icer_core.network.default_stages import Learning, Refining
from icer_core.network.networks import DefaultNetwork
from icer_core.network.samples import Samples
from icer_core.network.tuning import TUNING
from icer_core.options import Options

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("n_views", [3, 12])
def test_a_fit_on_the_gpu_finds_the_clusters(preset, n_views):
    views, mask, truth = gaussian_views(n_views=n_views)
    model = ICER(3, preset=preset, **TINY).fit(views, mask=mask)
    assert model.device_ == "cuda"
    assert score_labels(truth, model.labels_)["acc"] > 0.95
    np.testing.assert_array_equal(model.labels_, model.predict(views, mask=mask))


def test_transport_agrees_with_the_cpu():
    generator = torch.Generator().manual_seed(0)
    p, q = torch.randn(2, 64, 10, generator=generator).softmax(dim=2)
    cost = torch.rand(10, 10, generator=generator).fill_diagonal_(0)
    on_gpu = unbalanced_cost(p.cuda(), q.cuda(), cost.cuda()).cpu()
    torch.testing.assert_close(on_gpu, unbalanced_cost(p, q, cost), atol=1e-3, rtol=0)


@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
def test_no_step_waits_for_the_device():
    (views, mask, truth), rng = gaussian_views(rate=0), np.random.default_rng(0)
    samples = Samples.of([torch.tensor(x).float().cuda() for x in views], mask)
    network, options = DefaultNetwork(torch.ones(3), 8, 3, rng).cuda(), Options(n_clusters=3)
    members = as_members(torch.tensor(truth).cuda(), 3)
    learning = Learning(network, samples, options, TUNING, len(samples))
    refining = Refining(network, samples, options, 10, members, None, TUNING)
    torch.cuda.set_sync_debug_mode("error")
    try:
        learning.run_epoch(1, np.ones(3), rng)
        losses = refining.run_epoch(1, np.ones(3), rng)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(loss.is_cuda and loss.isfinite() for loss in losses.values())


def test_running_out_of_memory_says_what_to_do():
    with (
        pytest.raises(DeviceError, match="batch_size"),
        explain_out_of_memory(torch.device("cuda")),
    ):
        torch.empty(2**42, device="cuda")
