"""How the clusters relate to what else is known about the samples, such as their batch."""

import re
from collections.abc import Collection, Mapping

import numpy as np
from scipy import stats

from icer_core.answers.colouring import FEWEST_ALIKE
from icer_core.answers.verdict import is_followed
from icer_core.data.dataset import Annotation
from icer_core.data.parts import quoted
from icer_core.data.survival_columns import likely_columns, likely_pair
from icer_core.reports import Association

_MOST_CODES, _BARS = 12, 5
_FEW_LEVELS, _MOST_LEVELS, _MOST_CELLS = 20, 500, 10_000
_DATE = re.compile(r"\d{4}-\d\d-\d\d")  # in this form, dates sort as text


def associate(
    annotations: Mapping[str, Annotation], labels: np.ndarray, censored: Collection[str] = ()
) -> list[Association]:
    """The strongest first. A constant scores 0, and so does a name unique to each sample.

    These tests ignore censoring, so survival times and events are left out: those that are named
    as ``censored``, and those that look it.
    """
    times, events = likely_columns(annotations)
    skipped = {*times, *events, *censored}
    found = [_one(name, x, labels) for name, x in annotations.items() if name not in skipped]
    return sorted(found, key=lambda association: -association["strength"])


def for_bars(
    annotations: Mapping[str, Annotation], associations: list[Association], batch_from: str | None
) -> dict[str, Annotation]:
    """Those that a heat map shows unasked: the strongest, and the batch."""
    varied = [a for a in associations if a["kind"] == "numeric" or len(a["by_cluster"]) > 1]
    names = [*(a["annotation"] for a in varied[:_BARS]), batch_from]
    return {name: annotations[name] for name in names if name and name in annotations}


def about_associations(
    associations: list[Association], batch_from: str | None = None, known_from: str | None = None
) -> list[str]:
    technical = "If it is technical, such as a batch or a site, fit again with it as batch_from."
    corrected = (
        "Its effect has been removed, so either the batches hold different kinds of sample or some "
        "of the effect is left. Check whether the markers are what you expect of your samples."
    )
    return [
        f"The clusters follow the annotation {a['annotation']!r} (strength {a['strength']:.2f} of "
        f"1). {corrected if a['annotation'] == batch_from else technical}"
        for a in associations
        if is_followed(a) and a["annotation"] != known_from
    ]


def about_survival_columns(annotations: Mapping[str, Annotation], remedy: str) -> list[str]:
    """``remedy`` has a place for the ``time`` and the ``event``."""
    if (pair := likely_pair(annotations)) is None:
        return []
    times, events = likely_columns(annotations)
    return [
        f"The annotations {quoted(times + events, 8)} look like survival times and events, so they "
        f"are not tested as plain values, which would ignore censoring. {remedy.format_map(pair)}"
    ]


def _one(name: str, values: Annotation, labels: np.ndarray) -> Association:
    n_clusters = labels.max() + 1
    if isinstance(values, np.ndarray):
        known = np.isfinite(values) & (labels >= 0)
        numbers = values[known]
        # A few whole numbers are mostly codes, such as a batch's, whose order means nothing.
        if (numbers % 1).any() or len(np.unique(numbers)) > _MOST_CODES:
            return _numeric(name, numbers, labels[known], n_clusters)
        levels, codes = np.unique(numbers, return_inverse=True)
        return _categorical(name, [f"{x:.0f}" for x in levels], codes, labels[known], n_clusters)
    known = np.array([value is not None for value in values]) & (labels >= 0)
    levels, codes = np.unique(np.array(values, object)[known], return_inverse=True)
    groupings = [(levels.tolist(), codes)]
    if len(levels) > _MOST_CODES and all(map(_DATE.match, levels)):
        groupings.append(_periods(levels, codes))
    found = (_categorical(name, *grouping, labels[known], n_clusters) for grouping in groupings)
    return max(found, key=lambda association: association["strength"])


def _periods(dates: np.ndarray, codes: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The sorted ``dates`` in a few runs, so that a drift shows even if each sample has its own."""
    runs = np.array_split(dates, _MOST_CODES)
    run_of_date = np.repeat(np.arange(len(runs)), [len(run) for run in runs])
    return [f"{run[0]} to {run[-1]}" for run in runs], run_of_date[codes]


def _categorical(
    name: str, levels: list[str], codes: np.ndarray, labels: np.ndarray, n_clusters: int
) -> Association:
    """Cramér's V with Bergsma's correction, which takes off what chance would give."""
    n, totals, sizes = len(codes), np.bincount(codes), np.bincount(labels, minlength=n_clusters)
    cells, counts = np.unique(codes * n_clusters + labels, return_counts=True)
    cell_levels, cell_clusters = np.divmod(cells, n_clusters)
    free = np.array([np.count_nonzero(sizes), len(levels)]) - 1
    strength, p_value = 0.0, 1.0
    if free.min() > 0 and len(levels) < n:
        phi = (counts**2 / totals[cell_levels] / sizes[cell_clusters]).sum() - 1
        most = max((free - free**2 / (n - 1)).min(), 1e-9)
        strength = float(np.sqrt(np.clip((phi - free.prod() / (n - 1)) / most, 0, 1)))
        p_value = float(stats.chi2.sf(n * phi, free.prod()))
    return {
        "annotation": name,
        "kind": "categorical",
        "strength": strength,
        "p_value": p_value,
        "n_samples": n,
        "by_cluster": _counts(levels, codes, labels, n_clusters),
    }


def _counts(
    levels: list[str], codes: np.ndarray, labels: np.ndarray, n_clusters: int
) -> dict[str, list[int]]:
    """Among many levels, one that few samples share may be a name, which a report must not hold."""
    totals = np.bincount(codes)
    common = int((totals >= (FEWEST_ALIKE if len(levels) > _FEW_LEVELS else 0)).sum())
    most = min(common, _MOST_LEVELS, max(_MOST_CELLS // n_clusters, _FEW_LEVELS))
    shown = np.sort(np.argsort(-totals, kind="stable")[:most])
    members = {levels[code]: labels[codes == code] for code in shown}
    if rest := len(levels) - most:
        members[f"({rest:,} rarer level{'s' * (rest > 1)})"] = labels[~np.isin(codes, shown)]
    return {level: np.bincount(x, minlength=n_clusters).tolist() for level, x in members.items()}


def _numeric(name: str, values: np.ndarray, labels: np.ndarray, n_clusters: int) -> Association:
    """The root of the share of the ranks' variance that the clusters explain, less chance."""
    n, sizes = len(values), np.bincount(labels, minlength=n_clusters)
    ranks, free = stats.rankdata(values), np.count_nonzero(sizes) - 1
    strength, p_value = 0.0, 1.0
    if 0 < free < n - 1 and ranks.var() > 0:
        sums = np.bincount(labels, ranks - ranks.mean(), n_clusters)
        kruskal = (sums**2 / np.maximum(sizes, 1)).sum() / ranks.var(ddof=1)
        strength = float(np.sqrt(np.clip((kruskal - free) / (n - 1 - free), 0, 1)))
        p_value = float(stats.chi2.sf(kruskal, free))
    medians = [float(np.median(values[labels == k])) if s else None for k, s in enumerate(sizes)]
    return {
        "annotation": name,
        "kind": "numeric",
        "strength": strength,
        "p_value": p_value,
        "n_samples": n,
        "by_cluster": {"median": medians},
    }
