"""Where a fit runs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from icer_core.errors import DeviceError, warn_each

CPU = torch.device("cpu")

_BATCH_ENTRIES = 2**21  # on a CPU, more than this leaves the cache and gains nothing
_BATCH_ENTRIES_CUDA = 2**27

# Only torch's own allocator has a class for it. cuBLAS, cuSOLVER and the runtime give text.
_OUT_OF_MEMORY = re.compile(r"_STATUS_ALLOC_FAILED|CUDA (error: )?out of memory")


def resolve_device(name: str) -> torch.device:
    """The device for ``auto``, ``cpu``, ``cuda`` or ``cuda:N``. Only ``auto`` falls back."""
    if name == "auto":
        try:
            return resolve_device("cuda" if torch.cuda.is_available() else "cpu")
        except DeviceError as error:
            warn_each([f"The CPU is used. {error}"])
            return CPU
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise DeviceError(f"The device is {name!r}. Use auto, cpu, cuda or cuda:N.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise DeviceError(
            f"The device is {name!r}, but torch {torch.__version__} sees "
            f"{torch.cuda.device_count()} CUDA devices. Make the GPU visible, or use cpu or auto."
        )
    return ready(device) if device.type == "cuda" else device


def ready(device: torch.device) -> torch.device:
    """The GPU, once it has shown that it works."""
    # From 2.13 on, torch sends a batched product with an inner size of 1, as from a view of one
    # column, to a Triton kernel. That needs a C compiler, and has no fallback.
    if native := getattr(torch.backends, "python_native", None):
        native.disable_operations("bmm")
    check_usable(device)
    return device


def check_usable(device: torch.device) -> None:
    """torch lists a card for which it has no kernels, and fails only when one is run."""
    try:
        ones = torch.ones(2, 2, device=device)
        (ones @ ones).sum().item()
    except RuntimeError as error:
        if _OUT_OF_MEMORY.search(str(error)):  # it works, and may have room later
            return
        raise DeviceError(
            f"torch {torch.__version__} cannot compute on {device}: {str(error).splitlines()[0]}. "
            "Update the driver, install a build of torch for this card, or use the device cpu."
        ) from error


def to_device(values: np.ndarray, device: torch.device) -> Tensor:
    """With no wait. Random numbers come this way too, so a seed means the same on any device."""
    return torch.from_numpy(np.ascontiguousarray(values)).to(device, non_blocking=True)


def in_batches(candidates: Tensor, entries_each: int) -> tuple[Tensor, ...]:
    """Slices along the first axis, as large as the device works on well."""
    budget = _BATCH_ENTRIES_CUDA if candidates.is_cuda else _BATCH_ENTRIES
    return candidates.split(max(1, budget // max(entries_each, 1)))


@contextmanager
def explain_out_of_memory(device: torch.device) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not (isinstance(error, torch.OutOfMemoryError) or _OUT_OF_MEMORY.search(str(error))):
            raise
        raise DeviceError(
            f"The device {device} ran out of memory. Lower batch_size or n_clusters, stop other "
            "programs that use it, or use the device cpu."
        ) from error
