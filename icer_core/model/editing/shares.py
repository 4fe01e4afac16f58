"""The views' shares in edited clusters, by the same game as at the end of a fit."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch

from icer_core.equations.assignment import as_members
from icer_core.equations.shapley import imbalance_index
from icer_core.equations.transport import reference_cost
from icer_core.model.fitted import Model
from icer_core.model.fitting import Fit
from icer_core.model.intervals import edited_intervals
from icer_core.model.predicting.edited import EditedPredictor
from icer_core.model.predicting.predictor import Predictor
from icer_core.model.refit import bounded_rows
from icer_core.network.game import QUICK_SOLVER, Contributions, Game, evidence_game, network_game
from icer_core.network.samples import Samples, take_samples
from icer_core.network.tuning import TUNING
from icer_core.reports.jobs import HistoryPoint
from icer_core.reports.views import ViewContribution
from icer_core.search.held_out import HeldOutPredictors

_PLAYERS, _ORDERS = 2000, 8  # samples, and orders of many views, as in a fit's reported game


def with_shares(child: Fit) -> Model:
    """Its model, which has the parent's shares so far. The history ends on the new ones."""
    model, rng = child.model, np.random.default_rng([child.model.options.seed, 7])
    found = _contributions(child, rng)
    errors, by_cluster = found.standard_errors(), found.cluster_shares()
    intervals = edited_intervals(
        found, model.contributions, child.confidence[child.labels >= 0], rng
    )
    contributions: list[ViewContribution] = [
        {
            **view,
            "shapley": float(found.shapley[v]),
            "share": float(found.shares[v]),
            "standard_error": float(errors[v]),
            "interval": intervals[v].tolist(),
            "cluster_shares": by_cluster[:, v].tolist(),
        }
        for v, view in enumerate(model.contributions)
    ]
    point: HistoryPoint = {
        **model.history[-1],
        "imbalance": imbalance_index(found.shares),
        "shares": found.shares.tolist(),
    }
    return replace(model, contributions=contributions, history=[*model.history[:-1], point])


@torch.no_grad()
def _contributions(child: Fit, rng: np.random.Generator) -> Contributions:
    prepared, predictor, options = child.prepared, child.model.predictor, child.model.options
    k, used, game_of = predictor.n_clusters, predictor.used, partial(_reported_game, child.model)
    rows = bounded_rows(prepared, child.labels, k, used, options.seed)
    if isinstance(predictor, Predictor):
        game = game_of(predictor, take_samples(prepared, rows, used))
    else:
        game = predictor.game(prepared, predictor.route(prepared), rows, game_of)
    game = game._replace(
        q=game.q[:, :_PLAYERS], mask=game.mask[:_PLAYERS], target=game.target[:_PLAYERS]
    )
    solver = reference_cost if options.contribution_solver == "pot" else QUICK_SOLVER
    return game.play(rng, solver, _ORDERS).over_all_views(np.flatnonzero(used), len(used))


def _reported_game(model: Model, predictor: Predictor, samples: Samples) -> Game:
    """In the default, held-out predictors speak for the views, and in the paper the encoders."""
    network, options = predictor.network, model.options
    if options.preset == "paper":
        sizes = network(samples).sum(dim=0) if options.target == "corrected" else None
        return network_game(network, samples, sizes)
    if not len(samples):  # all parts of a split were dropped
        return predictor.game(samples)
    labels = predictor.probabilities_of(samples).argmax(dim=1)
    if isinstance(model.predictor, EditedPredictor):
        # Merged clusters are predicted as one. A view that cannot tell them apart would otherwise
        # be calibrated as unsure of everything.
        goes = model.predictor.destinations(predictor)
        labels = torch.from_numpy((goes[:, None] == goes).argmax(axis=1))[labels]
    members = as_members(labels, predictor.n_clusters)
    held_out = HeldOutPredictors(samples, np.random.default_rng([options.seed, 5]), TUNING)
    odds, log_prior = held_out.log_odds(members[None])[:, 0], (members.sum(dim=1) + 1e-6).log()
    return evidence_game(odds, log_prior, samples.mask, network.trust, members.T, network.cost())
