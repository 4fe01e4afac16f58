"""Whether the clusters differ in survival: Kaplan-Meier curves and the log-rank test."""

import numpy as np
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

from icer_core.data.dataset import Dataset
from icer_core.data.outcomes import about_clustered
from icer_core.data.parts import quoted
from icer_core.data.survival_columns import FollowUp, outcome_names, read_follow_up
from icer_core.errors import InputError
from icer_core.evidence.survival.hazards import (
    Z_95,
    estimate_hazards,
    fewest_to_judge,
    grouped,
    smaller_than,
)
from icer_core.reports.survival import AskedColumns, Survival, SurvivalCurve

_STEPS, _FEWEST_STEPS, _MOST_STEPS = 10_000, 10, 1000
_TEST_CELLS, _FEWEST_TIMES = 50_000_000, 200
_FEW_EVENTS = 5
# Over many modest clusters the usual variance is too small: 9 of 10 samples reject 11% at 5%.
_MODEST, _MANY_MODEST = 20, 4


def survival_in(
    dataset: Dataset, columns: AskedColumns, labels: np.ndarray, reference: int | None = None
) -> Survival:
    """By the annotations of the data set that was fitted."""
    found = compare_survival(read_follow_up(dataset.annotations, columns), labels, reference)
    outcome = outcome_names(found["columns"])
    clustered = about_clustered(dataset.view_names, dataset.feature_names, outcome)
    found["notes"] = [*clustered, *found["notes"]]
    return found


