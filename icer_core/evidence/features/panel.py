"""A signature's classifier applied to samples. It needs only the panel's values, and no model."""

from collections.abc import Iterable

import numpy as np
from scipy import special

from icer_core.data.dataset import Dataset
from icer_core.data.gap_codes import GAP_CODES
from icer_core.data.parts import quoted
from icer_core.errors import InputError, warn_each
from icer_core.evidence.features.values import dense, logs
from icer_core.preparation.marks import is_among
from icer_core.reports.features import PanelRule, Signature

_NEWTON_STEPS, _LONGEST = 20, 2.0  # which together reach a factor of 10^15


def label_by_signature(signature: Signature, dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The labels and their probabilities: -1 and 0 for a sample with no value in the panel."""
    v, values = _panel_in(signature, dataset)
    warn_each(
        f"The panel holds {code:g} in {count:,} of its cells, which the signature takes as gaps."
        for code in signature["rule"]["gap_marks"]
        if code in GAP_CODES and (count := np.count_nonzero(values == code))
    )
    labels, confidence = np.full(dataset.n_samples, -1), np.zeros(dataset.n_samples)
    seen = dataset.mask[:, v]
    labels[seen], confidence[seen] = apply_rule(signature["rule"], values)
    return labels, confidence


def apply_rule(rule: PanelRule, measured: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``measured`` has a column for each feature of the panel."""
    values = with_gaps(measured, rule["gap_marks"])
    seen = ~np.isnan(values)
    if rule["ignores_level"]:
        values = _at_typical_level(values, np.array(rule["typical"]), rule["log_unit"])
    values = logs(values, rule["log_unit"])
    scores = np.where(seen, values, rule["fill"]) @ np.transpose(rule["weights"])
    probabilities = special.softmax(scores + rule["intercepts"], axis=1)
    labels, any_seen = np.array(rule["clusters"])[probabilities.argmax(axis=1)], seen.any(axis=1)
    return np.where(any_seen, labels, -1), np.where(any_seen, probabilities.max(axis=1), 0)


def with_gaps(measured: np.ndarray, marks: Iterable[float]) -> np.ndarray:
    """A float64 copy, with NaN for every gap."""
    values = measured.astype(np.float64)
    values[is_among(measured, marks)] = np.nan
    return values


def _at_typical_level(values: np.ndarray, typical: np.ndarray, unit: float | None) -> np.ndarray:
    """Each row shifted, or with a ``unit`` scaled, until it is as high as ``typical`` on average.

    The mean of the logs is convex in the log of the factor, so Newton's steps find it.
    """
    if unit is None:
        n_seen = np.maximum((~np.isnan(values)).sum(axis=1, keepdims=True), 1)
        return values - np.nansum(values - typical, axis=1, keepdims=True) / n_seen
    values = np.maximum(values, 0)
    for _ in range(_NEWTON_STEPS):
        excess = np.nansum(logs(values, unit) - typical, axis=1, keepdims=True)
        slope = np.nansum(values / (values + unit), axis=1, keepdims=True)
        values = values * np.exp(np.clip(-excess / np.maximum(slope, 1e-12), -_LONGEST, _LONGEST))
    return values


def _panel_in(signature: Signature, dataset: Dataset) -> tuple[int, np.ndarray]:
    """The view of the signature's name, or else the one with most of its features, and those."""
    features, views = signature["features"], range(len(dataset.view_names))
    places = [_places(dataset, v, features) for v in views]
    v = max(views, key=lambda v: len(places[v]))
    if signature["view"] in dataset.view_names:
        v = dataset.view_names.index(signature["view"])
    elif sum(len(own) == len(features) for own in places) > 1:
        raise InputError(
            f"Several views have the signature's features, and none is named "
            f"{signature['view']!r:.80}. Give only that view."
        )
    # A level that none of these samples has is a column of zeros.
    levels = tuple(f"{column}=" for column in dataset.levels.get(dataset.view_names[v], {}))
    if lacking := [f for f in features if f not in places[v] and not f.startswith(levels)]:
        raise InputError(
            f"The view {dataset.view_names[v]!r:.80} lacks {len(lacking)} of the signature's "
            f"{len(features)} features: {quoted(lacking, 8)}. Its classifier needs them all. "
            "Without a signature, predict goes by whichever features there are."
        )
    values = np.zeros((dataset.observed[v].shape[0], len(features)), np.float32)
    present = [j for j, feature in enumerate(features) if feature in places[v]]
    values[:, present] = dense(dataset.observed[v][:, [places[v][features[j]] for j in present]])
    return v, values


def _places(dataset: Dataset, v: int, features: list[str]) -> dict[str, int]:
    """Features without names go by their numbers in the whole view."""
    names = dataset.feature_names and dataset.feature_names[v]
    names = names or [str(j) for j in range(dataset.observed[v].shape[1])]
    wanted = set(features)
    return {name: j for j, name in enumerate(names) if name in wanted}
