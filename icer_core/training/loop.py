"""The training loop: pretrain, form clusters, then alternate evaluation and curriculum."""

from functools import partial

import numpy as np

from icer_core.equations.shapley import imbalance_index
from icer_core.equations.transport import reference_cost, unbalanced_cost
from icer_core.progress import Reporter
from icer_core.reports import HistoryPoint
from icer_core.training.checkpoints import Checkpoints, State, decode, encode
from icer_core.training.contributions import Contributions, Solver, evaluate_contributions
from icer_core.training.recipe import Losses, Recipe
from icer_core.training.stepper import Stepper

_EPOCHS_PER_EVALUATION = 10
_MIN_EVALUATIONS = 10


def train(recipe: Recipe, report: Reporter, checkpoints: Checkpoints | None) -> Contributions:
    """Fit ``recipe.network`` in place, and give its final contributions."""
    options, stepper = recipe.options, Stepper(recipe)
    shares = _resume(stepper, report, checkpoints)

    def end_epoch(stage: str, point: HistoryPoint | None = None) -> None:
        report.epoch += 1
        report(stage, point)
        if checkpoints and report.epoch < report.epochs and checkpoints.due():
            facts = {"epoch": report.epoch, "history": report.history, "shares": shares}
            checkpoints.save(encode(State(stepper.state(), facts), options))

    for epoch in range(report.epoch, options.pretrain_epochs):
        recipe.reseed(report.epoch + 1)
        done = epoch / options.pretrain_epochs
        stepper.run_epoch(recipe.pretraining_losses, recipe.training_rows, done)
        end_epoch("pretraining")

    if report.epoch == options.pretrain_epochs:
        report("clustering")
        stepper.check_finite()
        recipe.reseed(0)
        recipe.initialise_clusters()
        stepper.optimiser.state.clear()
        shares = _evaluate(stepper, final=False).shares.tolist()

    n_evaluations = max(_MIN_EVALUATIONS, options.epochs // _EPOCHS_PER_EVALUATION)
    evaluated = set(np.linspace(0, options.epochs, n_evaluations + 1).round())
    for epoch in range(report.epoch - options.pretrain_epochs + 1, options.epochs + 1):
        recipe.reseed(report.epoch + 1)
        gamma = recipe.curriculum(np.array(shares), epoch) if options.vacl else np.ones(len(shares))
        done = (epoch - 1) / (options.epochs + recipe.final_epochs)
        losses = stepper.run_epoch(recipe.losses, recipe.training_rows, done, gamma)
        if epoch in evaluated:
            contributions = _evaluate(stepper, final=epoch == options.epochs)
            shares = contributions.shares.tolist()
            end_epoch("training", _point(report.epoch + 1, contributions, gamma, losses))
        else:
            end_epoch("training")

    for epoch in range(options.epochs, options.epochs + recipe.final_epochs):
        done = epoch / (options.epochs + recipe.final_epochs)
        stepper.run_epoch(recipe.losses, recipe.all_rows, done, gamma)
    stepper.check_finite()
    return contributions


def _resume(stepper: Stepper, report: Reporter, checkpoints: Checkpoints | None) -> list[float]:
    """Go to where the last checkpoint stood, if there is one, and give the shares in force."""
    blob = checkpoints.load() if checkpoints else None
    state = decode(blob, stepper.options) if blob else None
    if state is None:
        report.start_from(0, [])
        return []
    stepper.restore(state.tensors)
    report.start_from(state.facts["epoch"], state.facts["history"])
    return state.facts["shares"]


def _evaluate(stepper: Stepper, final: bool) -> Contributions:
    """The evaluations that steer the curriculum are quick, and the reported one is exact."""
    stepper.check_finite()
    recipe, options = stepper.recipe, stepper.options
    solver: Solver = partial(unbalanced_cost, tolerance=None)
    if final:
        solver = reference_cost if options.contribution_solver == "pot" else unbalanced_cost
    sizes = recipe.cluster_sizes() if options.target == "corrected" else None
    n_orders = 8 if final else 2
    return evaluate_contributions(
        recipe.network, recipe.evaluated, sizes, solver, n_orders, recipe.rng
    )


def _point(
    epoch: int, contributions: Contributions, gamma: np.ndarray, losses: Losses
) -> HistoryPoint:
    return {
        "epoch": epoch,
        "imbalance": imbalance_index(contributions.shares),
        "shares": contributions.shares.tolist(),
        "curriculum": gamma.tolist(),
        "losses": {name: value.item() for name, value in losses.items()},
    }
