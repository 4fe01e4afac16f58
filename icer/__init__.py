"""The front door: the ``icer`` command and the HTTP client. The method is in ``icer_core``."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from icer.errors import JobError, ServiceError
from icer_core import IcerError, IcerWarning, InputError, __version__

if TYPE_CHECKING:
    from icer.client import Client
    from icer.job import Job

__all__ = [
    "Client",
    "IcerError",
    "IcerWarning",
    "InputError",
    "Job",
    "JobError",
    "ServiceError",
    "__version__",
]

_LAZY = {"Client": "client", "Job": "job"}  # they load pandas, which `icer --help` must not


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
