"""The stored form of the training samples' embedding: one versioned safetensors file."""

import json
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from app.store.errors import StateError

_FORMAT = {"format": "icer-embedding", "version": "1"}


def save_embedding(
    sample_ids: list[str], embedding: np.ndarray, projection: np.ndarray, path: Path
) -> None:
    text = np.frombuffer(json.dumps(sample_ids).encode(), np.uint8)
    tensors = {"sample_ids": text, "embedding": embedding, "projection": projection}
    path.write_bytes(save(tensors, _FORMAT))  # save_file would hide a full disk's errno


def load_embedding(path: Path, part: str) -> tuple[list[str], np.ndarray]:
    """The sample IDs, and a row for each."""
    with safe_open(path, framework="numpy") as file:
        if file.metadata() != _FORMAT:
            raise StateError(
                f"The stored embedding is {file.metadata()}, and this gateway reads {_FORMAT}. "
                "Upgrade the gateway."
            )
        return json.loads(file.get_tensor("sample_ids").tobytes()), file.get_tensor(part)
