"""From prepared views to a trained network and its labels. A refit needs no more than this."""

from typing import NamedTuple

import numpy as np
import torch

from icer_core.answers.confidence import fit_densities, fit_sharpness
from icer_core.answers.predictor import Predictor
from icer_core.data.prepared import Prepared
from icer_core.devices import seeded_generator
from icer_core.errors import InputError
from icer_core.model.view_choice import ViewChoice
from icer_core.options import Options
from icer_core.progress import Reporter
from icer_core.search.landmarks import choose_rows, rare_rows, with_known
from icer_core.search.partition import as_members
from icer_core.search.tuning import Tuning
from icer_core.training.checkpoints import Checkpoints
from icer_core.training.contributions import Contributions
from icer_core.training.default_recipe import DefaultRecipe
from icer_core.training.loop import train
from icer_core.training.paper_recipe import PaperRecipe
from icer_core.training.recipe import Recipe
from icer_core.training.samples import informative_mask, take_samples

_LANDMARKS_PER_CLUSTER = 30


class Task(NamedTuple):
    """All that decides a clustering."""

    prepared: Prepared
    options: Options
    views: ViewChoice
    n_clusters: int
    device: torch.device
    tuning: Tuning


class Clustering(NamedTuple):
    """``rows`` are the samples that the network trained on, in random order."""

    task: Task
    rows: np.ndarray
    recipe: Recipe
    contributions: Contributions
    predictor: Predictor
    labels: np.ndarray
    confidence: np.ndarray


def find_clusters(
    task: Task,
    report: Reporter | None = None,
    checkpoints: Checkpoints | None = None,
    adopted: np.ndarray | None = None,
) -> Clustering:
    """With ``adopted``, a label for every sample, the network learns those and seeks no others."""
    report, rows = report or Reporter(task.options, None), _training_rows(task)
    recipe = _recipe(task, rows, adopted)
    with torch.enable_grad():
        contributions = train(recipe, task.views.used, report, checkpoints)
    report("labelling")
    predictor = _predictor(recipe, task.views.used)
    return Clustering(task, rows, recipe, contributions, predictor, *predictor.label(task.prepared))


def _training_rows(task: Task) -> np.ndarray:
    """The paper's preset takes all, and the default a bounded number."""
    prepared, options, views, n_clusters, device, tuning = task
    mask, rng = prepared.mask[:, views.used], np.random.default_rng(options.seed)
    if (n_usable := int(mask.any(axis=1).sum())) < n_clusters:
        raise InputError(
            f"n_clusters is {n_clusters}, but only {n_usable} samples have a view that "
            "agrees with the other views. Ask for fewer clusters, or set view_weights."
        )
    limit = max(tuning.landmarks, _LANDMARKS_PER_CLUSTER * n_clusters)
    rows = choose_rows(mask, n_usable if options.preset == "paper" else limit, rng)
    if len(rows) == n_usable:
        return rows
    rare = rare_rows(prepared, views.used, rows, seeded_generator(rng, device), tuning)
    rows = rng.permutation(np.concatenate([rows, rare]))
    return with_known(prepared, views.used, rows, tuning.landmarks // 5, rng)


def _recipe(task: Task, rows: np.ndarray, adopted: np.ndarray | None) -> Recipe:
    prepared, options, views, n_clusters, device, tuning = task
    samples = take_samples(prepared, rows, views.used).to(device)
    weights = views.weights(views.used, device)
    if options.preset == "paper":
        return PaperRecipe(samples, options, n_clusters, weights.values)
    informative = informative_mask(prepared, rows, views.used)
    labels = None if adopted is None else torch.from_numpy(adopted[rows]).to(device)
    known = prepared.known_among(rows)
    return DefaultRecipe(samples, options, n_clusters, weights, informative, tuning, labels, known)


@torch.no_grad()
def _predictor(recipe: Recipe, used: np.ndarray) -> Predictor:
    network, samples, sizes = recipe.network, recipe.samples, recipe.correction()
    labels = network(samples.x, samples.present).argmax(dim=1)
    known = samples.views(), as_members(labels, recipe.n_clusters)
    sizes = None if sizes is None else sizes.cpu()
    return Predictor(used, network, sizes, fit_densities(*known), fit_sharpness(*known))
