"""How a helper process starts."""

import gc
import os
import resource
import signal
import sys
from importlib import import_module


def prepare_helper(memory_bytes: int, modules: tuple[str, ...]) -> None:
    """Cap this process's memory, and load the modules before the first upload needs them."""
    # pebble's handler would run only once a long call into NumPy or torch has returned.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # BLAS reserves address space for each of its threads as it loads, which is why this module
    # imports NumPy only from here on.
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
    gc.disable()  # imports leave next to no garbage, and the search for it is slow
    for module in modules:
        import_module(module)
    gc.freeze()
    gc.enable()
    if sys.platform == "linux":  # macOS does not enforce this limit
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        soft = memory_bytes if hard == resource.RLIM_INFINITY else min(memory_bytes, hard)
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