def compare_survival(
    follow_up: FollowUp, labels: np.ndarray, reference: int | None = None
) -> Survival:
    """Among the samples that have a cluster, a time and an event."""
    rows = np.flatnonzero((labels >= 0) & ~np.isnan(follow_up.time + follow_up.event))
    if not len(rows):
        raise InputError("No sample that has a cluster has both a time and an event.")
    time, event, own = follow_up.time[rows], follow_up.event[rows], labels[rows]
    clusters, ticks = np.unique(own).tolist(), _round_times(time.max())
    steps = int(np.clip(_STEPS // len(clusters), _FEWEST_STEPS, _MOST_STEPS))
    fewest = fewest_to_judge(event)
    small = smaller_than(fewest, own)
    curves = [_curve(k, time[own == k], event[own == k], ticks, steps, fewest) for k in clusters]
    judged = ~np.isin(own, small)
    statistic, free = _log_rank(time[judged], event[judged], own[judged])
    hazards = estimate_hazards(follow_up, labels, rows, reference)

    notes = []
    if statistic and len(smaller_than(_MODEST, own[judged])) >= _MANY_MODEST:
        statistic = min(statistic, _permutation_form(time[judged], event[judged], own[judged]))
        notes.append(
            f"As many clusters have under {_MODEST} samples, the log-rank test is the more "
            "cautious of its usual form and its permutation form."
        )
    if lacking := int((labels >= 0).sum()) - len(rows):
        notes.append(f"{lacking:,} sample(s) lack a time or an event, and are left out.")
    if unlabelled := int((labels < 0).sum()):
        notes.append(f"{unlabelled:,} sample(s) have no cluster, and are left out.")
    if small:
        notes.append(
            f"Cluster(s) {quoted(small, 8)} have too few to judge: it takes {fewest:,} samples at "
            "this rate of events. They have no part in the log-rank test or the hazard ratios."
        )
    if not event.any():
        notes.append("No sample had the event, so there is nothing to compare.")
    elif small and len(clusters) - len(small) < 2:
        notes.append("There is no test, since it takes two clusters that are large enough.")
    elif statistic is None:
        notes.append("There is no test, since no event tells two clusters apart.")
    elif few := [c["cluster"] for c in curves if c["n_events"] < _FEW_EVENTS and not c["too_few"]]:
        notes.append(
            f"There are fewer than {_FEW_EVENTS} events in cluster(s) {quoted(few, 8)}, so the "
            "p-values and the intervals are rough."
        )
    return {
        "columns": follow_up.columns,
        "n_samples": len(rows),
        "n_events": int(event.sum()),
        "statistic": statistic,
        "degrees_of_freedom": free,
        "p_value": None if statistic is None else float(stats.chi2.sf(statistic, free)),
        "risk_times": ticks,
        "curves": curves,
        **hazards,
        "notes": [*notes, *hazards["notes"]],
    }


def _curve(
    cluster: int, time: np.ndarray, event: np.ndarray, ticks: list[float], steps: int, fewest: int
) -> SurvivalCurve:
    """The intervals are Greenwood's, on the scale of log(-log S)."""
    estimate = SurvfuncRight(time, event)
    times, places, counts = np.unique(time, return_inverse=True, return_counts=True)
    passed = np.searchsorted(estimate.surv_times, times, "right")
    alive, error = np.r_[1, estimate.surv_prob][passed], np.r_[0, estimate.surv_prob_se][passed]
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = np.exp(Z_95 * error / (alive * -np.log(alive)))
        low, high = alive**spread, alive ** (1 / spread)

    def median(curve: np.ndarray) -> float | None:
        return next(iter(times[curve <= 0.5 + 1e-9].tolist()), None)

    kept = np.unique(np.linspace(len(times) - 1, 0, steps).round().astype(int))
    censored = np.bincount(places, 1 - event).cumsum().astype(int)
    return {
        "cluster": cluster,
        "n_samples": len(time),
        "n_events": int(event.sum()),
        "median": median(alive),
        "median_interval": [median(np.where(alive > 0, low, 0)), median(high)],
        "time": times[kept].tolist(),
        "survival": alive[kept].round(9).tolist(),
        "low": [None if np.isnan(x) else x for x in low[kept].round(9).tolist()],
        "high": [None if np.isnan(x) else x for x in high[kept].round(9).tolist()],
        "at_risk": counts[::-1].cumsum()[::-1][kept].tolist(),
        "censored": np.diff(censored[kept], prepend=0).tolist(),
        "numbers_at_risk": [int((time >= tick).sum()) for tick in ticks],
        "too_few": len(time) < fewest,
    }


def _log_rank(time: np.ndarray, event: np.ndarray, labels: np.ndarray) -> tuple[float | None, int]:
    """With its degrees of freedom. A cluster that is gone before the first event has no say."""
    at_risk = time >= time[event > 0].min(initial=np.inf)
    time, event, labels = time[at_risk], event[at_risk], labels[at_risk]
    if (n_clusters := len(np.unique(labels))) < 2:
        return None, 0
    time = grouped(time, event, max(_TEST_CELLS // n_clusters**2, _FEWEST_TIMES))
    try:
        return max(float(survdiff(time, event, labels)[0]), 0.0), n_clusters - 1
    except np.linalg.LinAlgError:  # all who were at risk had the event at once
        return None, 0


def _permutation_form(time: np.ndarray, event: np.ndarray, labels: np.ndarray) -> float:
    """The log-rank statistic with the variance that shuffling the labels gives (Peto and Peto).

    A sample's score is its event less the cumulative hazard at its time. The statistic is N - 1
    times the share of the scores' variance that lies between the clusters.
    """
    _, places, counts = np.unique(time, return_inverse=True, return_counts=True)
    at_risk = counts[::-1].cumsum()[::-1]
    scores = event - (np.bincount(places, event) / at_risk).cumsum()[places]
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    between = (np.bincount(codes, scores) ** 2 / sizes).sum()
    return float((len(time) - 1) * between / (scores**2).sum())


def _round_times(last: float) -> list[float]:
    """Up to seven, evenly spaced from 0."""
    if last <= 0:
        return [0.0]
    unit = 10 ** np.floor(np.log10(last / 7))
    step = next(unit * m for m in (1, 2, 2.5, 5, 10, 20) if last < 7 * unit * m)
    return [float(f"{i * step:.6g}") for i in range(int(last / step + 1e-9) + 1)]
