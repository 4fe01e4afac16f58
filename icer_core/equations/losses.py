"""The losses, each as a mean over the samples of a batch. ``present`` is the (V, n) mask."""

import torch
from torch import Tensor

from icer_core.equations.transport import unbalanced_cost

_MOST_RIVALS = 256


def reconstruction_loss(x: Tensor, rebuilt: Tensor, present: Tensor) -> Tensor:
    """L_rec: the squared error per input dimension, summed over the observed views."""
    return ((rebuilt - x).square().mean(dim=2) * present).sum(dim=0).mean()


def consistency_loss(q: Tensor, fused: Tensor, cost: Tensor, present: Tensor) -> Tensor:
    """L_ccl: UOT from each observed view's assignment to the fused one."""
    return (unbalanced_cost(q, fused, cost, tolerance=None) * present).sum(dim=0).mean()


def clustering_loss(target: Tensor, q: Tensor) -> Tensor:
    """L_c per sample: KL(p, q) along the last axis."""
    return (torch.xlogy(target, target) - target * q.clamp_min(1e-30).log()).sum(dim=-1)


def contrastive_loss(z: Tensor, others: Tensor, present: Tensor, temperature: float) -> Tensor:
    """InfoNCE: z[v, i] should pick others[v, i] out of others[v]. Both are unit (V, n, d).

    A sample with no other view takes no part. A large batch is cut into parts, or the memory would
    grow with its square.
    """
    has_others = present.sum(dim=0) > present
    absent = torch.where(has_others, 0.0, -30.0)[:, None]
    n_parts, missed = -(-z.shape[1] // _MOST_RIVALS), []
    for own, rivals, offsets in zip(
        z.tensor_split(n_parts, dim=1),
        others.tensor_split(n_parts, dim=1),
        absent.tensor_split(n_parts, dim=2),
        strict=True,
    ):
        logits = torch.baddbmm(offsets, own, rivals.mT, alpha=1 / temperature)
        missed.append(-logits.log_softmax(dim=2).diagonal(dim1=1, dim2=2))
    return (torch.cat(missed, dim=1) * (present & has_others)).sum(dim=0).mean()
