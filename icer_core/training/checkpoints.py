"""A fit's state between two epochs, as one versioned safetensors blob."""

import json
from typing import Any, NamedTuple, Protocol

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from icer_core.options import Options
from icer_core.version import __version__

_FORMAT = {"format": "icer-checkpoint", "version": "2", "written_by": __version__}


class Checkpoints(Protocol):
    """Where a fit keeps its state. Whoever passes this to ``fit_model`` decides when and where."""

    def load(self) -> bytes | None:
        """What an earlier fit of the same data with the same options last saved, if anything."""

    def due(self) -> bool:
        """Whether to save now. The fit asks after it has reported an epoch or the search."""

    def save(self, state: bytes) -> None: ...


class State(NamedTuple):
    """``facts`` is what JSON can hold."""

    tensors: dict[str, Tensor]
    facts: dict[str, Any]


def encode(state: State, options: Options) -> bytes:
    text = json.dumps({"fit": _identity(options), "facts": state.facts}).encode()
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in state.tensors.items()}
    tensors["text"] = torch.frombuffer(bytearray(text), dtype=torch.uint8)
    return safetensors.torch.save(tensors)


def decode(blob: bytes, options: Options) -> State | None:
    """None for a blob that is damaged, or comes from other options or another release.

    Nothing is lost by that, since the fit can start over.
    """
    try:
        tensors = safetensors.torch.load(blob)
        text = json.loads(tensors.pop("text").numpy().tobytes())
    except (SafetensorError, KeyError, ValueError):
        return None
    return State(tensors, text["facts"]) if text["fit"] == _identity(options) else None


def _identity(options: Options) -> dict[str, Any]:
    return {**_FORMAT, "options": options.model_dump(mode="json")}
