"""The method and the data. ``ICER`` loads on first use, so importing this needs no torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from icer_core.errors import DeviceError, IcerError, IcerWarning, InputError, LimitError
from icer_core.version import __version__ as __version__

if TYPE_CHECKING:
    from icer_core.data.dataset import Dataset
    from icer_core.estimator import ICER
    from icer_core.inputs import read_dataset
    from icer_core.reading.reader import infer, read

__all__ = [
    "ICER",
    "Dataset",
    "DeviceError",
    "IcerError",
    "IcerWarning",
    "InputError",
    "LimitError",
    "infer",
    "read",
    "read_dataset",
]

_LAZY = {"ICER": "estimator", "Dataset": "data.dataset", "read_dataset": "inputs"}
_LAZY |= {"infer": "reading.reader", "read": "reading.reader"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
