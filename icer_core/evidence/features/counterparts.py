"""The two sides of a contrast, as a refit that never saw the view has them.

Without a view, clusters may run together, fall apart or swap their numbers. So a side's
counterpart is a set of the refit's clusters, always whole ones: to pick single samples by their
real label would let the view back in.
"""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

_ALPHA = 0.01  # how often a refit that knows nothing of a contrast may seem to find it


class Counterparts(NamedTuple):
    """``signs`` puts each cluster of the refit on the first side (1), the second (-1) or neither.

    ``agreement`` is the correlation of those sides with the real ones. It is the best of all sets
    of ``n_choices`` clusters, and the contrast is ``found`` if that is beyond chance.
    """

    signs: np.ndarray
    agreement: float
    n_choices: int
    found: bool

    def adjust(self, p_values: np.ndarray) -> np.ndarray:
        """Where chance picked the sides, Scheffé's bound allows for any that it might pick."""
        if self.found:
            return p_values
        return stats.chi2.sf(special.ndtri(p_values / 2) ** 2, self.n_choices - 1)


def find_counterparts(table: np.ndarray, cluster: int, against: int | None) -> Counterparts | None:
    """From the cross table, with a row for each real cluster. None if nothing parts the sides."""
    first, second = table[cluster], table.sum(axis=0) - table[cluster]
    taking_part = np.ones(table.shape[1], bool)
    if against is not None:
        others = table.sum(axis=0) - table[against]
        taking_part = _best_set(first, second)[0] | _best_set(table[against], others)[0]
        second = table[against]
    n_choices = np.count_nonzero(first + second)
    first, second = first * taking_part, second * taking_part
    chosen, agreement = _best_set(first, second)
    if not agreement:
        return None
    chance = stats.chi2.sf((first + second).sum() * agreement**2, n_choices - 1)
    signs = np.where(chosen, 1, -1) * taking_part
    return Counterparts(signs, agreement, int(n_choices), bool(chance < _ALPHA))


def _best_set(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, float]:
    """The columns whose samples correlate most with the first side, and that correlation.

    The best set is always some of those in which that side has the largest share.
    """
    sizes = (first + second).astype(float)
    order = np.argsort(-first / np.maximum(sizes, 1), kind="stable")
    n, n_first, taken = sizes.sum(), first.sum(), sizes[order].cumsum()
    spread = np.sqrt(n_first * (n - n_first) * taken * (n - taken))
    correlations = (n * first[order].cumsum() - n_first * taken) / np.maximum(spread, 1)
    best = correlations.argmax()
    return np.isin(np.arange(len(sizes)), order[: best + 1]), float(correlations[best])
