"""The names of the stored files. A file with any other name is not ours, and is never removed.

    datasets/DATASET.safetensors
    checkpoints/STEM.NUMBER.safetensors
    results/STEM.FILE

A *stem* is what the names of one attempt's files share: JOB.ATTEMPT.DATASET.RANDOM. A copy of the
database counts the same attempts again, so only the random part keeps a name from being used
twice. The data set tells a database that lacks the job which other file the result needs.
Up to ICER 0.2, a stem was JOB.ATTEMPT.
"""

import re
import secrets
from typing import Literal, get_args
from uuid import UUID

from sqlalchemy import Row

DATASETS = "datasets/"
CHECKPOINTS = "checkpoints/"
RESULTS = "results/"
FOLDERS = (DATASETS, CHECKPOINTS, RESULTS)
MARKER = "installation.json"
ResultFile = Literal[
    # a result's
    "model.safetensors",
    "embedding.safetensors",
    "findings.json",
    "labels.safetensors",  # a copy of its rows, which is added once a job starts from it
    # an analysis's; ICER 0.2 stored the ablation among the result's
    "ablation.json",
    "differential.parquet",
    "refits.safetensors",
    "signature.json",
]
RESULT_FILES: tuple[ResultFile, ...] = get_args(ResultFile)
UUID_PATTERN = r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_AFTER_JOB = rf"\.\d+(?:\.{UUID_PATTERN}\.[0-9a-f]{{16}})?"
_KEY = re.compile(rf"\w+/{UUID_PATTERN}(?:{_AFTER_JOB}\.\d+)?\.safetensors")
_RESULT_KEY = re.compile(
    rf"{RESULTS}({UUID_PATTERN}{_AFTER_JOB})\.(?:{'|'.join(map(re.escape, RESULT_FILES))})"
)


def new_stem(job_id: UUID, attempt: int, dataset_id: UUID | None) -> str:
    """Clusters can be named once their data set is gone. The nil UUID then stands for it."""
    return f"{job_id}.{attempt:06d}.{dataset_id or UUID(int=0)}.{secrets.token_hex(8)}"


def stem_of(job: Row) -> str:
    """That of a succeeded job's result."""
    return job.file_stem or f"{job.id}.{job.attempt:06d}"


def dataset_key(dataset_id: UUID) -> str:
    return f"{DATASETS}{dataset_id}.safetensors"


def checkpoint_key(stem: str, number: int) -> str:
    """A job's later checkpoint has a key that sorts later."""
    return f"{CHECKPOINTS}{stem}.{number:09d}.safetensors"


def result_key(stem: str, file: ResultFile) -> str:
    return f"{RESULTS}{stem}.{file}"


def stem_in(key: str) -> str | None:
    """None unless it is a result's file."""
    return match[1] if (match := _RESULT_KEY.fullmatch(key)) else None


def id_in(key: str) -> UUID | None:
    """The data set or job that a file belongs to."""
    if match := _RESULT_KEY.fullmatch(key):
        return UUID(match[2])
    return UUID(match[1]) if (match := _KEY.fullmatch(key)) else None


def dataset_in(key: str) -> UUID | None:
    """The data set that a result was made from, if its name says so."""
    match = _RESULT_KEY.fullmatch(key)
    return UUID(match[3]) if match and match[3] else None
