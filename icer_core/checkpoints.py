"""A fit's state between two epochs, as one versioned safetensors blob."""

from typing import Protocol


class Checkpoints(Protocol):
    """Where a fit keeps its state. Whoever passes this to ``fit`` decides when and where."""

    def load(self) -> bytes | None:
        """What an earlier fit of the same data with the same options last saved, if anything."""

    def due(self) -> bool:
        """Whether to save now. The fit asks after each epoch, once it has reported that epoch."""

    def save(self, state: bytes) -> None: ...
