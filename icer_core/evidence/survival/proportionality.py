"""Whether hazard ratios stay the same over time, by the score test of Grambsch and Therneau (1994).

Each log ratio b becomes b + c g(t), and the test is of c = 0. As in R's ``cox.zph``, g is one less
the Kaplan-Meier estimate, so that a few late events cannot decide it.
"""

from typing import NamedTuple

import numpy as np
from scipy import stats

from icer_core.data.parts import quoted
from icer_core.reports.survival import Proportionality

_ALPHA = 0.05
_NO_INFORMATION = 1e-8  # per event, where each term has a variance of about 1


class Trends(NamedTuple):
    """The score of each term's c, and the scores' covariance once the ratios are estimated."""

    scores: np.ndarray
    covariance: np.ndarray
    n_events: int

    def test(self, covariate: str | None, columns: list[int]) -> Proportionality | None:
        """None where the events say nothing of a trend, as when they all have one time."""
        variances, axes = np.linalg.eigh(self.covariance[np.ix_(columns, columns)])
        if not (kept := variances > _NO_INFORMATION * self.n_events).any():
            return None
        statistic = float(((self.scores[columns] @ axes[:, kept]) ** 2 / variances[kept]).sum())
        return {
            "covariate": covariate,
            "statistic": statistic,
            "degrees_of_freedom": int(kept.sum()),
            "p_value": float(stats.chi2.sf(statistic, kept.sum())),
        }


def find_trends(
    time: np.ndarray, event: np.ndarray, design: np.ndarray, logs: np.ndarray, finite: np.ndarray
) -> Trends | None:
    """At Cox's estimates ``logs`` for the (n, p) ``design``, with Efron's rule for ties.

    Terms whose estimate is not ``finite`` are held where they are.
    """
    if not (finite.any() and np.isfinite(logs).all()):
        return None
    order = np.argsort(time, kind="stable")
    place, died, x = np.unique(time[order], return_inverse=True)[1], event[order] > 0, design[order]
    starts, when = np.flatnonzero(np.diff(place, prepend=-1)), place[died]
    n_events = np.bincount(when, minlength=len(starts))
    # Of d tied events, the l-th has l / d of the risk of all d taken out of its risk set.
    gone = (np.arange(len(when)) - np.searchsorted(when, when)) / n_events[when]
    risk = np.exp(np.clip(x @ logs, -300, 300))

    def in_risk_sets(values: np.ndarray) -> np.ndarray:
        at_risk = np.add.reduceat(values, starts)[::-1].cumsum(axis=0)[::-1]
        return at_risk[when] - gone[:, None] * np.add.reduceat(values * died[:, None], starts)[when]

    totals = in_risk_sets(risk[:, None])[:, 0]
    means = in_risk_sets(risk[:, None] * x) / totals[:, None]

    def information(weights: np.ndarray) -> np.ndarray:
        """The weighted sum, over the events, of the terms' covariance in the risk set."""
        hazard = np.bincount(when, weights / totals, len(starts)).cumsum()[place]
        hazard -= died * np.bincount(when, gone * weights / totals, len(starts))[place]
        return (x.T * risk * hazard) @ x - (means.T * weights) @ means

    survival = np.r_[1, np.cumprod(1 - n_events / (len(time) - starts))]
    g = survival[when].mean() - survival[when]
    cross, plain = information(g)[finite], information(np.ones(len(g)))[np.ix_(finite, finite)]
    covariance = information(g**2) - cross.T @ np.linalg.pinv(plain, hermitian=True) @ cross
    return Trends(g @ (x[died] - means), covariance, len(when))


def about_proportionality(tests: list[Proportionality]) -> list[str]:
    """The covariates share one level, so that having many of them raises no more alarms."""
    notes = [
        f"The clusters' hazards are not proportional (p = {test['p_value']:.2g}), so their hazard "
        "ratios are averages over time. Report the curves, or the survival at fixed times."
        for test in tests
        if test["covariate"] is None and test["p_value"] < _ALPHA
    ]
    by_name = {test["covariate"]: test["p_value"] for test in tests if test["covariate"]}
    if failed := [name for name, p_value in by_name.items() if p_value < _ALPHA / len(by_name)]:
        notes.append(
            f"The hazards are not proportional for {quoted(failed)}, whose hazard ratios are "
            "averages over time."
        )
    return notes
