"""The names of the stored files. A file with any other name is not ours, and is never removed."""

import re
from typing import Literal, get_args
from uuid import UUID

DATASETS = "datasets/"
CHECKPOINTS = "checkpoints/"
RESULTS = "results/"
FOLDERS = (DATASETS, CHECKPOINTS, RESULTS)
MARKER = "installation.json"
# The worker writes the first three. The gateway adds the last once it has been asked for.
ResultFile = Literal["model.safetensors", "embedding.safetensors", "findings.json", "ablation.json"]
RESULT_FILES: tuple[ResultFile, ...] = get_args(ResultFile)
UUID_PATTERN = r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_KEY = re.compile(rf"\w+/{UUID_PATTERN}(?:\.\d+\.\d+)?\.safetensors")
_RESULT_KEY = re.compile(
    rf"{RESULTS}{UUID_PATTERN}\.(\d+)\.(?:{'|'.join(map(re.escape, RESULT_FILES))})"
)


def dataset_key(dataset_id: UUID) -> str:
    return f"{DATASETS}{dataset_id}.safetensors"


def checkpoint_key(job_id: UUID, attempt: int, number: int) -> str:
    """A job's later checkpoint has a key that sorts later."""
    return f"{CHECKPOINTS}{job_id}.{attempt:06d}.{number:09d}.safetensors"


def result_key(job_id: UUID, attempt: int, file: ResultFile) -> str:
    return f"{RESULTS}{job_id}.{attempt:06d}.{file}"


def attempt_in(key: str) -> tuple[UUID, int] | None:
    """The job and the attempt that a result's file belongs to."""
    return (UUID(match[1]), int(match[2])) if (match := _RESULT_KEY.fullmatch(key)) else None


def id_in(key: str) -> UUID | None:
    """The data set or job that a file belongs to."""
    match = _KEY.fullmatch(key) or _RESULT_KEY.fullmatch(key)
    return UUID(match[1]) if match else None
