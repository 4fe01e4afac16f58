"""A device that computes on the CPU and keeps CUDA's rules, for machines that have no GPU.

It refuses tensors of two devices in one operation, NumPy's view of a tensor, integer matrix
products, random numbers drawn on the device, and the product that torch hands to Triton. It also
counts operations, and the times at which the host would have to wait for the device.

torch cannot take a backend away again, so import this only in a process of its own. It depends on
private names of the torch release in ``constraints.txt``.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from torch.backends import python_native
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from icer_core import devices, estimator
from icer_core.model import editing
from icer_core.result import findings, in_memory

_setup_privateuseone_for_python_backend("simulated")
torch.__future__.set_overwrite_module_params_on_conversion(True)
torch.autograd.set_multithreading_enabled(False)  # the dispatch mode belongs to this thread

DEVICE = torch.device("simulated", 0)

# The size or the value of their result has to reach the host before it can go on.
_WAITING = {
    *("_local_scalar_dense", "nonzero", "masked_select", "equal", "bincount"),
    *("_unique2", "unique_dim", "_linalg_eigh", "_linalg_check_errors"),
}
_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
_PRODUCTS = {"mm", "bmm", "addmm", "baddbmm", "mv", "addmv", "dot"}
_TAKING_SCALARS = {"where", "fill_", "masked_fill", "masked_fill_"}


@dataclass
class Counts:
    """By the name of the operation."""

    operations: Counter[str] = field(default_factory=Counter)
    waits: Counter[str] = field(default_factory=Counter)


_counts = Counts()


class _OnDevice(Tensor):
    """It stands for the CPU tensor ``values``."""

    values: Tensor  # type: ignore[assignment]
    is_cuda = True
    __torch_function__ = torch._C._disabled_torch_function_impl  # type: ignore[assignment]

    @staticmethod
    def __new__(cls: type["_OnDevice"], values: Tensor) -> "_OnDevice":
        layout = values.shape, values.stride(), values.storage_offset()
        tensor = Tensor._make_wrapper_subclass(cls, *layout, dtype=values.dtype, device=DEVICE)
        tensor.values = values
        return tensor

    def numpy(self, *, force: bool = False) -> Any:
        raise TypeError("A tensor on the device has no NumPy view. Copy it to the host first.")

    def tolist(self) -> Any:
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, op: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return _dispatch(op, args, kwargs or {})


class _Mode(TorchDispatchMode):
    """It also sees the operations that make a first tensor on the device."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # skipping it would import it

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _dispatch(op, args, kwargs or {})


@contextmanager
def simulated_gpu() -> Iterator[Counts]:
    """Within this, ICER takes the simulated device for every name but "cpu"."""

    def resolve(name: str) -> torch.device:
        return devices.CPU if name == "cpu" else devices.ready(DEVICE)

    _counts.operations.clear()
    _counts.waits.clear()
    with (
        patch.object(estimator, "resolve_device", resolve),
        patch.object(editing, "resolve_device", resolve),
        patch.object(findings, "resolve_device", resolve),
        patch.object(in_memory, "resolve_device", resolve),
        _Mode(),
    ):
        yield _counts


def _dispatch(op: Any, args: tuple, kwargs: dict[str, Any]) -> Any:
    name = op.overloadpacket.__name__
    tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, Tensor)]
    uses_device = any(isinstance(x, _OnDevice) for x in tensors)
    ends_on_device = kwargs["device"].type == DEVICE.type if kwargs.get("device") else uses_device
    if name == "copy_":
        ends_on_device = isinstance(args[0], _OnDevice)
    if not (uses_device or ends_on_device):
        return op(*args, **kwargs)

    if name in ("copy_", "_to_copy"):
        crosses = isinstance(args[name == "copy_"], _OnDevice) != ends_on_device
        must_wait = crosses and not (ends_on_device and kwargs.get("non_blocking"))
    else:
        _refuse_as_cuda_does(op, name, args, tensors)
        must_wait = name in _WAITING or (name in _INDEXING and _needs_the_host(args[1]))
    _counts.waits[name] += must_wait
    _counts.operations[name] += not (op.is_view or "empty" in name or name == "_unsafe_view")
    return _compute(op, args, kwargs, tensors, ends_on_device)


