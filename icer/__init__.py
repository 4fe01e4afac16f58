"""The front door: the ``icer`` command and the HTTP client. The method is in ``icer_core``."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from icer.errors import JobError, ServiceError
from icer_core import IcerError, IcerWarning, InputError, __version__

if TYPE_CHECKING:
    from icer.client import Client
    from icer.group import Group
    from icer.job import Job
    from icer.stored_dataset import StoredDataset

__all__ = [
    "Client",
    "Group",
    "IcerError",
    "IcerWarning",
    "InputError",
    "Job",
    "JobError",
    "ServiceError",
    "StoredDataset",
    "__version__",
]

# They load pandas or httpx, which `icer --help` must not.
_LAZY = {"Client": "client", "Group": "group", "Job": "job", "StoredDataset": "stored_dataset"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
