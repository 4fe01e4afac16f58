"""How the clusters relate to what else is known about the samples, such as their batch."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from scipy import stats

from icer_core.data.dataset import Annotation, Dataset
from icer_core.data.groups import corrected_for
from icer_core.data.parts import quoted
from icer_core.data.survival_columns import outcome_names
from icer_core.evidence.associations.concentration import in_levels, in_ranges
from icer_core.evidence.associations.independence import (
    NO_TEST,
    chi_squared,
    fisher,
    has_small_counts,
    of_ranks,
)
from icer_core.evidence.colouring import FEWEST_ALIKE
from icer_core.evidence.survival.hints import likely_columns, likely_pair
from icer_core.evidence.verdict import is_followed
from icer_core.reports.annotations import Association

_MOST_CODES, _BARS = 12, 5
_FEW_LEVELS, _MOST_LEVELS, _MOST_CELLS = 20, 500, 10_000
_DATE = re.compile(r"\d{4}-\d\d-\d\d")  # in this form, dates sort as text
# How often chance may mark a cluster: for one annotation, and for all of them together.
_ALPHA, _ALPHA_OF_ALL = 0.01, 0.05
_MOST_NAMED = 3  # clusters in one warning


def associate(
    annotations: Mapping[str, Annotation], labels: np.ndarray, censored: Collection[str] = ()
) -> list[Association]:
    """The most evidence first. A constant scores 0, and so does a name unique to each sample.

    These tests ignore censoring, so the fit's own survival time and event are left out, which are
    named as ``censored``.
    """
    alpha = _alpha(annotations)
    found = [
        _one(name, x, labels, alpha) for name, x in annotations.items() if name not in censored
    ]
    return sorted(found, key=lambda a: (a["p_value"], -a["strength"]))


def for_bars(
    annotations: Mapping[str, Annotation], associations: list[Association], corrected: Sequence[str]
) -> dict[str, Annotation]:
    """Those that a heat map shows unasked: the first, and those that were corrected for."""
    varied = [a for a in associations if a["kind"] == "numeric" or len(a["by_cluster"]) > 1]
    names = [*(a["annotation"] for a in varied[:_BARS]), *corrected]
    return {name: annotations[name] for name in names if name in annotations}


def about_batch_clusters(dataset: Dataset, labels: np.ndarray) -> list[str]:
    """Warnings on clusters that follow what was corrected for, or the stacked files."""
    messages = []
    for name in _batch_and_files(dataset):
        association = _one(name, dataset.annotations[name], labels, _alpha(dataset.annotations))
        is_files = name == dataset.read_with.get("stacked_as")
        if name in dataset.covariates_from:
            subject = f"the covariate {name!r:.80}"
            advice = (
                "Only its effect within groups of like samples is removed, so either it differs "
                "between kinds of sample or its effect is no straight line. Check whether the "
                "markers are what you expect of your samples."
            )
        elif name in corrected_for(dataset):
            subject = f"the {'files' if is_files else 'batch'} {name!r:.80}"
            advice = (
                "Its effect has been removed, so either the batches hold different kinds of sample "
                "or some of the effect is left. Check whether the markers are what you expect of "
                "your samples."
            )
        else:
            subject = f"the files, in the annotation {name!r:.80}"
            advice = (
                f"If the difference between the files is technical, batch_from={name} removes it. "
                "If they hold different conditions, such as tumour and normal, this is expected."
            )
        if finding := _finding(association, subject):
            messages.append(f"{finding} {advice}")
    return messages


def about_associations(
    associations: list[Association], dataset: Dataset, known_from: str | None = None
) -> list[str]:
    """Warnings on the annotations that ``about_batch_clusters`` leaves."""
    times, events = likely_columns(dataset.annotations)
    skipped, messages = {*_batch_and_files(dataset), known_from}, []
    for association in associations:
        name = association["annotation"]
        finding = _finding(association, f"the annotation {name!r:.80}")
        if not finding or name in skipped:
            continue
        if name in (*times, *events):
            advice = "If it is an outcome, test it as survival, since this test ignores censoring."
        elif association["kind"] == "numeric":
            advice = (
                "If it is technical, such as a storage time, fit again with it as covariates_from."
            )
        else:
            advice = (
                "If it is technical, such as a batch or a site, fit again with it as batch_from."
            )
        messages.append(f"{finding} {advice}")
    return messages


def about_survival_columns(annotations: Mapping[str, Annotation], remedy: str) -> list[str]:
    """``remedy`` has a place for the ``time`` and the ``event``."""
    if (pair := likely_pair(annotations)) is None:
        return []
    return [
        f"The annotations {quoted(outcome_names(pair))} look like survival times and "
        "events. Their associations take them as plain values, which ignores censoring. "
        + remedy.format_map(pair)
    ]


def _batch_and_files(dataset: Dataset) -> list[str]:
    names = dict.fromkeys([*corrected_for(dataset), dataset.read_with.get("stacked_as")])
    return [name for name in names if name and name in dataset.annotations]


def _finding(association: Association, subject: str) -> str | None:
    """What there is to warn of: all the clusters, or else single ones."""
    if is_followed(association):
        return f"The clusters follow {subject} (strength {association['strength']:.2f} of 1)."
    if not (concentrated := association["concentrated"]):
        return None
    parts = [
        f"{found['fraction']:.0%} of cluster {found['cluster']} has "
        f"{' or '.join(f'{level!r:.60}' for level in found['levels'])}, against "
        f"{found['others_fraction']:.0%} of the other samples"
        for found in concentrated[:_MOST_NAMED]
    ]
    if len(concentrated) > _MOST_NAMED:
        parts.append(f"and so on for {len(concentrated) - _MOST_NAMED} more")
    start = "One cluster follows" if len(concentrated) == 1 else "Some clusters follow"
    return f"{start} {subject}: {'; '.join(parts)}."


def _alpha(annotations: Mapping[str, Annotation]) -> float:
    return min(_ALPHA, _ALPHA_OF_ALL / max(len(annotations), 1))


def _one(name: str, values: Annotation, labels: np.ndarray, alpha: float) -> Association:
    n_clusters = labels.max() + 1
    if isinstance(values, np.ndarray):
        known = np.isfinite(values) & (labels >= 0)
        found = _of_numbers(name, values[known], labels[known], n_clusters, alpha)
    else:
        known = np.array([value is not None for value in values]) & (labels >= 0)
        found = _of_texts(name, np.array(values, object)[known], labels[known], n_clusters, alpha)
    found["n_missing"] = np.bincount(labels[~known & (labels >= 0)], minlength=n_clusters).tolist()
    return found


def _of_texts(
    name: str, texts: np.ndarray, labels: np.ndarray, n_clusters: int, alpha: float
) -> Association:
    levels, codes = np.unique(texts, return_inverse=True)
    groupings = [(levels.tolist(), codes)]
    if len(levels) > _MOST_CODES and all(map(_DATE.match, levels)):
        groupings.append(_periods(levels, codes))
    found = [_categorical(name, *g, labels, n_clusters, alpha) for g in groupings]
    return max(found, key=lambda association: (_concern(association), association["strength"]))


def _of_numbers(
    name: str, numbers: np.ndarray, labels: np.ndarray, n_clusters: int, alpha: float
) -> Association:
    """A few whole numbers are mostly codes, such as a batch's, whose order means nothing.

    Many are taken as codes only if that shows what their order hides, as with 30 numbered plates.
    """
    if (numbers % 1).any():
        return _numeric(name, numbers, labels, n_clusters, alpha)
    levels, codes = np.unique(numbers, return_inverse=True)
    names = [f"{x:.0f}" for x in levels]
    if len(levels) <= _MOST_CODES:
        return _categorical(name, names, codes, labels, n_clusters, alpha)
    found = [_numeric(name, numbers, labels, n_clusters, alpha)]
    if len(levels) <= min(_MOST_LEVELS, len(numbers) / FEWEST_ALIKE):
        found.append(_categorical(name, names, codes, labels, n_clusters, alpha))
    return max(found, key=_concern)


def _concern(association: Association) -> int:
    """2 if the clusters follow it, 1 if single ones do, and else 0."""
    return 2 if is_followed(association) else int(bool(association["concentrated"]))


def _periods(dates: np.ndarray, codes: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The sorted ``dates`` in a few runs, so that a drift shows even if each sample has its own."""
    runs = np.array_split(dates, _MOST_CODES)
    run_of_date = np.repeat(np.arange(len(runs)), [len(run) for run in runs])
    return [f"{run[0]} to {run[-1]}" for run in runs], run_of_date[codes]


