"""A small panel of one view's features that gives the clusters, and how often it does so.

The classifier is the panel's own. The full model has seen every training sample, so none of them
could be held out from it.
"""

import numpy as np
from scipy import stats
from sklearn.covariance import ledoit_wolf_shrinkage

from icer_core.data.parts import quoted
from icer_core.errors import InputError
from icer_core.evidence.features.adjusting import FEWEST_VALUES
from icer_core.evidence.features.contrasts import against_the_rest, compare, in_turns
from icer_core.evidence.features.panel import apply_rule, with_gaps
from icer_core.evidence.features.values import ViewValues, dense, logs
from icer_core.preparation.prepared import Prepared
from icer_core.reports.features import PANEL_SIZE, PanelRule, PanelSize, Signature, check_signature

_FOLDS = 5
_FEWEST_MEMBERS = FEWEST_VALUES + 1  # so that enough are left when a fold is held out
_MOST_SAMPLES, _MOST_OF_ANY_CLUSTER = 10_000, 100
_SIZES = (1, 2, 3, 5, 10, 15, 20, 30, 50, 100, 200)
_CANDIDATES = 200
_LEVEL_VARIANCE = 1e4  # times the features' own, which leaves a sample's level no say
_Z_95 = float(stats.norm.isf(0.025))


def find_signature(
    prepared: Prepared, labels: np.ndarray, view: str, n_features: int = PANEL_SIZE, seed: int = 0
) -> Signature:
    """The figures come from panels that were chosen and fitted without the held-out samples."""
    check_signature(prepared.dataset.view_names, view, n_features)
    v = prepared.dataset.view_names.index(view)
    values = ViewValues(prepared, v)
    folds = _deal(prepared.sample_order(np.array([v])), labels, seed)
    sizes = np.bincount(labels[values.samples] + 1, minlength=labels.max() + 2)[1:]
    clusters = np.flatnonzero(sizes >= _FEWEST_MEMBERS)
    if len(clusters) < 2:
        raise InputError(
            f"A signature needs two clusters with at least {_FEWEST_MEMBERS} samples that have the "
            f"view {view!r:.80}. Choose a view that more samples have."
        )
    to_learn = np.where((folds >= 0) & np.isin(labels, clusters), labels, -1)
    whole = _Discriminant(values, to_learn, clusters, n_features)
    tried = [*(size for size in _SIZES if size < len(whole.panel)), len(whole.panel)]

    places = np.flatnonzero(folds[values.samples] >= 0)
    truth, fold_of = labels[values.samples[places]], folds[values.samples[places]]
    right = np.zeros((len(tried), len(places)), bool)
    for fold in np.unique(fold_of):
        learnt = _Discriminant(values, np.where(folds == fold, -1, to_learn), clusters, n_features)
        held_out = fold_of == fold
        measured = _measured(values, places[held_out], learnt.panel)
        for i, size in enumerate(tried):
            found, _ = apply_rule(learnt.rule(size), measured[:, :size])
            right[i, held_out] = found == truth[held_out]

    figures = [_figures(size, own, truth, sizes) for size, own in zip(tried, right, strict=True)]
    rule = whole.rule(len(whole.panel))
    return {
        "view": view,
        "features": [values.features[j] for j in whole.panel],
        "accuracy": figures[-1]["accuracy"],
        "baseline": float(sizes.max() / sizes.sum()),
        "n_samples": len(places),
        "sizes": figures,
        "classifier": _in_words(rule),
        "rule": rule,
        "notes": _notes(values, sizes, len(whole.panel), n_features),
    }


class _Discriminant:
    """Fisher's linear discriminant, on a ``panel`` that grows by the most useful feature.

    The covariance within clusters is shrunk toward its diagonal, as by Ledoit and Wolf.
    """

    def __init__(
        self, view: ViewValues, labels: np.ndarray, clusters: np.ndarray, n_features: int
    ) -> None:
        self.view, self.clusters, recipe = view, clusters, view.preparation.recipe
        self.candidates = _candidates(view, labels, clusters, max(_CANDIDATES, 2 * n_features))
        places = np.flatnonzero(labels[view.samples] >= 0)
        groups = np.searchsorted(clusters, labels[view.samples[places]])
        # A panel cannot tell a sample's depth as the whole view does, so its rule is made blind to
        # the level. Among mostly zeros depth is no shift of the logs, and the rule learns it.
        self.ignores_level = recipe["depth"] != "none" and not view.preparation.stays_sparse
        if self.ignores_level or view.floor is not None:
            values = view.columns(places, self.candidates).astype(np.float64)
        else:
            values = logs(_measured(view, places, self.candidates), view.log_unit)
        self.typical = np.nansum(values, axis=0) / np.maximum((values == values).sum(axis=0), 1)
        values = np.nan_to_num(values - self.typical)
        self.shares = np.bincount(groups) / len(groups)
        self.centres = np.array([values[groups == g].mean(axis=0) for g in range(len(clusters))])
        self.within = _shrunk_covariance(values - self.centres[groups], values.var(axis=0))
        if self.ignores_level:
            self.within += _LEVEL_VARIANCE * np.median(self.within.diagonal())
        self.chosen = self._choose(min(n_features, len(self.candidates)))
        self.panel = self.candidates[self.chosen]

    def rule(self, size: int) -> PanelRule:
        """For the panel's first features."""
        chosen, view = self.chosen[:size], self.view
        centres, typical = self.centres[:, chosen], self.typical[chosen]
        weights = np.linalg.solve(self.within[np.ix_(chosen, chosen)], centres.T).T
        intercepts = np.log(self.shares) - (weights * (centres / 2 + typical)).sum(axis=1)
        fill = typical if view.floor is None else logs(view.floor[self.panel[:size]], view.log_unit)
        return {
            "gap_marks": view.preparation.units.marks.tolist(),
            "log_unit": view.log_unit,
            "ignores_level": self.ignores_level,
            "typical": typical.tolist(),
            "fill": fill.tolist(),
            "clusters": self.clusters.tolist(),
            "intercepts": intercepts.tolist(),
            "weights": weights.tolist(),
        }

    def _choose(self, n_features: int) -> list[int]:
        """Each step adds most to Pillai's trace, in which every cluster counts alike."""
        between = (self.centres - self.centres.mean(axis=0)) / np.sqrt(len(self.centres))
        total, chosen = self.within + between.T @ between, list[int]()
        for _ in range(n_features):
            gains = (between**2).sum(axis=0) / np.maximum(total.diagonal(), 1e-300)
            gains[chosen] = -1
            chosen.append(j := int(gains.argmax()))
            slopes = total[j] / total[j, j]  # what is left of the others, given this one
            between = between - np.outer(between[:, j], slopes)
            total = total - np.outer(total[:, j], slopes)
        return chosen


