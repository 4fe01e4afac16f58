"""A predictor for an alternative, of which a result keeps only the labels."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from icer_core.devices import to_device
from icer_core.equations.assignment import as_members
from icer_core.model.alternatives import Alternative
from icer_core.model.fitting import Fit
from icer_core.model.predicting.calibration import fit_predictor
from icer_core.model.predicting.predictor import Predictor, opinions
from icer_core.model.refit import bounded_rows
from icer_core.model.steps import learn, refine
from icer_core.model.steps.found import Found
from icer_core.model.task import Task
from icer_core.network.adam import Adam
from icer_core.network.checkpoints import Journal
from icer_core.network.samples import Samples, take_samples
from icer_core.network.tuning import TUNING
from icer_core.preparation.landmarks import draw_rows
from icer_core.progress import Callback

_MOST_SAMPLES = 20_000  # whose labels the network is made to give; it can hold few more by heart
_MARGIN = 0.2  # in log-odds, so that a label does not hang on rounding
_ROUNDS, _STEPS, _BATCH = 100, 10, 256
_LEARNING_RATE = 1e-3


def adopt_labels(
    fit: Fit, alternative: Alternative, device: torch.device, callback: Callback | None
) -> Predictor:
    """Train as a fit does once it has its answer, and then until every label is the given one."""
    model, prepared, labels = fit.model, fit.prepared, alternative["labels"]
    used, k = np.isin(model.view_names, alternative["views"]), model.predictor.n_clusters
    options = model.options.model_copy(update={"n_clusters": k})
    rows = bounded_rows(prepared, labels, k, used, options.seed)
    choice = replace(model.view_choice, used=used)
    task = Task(prepared, options, choice, rows, None, device, TUNING, may_draw_more=True)

    journal = Journal(options, callback)
    learned = learn(task, journal)
    journal.report.clustering(1)
    found = Found(as_members(to_device(labels[rows], device), k), final=True)
    refined = refine(task, learned, found, journal)

    journal.report("labelling")
    predictor, rng = fit_predictor(task, refined), np.random.default_rng([options.seed, 12])
    rows = draw_rows(prepared, used, _MOST_SAMPLES, rng)
    rows = rows[labels[rows] >= 0]
    _correct(predictor, take_samples(prepared, rows, used), torch.from_numpy(labels[rows]), rng)
    return predictor


@torch.enable_grad()
def _correct(
    predictor: Predictor, samples: Samples, labels: Tensor, rng: np.random.Generator
) -> None:
    """Train its network in place, with a hinge loss: a sample that is right has no say.

    Refining stops short of the last labels, and the mixture then overrules some more.
    """
    optimiser = Adam(predictor.network.parameters())
    optimiser.learning_rate = _LEARNING_RATE
    for _ in range(_ROUNDS):
        with torch.no_grad():
            margins = _margins(predictor, samples, labels).numpy()
        if margins.min() > _MARGIN / 10:
            return
        # The samples that are nearly wrong hold the border in place, while it moves for the others.
        hardest = np.argsort(margins)[: max(4 * int((margins < _MARGIN).sum()), _BATCH)]
        for _ in range(_STEPS):
            rows = rng.permutation(hardest)[:_BATCH]
            (
                _MARGIN - _margins(predictor, samples.take(rows), labels[rows])
            ).relu().mean().backward()
            optimiser.step()


def _margins(predictor: Predictor, samples: Samples, labels: Tensor) -> Tensor:
    """(n,): the log-odds of each sample's label against the likeliest other cluster."""
    log_odds = opinions(predictor.network, predictor.densities, samples)
    pooled = torch.tensordot(log_odds.new_tensor(predictor.pooling), log_odds, 1)
    others = pooled.scatter(0, labels[None], -torch.inf).amax(dim=0)
    return pooled.gather(0, labels[None])[0] - others
