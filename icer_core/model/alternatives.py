"""Other clusterings that the data supports, with a label for every sample."""

from collections.abc import Iterator
from typing import TypedDict

import numpy as np
import torch
from sklearn.metrics import adjusted_rand_score
from torch import Tensor

from icer_core.answers.confidence import fit_densities, mixture_posterior
from icer_core.data.prepared import Prepared
from icer_core.equations.shapley import shares
from icer_core.model.view_choice import ViewChoice
from icer_core.search.judge import Candidates
from icer_core.search.partition import adjusted_rand, as_members
from icer_core.search.selection import Search
from icer_core.training.default_recipe import DefaultRecipe
from icer_core.training.samples import (
    Samples,
    informative_mask,
    map_samples,
    spread_over_views,
    take_samples,
)

_MOST_ALTERNATIVES = 3
_DISTINCT = 0.7  # the ARI below which two clusterings are different answers
_COMPARED_SAMPLES = 20_000


class Alternative(TypedDict):
    """``score`` is the judge's, less that of the main answer, and ``agreement`` the ARI with it."""

    labels: np.ndarray
    score: float
    agreement: float
    shares: np.ndarray


@torch.no_grad()
def find_alternatives(
    recipe: DefaultRecipe,
    prepared: Prepared,
    choice: ViewChoice,
    rows: np.ndarray,
    labels: np.ndarray,
) -> list[Alternative]:
    """The best clustering with the views that were left out, and then the runners-up."""
    searches = [(choice.used, recipe.search, recipe.found, _MOST_ALTERNATIVES)]
    device = recipe.targets.device
    if (choice.allowed & ~choice.used).any():
        samples = take_samples(prepared, rows, choice.allowed).to(device)
        views = samples.views(informative_mask(prepared, rows, choice.allowed))
        search = recipe.search.on(views, choice.weights(choice.allowed, device))
        searches.insert(0, (choice.allowed, search, search.propose_and_judge(None), 1))

    kept: list[Alternative] = []
    main = torch.from_numpy(labels[rows]).to(device)
    for used, search, found, most in searches:
        others = [main, *(torch.from_numpy(a["labels"][rows]).to(device) for a in kept)]
        baseline = found.score[0] if found is recipe.found else search.judge(main[None]).score[0]
        room = min(most, _MOST_ALTERNATIVES - len(kept))
        for i in _distinct(found, others, baseline - search.tuning.alternative_margin, room):
            extended = _extend(search, found.labels[i], prepared, used, rows)
            both = np.flatnonzero((labels >= 0) & (extended >= 0))
            both = both[:: 1 + len(both) // _COMPARED_SAMPLES]
            kept.append(
                {
                    "labels": extended,
                    "score": float(found.score[i] - baseline),
                    "agreement": adjusted_rand_score(labels[both], extended[both]),
                    "shares": spread_over_views(shares(found.shapley[i].cpu().numpy()), used),
                }
            )
    return sorted(kept, key=lambda alternative: -alternative["score"])


def _distinct(found: Candidates, others: list[Tensor], least: Tensor, most: int) -> Iterator[int]:
    for i in range(int((found.score >= least).sum())):
        if most and adjusted_rand(torch.stack(others), found.labels[i]).max() < _DISTINCT:
            others, most = [*others, found.labels[i]], most - 1
            yield i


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
