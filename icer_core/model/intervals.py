"""How far another seed would move each share.

A share moves because some samples get another label, and in a large set because other samples
play the game. Either is a partial resampling, so the spread is a part of the bootstrap's.
"""

import numpy as np
import torch

from icer_core.equations.partitions import changed_fraction, cross_table
from icer_core.model.steps.found import Refined, Searched
from icer_core.model.task import Task
from icer_core.network.game import Contributions
from icer_core.network.samples import spread_over_views
from icer_core.reports.views import ViewContribution

_HALF_WIDTH = 1.96 * 2**0.5  # this fit's share is a draw too
# ``benchmarks.evidence`` checks the next two against refits.
# In bootstrap variances, for a change of all labels. It is large because the samples that change
# are those whose views disagree, and they move the shares most.
_VARIANCE_PER_CHANGE = 15
_PAPER_CHANGE = 0.03  # that preset has no candidates to tell by
_SCORE_NOISE = 0.07  # about how far a candidate can be behind, and win under another seed
_ANOTHER_ANSWER = 0.07  # a candidate that changes more of the labels is no partial resampling
_MOST_JUMPS = 3


def share_intervals(
    task: Task, refined: Refined, labels: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(V, 2). ``labels`` are those of all samples."""
    own, n = refined.contributions, int((labels >= 0).sum())
    changed, jumps = _PAPER_CHANGE, np.zeros((1, len(task.views.numbers)))
    if searched := refined.found.searched:
        changed, jumps = _likely_changes(searched, labels[task.rows])
    jumps = spread_over_views(jumps, *task.views)
    half = _half_widths(own, changed, n, rng)
    ends = own.shares + jumps.min(axis=0) - half, own.shares + jumps.max(axis=0) + half
    return np.column_stack(ends).clip(0, 1)


def edited_intervals(
    own: Contributions,
    parent: list[ViewContribution],
    confidence: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """(V, 2), for the same edits of a fit with another seed. An edit has no candidates to tell by,
    so the labels' ``confidence`` stands in. It inherits the doubts about the ``parent``'s shares.
    """
    changed = min(1 - float(confidence.mean()), _ANOTHER_ANSWER)
    half = _half_widths(own, changed, len(confidence), rng)
    below, above = np.array([np.subtract(view["interval"], view["share"]) for view in parent]).T
    ends = own.shares + np.minimum(below, -half), own.shares + np.maximum(above, half)
    return np.column_stack(ends).clip(0, 1)


def _half_widths(
    own: Contributions, changed: float, n: int, rng: np.random.Generator
) -> np.ndarray:
    """For the ``changed`` fraction of ``n`` labels, and for the choice of the game's samples."""
    fraction = _VARIANCE_PER_CHANGE * max(changed, 0.5 / n) + 1 - len(own.values) / n
    return _HALF_WIDTH * own.share_errors(rng) * fraction**0.5


@torch.no_grad()
def _likely_changes(searched: Searched, answer: np.ndarray) -> tuple[float, np.ndarray]:
    """The fraction of labels in which the likely candidates differ from the answer, and how the
    shares would jump if a quite different one won by a hair.
    """
    search, candidates = searched
    labels, scores = candidates.labels.cpu().numpy(), candidates.score.cpu().numpy()
    shape = search.n_clusters, search.n_clusters
    changes = np.array([changed_fraction(cross_table(answer, x, shape)) for x in labels])
    odds = np.exp((scores - scores[0]) / _SCORE_NOISE)
    could_win = np.flatnonzero((changes > 2 * _ANOTHER_ANSWER) & (odds > 0.5))[:_MOST_JUMPS]
    psi = np.zeros((1, len(search.weights)))
    if len(could_win):
        psi = np.array(
            [search.shares(candidates.labels[i]) for i in (changes.argmin(), *could_win)]
        )
    return np.average(changes.clip(0, _ANOTHER_ANSWER), weights=odds), psi - psi[0]
