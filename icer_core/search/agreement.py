"""Whether each view describes the same samples as the others.

A view whose rows are noise, or belong to other samples, still votes for the clustering that it is
judged against, and so earns a share. Only the other views can expose it: samples that are
neighbours in one real view are neighbours in another more often than by chance.
"""

from itertools import combinations

import numpy as np
import torch
from scipy import stats
from torch import Tensor
from torch.nn.functional import normalize

from icer_core.devices import to_device
from icer_core.network.samples import Samples
from icer_core.network.tuning import TUNING
from icer_core.reports.views import Check
from icer_core.search.factors import factor_scores
from icer_core.search.neighbours import nearest
from icer_core.search.views import equalise_lengths

_TESTED_SAMPLES = 1000
_FEWEST_SAMPLES = 12  # below this, the tests' approximations do not hold
_PERMUTATIONS = 40
_FACTORS = 3
# On few samples a useful view can be faint, so a weaker sign will do there.
_FAINT_LEVEL, _FEW_SAMPLES = 0.05, 100


def check_views(
    views: Samples, rng: np.random.Generator, level: float = TUNING.agreement_level
) -> tuple[list[Check], np.ndarray]:
    """Each view's check, and whether it shows at least a faint sign of agreement.

    A view is related if it agrees with another, or with the related views' leading factors.
    ``level`` is the chance that noise does. Otherwise it is unrelated if it shows no sign on so
    many samples that the others' agreement shows on as many, and unchecked if not.
    """
    padded, mask = views.padded(), views.mask
    overlap = mask.T.astype(int) @ mask

    def first(having: np.ndarray, count: int = _TESTED_SAMPLES) -> Tensor:
        return to_device(np.flatnonzero(having)[: min(count, _TESTED_SAMPLES)], views.device)

    def agree(u: int, v: int, count: int) -> bool:
        rows = first(mask[:, u] & mask[:, v], count)
        a, b, least = padded[u][rows], padded[v][rows], level / (3 * (len(padded) - 1))
        return len(rows) >= _FEWEST_SAMPLES and (
            linear_p_value(a, b) < least or neighbour_p_value(a, b, rng) < least
        )

    related, pairs = np.zeros(len(padded), bool), []
    for u, v in sorted(combinations(range(len(padded)), 2), key=lambda pair: -overlap[pair]):
        if not (related[u] and related[v]) and agree(u, v, overlap[u, v]):
            related[[u, v]] = True
            pairs.append((u, v))
    checks: list[Check] = ["related" if agrees else "unchecked" for agrees in related]
    if related.all() or not related.any():
        return checks, related

    # What the related views have in common shows a faint view sooner than any one of them does.
    chosen = np.flatnonzero(related).tolist()
    others = Samples.of([equalise_lengths(views.points[v]) for v in chosen], mask[:, chosen])
    factors = factor_scores(others, padded[0].new_ones(len(chosen)), _FACTORS)
    for v in np.flatnonzero(~related).tolist():
        rows = first(mask[:, v] & others.mask.any(axis=1))
        p = linear_p_value(padded[v][rows], factors[rows]) if len(rows) >= _FEWEST_SAMPLES else 1
        related[v] = p < max(
            level / 3, _FAINT_LEVEL * min(1, _FEW_SAMPLES / max(len(rows), 1)) ** 2
        )
        if p < level / 3:
            checks[v] = "related"
        elif not related[v] and any(agree(*pair, len(rows)) for pair in pairs):
            checks[v] = "unrelated"
    return checks, related


def linear_p_value(a: Tensor, b: Tensor) -> float:
    """The chance that shuffled rows would correlate as well. This sees fainter clusters than
    neighbours do, but no curved ones.

    The statistic sums, over pairs of samples, their cosine in ``a`` times their cosine in ``b``.
    Its tail is taken from a chi-square distribution with the same first three moments.
    """
    n = len(a)
    a, b = (normalize(x - x.mean(dim=0)).double() for x in (a, b))
    first, second = cosines = [(x @ x.T).fill_diagonal_(0) for x in (a, b)]
    for matrix in cosines:
        matrix.sub_(matrix.sum() / (n * (n - 1))).fill_diagonal_(0)
    # The traces of the second and the third power of each covariance give the moments.
    grams = [x.T @ x for x in (a, b)]
    skews = [x.square().sum() ** 3 / (x @ x * x).sum() ** 2 for x in grams]
    sums = first.square().sum() * second.square().sum(), (first * second).sum(), skews[0] * skews[1]
    squares, statistic, freedom = torch.stack(sums).tolist()
    if (variance := 2 * squares / (n * (n - 1))) < 1e-9:
        return 1.0
    score = statistic / variance**0.5
    return float(stats.chi2.sf(freedom + score * np.sqrt(2 * freedom), freedom))


def neighbour_p_value(a: Tensor, b: Tensor, rng: np.random.Generator) -> float:
    """The chance that shuffled rows would share as many neighbours.

    Student's tail allows for the few shuffles, and halving their degrees of freedom for skew.
    """
    n = len(a)

    def shuffle() -> Tensor:
        return to_device(rng.permutation(n), a.device)

    def neighbours(points: Tensor) -> Tensor:
        """Ties go by row order, which must differ between the views, or they would agree on it."""
        order = shuffle()
        return order[nearest(points[order], min(max(n // 8, 3), 100))][order.argsort()]

    in_a, in_b = neighbours(a), a.new_zeros(n, n, dtype=torch.bool).scatter_(1, neighbours(b), True)
    orders = [torch.arange(n, device=a.device), *(shuffle() for _ in range(_PERMUTATIONS))]
    counts = [in_b[order[:, None], order[in_a]].sum() for order in orders]
    shared, *by_chance = torch.stack(counts).tolist()
    score = (shared - np.mean(by_chance)) / max(np.std(by_chance, ddof=1), 1.0)
    return float(stats.t.sf(score, _PERMUTATIONS / 2))
