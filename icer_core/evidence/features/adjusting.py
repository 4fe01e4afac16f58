"""How a comparison allows for batches and covariates.

Weights make the two sides alike in them, which takes their effect out of the means. Offsets take it
out of the variances too. So an error in the offsets can cost power, but makes no difference appear.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from icer_core.data.rows import Matrix
from icer_core.evidence.features.values import dense

FEWEST_VALUES = 3  # on each side of a comparison
_TINY_RIDGE = 1e-6  # only so that columns which follow from others do no harm
_RIDGE = 0.01  # leaves to a cluster what could be its own or its batch's, and moves little else
_LEAST_WEIGHT = 0.1  # two samples that share a batch, one on each side, have 0.5 each


class Sides:
    """The samples on the two sides of C contrasts, with their weights.

    ``signs`` is (C, G): 1 for a group on the first side, -1 on the second, and else 0. A sample's
    weight is its residual when its side is regressed on the ``design``. The difference of the
    weighted means is then the side's coefficient in the regression of a feature on both (Frisch
    and Waugh), and their ratio is Mantel and Haenszel's.

    A contrast whose sides hardly share a batch is ``confounded``, and gets equal weights.
    """

    def __init__(
        self, groups: np.ndarray, signs: np.ndarray, design: sparse.csr_array | None
    ) -> None:
        self.groups, self.design = groups, design
        self.sides = np.concatenate([signs > 0, signs < 0]).astype(float)  # (2 C, G)
        self.confounded = np.zeros(len(signs), bool)
        if design is not None:
            self.coefficients = self._regress(signs, design)

    def plain(self, part: slice, values: Matrix) -> np.ndarray:
        """(2 C, d): each side's sums of the ``values`` of this part of the samples."""
        return self.sides @ dense(members(self.groups[part], self.sides.shape[1]).T @ values)

    def weighted(self, part: slice, values: Matrix, power: int = 1) -> np.ndarray:
        """The same with this power of the weights."""
        if self.design is None:
            return self.plain(part, values)
        fitted = self.design[part] @ self.coefficients
        weights = np.hstack([1 - fitted, fitted]) * self.sides.T[self.groups[part]]
        return (values.T @ weights**power).T

    def _regress(self, signs: np.ndarray, design: sparse.csr_array) -> np.ndarray:
        coefficients, previous = np.zeros((design.shape[1], len(signs))), None
        for c, sign in enumerate(signs):
            taking_part = sign[self.groups] != 0
            if previous is None or (taking_part != previous).any():
                rows, previous = design[taking_part], taking_part
                gram = (rows.T @ rows).toarray() + _TINY_RIDGE * np.eye(design.shape[1])
                factors = linalg.lu_factor(gram)
            first = sign[self.groups[taking_part]] > 0
            coefficients[:, c] = linalg.lu_solve(factors, rows.T @ first)
            residuals = first - rows @ coefficients[:, c]
            if _are_too_few(residuals[first]) or _are_too_few(-residuals[~first]):
                self.confounded[c], coefficients[:, c] = True, 0
                coefficients[0, c] = 0.5  # the intercept alone
        return coefficients


def _are_too_few(weights: np.ndarray) -> bool:
    """By Kish's effective number of samples, rounded."""
    total = weights.sum()
    return bool(total < _LEAST_WEIGHT or total**2 < (FEWEST_VALUES - 0.5) * (weights**2).sum())


class Offsets(NamedTuple):
    """``design @ effects`` is taken off the values, and has a mean of 0 over the samples.

    ``kept`` is the share of each feature's degrees of freedom that estimating them has left.
    """

    effects: np.ndarray
    kept: np.ndarray


def fit_offsets(
    blocks: Iterable[tuple[slice, np.ndarray, np.ndarray | None]],
    n_features: int,
    groups: np.ndarray,
    design: sparse.csr_array,
) -> Offsets:
    """By least squares, with each value the sum of its group's part and the design's.

    A block is a part of the samples, its values with 0 at the gaps, and the gaps. A feature with
    gaps is fitted as if its missing values were like the others of their group and their batch.
    """
    n_groups = groups.max() + 1
    terms = sparse.hstack([members(groups, n_groups), design], format="csr")
    squares = terms * terms
    sums = np.zeros((terms.shape[1], n_features))
    # These have one column for all features, until a gap turns up.
    counts, whole = terms.sum(axis=0)[:, None], squares.sum(axis=0)[:, None]
    seen = whole
    for part, values, gaps in blocks:
        sums += terms[part].T @ values
        if gaps is not None:
            counts, seen = counts - terms[part].T @ gaps, seen - squares[part].T @ gaps
    n_values, has_values = counts[n_groups], seen > 1e-9 * whole  # the first is the intercept's
    sums -= counts * (sums[n_groups] / np.maximum(n_values, 1))
    sums *= has_values * whole / np.where(has_values, seen, 1)

    gram = (terms.T @ terms).toarray()
    ridge = np.where(np.arange(len(gram)) < n_groups, _TINY_RIDGE, _RIDGE)
    inverse = np.linalg.inv(gram + np.diag(ridge))[n_groups:]
    effects = inverse @ sums
    effects[0] -= design.mean(axis=0) @ effects
    spent = (inverse * gram[n_groups:]).sum(axis=1) @ has_values[n_groups:]
    free = np.maximum(n_values - has_values[:n_groups].sum(axis=0), 1)
    return Offsets(effects, np.maximum(free - spent, 0) / free)


def members(groups: np.ndarray, n_groups: int) -> sparse.csr_array:
    """(n, G), with a 1 for each sample's group."""
    n = len(groups)
    return sparse.csr_array((np.ones(n), groups, np.arange(n + 1)), (n, n_groups))
