"""Whether the clusters differ in survival: Kaplan-Meier curves and the log-rank test."""

import numpy as np
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

from icer_core.answers.hazards import Z_95, estimate_hazards, grouped
from icer_core.data.dataset import Dataset
from icer_core.data.parts import quoted
from icer_core.data.survival_columns import FollowUp, read_follow_up
from icer_core.errors import InputError
from icer_core.reports import Survival, SurvivalColumns, SurvivalCurve

_STEPS, _FEWEST_STEPS, _MOST_STEPS = 10_000, 10, 1000
_TEST_CELLS, _FEWEST_TIMES = 50_000_000, 200
_FEW_EVENTS = 5


def survival_in(
    dataset: Dataset, columns: SurvivalColumns, labels: np.ndarray, reference: int | None = None
) -> Survival:
    """By the annotations of the data set that was fitted."""
    found = compare_survival(read_follow_up(dataset.annotations, columns), labels, reference)
    for view, features in zip(dataset.view_names, dataset.feature_names or (), strict=False):
        if shared := sorted({columns["time"], columns["event"]}.intersection(features or ())):
            found["notes"].append(
                f"View {view!r:.60} holds {quoted(shared)} too. If the clusters were made from the "
                "outcome, the test proves nothing."
            )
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
    curves = [_curve(k, time[own == k], event[own == k], ticks, steps) for k in clusters]
    statistic, free = _log_rank(time, event, own)
    hazards = estimate_hazards(follow_up, labels, rows, reference)

    notes = []
    if lacking := int((labels >= 0).sum()) - len(rows):
        notes.append(f"{lacking:,} sample(s) lack a time or an event, and are left out.")
    if unlabelled := int((labels < 0).sum()):
        notes.append(f"{unlabelled:,} sample(s) have no cluster, and are left out.")
    if not event.any():
        notes.append("No sample had the event, so there is nothing to compare.")
    elif statistic is None:
        notes.append("There is no test, since no event tells two clusters apart.")
    elif few := [curve["cluster"] for curve in curves if curve["n_events"] < _FEW_EVENTS]:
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
    cluster: int, time: np.ndarray, event: np.ndarray, ticks: list[float], steps: int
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


def _round_times(last: float) -> list[float]:
    """Up to seven, evenly spaced from 0."""
    if last <= 0:
        return [0.0]
    unit = 10 ** np.floor(np.log10(last / 7))
    step = next(unit * m for m in (1, 2, 2.5, 5, 10, 20) if last < 7 * unit * m)
    return [float(f"{i * step:.6g}") for i in range(int(last / step + 1e-9) + 1)]
