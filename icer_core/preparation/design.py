"""The design matrix of what a fit corrects for: batch columns and numeric covariates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

SWEEPS = 3  # over several terms, each fitted to what the others leave
_BLOCK_ENTRIES = 2**21
_RANK_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Design:
    """A term is a batch column, with an effect for each level, or a covariate, with one slope.

    A matrix of effects has a row for each of these P, in the order of ``names``.

    Attributes
    ----------
    levels : By batch column, the names of its batches.
    codes : (n, C) each sample's place among those.
    covariate_names, covariates : Q names, and (n, Q) standardised values. NaN counts as the mean.
    """

    levels: dict[str, list[str]]
    codes: np.ndarray
    covariate_names: list[str]
    covariates: np.ndarray

    @property
    def names(self) -> list[str]:
        return [*self.levels, *self.covariate_names]

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Each term's rows in a matrix of effects."""
        counts = [*map(len, self.levels.values()), *(1 for _ in self.covariate_names)]
        ends = np.cumsum(counts, dtype=int).tolist()
        parts = zip(self.names, counts, ends, strict=True)
        return {name: slice(end - count, end) for name, count, end in parts}

    @property
    def n_effects(self) -> int:
        return sum(map(len, self.levels.values())) + len(self.covariate_names)

    @property
    def slopes(self) -> slice:
        """The covariates' rows in a matrix of effects."""
        return slice(self.n_effects - len(self.covariate_names), self.n_effects)

    @cached_property
    def terms(self) -> dict[str, sparse.csr_array]:
        """Each term's columns of the ``matrix``, transposed."""
        columns = zip(self.levels.values(), self.codes.T, strict=True)
        found = [members_of(codes, len(levels)) for levels, codes in columns]
        found += [sparse.csr_array(values[None]) for values in self.filled.T]
        return dict(zip(self.names, found, strict=True))

    @cached_property
    def sizes(self) -> dict[str, np.ndarray]:
        """Each term's sums of squares, which for a batch is its number of samples."""
        return {name: term.power(2).sum(axis=1) for name, term in self.terms.items()}

    @cached_property
    def filled(self) -> np.ndarray:
        return np.nan_to_num(self.covariates)

    @property
    def matrix(self) -> sparse.csr_array:
        """(n, P)."""
        return sparse.vstack([*self.terms.values()]).T.tocsr()

    def take(self, rows: np.ndarray | slice) -> "Design":
        return replace(self, codes=self.codes[rows], covariates=self.covariates[rows])

    def select(self, names: Sequence[str]) -> "Design":
        """These terms, with the batch columns and the covariates each in this order."""
        levels = {name: self.levels[name] for name in names if name in self.levels}
        covariates = [name for name in names if name not in self.levels]
        return Design(
            levels,
            self.codes[:, [self.names.index(name) for name in levels]],
            covariates,
            self.covariates[:, [self.covariate_names.index(name) for name in covariates]],
        )

    @cached_property
    def batches(self) -> "Design":
        """Without the covariates."""
        return self.select([*self.levels])

    def expand(self, effects: np.ndarray) -> np.ndarray:
        """(P, d) effects give each sample's (n, d) sum of them."""
        total = self.filled.astype(effects.dtype) @ effects[self.slopes]
        for name, codes in zip(self.levels, self.codes.T, strict=True):
            total += effects[self.spans[name]][codes]
        return total

    def means(self, name: str, values: np.ndarray) -> np.ndarray:
        """The least-squares effects of one term alone."""
        return self.terms[name] @ values / self.sizes[name].clip(1)[:, None]

    def within(self, values: np.ndarray) -> np.ndarray:
        """What least squares on all terms and a constant leaves of (n, d) values."""
        basis, inverse, _ = self._solver
        return values - basis.T @ (inverse @ (basis @ values))

    @property
    def rank(self) -> int:
        """With the constant."""
        return self._solver[2]

    def covariance(self, values: np.ndarray) -> np.ndarray:
        """Of what the terms do not explain."""
        rest = self.within(values)
        return rest.T @ rest / max(len(rest) - self.rank, 1)

    def centre(self, values: np.ndarray, held: np.ndarray) -> None:
        """In place, and each term only by as much as it explains beyond chance.

        Only the cells that are ``held`` carry an effect.
        """
        for _ in range(SWEEPS if len(self.names) > 1 else 1):
            for name in self.names:
                self._centre_term(name, values, held)

    def _centre_term(self, name: str, values: np.ndarray, held: np.ndarray) -> None:
        """A one-way analysis of variance, pooled over the features, says how far to shrink."""
        n, width = values.shape
        present = self.sizes[name] > 0
        term, sizes = self.terms[name][present], self.sizes[name][present]
        free = len(sizes) - 1 if name in self.levels else 1
        if not len(sizes) or not 0 < free < n - 1:
            return
        step = max(_BLOCK_ENTRIES // n, 1)
        blocks = [slice(start, start + step) for start in range(0, width, step)]
        means, explained = np.empty((len(sizes), width), values.dtype), []
        for block in blocks:
            centred = values[:, block] - values[:, block].mean(axis=0, dtype=float)
            sums, variances = term @ (centred * held[:, block]), centred.var(axis=0)
            means[:, block] = sums / (term.power(2) @ held[:, block]).clip(1)
            varying = variances > 0
            explained += (
                (sums * means[:, block]).sum(axis=0)[varying] / variances[varying]
            ).tolist()
        if not explained:
            return
        between = np.mean(explained)
        within = max(n - between, 1e-9) / (n - free - 1)
        spread = max(between - within * free, 0) / sizes.sum()
        means *= (spread / (spread + within / sizes))[:, None]
        for block in blocks:
            values[:, block] -= term.T @ means[:, block] * held[:, block]

    @cached_property
    def _solver(self) -> tuple[sparse.csr_array, np.ndarray | sparse.dia_array, int]:
        """The transposed regressors, the pseudo-inverse of their Gram matrix, and its rank."""
        if self.levels and len(self.names) == 1:  # which is diagonal, however many the batches
            [basis], [sizes] = self.terms.values(), self.sizes.values()
            return basis, sparse.diags_array(1 / sizes.clip(1)), int(np.count_nonzero(sizes))
        constant = sparse.csr_array(np.ones((1, len(self.codes))))
        basis = sparse.vstack([constant, *self.terms.values()], format="csr")
        gram = (basis @ basis.T).toarray()
        return basis, *linalg.pinvh(gram, rtol=_RANK_TOLERANCE, return_rank=True)


def members_of(codes: np.ndarray, count: int) -> sparse.csr_array:
    """(count, n), with a 1 where a sample has the code."""
    n = len(codes)
    return sparse.csr_array((np.ones(n), (codes, np.arange(n))), shape=(count, n))
