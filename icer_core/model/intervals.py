"""How far another seed would move each share.

A share moves because some samples get another label, and in a large set because other samples
play the game. Either is a partial resampling, so the spread is a part of the bootstrap's.
"""

import numpy as np
import torch

from icer_core.answers.comparison import changed_fraction, cross_table
from icer_core.equations.shapley import shares
from icer_core.model.clustering import Clustering
from icer_core.training.default_recipe import DefaultRecipe
from icer_core.training.samples import spread_over_views

_HALF_WIDTH = 1.96 * 2**0.5  # this fit's share is a draw too
# ``benchmarks.evidence`` checks the next two against refits.
_VARIANCE_PER_CHANGE = 5  # in bootstrap variances, for a change of all labels
_PAPER_CHANGE = 0.08  # that preset has no candidates to tell by
_SCORE_NOISE = 0.05  # about how far a candidate can be behind, and win under another seed
_ANOTHER_ANSWER = 0.07  # a candidate that changes more of the labels is no partial resampling


def share_intervals(clustering: Clustering, rng: np.random.Generator) -> np.ndarray:
    """(V, 2)."""
    own, n = clustering.contributions, int((clustering.labels >= 0).sum())
    changed, jumps = _rivals(clustering)
    fraction = _VARIANCE_PER_CHANGE * max(changed, 0.5 / n) + 1 - len(own.values) / n
    half = _HALF_WIDTH * own.share_errors(rng) * fraction**0.5
    ends = own.shares + jumps.min(axis=0) - half, own.shares + jumps.max(axis=0) + half
    return np.column_stack(ends).clip(0, 1)


@torch.no_grad()
def _rivals(clustering: Clustering) -> tuple[float, np.ndarray]:
    """The fraction of labels in which the likely candidates differ from the answer, and how the
    shares would jump if a quite different one won by a hair.
    """
    recipe, used = clustering.recipe, clustering.task.views.used
    if not isinstance(recipe, DefaultRecipe):
        return _PAPER_CHANGE, np.zeros((1, len(used)))
    labels, scores, shapley = (x.cpu().numpy() for x in recipe.found)
    answer, shape = clustering.labels[clustering.rows], (recipe.n_clusters,) * 2
    changes = np.array([changed_fraction(cross_table(answer, x, shape)) for x in labels])
    psi = spread_over_views(shares(shapley), used)
    odds = np.exp((scores - scores[0]) / _SCORE_NOISE)
    could_win = (changes > 2 * _ANOTHER_ANSWER) & (odds > 0.5)
    jumps = (psi - psi[changes.argmin()]) * could_win[:, None]
    return np.average(changes.clip(0, _ANOTHER_ANSWER), weights=odds), np.vstack(
        [jumps, 0 * psi[0]]
    )