def _categorical(
    name: str,
    levels: list[str],
    codes: np.ndarray,
    labels: np.ndarray,
    n_clusters: int,
    alpha: float,
) -> Association:
    """Cramér's V with Bergsma's correction, which takes off what chance would give."""
    n, totals, sizes = len(codes), np.bincount(codes), np.bincount(labels, minlength=n_clusters)
    cells, counts = np.unique(codes * n_clusters + labels, return_counts=True)
    cell_levels, cell_clusters = np.divmod(cells, n_clusters)
    free = np.array([np.count_nonzero(sizes), len(levels)]) - 1
    strength, test = 0.0, NO_TEST
    if free.min() > 0 and len(levels) < n:
        phi = (counts**2 / totals[cell_levels] / sizes[cell_clusters]).sum() - 1
        most = max((free - free**2 / (n - 1)).min(), 1e-9)
        strength = float(np.sqrt(np.clip((phi - free.prod() / (n - 1)) / most, 0, 1)))
        small = has_small_counts(totals, sizes[sizes > 0])
        test = fisher(codes, labels) if small else chi_squared(n * phi, free.prod())
    return {
        "annotation": name,
        "kind": "categorical",
        "strength": strength,
        "p_value": test.p_value,
        "n_samples": n,
        "by_cluster": _counts(levels, codes, labels, n_clusters),
        "concentrated": in_levels(levels, codes, labels, alpha),
        "test": test.name,
        "n_missing": None,
        "quartiles": None,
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


def _numeric(
    name: str, values: np.ndarray, labels: np.ndarray, n_clusters: int, alpha: float
) -> Association:
    """The root of the share of the ranks' variance that the clusters explain, less chance."""
    n, sizes = len(values), np.bincount(labels, minlength=n_clusters)
    ranks, free = stats.rankdata(values), np.count_nonzero(sizes) - 1
    strength, test = 0.0, NO_TEST
    if 0 < free < n - 1 and ranks.var() > 0:
        sums = np.bincount(labels, ranks - ranks.mean(), n_clusters)
        kruskal = (sums**2 / np.maximum(sizes, 1)).sum() / ranks.var(ddof=1)
        strength = float(np.sqrt(np.clip((kruskal - free) / (n - 1 - free), 0, 1)))
        test = of_ranks(kruskal, ranks, sizes[sizes > 0])
    by_cluster = [values[labels == k] for k in range(n_clusters)]
    medians = [float(np.median(x)) if len(x) else None for x in by_cluster]
    return {
        "annotation": name,
        "kind": "numeric",
        "strength": strength,
        "p_value": test.p_value,
        "n_samples": n,
        "by_cluster": {"median": medians},
        "concentrated": in_ranges(values, labels, alpha),
        "test": test.name,
        "n_missing": None,
        "quartiles": [
            np.quantile(x, [0.25, 0.75]).tolist() if len(x) else None for x in by_cluster
        ],
    }
