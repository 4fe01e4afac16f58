"""Other clusterings that the data supports, with a label for every sample."""

from dataclasses import replace
from itertools import compress, islice
from typing import TypedDict

import numpy as np
import torch
from torch import Tensor

from icer_core.answers.comparison import adjusted_rand, best_matching, cross_table
from icer_core.answers.confidence import fit_densities, mixture_posterior
from icer_core.data.prepared import Prepared
from icer_core.equations.shapley import shares
from icer_core.errors import InputError
from icer_core.model.clustering import Clustering, find_clusters
from icer_core.options import MOST_ALTERNATIVES
from icer_core.progress import Reporter
from icer_core.reports import AlternativeSummary
from icer_core.search.judge import DISTINCT
from icer_core.search.partition import as_members
from icer_core.search.selection import Search
from icer_core.training.checkpoints import Checkpoints
from icer_core.training.default_recipe import DefaultRecipe
from icer_core.training.samples import (
    Samples,
    informative_mask,
    map_samples,
    spread_over_views,
    take_samples,
)


class Alternative(TypedDict):
    """An ``AlternativeSummary`` in arrays, with the ``labels``."""

    number: int
    labels: np.ndarray
    score: float
    agreement: float
    shares: np.ndarray
    views: list[str]
    cross_table: np.ndarray


def summarise(alternative: Alternative) -> AlternativeSummary:
    return {
        "number": alternative["number"],
        "score": alternative["score"],
        "agreement": alternative["agreement"],
        "shares": alternative["shares"].tolist(),
        "views": alternative["views"],
        "cross_table": alternative["cross_table"].tolist(),
    }


@torch.no_grad()
def find_alternatives(main: Clustering) -> list[Alternative]:
    """The best clustering with the views that were left out, and then the runners-up.

    Their clusters are numbered like those of ``main`` that they overlap most.
    """
    (prepared, _, choice, k, device, tuning), rows, recipe = main[:3]
    if not isinstance(recipe, DefaultRecipe):
        return []
    searches = [(choice.used, recipe.search, recipe.found, MOST_ALTERNATIVES)]
    if (choice.allowed & ~choice.used).any():
        samples = take_samples(prepared, rows, choice.allowed).to(device)
        views = samples.views(informative_mask(prepared, rows, choice.allowed))
        search = recipe.search.on(views, choice.weights(choice.allowed, device))
        searches.insert(0, (choice.allowed, search, search.propose_and_judge(None), 1))

    kept: list[Alternative] = []
    others = [torch.from_numpy(main.labels[rows]).to(device)]
    for used, search, found, most in searches:
        baseline = (
            found.score[0] if found is recipe.found else search.judge(others[0][None]).score[0]
        )
        distinct = found.distinct([*others], baseline - tuning.alternative_margin)
        for i in islice(distinct, min(most, MOST_ALTERNATIVES - len(kept))):
            others.append(found.labels[i])
            labels = _extend(search, found.labels[i], prepared, used, rows)
            labels = np.append(best_matching(cross_table(main.labels, labels, (k, k))), -1)[labels]
            known = (a["labels"] for a in kept)
            tables = (cross_table(x, labels, (k, k)) for x in (main.labels, *known))
            if max(map(adjusted_rand, tables)) < DISTINCT:  # also among the other samples
                psi = spread_over_views(shares(found.shapley[i].cpu().numpy()), used)
                kept.append(_beside(main, labels, 0, float(found.score[i] - baseline), psi, used))
    kept.sort(key=lambda alternative: -alternative["score"])
    return [{**alternative, "number": i} for i, alternative in enumerate(kept, 1)]


def adopt(
    main: Clustering, report: Reporter, checkpoints: Checkpoints | None
) -> tuple[Clustering, list[Alternative]]:
    """A network for the alternative that the options ask for, and the alternatives to that."""
    task, found = main.task, find_alternatives(main)
    number, names = task.options.alternative, task.prepared.dataset.view_names
    if number > len(found):
        raise InputError(
            f"alternative is {number}, but this fit has {len(found) or 'no'} "
            f"alternative{'s' * (len(found) != 1)}. Give the number of one that a fit with the "
            "same data, options and seed listed, or 0 for its main answer."
        )
    chosen = found.pop(number - 1)
    task = task._replace(views=replace(task.views, used=np.isin(names, chosen["views"])))
    new = find_clusters(task, report, checkpoints, chosen["labels"])
    lead = chosen["score"]
    others = [_beside(new, main.labels, 0, -lead, main.contributions.shares, main.task.views.used)]
    for a in found:
        used = np.isin(names, a["views"])
        others.append(_beside(new, a["labels"], a["number"], a["score"] - lead, a["shares"], used))
    return new, sorted(others, key=lambda alternative: -alternative["score"])


def _beside(
    main: Clustering,
    labels: np.ndarray,
    number: int,
    score: float,
    psi: np.ndarray,
    used: np.ndarray,
) -> Alternative:
    table = cross_table(main.labels, labels, (main.task.n_clusters,) * 2)
    return {
        "number": number,
        "labels": labels,
        "score": score,
        "agreement": adjusted_rand(table),
        "shares": psi,
        "views": [*compress(main.task.prepared.dataset.view_names, used)],
        "cross_table": table,
    }


def _extend(
    search: Search, labels: Tensor, prepared: Prepared, used: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """The search's labels for its ``rows``, and the mixture's for the other samples."""
    extended = np.full(len(prepared.mask), -1)
    if len(rows) < prepared.mask[:, used].any(axis=1).sum():
        densities = fit_densities(search.views, as_members(labels, search.n_clusters))

        def label(samples: Samples) -> Tensor:
            return (
                mixture_posterior(densities, search.weights, samples.views())
                .max(dim=0)
                .indices[:, None]
            )

        found = map_samples(prepared, used, label, 1, labels.device)[:, 0]
        extended = np.nan_to_num(found, nan=-1).astype(np.int64)
    extended[rows] = labels.cpu().numpy()
    return extended
