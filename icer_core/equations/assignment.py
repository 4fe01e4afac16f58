"""Soft assignments of samples to clusters: per view, fused, and sharpened into a target."""

import torch
from torch import Tensor


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    """(..., n, d) and (..., m, d) give (..., n, m)."""
    norms = a.square().sum(dim=-1, keepdim=True) + b.square().sum(dim=-1).unsqueeze(-2)
    return (norms - 2 * a @ b.mT).clamp_min(0)


def as_members(labels: Tensor, n_clusters: int) -> Tensor:
    """(..., n) labels as (..., K, n) zeros and ones."""
    members = torch.zeros(*labels.shape[:-1], n_clusters, labels.shape[-1], device=labels.device)
    return members.scatter_(-2, labels[..., None, :], 1)


def largest_first(members: Tensor) -> Tensor:
    """The order of (K, n) clusters by size. Of two equal ones, that with the first sample leads."""
    by_first_sample = members.argmax(dim=1).argsort(stable=True)
    sizes = members.sum(dim=1)[by_first_sample]
    return by_first_sample[sizes.argsort(descending=True, stable=True)]


def soft_assign(z: Tensor, centres: Tensor) -> Tensor:
    """Q^v by Student's t: (V, n, d) embeddings and (V, K, d) centres give (V, n, K)."""
    kernel = 1 / (1 + squared_distances(z, centres))
    return kernel / kernel.sum(dim=-1, keepdim=True)


def fuse(q: Tensor, present: Tensor, kappa: Tensor) -> Tensor:
    """q^S, (n, K): the kappa-weighted mixture of the views present, or 1/K where there is none.

    ``q`` is (V, n, K), ``present`` is (V, n), and ``kappa`` is (V, K).
    """
    mixed = (q * kappa[:, None, :] * present[:, :, None]).sum(dim=0) + 1e-20
    return mixed / mixed.sum(dim=-1, keepdim=True)


def fuse_evidence(q: Tensor, present: Tensor, kappa: Tensor, log_prior: Tensor) -> Tensor:
    """q^S as a product of experts: the views' log-odds, weighted by kappa, add to the prior's.

    A view that cannot tell the clusters apart changes nothing here, where it dilutes a mixture.
    """
    log_q = q.log()
    log_odds = log_q - log_q.mean(dim=-1, keepdim=True)
    evidence = (log_odds * kappa[:, None, :] * present[:, :, None]).sum(dim=0) + log_prior
    # The floor keeps denormal numbers, which are slow, out of the result and its gradient.
    return evidence.log_softmax(dim=-1).clamp_min(-60).exp()


def sharpen(q: Tensor, sizes: Tensor | None = None) -> Tensor:
    """The target p: q squared and normalised.

    As printed it favours large clusters until one has all. Dividing by the clusters' soft
    ``sizes`` corrects that.
    """
    p = q.square() if sizes is None else q.square() / sizes.clamp_min(1e-12)
    return p / p.sum(dim=-1, keepdim=True)


def ground_cost(centres: Tensor, weights: Tensor) -> Tensor:
    """G, (K, K): squared distances between (V, K, d) centres, as a weighted mean over the views."""
    cost = torch.einsum("v,vkl->kl", weights / weights.sum(), squared_distances(centres, centres))
    return cost.fill_diagonal_(0)
