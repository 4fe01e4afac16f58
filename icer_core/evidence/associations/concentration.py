"""Single clusters that come almost wholly from one part of an annotation, such as one batch.

An overall strength misses them: one cluster of six that is all from one batch scores under 0.5.
Each test is exact, so that a small cluster is not marked for what chance does to it.
"""

import math

import numpy as np
from scipy import stats

from icer_core.evidence.colouring import FEWEST_ALIKE
from icer_core.reports.annotations import Concentration

# "Almost wholly": outside the level, the cluster has at most a fifth of the others' fraction.
_OUTSIDE = 0.2
# To lie in one level says little if nearly all samples do.
_COMMONEST_LEVEL = 0.8
# A few levels, or a range, are picked to fit the cluster, so they must be rare among the others.
_MOST_LEVELS, _COMMONEST_PICKED = 3, 0.25
_IN_RANGE = 0.9  # the fraction of a cluster that a range holds, which leaves room for stragglers


def in_levels(
    levels: list[str], codes: np.ndarray, labels: np.ndarray, alpha: float
) -> list[Concentration]:
    """By Fisher's test, with Bonferroni's correction for the clusters and the sets of levels.

    ``codes`` has each sample's place among the ``levels``.
    """
    clusters, totals = np.unique(labels).tolist(), np.bincount(codes)
    found = []
    for cluster in clusters if len(clusters) > 1 else ():
        own, counts = np.unique(codes[labels == cluster], return_counts=True)
        order = np.argsort(-counts, kind="stable")
        order = order[counts[order] >= FEWEST_ALIKE]  # a rarer level may be a patient's name
        for number in range(1, min(_MOST_LEVELS, len(order)) + 1):
            picked = order[:number]
            table = counts[picked].sum(), counts.sum(), totals[own[picked]].sum(), len(codes)
            fraction, others = _fractions(*table)
            commonest = _COMMONEST_LEVEL if number == 1 else _COMMONEST_PICKED
            if others > commonest or 1 - fraction > _OUTSIDE * (1 - others):
                continue
            p_value = _chance(*table) * len(clusters) * math.comb(len(levels), number)
            if p_value < alpha:
                names = [levels[code] for code in own[picked]]
                found.append(_record(cluster, names, fraction, others, p_value))
            break
    return found


def in_ranges(values: np.ndarray, labels: np.ndarray, alpha: float) -> list[Concentration]:
    """The clusters that lie at one end of a number's range, such as the longest storage times.

    The range ends at one of the cluster's own order statistics, whose law is hypergeometric too.
    It is rounded outward to about a tenth of the spread, so that it is no single sample's value.
    """
    clusters, found = np.unique(labels).tolist(), []
    if len(clusters) < 2 or not (spread := stats.iqr(values) or np.ptp(values)):
        return []
    step = 10.0 ** np.floor(np.log10(spread / 10))
    for sign, side in ((1, "or more"), (-1, "or less")):
        signed = sign * values
        for cluster in clusters:
            own = np.sort(signed[labels == cluster])
            held = math.ceil(_IN_RANGE * len(own))
            end = min(own[-held], np.floor(own[-held] / step) * step)
            total = (signed >= end).sum()
            fraction, others = _fractions((own >= end).sum(), len(own), total, len(values))
            if others > _COMMONEST_PICKED or len(own) < FEWEST_ALIKE:
                continue
            p_value = _chance(held, len(own), total, len(values)) * 2 * len(clusters)
            if p_value < alpha:
                names = [f"{sign * end:z.12g} {side}"]
                found.append(_record(cluster, names, fraction, others, p_value))
    return sorted(found, key=lambda record: record["cluster"])


def _fractions(inside: int, size: int, total: int, n_samples: int) -> tuple[float, float]:
    """Of a cluster's ``size`` samples, ``inside`` are in a part that holds ``total`` in all."""
    return float(inside / size), float((total - inside) / (n_samples - size))


def _chance(inside: int, size: int, total: int, n_samples: int) -> float:
    return float(stats.hypergeom.sf(inside - 1, n_samples, total, size))


def _record(
    cluster: int, levels: list[str], fraction: float, others: float, p_value: float
) -> Concentration:
    return {
        "cluster": cluster,
        "levels": levels,
        "fraction": fraction,
        "others_fraction": others,
        "p_value": p_value,
    }
