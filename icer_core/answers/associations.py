"""How the clusters relate to what else is known about the samples, such as their batch."""

import re
from collections.abc import Mapping

import numpy as np
from scipy import stats

from icer_core.answers.verdict import is_followed
from icer_core.data.dataset import Annotation
from icer_core.reports import Association

_MOST_CODES = 12
_MOST_LEVELS_SHOWN = 20
_DATE = re.compile(r"\d{4}-\d\d-\d\d")  # in this form, dates sort as text


def associate(annotations: Mapping[str, Annotation], labels: np.ndarray) -> list[Association]:
    """The strongest first. A constant scores 0, and so does a name unique to each sample."""
    found = [_one(name, values, labels) for name, values in annotations.items()]
    return sorted(found, key=lambda association: -association["strength"])


def about_associations(associations: list[Association]) -> list[str]:
    return [
        f"The clusters follow the annotation {a['annotation']!r} (strength {a['strength']:.2f} of "
        "1). If it is technical, such as a batch or a site, correct the views for it and fit again."
        for a in associations
        if is_followed(a)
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
    shown = np.sort(np.argsort(-totals, kind="stable")[:_MOST_LEVELS_SHOWN])
    table = [np.bincount(labels[codes == code], minlength=n_clusters).tolist() for code in shown]
    return {
        "annotation": name,
        "kind": "categorical",
        "strength": strength,
        "p_value": p_value,
        "n_samples": n,
        "by_cluster": dict(zip((levels[code] for code in shown), table, strict=True)),
    }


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