def _refuse_as_cuda_does(op: Any, name: str, args: tuple, tensors: list[Tensor]) -> None:
    on_host = [x for x in tensors if not isinstance(x, _OnDevice)]
    if name in _INDEXING:  # the indices may be anywhere
        on_host = [x for x in (args[0], *args[2:3]) if type(x) is Tensor]
    takes_scalars = torch.Tag.pointwise in op.tags or name in _TAKING_SCALARS | _INDEXING
    if any(x.dim() or not takes_scalars for x in on_host):
        raise RuntimeError(f"{op} got tensors of two devices.")
    if torch.Tag.nondeterministic_seeded in op.tags:
        raise RuntimeError(f"{op} would draw other random numbers than the CPU does.")
    if name in _PRODUCTS and not tensors[0].is_floating_point():
        raise RuntimeError(f"{op} takes no integers on CUDA.")
    may_use_triton = not python_native.is_operation_disabled("bmm")  # type: ignore[attr-defined]
    if name == "bmm" and args[0].shape[2] == 1 and may_use_triton:
        raise RuntimeError(f"{op} with an inner size of 1 would need Triton and a C compiler.")
    if name == "_fused_adam_":
        for group in zip(*args[:4], strict=True):
            if not all(x.is_contiguous() for x in group):
                raise RuntimeError(f"{op} needs the same strides in all of its tensors.")


def _needs_the_host(indices: list[Tensor | None]) -> bool:
    given = [x for x in indices if x is not None]
    return any(x.dtype == torch.bool or not isinstance(x, _OnDevice) for x in given)


def _compute(op: Any, args: tuple, kwargs: dict, tensors: list[Tensor], on_device: bool) -> Any:
    args, kwargs = tree_map(_values, (args, kwargs))
    if "device" in kwargs:
        kwargs["device"] = devices.CPU
    given = {} if op.is_view else {id(_values(x)): x for x in tensors}

    def wrapped(result: Any) -> Any:
        if not isinstance(result, Tensor):
            return result
        if (tensor := given.get(id(result))) is None:
            return _OnDevice(result) if on_device else result
        if torch.Tag.inplace_view in op.tags:
            _take_layout(tensor, result)
        return tensor

    return tree_map(wrapped, op(*args, **kwargs))


def _take_layout(tensor: Tensor, values: Tensor) -> None:
    """After an operation such as ``squeeze_``. The meta kernel changes the shape and no more."""
    with torch._C._DisableTorchDispatch():
        torch._C._set_meta_in_tls_dispatch_include(True)
        try:
            tensor.as_strided_(values.shape, values.stride(), values.storage_offset())
        finally:
            torch._C._set_meta_in_tls_dispatch_include(False)


def _values(item: Any) -> Any:
    return item.values if isinstance(item, _OnDevice) else item


# torch.tensor and new_tensor allocate and copy below the dispatch mode, in the backend itself.


def _allocate(size: Any, stride: Any = None, dtype: Any = None, **_: Any) -> Tensor:
    with torch._C._DisableTorchDispatch():
        values = torch.empty(size, dtype=dtype)
        return _OnDevice(values if stride is None else values.as_strided(size, stride))


def _copy_from(source: Tensor, target: Tensor, non_blocking: bool = False) -> Tensor:
    _counts.waits["copy_"] += 1
    with torch._C._DisableTorchDispatch():
        _values(target).copy_(_values(source))
    return target


_BACKEND = torch.library.Library("aten", "IMPL")
_BACKEND.impl("empty.memory_format", _allocate, "PrivateUse1")
_BACKEND.impl("empty_strided", _allocate, "PrivateUse1")
_BACKEND.impl("_copy_from", _copy_from, "PrivateUse1")
