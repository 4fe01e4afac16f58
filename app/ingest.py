"""What runs in a helper process: an untrusted upload becomes a canonical data set."""

import os
import resource
import sys
from importlib import import_module
from pathlib import Path

import icer_core
from icer_core.options import Options
from icer_core.reports import DatasetSummary


def prepare_helper(memory_bytes: int) -> None:
    """Cap this process's memory, and load NumPy before the first upload needs it."""
    # BLAS reserves address space for each of its threads as it loads, which is why this module
    # imports NumPy only from here on.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    import_module("icer_core.reader")
    if sys.platform == "linux":  # macOS does not enforce this limit
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        soft = memory_bytes if hard == resource.RLIM_INFINITY else min(memory_bytes, hard)
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


def ingest(
    uploads: list[Path], options: Options, max_bytes: int, canonical: Path
) -> tuple[DatasetSummary, list[str]]:
    """Check the uploads, write them to ``canonical``, and give the summary and warnings."""
    from icer_core.canonical import save_dataset
    from icer_core.dataset import check_trainable

    dataset = icer_core.read_dataset(*uploads, max_bytes=max_bytes)
    check_trainable(dataset, options)
    save_dataset(dataset, canonical)
    return dataset.summary(), list(dataset.warnings)
