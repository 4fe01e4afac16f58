"""How much a search trusts each view, and the form in which it looks at one."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from icer_core.devices import to_device
from icer_core.reports.views import Check


class Weights(NamedTuple):
    """The user's weight for each view, with a mean of 1, and each view's check."""

    values: Tensor
    checks: list[Check]

    @classmethod
    def of(cls, given: np.ndarray, checks: list[Check], device: torch.device) -> "Weights":
        """The floor keeps a tiny one within float32."""
        values = (given / given.mean()).clip(1e-4).astype(np.float32)
        return cls(to_device(values, device), checks)


def equalise_lengths(points: Tensor) -> Tensor:
    """Rows of nearly equal length, so that distances go by direction and not by depth or level.

    In a view of few dimensions the length is much of the signal, so it is kept in part.
    """
    return points / (points.square().mean(dim=1, keepdim=True) + 8 / points.shape[1]).sqrt()
