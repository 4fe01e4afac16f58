"""The names of the stored files. A file with any other name is not ours, and is never removed."""

import re
from uuid import UUID

DATASETS = "datasets/"
CHECKPOINTS = "checkpoints/"
_KEY = re.compile(r"\w+/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?:\.\d+\.\d+)?\.safetensors")


def dataset_key(dataset_id: UUID) -> str:
    return f"{DATASETS}{dataset_id}.safetensors"


def checkpoint_key(job_id: UUID, attempt: int, number: int) -> str:
    """A job's later checkpoint has a key that sorts later."""
    return f"{CHECKPOINTS}{job_id}.{attempt:06d}.{number:09d}.safetensors"


def id_in(key: str) -> UUID | None:
    """The data set or job that a file belongs to."""
    return UUID(match[1]) if (match := _KEY.fullmatch(key)) else None
