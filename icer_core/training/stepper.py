"""Adam over a recipe's batches. Nothing in an epoch waits for the device."""

import math
from collections.abc import Callable
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from icer_core.equations.curriculum import step_by_view
from icer_core.errors import InputError
from icer_core.training.recipe import Losses, Recipe
from icer_core.training.samples import batches


class Stepper:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.options = recipe, recipe.options
        self.optimiser = torch.optim.Adam(recipe.network.parameters(), fused=True)
        self.weights = {"ccl": self.options.lambda_ccl, "c": self.options.lambda_c}

    def run_epoch(
        self,
        losses_of: Callable[[Tensor], Losses],
        rows: Tensor,
        done: float,
        gamma: np.ndarray | None = None,
    ) -> Losses:
        """The mean of each loss. ``done`` is the fraction of the stage that lies behind."""
        network, options = self.recipe.network, self.options
        self.optimiser.param_groups[0]["lr"] = (
            options.learning_rate * self.recipe.learning_rate_factor(done)
        )
        factors = (
            None
            if gamma is None
            else torch.from_numpy(gamma).to(network.centres, non_blocking=True)
        )
        steps = options.steps_per_epoch or math.ceil(len(rows) / options.batch_size)
        means: Losses = {}
        for batch in islice(batches(rows, options.batch_size, self.recipe.generator), steps):
            losses = losses_of(batch)
            self.optimiser.zero_grad()
            terms = [self.weights.get(name, 1.0) * loss for name, loss in losses.items()]
            torch.stack(terms).sum().backward()
            if factors is None:
                self.optimiser.step()
            else:
                step_by_view(self.optimiser, network.view_parameters(), factors)
            for name, loss in losses.items():
                means[name] = means.get(name, 0) + loss.detach() / steps
        return means

    def check_finite(self) -> None:
        if not all(p.isfinite().all() for p in self.recipe.network.parameters()):
            raise InputError(
                f"Training diverged with learning_rate {self.options.learning_rate:g}. "
                "Lower it, or the lambdas."
            )

    def state(self) -> dict[str, Tensor]:
        """The recipe's state and Adam's, under flat names."""
        tensors = {f"recipe.{name}": tensor for name, tensor in self.recipe.state_dict().items()}
        for index, moments in self.optimiser.state_dict()["state"].items():
            tensors |= {f"adam.{index}.{name}": tensor for name, tensor in moments.items()}
        return tensors

    def restore(self, tensors: dict[str, Tensor]) -> None:
        weights = {}
        moments: dict[int, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            owner, name = key.split(".", 1)
            if owner == "recipe":
                weights[name] = tensor
            else:
                index, name = name.split(".")
                moments.setdefault(int(index), {})[name] = tensor.clone()
        self.recipe.load_state_dict(weights)
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": moments})
