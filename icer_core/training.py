"""The training loop: pretrain, form clusters, then alternate evaluation and curriculum."""

import math
import time
from collections.abc import Callable
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from icer_core.contributions import Contributions, Solver, evaluate_contributions
from icer_core.curriculum import step_by_view
from icer_core.errors import InputError
from icer_core.options import Options
from icer_core.recipe import Losses, Recipe
from icer_core.reports import HistoryPoint, Progress
from icer_core.samples import batches
from icer_core.shapley import imbalance_index
from icer_core.transport import reference_cost, unbalanced_cost

Callback = Callable[[Progress, HistoryPoint | None], None]

_EPOCHS_PER_EVALUATION = 10
_MIN_EVALUATIONS = 10


class Reporter:
    """Tells the callback where the fit stands, and keeps the history."""

    def __init__(self, options: Options, callback: Callback | None) -> None:
        self.epochs = options.pretrain_epochs + options.epochs
        self.epoch = 0
        self.history: list[HistoryPoint] = []
        self._callback = callback
        self._started = time.monotonic()

    def __call__(self, stage: str, point: HistoryPoint | None = None) -> None:
        if point is not None:
            self.history.append(point)
        if not self.epoch:  # the time before the first epoch says nothing about the pace
            self._started = time.monotonic()
        if self._callback is None:
            return
        fraction = self.epoch / self.epochs
        elapsed = time.monotonic() - self._started
        progress: Progress = {
            "stage": stage,
            "epoch": self.epoch,
            "epochs": self.epochs,
            "fraction": fraction,
            "imbalance": self.history[-1]["imbalance"] if self.history else None,
            "eta_seconds": elapsed * (1 / fraction - 1) if fraction else None,
        }
        self._callback(progress, point)


def train(
    recipe: Recipe, options: Options, report: Reporter, rng: np.random.Generator
) -> Contributions:
    """Fit ``recipe.network`` in place, and give its final contributions."""
    stepper = _Stepper(recipe, options, rng)
    report("pretraining")
    for epoch in range(options.pretrain_epochs):
        stepper.run_epoch(recipe.pretraining_losses, epoch / options.pretrain_epochs)
        report.epoch += 1
        report("pretraining")

    report("clustering")
    stepper.check_finite()
    recipe.form_clusters()

    def evaluate(solver: Solver, n_orders: int) -> Contributions:
        stepper.check_finite()
        sizes = recipe.cluster_sizes() if options.target == "corrected" else None
        return evaluate_contributions(recipe.network, recipe.judged, sizes, solver, n_orders, rng)

    quick = partial(unbalanced_cost, tolerance=None)
    exact = reference_cost if options.contribution_solver == "pot" else unbalanced_cost
    n_evaluations = max(_MIN_EVALUATIONS, options.epochs // _EPOCHS_PER_EVALUATION)
    evaluated = set(np.linspace(0, options.epochs, n_evaluations + 1).round())
    contributions = evaluate(quick, n_orders=2)
    for epoch in range(1, options.epochs + 1):
        psi = contributions.shares
        gamma = recipe.curriculum(psi, epoch) if options.vacl else np.ones_like(psi)
        losses = stepper.run_epoch(recipe.losses, (epoch - 1) / options.epochs, gamma)
        report.epoch += 1
        if epoch not in evaluated:
            report("training")
            continue
        last = epoch == options.epochs
        contributions = evaluate(exact, n_orders=8) if last else evaluate(quick, n_orders=2)
        point: HistoryPoint = {
            "epoch": report.epoch,
            "imbalance": imbalance_index(contributions.shares),
            "shares": contributions.shares.tolist(),
            "curriculum": gamma.tolist(),
            "losses": {name: value.item() for name, value in losses.items()},
        }
        report("training", point)
    return contributions


class _Stepper:
    """Adam over a recipe's batches. Nothing in an epoch waits for the device."""

    def __init__(self, recipe: Recipe, options: Options, rng: np.random.Generator) -> None:
        self.recipe, self.options = recipe, options
        rows = recipe.training_rows
        generator = torch.Generator(rows.device).manual_seed(int(rng.integers(2**32)))
        self.batches = batches(rows, options.batch_size, generator)
        self.steps = options.steps_per_epoch or math.ceil(len(rows) / options.batch_size)
        self.optimiser = torch.optim.Adam(recipe.network.parameters(), fused=True)
        self.weights = {"ccl": options.lambda_ccl, "c": options.lambda_c}

    def run_epoch(
        self, losses_of: Callable[[Tensor], Losses], done: float, gamma: np.ndarray | None = None
    ) -> Losses:
        """The mean of each loss. ``done`` is the fraction of the stage that lies behind."""
        network = self.recipe.network
        self.optimiser.param_groups[0]["lr"] = self.options.learning_rate * self.recipe.pace(done)
        factors = None if gamma is None else torch.from_numpy(gamma).to(network.centres)
        means: Losses = {}
        for rows in islice(self.batches, self.steps):
            losses = losses_of(rows)
            self.optimiser.zero_grad()
            terms = [self.weights.get(name, 1.0) * loss for name, loss in losses.items()]
            torch.stack(terms).sum().backward()
            if factors is None:
                self.optimiser.step()
            else:
                step_by_view(self.optimiser, network.view_parameters(), factors)
            for name, loss in losses.items():
                means[name] = means.get(name, 0) + loss.detach() / self.steps
        return means

    def check_finite(self) -> None:
        if not all(p.isfinite().all() for p in self.recipe.network.parameters()):
            raise InputError(
                f"Training diverged with learning_rate {self.options.learning_rate:g}. "
                "Lower it, or the lambdas."
            )
