"""The training loop: pretrain, find clusters, then alternate evaluation and curriculum."""

from functools import partial

import numpy as np

from icer_core.equations.shapley import imbalance_index
from icer_core.equations.transport import reference_cost, unbalanced_cost
from icer_core.options import FEWEST_EPOCHS
from icer_core.progress import Reporter
from icer_core.reports import HistoryPoint
from icer_core.training.checkpoints import Checkpoints, State, decode, encode
from icer_core.training.contributions import Contributions, Solver, evaluate_contributions
from icer_core.training.recipe import Losses, Recipe
from icer_core.training.samples import spread_over_views
from icer_core.training.stepper import Stepper

_EPOCHS_PER_EVALUATION = 10
_STEERING_SAMPLES, _REPORTED_SAMPLES = 200, 2000
_MOST_PROVEN_CLUSTERS = 200  # the proof takes a K by K plan for each sample and coalition


def train(
    recipe: Recipe, used: np.ndarray, report: Reporter, checkpoints: Checkpoints | None
) -> Contributions:
    """Fit ``recipe.network`` in place, and give the contributions after its last step.

    The network knows the ``used`` views, and the history and the contributions speak of all.
    """
    options, stepper, pretraining = recipe.options, Stepper(recipe), recipe.pretrain_epochs
    shares = _resume(stepper, report, checkpoints)

    def save_if_due() -> None:
        if checkpoints and checkpoints.due():
            facts = {"epoch": report.epoch, "history": report.history, "shares": shares}
            checkpoints.save(encode(State(stepper.state(), facts), options))

    while report.epoch < pretraining:
        recipe.reseed(report.epoch + 1)
        stepper.run_epoch(recipe.pretraining_losses, report.epoch / pretraining)
        report.end_epoch("pretraining")
        save_if_due()

    if not shares:
        stepper.check_finite()
        recipe.reseed(0)
        report.clustering(0)
        recipe.initialise_clusters(report.clustering)
        stepper.optimiser.reset()
        shares = _evaluate(stepper, final=False).shares.tolist()
        report.clustering(1)
        save_if_due()

    n_evaluations = max(FEWEST_EPOCHS, options.epochs // _EPOCHS_PER_EVALUATION)
    evaluated = set(np.linspace(0, options.epochs, n_evaluations + 1).round())
    if options.early_stopping:
        evaluated |= set(range(FEWEST_EPOCHS))
    while True:
        epoch, point = report.epoch - pretraining + 1, None
        recipe.reseed(report.epoch + 1)
        gamma = recipe.curriculum(np.array(shares), epoch) if options.vacl else np.ones(len(shares))
        losses = stepper.run_epoch(recipe.losses, (epoch - 1) / options.epochs, gamma)
        may_stop = bool(options.early_stopping) and epoch >= FEWEST_EPOCHS
        final = epoch == options.epochs or (may_stop and recipe.has_converged())
        if final or epoch in evaluated:
            own = _evaluate(stepper, final)
            shares, contributions = own.shares.tolist(), own.over_all_views(used)
            point = _point(report.epoch + 1, contributions, spread_over_views(gamma, used), losses)
        report.end_epoch("training", point, final)
        if final:
            return contributions
        save_if_due()


def _resume(stepper: Stepper, report: Reporter, checkpoints: Checkpoints | None) -> list[float]:
    """Go to where the last checkpoint stood, if any. There are shares once there are clusters."""
    blob = checkpoints.load() if checkpoints else None
    state = decode(blob, stepper.options) if blob else None
    facts = (state or State({}, {"epoch": 0, "history": [], "shares": []})).facts
    if state:
        stepper.restore(state.tensors)
    epochs = stepper.recipe.pretrain_epochs + stepper.options.epochs
    report.start_from(facts["epoch"], epochs, bool(facts["shares"]), facts["history"])
    return facts["shares"]


def _evaluate(stepper: Stepper, final: bool) -> Contributions:
    """The evaluations that steer the curriculum are quick, and the reported one is exact."""
    stepper.check_finite()
    recipe = stepper.recipe
    quick = partial(unbalanced_cost, tolerance=None)
    if not final:
        return evaluate_contributions(recipe.game(_STEERING_SAMPLES), quick, 2, recipe.rng)
    exact: Solver = unbalanced_cost if recipe.n_clusters <= _MOST_PROVEN_CLUSTERS else quick
    solver = reference_cost if recipe.options.contribution_solver == "pot" else exact
    return evaluate_contributions(recipe.game(_REPORTED_SAMPLES), solver, 8, recipe.rng)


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
