import numpy as np
import torch

from icer_core.network.samples import Samples


def as_samples(views, mask):
    """From (n, d) arrays, whose masked rows are dropped."""
    points = [
        torch.tensor(x[seen], dtype=torch.float32) for x, seen in zip(views, mask.T, strict=True)
    ]
    return Samples.of(points, np.array(mask))
