"""Adam over a recipe's batches. Nothing in an epoch waits for the device."""

from collections.abc import Callable
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from icer_core.equations.curriculum import step_by_view
from icer_core.errors import InputError
from icer_core.training.adam import Adam
from icer_core.training.recipe import Losses, Recipe
from icer_core.training.samples import batches


class Stepper:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.options = recipe, recipe.options
        self.optimiser = Adam(recipe.network.parameters())
        self.weights = {"ccl": self.options.lambda_ccl, "c": self.options.lambda_c}

    def run_epoch(
        self, losses_of: Callable[[Tensor], Losses], done: float, gamma: np.ndarray | None = None
    ) -> Losses:
        """The mean of each loss. ``done`` is the fraction of the stage that lies behind."""
        network, options, rows = self.recipe.network, self.options, self.recipe.all_rows
        self.optimiser.learning_rate = options.learning_rate * self.recipe.learning_rate_factor(
            done
        )
        factors = (
            None
            if gamma is None
            else torch.from_numpy(gamma).to(network.centres, non_blocking=True)
        )
        steps = options.steps_in_epoch(len(rows))
        means: Losses = {}
        for batch in islice(batches(rows, options.batch_size, self.recipe.generator), steps):
            losses = losses_of(batch)
            terms = [self.weights.get(name, 1.0) * loss for name, loss in losses.items()]
            torch.stack(terms).sum().backward()
            if factors is None:
                self.optimiser.step()
            else:
                step_by_view(self.optimiser.step, network.view_parameters(), factors)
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
        parts = {
            "recipe": self.recipe.state_dict(),
            "saved": self.recipe.saved(),
            "adam": self.optimiser.state_dict(),
        }
        return {f"{owner}.{name}": x for owner, part in parts.items() for name, x in part.items()}

    def restore(self, tensors: dict[str, Tensor]) -> None:
        def under(prefix: str) -> dict[str, Tensor]:
            return {k.removeprefix(prefix): x for k, x in tensors.items() if k.startswith(prefix)}

        self.recipe.load_state_dict(under("recipe."))
        self.recipe.restore(under("saved."))
        self.optimiser.load_state_dict(under("adam."))
