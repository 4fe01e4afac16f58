"""View-adaptive curriculum learning (VACL): a view with a small share takes larger steps."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor

EPSILON = 0.01


def curriculum_factor(psi: np.ndarray, epoch: float, ramp_epochs: float) -> np.ndarray:
    """gamma_v(t) = min(t / T_c, 1) ((1 - psi_v)^2 + epsilon)."""
    return min(epoch / ramp_epochs, 1) * ((1 - psi) ** 2 + EPSILON)


@torch.no_grad()
def step_by_view(step: Callable[[], object], stacked: Iterable[Tensor], gamma: Tensor) -> None:
    """An optimiser's ``step``, in which slice v of each parameter moves gamma_v times as far.

    Adam cancels a factor on the loss, so gamma has to scale the step itself.
    """
    starts = [(parameter, parameter.clone()) for parameter in stacked]
    step()
    back = 1 - gamma[:, None, None]
    for parameter, start in starts:
        parameter.lerp_(start, back)
