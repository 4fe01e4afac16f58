"""Batched unbalanced optimal transport, and POT as its reference.

    UOT(p, q) = min over pi >= 0 of <G, pi> + KL(pi 1, p) + KL(pi' 1, q)

with the generalised KL. For W = exp(-G) this equals

    sum p + sum q - 2 max sum_kl sqrt(A_kl B_kl W_kl)

over A whose rows sum to p and B whose columns sum to q, and pi = sqrt(A B W). The best B for a
given A is A * W with its columns rescaled to q, and likewise for A, so the solver alternates the
two. After t such half-steps A is diag(a) W^t diag(b), and all problems share W^t: a half-step is
one (n, K) by (K, K) product.

With the best B the maximand is sum_l sqrt(c_l q_l), where c holds the column sums of A * W.
Differentiating that with A / p held fixed gives the exact gradient at the optimum (the envelope
theorem), so no iteration is unrolled.
"""

import numpy as np
import torch
from torch import Tensor

# Entries are floored at _FLOOR, which moves a value by at most 2 sqrt(K _FLOOR). The factors a
# and b then span up to _FLOOR^(-t / 2) each, and float64 holds their product for this t.
_FLOOR = 1e-10
_FACTORED_HALF_STEPS = 28
_TINY = 1e-280
_STEPS_PER_CHECK = 12
_MAX_CHECKS = 400
_PLAN_ENTRIES = 2**18  # per chunk of explicit plans, so that a chunk stays in the CPU's cache
_PLAN_ENTRIES_CUDA = 2**25


def unbalanced_cost(p: Tensor, q: Tensor, cost: Tensor, tolerance: float | None = 8e-4) -> Tensor:
    """UOT(p_i, q_i) for each row, differentiable in ``p``, ``q`` and ``cost``.

    Parameters
    ----------
    p, q : (..., K), non-negative, and broadcast against each other.
    cost : (K, K), non-negative: G.
    tolerance : Each value is refined until a dual bound proves it this close to the optimum.
        None stops after a fixed number of steps, and never waits for the device; it needs a cost
        with a zero diagonal.
    """
    p, q = torch.broadcast_tensors(p, q)
    shape, dtype = p.shape[:-1], p.dtype
    p, q = (x.reshape(-1, x.shape[-1]).double().clamp_min(_FLOOR) for x in (p, q))
    weight = torch.exp(-cost.double())
    a, kernel, b = _factored_plan(p.detach(), q.detach(), weight.detach())
    relative = p / p.detach()  # ones, through which the gradient reaches p
    if tolerance is None:
        carried = b * ((a * relative) @ (kernel * weight))
    else:
        entries = _PLAN_ENTRIES_CUDA if p.is_cuda else _PLAN_ENTRIES
        chunks = []
        for rows in torch.arange(len(p), device=p.device).split(max(1, entries // cost.numel())):
            plan = a[rows, :, None] * kernel * b[rows, None, :]
            plan = _refine(plan, p[rows], q[rows], weight, tolerance)
            chunks.append((relative[rows, :, None] * plan * weight).sum(dim=1))
        carried = torch.cat(chunks)
    value = p.sum(dim=1) + q.sum(dim=1) - 2 * (carried.clamp_min(1e-30) * q).sqrt().sum(dim=1)
    return value.reshape(shape).to(dtype)


def reference_cost(p: Tensor, q: Tensor, cost: Tensor) -> Tensor:
    """The same values for (n, K) rows from a loop over POT: slow, and with no gradient."""
    import ot  # here, since importing it takes a second and most fits never need it

    # POT's total is NaN for a zero entry.
    ps, qs = (x.detach().cpu().double().clamp_min(_FLOOR).numpy() for x in (p, q))
    ground = cost.detach().cpu().double().numpy()
    values = [ot.solve(ground, a, b, unbalanced=1.0).value for a, b in zip(ps, qs, strict=True)]
    return torch.as_tensor(np.array(values)).to(p)


def _factored_plan(p: Tensor, q: Tensor, weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """a, W^t and b of the plan A after a fixed number of half-steps."""
    a, kernel, tiny = p, torch.ones_like(weight), p.new_full((1,), _TINY)
    for _ in range(_FACTORED_HALF_STEPS // 2):
        kernel = kernel * weight
        b = q / torch.addmm(tiny, a, kernel)
        kernel = torch.threshold_(kernel * weight, _TINY, 0)  # denormal numbers are slow
        a = p / torch.addmm(tiny, b, kernel.T)
    return a, kernel, b


@torch.no_grad()
def _refine(plan: Tensor, p: Tensor, q: Tensor, weight: Tensor, tolerance: float) -> Tensor:
    """Go on alternating with explicit (n, K, K) plans, for the problems that are not yet close."""
    # Updates multiply, so an entry that has underflowed would never come back.
    plan = plan.nan_to_num_(posinf=0).clamp_min_(1e-100)
    plan *= (p / plan.sum(dim=2))[:, :, None]
    weight = weight.clamp_min(1e-40)
    unsettled = torch.arange(len(p), device=p.device)
    part = plan
    for _ in range(_MAX_CHECKS):
        still = _duality_gap(part, p, q, weight) > tolerance
        unsettled, part, p, q = unsettled[still], part[still], p[still], q[still]
        if not len(unsettled):
            break
        for _ in range(_STEPS_PER_CHECK):
            part *= weight
            part *= (q / part.sum(dim=1))[:, None, :]
            part *= weight
            part *= (p / part.sum(dim=2))[:, :, None]
            part.clamp_min_(1e-100)
        plan[unsettled] = part
    return plan


def _duality_gap(plan: Tensor, p: Tensor, q: Tensor, weight: Tensor) -> Tensor:
    """How far above the optimum the plan's value can be.

    Any u, v with u_k v_l >= W_kl bound the maximand by sqrt(<p, u> <q, v>).
    """
    carried = (plan * weight).sum(dim=1)
    u = (weight * (q / carried).sqrt()[:, None, :]).amax(dim=2)
    v = (weight / u[:, :, None]).amax(dim=1)
    bound = ((p * u).sum(dim=1) * (q * v).sum(dim=1)).sqrt()
    return 2 * (bound - (carried * q).sqrt().sum(dim=1))
