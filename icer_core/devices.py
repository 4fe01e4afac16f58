"""Where a fit runs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from icer_core.errors import DeviceError


def resolve_device(name: str) -> torch.device:
    """The device for ``auto``, ``cpu``, ``cuda`` or ``cuda:N``. Never falls back from CUDA."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise DeviceError(f"The device is {name!r}. Use auto, cpu, cuda or cuda:N.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise DeviceError(
            f"The device is {name!r}, but torch {torch.__version__} sees "
            f"{torch.cuda.device_count()} CUDA devices. Make the GPU visible, or use cpu or auto."
        )
    return device


def seeded_generator(
    rng: np.random.Generator, device: torch.device | str = "cpu"
) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(rng.integers(2**32)))


@contextmanager
def explain_out_of_memory(device: torch.device) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise DeviceError(
            f"The device {device} ran out of memory. Lower batch_size or n_clusters, stop other "
            "programs that use it, or use the device cpu."
        ) from error