def _candidates(
    view: ViewValues, labels: np.ndarray, clusters: np.ndarray, most: int
) -> np.ndarray:
    """Each cluster's best features in turn, within batches.

    The batches stay in the variances, since the rule gets values that still hold them.
    """
    turns, usable = np.full(view.n_features, np.inf), np.zeros(view.n_features, bool)
    for some in in_turns(clusters, view):
        found = compare(view, labels, against_the_rest(some, labels.max() + 1), with_offsets=False)
        ranks = stats.rankdata(-abs(found.effect_sizes()), axis=1)
        turns = np.minimum(turns, ranks.min(axis=0))
        usable |= found.enough.any(axis=0) & found.varies.any(axis=0)
    if not usable.any():
        raise InputError(f"No feature of the view {view.name!r:.80} varies in enough samples.")
    order = np.argsort(turns, kind="stable")
    return order[usable[order]][:most]


def _shrunk_covariance(residuals: np.ndarray, overall: np.ndarray) -> np.ndarray:
    """A feature that is constant within clusters gets a hundredth of its ``overall`` variance."""
    spread = np.sqrt(np.maximum(residuals.var(axis=0), overall / 100))
    spread[spread == 0] = 1
    scores = residuals / spread
    # Choosing features seeks out chance correlations, the more so the more there are per sample.
    least = scores.shape[1] / (scores.shape[1] + 2 * len(scores))
    shrinkage = max(ledoit_wolf_shrinkage(scores, assume_centered=True), least)
    correlations = (1 - shrinkage) * scores.T @ scores / len(scores)
    np.fill_diagonal(correlations, 1)
    return correlations * np.outer(spread, spread)


def _deal(order: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """(N,): each sample's fold, or -1. Each cluster is spread evenly, and a huge one is thinned."""
    rows = np.random.default_rng(seed).permutation(order[labels[order] >= 0])
    clusters, folds = np.unique(labels[rows]), np.full(len(labels), -1)
    if not len(rows):
        return folds
    most = max(_MOST_SAMPLES // len(clusters), _MOST_OF_ANY_CLUSTER)
    rows = np.concatenate([rows[labels[rows] == k][:most] for k in clusters])
    folds[rows] = np.arange(len(rows)) % _FOLDS
    return folds


def _measured(view: ViewValues, places: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if isinstance(view.rows, np.ndarray):
        values = view.rows[np.ix_(places, columns)]
    else:
        values = dense(view.rows[:, columns][places])
    return with_gaps(values, view.preparation.units.marks)


def _figures(size: int, right: np.ndarray, truth: np.ndarray, sizes: np.ndarray) -> PanelSize:
    """The samples of a cluster that was thinned stand for all of its ``sizes``."""
    drawn = np.bincount(truth)
    weights = sizes[truth] / drawn[truth]
    accuracy, n = np.average(right, weights=weights), weights.sum() ** 2 / (weights**2).sum()
    half = _Z_95 * np.sqrt(accuracy * (1 - accuracy) / n + (_Z_95 / (2 * n)) ** 2)
    low, high = (accuracy + _Z_95**2 / (2 * n) + np.array([-half, half])) / (1 + _Z_95**2 / n)
    return {
        "n_features": size,
        "accuracy": float(accuracy),
        "low": float(np.clip(low, 0, accuracy)),
        "high": float(np.clip(high, accuracy, 1)),
        "balanced_accuracy": float(np.average(right, weights=1 / drawn[truth])),
    }


def _in_words(rule: PanelRule) -> str:
    values = "values" if rule["log_unit"] is None else "logs"
    level = ", less each sample's own level" if rule["ignores_level"] else ""
    return (
        f"A linear discriminant on the panel's {values}{level}, which predict applies when it is "
        f"given this signature. The figures are from {_FOLDS}-fold cross-validation, with the "
        "features chosen anew in each fold. Samples that helped to form the clusters are easier "
        "than new ones, most of all in a small cohort."
    )


def _notes(view: ViewValues, sizes: np.ndarray, n_found: int, n_asked: int) -> list[str]:
    notes = []
    if n_found < n_asked:
        notes.append(f"The view has only {n_found} feature(s) that vary in enough samples.")
    if small := np.flatnonzero(sizes < _FEWEST_MEMBERS).tolist():
        notes.append(
            f"The panel never gives cluster(s) {quoted(small, 8)}, where fewer than "
            f"{_FEWEST_MEMBERS} samples have this view. Any that do count as wrong."
        )
    if view.design is not None:
        notes.append(
            "The features were chosen within batches, but the classifier takes values as they were "
            "measured. Its figures are for these batches, and a new one may do worse."
        )
    return notes
