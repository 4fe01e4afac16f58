"""Whether each cluster comes back when a part of the samples is clustered from scratch."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from icer_core.answers.comparison import best_jaccard, cross_table
from icer_core.options import Options
from icer_core.search.partition import adjusted_rand
from icer_core.search.selection import Search
from icer_core.search.tuning import TUNING
from icer_core.search.views import Weights
from icer_core.training.paper_recipe import PaperRecipe
from icer_core.training.samples import Samples
from icer_core.training.stepper import Stepper

_FRACTION = 0.7
_TOLD = 0.6  # of each known class: enough to guide a refit, and the rest is enough to score it
_HASTE = 8
_LEAN = replace(TUNING, extra_budget=600)  # more refits tell more than more candidates in each


def cluster_stability(
    samples: Samples,
    informative: Tensor,
    weights: Weights,
    labels: np.ndarray,
    known: np.ndarray | None,
    options: Options,
    n_refits: int | None = None,
) -> np.ndarray:
    """(K,): each cluster's mean Jaccard index with its best match, after Hennig (2007).

    ``options`` are the fit's, with K filled in. A refit is told some of the ``known`` classes, and
    is scored only on the samples whose class it was not told.
    """
    k, n, rng = options.most_clusters, len(labels), np.random.default_rng([options.seed, 3])
    runs: list[np.ndarray] = []
    while len(runs) < (n_refits or _refits_needed(n, runs)):
        rows = rng.permutation(n)[: max(round(_FRACTION * n), k)]
        some, own = (torch.from_numpy(x).to(samples.x.device) for x in (rows, labels[rows]))
        reseeded = options.model_copy(update={"seed": int(rng.integers(2**32))})
        told = None if known is None else withhold_labels(known[rows], rng)
        if options.preset == "paper":
            again = _train_briefly(samples[some], weights, reseeded)
        else:
            again = _search(samples[some], informative[:, some], weights, own, told, reseeded)
        scored = labels[rows] if told is None else np.where(told < 0, labels[rows], -1)
        runs.append(best_jaccard(cross_table(scored, again.cpu().numpy(), (k, k))))
    return np.ma.masked_invalid(runs).mean(axis=0).filled(0)


def withhold_labels(known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The ``known`` classes, with a random part of each set to -1. A class keeps at least one."""
    told = known.copy()
    for name in np.unique(known[known >= 0]):
        members = rng.permutation(np.flatnonzero(known == name))
        told[members[math.ceil(_TOLD * len(members)) :]] = -1
    return told


def _refits_needed(n: int, runs: list[np.ndarray]) -> int:
    """In a small set a refit is cheap, and a few samples can tip it to another answer."""
    found = np.ma.masked_invalid(runs)
    if len(runs) < 3 or found.min() > 0.99:
        return 3
    if n < (250 if found.std(axis=0).mean() > 0.05 else 120):
        return 12
    return 5 if n < 1000 else 3


@torch.no_grad()
def _search(
    samples: Samples,
    informative: Tensor,
    weights: Weights,
    labels: Tensor,
    known: np.ndarray | None,
    options: Options,
) -> Tensor:
    """The fit's own candidates and judge. The network would only copy their answer."""
    views, k = samples.views(informative), options.most_clusters
    search = Search(views, weights, k, options.seed, options.vacl, _LEAN, known)
    if not options.alternative:
        return search.vote(search.propose_and_judge(None)).argmax(dim=0)
    # An adopted alternative counts as found again if it is any of the refit's answers.
    found = search.run(None, lambda _: None)
    answer = search.vote(found).argmax(dim=0)
    others = found.distinct([answer], found.score[0] - TUNING.alternative_margin)
    answers = torch.stack([answer, *(found.labels[i] for i in others)])
    return answers[adjusted_rand(answers, labels).argmax()]


def _train_briefly(samples: Samples, weights: Weights, options: Options) -> Tensor:
    """The paper's preset in fewer and longer steps. It settles on its clusters early."""
    rate = max(options.learning_rate, min(_HASTE * options.learning_rate, 0.01))
    hasty = options.model_copy(update={"learning_rate": rate})
    recipe = PaperRecipe(samples, hasty, options.most_clusters, weights.values)
    stepper = Stepper(recipe)
    with torch.enable_grad():
        for _ in range(math.ceil(options.pretrain_epochs / _HASTE)):
            stepper.run_epoch(recipe.pretraining_losses, 0)
        recipe.initialise_clusters(lambda _: None)
        stepper.optimiser.reset()
        for _ in range(math.ceil(options.epochs / (3 * _HASTE))):
            stepper.run_epoch(recipe.losses, 0)
    return recipe.network(samples.x, samples.present).argmax(dim=1)
