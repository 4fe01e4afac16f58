"""A fit's state between two epochs, as one versioned safetensors blob."""

import json
from collections.abc import Callable
from typing import Any, Protocol

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from icer_core.network.stage import Stage
from icer_core.options import Options
from icer_core.progress import Callback, Reporter
from icer_core.version import __version__

_FORMAT = {"format": "icer-checkpoint", "version": "3", "written_by": __version__}

Tensors = dict[str, Tensor]


class Checkpoints(Protocol):
    """Where a fit keeps its state. Whoever passes this to a fit decides when and where."""

    def load(self) -> bytes | None:
        """What an earlier fit of the same data with the same options last saved, if anything."""

    def due(self) -> bool:
        """Whether to save now. The fit asks after it has reported an epoch or the search."""

    def save(self, state: bytes) -> None: ...


class Journal:
    """What a fit has done so far, step by step, and its ``report`` of that.

    A resumed fit takes its steps again in order, and each gets back what it had reached.
    """

    def __init__(
        self,
        options: Options,
        callback: Callback | None = None,
        checkpoints: Checkpoints | None = None,
    ) -> None:
        self._identity = {**_FORMAT, "options": options.model_dump(mode="json")}
        self._checkpoints, self._first_epoch = checkpoints, 0
        self._steps: list[Callable[[], Tensors]] = []
        self._stored, facts = self._load()
        self.report = Reporter(options, callback, **facts)

    def epochs(self, stage: Stage) -> range:
        """Those that are left of the next stage, counted from 1."""
        if stored := self._next_step(stage.state_dict):
            stage.load_state_dict(stored)
        done = self.report.epoch - self._first_epoch
        self._first_epoch += stage.n_epochs
        return range(done + 1, stage.n_epochs + 1)

    def once(self, compute: Callable[[], Tensors], device: torch.device) -> Tensors:
        """The result of the next step, which has no epochs."""
        result: Tensors = {}
        stored = self._next_step(lambda: result)
        result |= {name: x.to(device) for name, x in stored.items()} or compute()
        if not stored:
            self.save_if_due()
        return result

    def save_if_due(self) -> None:
        if not (self._checkpoints and self._checkpoints.due()):
            return
        tensors = {
            f"{number}.{name}": tensor.detach().to("cpu", copy=True).contiguous()
            for number, state in enumerate(self._steps)
            for name, tensor in state().items()
        }
        text = json.dumps({"fit": self._identity, "facts": self.report.facts()}).encode()
        tensors["text"] = torch.frombuffer(bytearray(text), dtype=torch.uint8)
        self._checkpoints.save(safetensors.torch.save(tensors))

    def _next_step(self, state: Callable[[], Tensors]) -> Tensors:
        prefix = f"{len(self._steps)}."
        self._steps.append(state)
        return {k.removeprefix(prefix): x for k, x in self._stored.items() if k.startswith(prefix)}

    def _load(self) -> tuple[Tensors, dict[str, Any]]:
        """Nothing from a blob that is damaged, or comes from other options or another release.

        Nothing is lost by that, since the fit can start over.
        """
        if not (blob := self._checkpoints and self._checkpoints.load()):
            return {}, {}
        try:
            tensors = safetensors.torch.load(blob)
            text = json.loads(tensors.pop("text").numpy().tobytes())
        except (SafetensorError, KeyError, ValueError):
            return {}, {}
        return (tensors, text["facts"]) if text["fit"] == self._identity else ({}, {})
