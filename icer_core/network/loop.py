"""The training loop, which alternates evaluation and curriculum in every stage."""

from typing import NamedTuple

import numpy as np
import torch

from icer_core.equations.shapley import imbalance_index
from icer_core.equations.transport import reference_cost, unbalanced_cost
from icer_core.errors import InputError
from icer_core.network.checkpoints import Journal
from icer_core.network.game import QUICK_SOLVER, Contributions, Solver
from icer_core.network.samples import spread_over_views
from icer_core.network.stage import Losses, Stage
from icer_core.options import FEWEST_EPOCHS
from icer_core.reports.jobs import HistoryPoint

_EPOCHS_PER_EVALUATION = 10
_FEWEST_EVALUATIONS = 6  # in a stage
_STEERING_SAMPLES, _REPORTED_SAMPLES = 200, 2000
_MOST_PROVEN_CLUSTERS = 200  # the proof takes a K by K plan for each sample and coalition


class ViewNumbers(NamedTuple):
    """The numbers of the network's views, among the ``total`` of which the history speaks."""

    numbers: np.ndarray
    total: int


def train(stage: Stage, views: ViewNumbers, journal: Journal) -> None:
    """Fit ``stage.network`` in place."""
    for epoch in journal.epochs(stage):
        _end_epoch(stage, views, journal, epoch, *_run_epoch(stage, views, journal, epoch))


def train_last(stage: Stage, views: ViewNumbers, journal: Journal) -> Contributions:
    """As ``train``, until the stage has converged. It gives the contributions that are reported."""
    for epoch in journal.epochs(stage):
        gamma, losses = _run_epoch(stage, views, journal, epoch)
        may_stop = stage.options.early_stopping and len(journal.report.history) >= FEWEST_EPOCHS - 1
        if epoch == stage.n_epochs or (may_stop and stage.has_converged()):
            break
        _end_epoch(stage, views, journal, epoch, gamma, losses, last_stage=True)
    contributions = _evaluate(stage, views, journal, exact=True)
    point = _point(journal.report.epoch + 1, contributions, gamma, losses)
    journal.report.end_epoch(stage.name, point, last=True)
    return contributions


def _run_epoch(
    stage: Stage, views: ViewNumbers, journal: Journal, epoch: int
) -> tuple[np.ndarray, Losses]:
    """With gamma for all views. The draws go by the epoch, so a resumed fit repeats them."""
    report, gamma = journal.report, None
    if stage.options.vacl and report.history:
        gamma = stage.curriculum(np.array(report.history[-1]["shares"])[views.numbers], epoch)
    losses = stage.run_epoch(
        epoch, gamma, np.random.default_rng([stage.options.seed, 1, report.epoch])
    )
    gamma = np.ones(len(views.numbers)) if gamma is None else gamma
    return spread_over_views(gamma, *views), losses


def _end_epoch(
    stage: Stage,
    views: ViewNumbers,
    journal: Journal,
    epoch: int,
    gamma: np.ndarray,
    losses: Losses,
    last_stage: bool = False,
) -> None:
    report, point = journal.report, None
    n_evaluations = max(_FEWEST_EVALUATIONS, stage.n_epochs // _EPOCHS_PER_EVALUATION)
    is_due = epoch in np.linspace(1, stage.n_epochs, n_evaluations + 1).round()
    # However short a fit is, its history has as many points as it has main epochs at the least.
    if is_due or (last_stage and len(report.history) < FEWEST_EPOCHS - 1):
        point = _point(report.epoch + 1, _evaluate(stage, views, journal), gamma, losses)
    report.end_epoch(stage.name, point)
    journal.save_if_due()


def _evaluate(
    stage: Stage, views: ViewNumbers, journal: Journal, exact: bool = False
) -> Contributions:
    """The evaluations that steer the curriculum are quick, and the reported one is exact."""
    options = stage.options
    if not torch.stack([x.sum() for x in stage.network.parameters()]).isfinite().all():
        raise InputError(
            f"Training diverged with learning_rate {options.learning_rate:g}. "
            "Lower it, or the lambdas."
        )
    rng = np.random.default_rng([options.seed, 10, journal.report.epoch])
    if not exact:
        return stage.game(_STEERING_SAMPLES).play(rng).over_all_views(*views)
    solver: Solver = unbalanced_cost
    if options.contribution_solver == "pot":
        solver = reference_cost
    elif stage.network.n_clusters > _MOST_PROVEN_CLUSTERS:
        solver = QUICK_SOLVER
    return stage.game(_REPORTED_SAMPLES).play(rng, solver, 8).over_all_views(*views)


def _point(
    epoch: int, contributions: Contributions, gamma: np.ndarray, losses: Losses
) -> HistoryPoint:
    return {
        "epoch": epoch,
        "imbalance": imbalance_index(contributions.shares),
        "shares": contributions.shares.tolist(),
        "curriculum": gamma.tolist(),
        "losses": dict(zip(losses, torch.stack([*losses.values()]).tolist(), strict=True)),
    }
