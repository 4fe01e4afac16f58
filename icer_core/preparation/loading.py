"""Whether the overall level of a view's samples is depth or loading, or is what they differ in.

Loading moves every feature's log by the same amount, and has nothing to do with the rest of the
sample. Brightness, body size or sensitivity to drugs move some features more than others, go along
with the pattern, or put the samples in groups.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from icer_core.preparation.depth import fit_depth, slopes_on
from icer_core.preparation.kinds import column_deviations, column_means

_ROWS, _FEATURES, _AXES = 300, 1500, 5
_FEWEST_ROWS, _FEWEST_FEATURES = 8, 4
_MANY = 10  # independent features. A spectrum, an outline or a time course has fewer
_NO_LOGS = 1e30  # no logs vary by as much, and the sums of such values overflow
_GROUP_COUNTS = (2, 3, 4)
_CLEAR_BIC = 6  # strong evidence, by Kass and Raftery (1995)


class Level(NamedTuple):
    """The evidence about a view's level.

    Attributes
    ----------
    share : The part of a typical feature's variance that is the level.
    stands_out : Whether it varies by more than the mean of as many independent features would.
    leads : Whether it holds clearly more variance than any axis of the rest.
    unevenness : How much the features' slopes on it differ, beyond chance. Their mean is 1.
    predicted : The part of its variance that the leading axes of the rest predict.
    has_many_features : Whether the rest varies in many independent ways.
    has_distinct_features : Whether features differ more than samples do, as molecules' amounts do.
    makes_the_groups : Whether it parts the samples, and no other grouping cuts across that.
    is_signed : Whether some values are negative, as log ratios are.
    """

    share: float
    stands_out: bool
    leads: bool
    unevenness: float
    predicted: float
    has_many_features: bool
    has_distinct_features: bool
    makes_the_groups: bool
    is_signed: bool

    @property
    def is_loading(self) -> bool:
        """In normalised studies the sum is mostly over 1, and with unequal loading under 0.3."""
        is_even = self.unevenness + self.predicted / 2 < 0.6
        # Over many ratios, the least unevenness is enough for the rest to predict a level.
        is_very_even = self.is_signed and self.has_many_features and self.unevenness < 0.2
        is_unrelated = self.predicted < 0.6 or is_very_even
        signs = self.has_many_features, self.has_distinct_features, is_unrelated
        # In ratios or z-scores, a level among other axes is as likely real, as ploidy is.
        shows = self.stands_out if self.has_distinct_features else self.leads
        return shows and is_even and sum(signs) >= 2 and not self.makes_the_groups


def weigh_level(values: np.ndarray, unit: float) -> Level | None:
    """``values`` are an excerpt with NaN for gaps, and ``unit`` is that of a ``Depth``.

    It is None where they are too few to tell.
    """
    values = values[:_ROWS]
    values = values[:, column_deviations(values) > 0][:, :_FEATURES]
    if len(values) < _FEWEST_ROWS or values.shape[1] < _FEWEST_FEATURES:
        return None
    if not unit and np.median(column_deviations(values)) > _NO_LOGS:
        return None
    depth = fit_depth(values, unit)
    levels = depth.levels(values).astype(np.float64)
    logs, floor = depth.logs(values, levels), np.nanmin(values)
    # The features with gaps are the low ones, so the range of the means needs them.
    means = column_means(logs)[_mostly(values != floor)]
    logs = logs[:, _mostly(values > floor)]
    deviations, spread = column_deviations(logs), float(levels.std())
    if not spread or not (deviation := float(np.median(deviations))):
        return None

    slopes = slopes_on(levels, logs)
    observed = 1.48 * np.median(abs(slopes - np.median(slopes)))  # a robust standard deviation
    by_chance = deviation / spread / len(levels) ** 0.5
    standard = np.nan_to_num((logs - column_means(logs)) / deviations.clip(1e-6 * deviation))
    variances, axes = np.linalg.eigh(standard @ standard.T)
    scores = axes[:, -min(_AXES, logs.shape[1] - 1, len(logs) // 4) :]
    centred = (levels[:, 0] - levels.mean()) / spread
    explained = np.square(centred @ scores).sum() / len(centred)
    predicted = max(1 - (1 - explained) * len(centred) / (len(centred) - scores.shape[1]), 0)
    return Level(
        share=spread**2 / (spread**2 + deviation**2),
        stands_out=spread**2 > 3 * deviation**2 / logs.shape[1],
        leads=spread**2 / deviation**2 * standard.size > 2 * variances[-1],
        unevenness=float(np.sqrt(max(observed**2 - by_chance**2, 0))),
        predicted=float(predicted),
        has_many_features=bool(variances.sum() ** 2 / np.square(variances).sum() >= _MANY),
        has_distinct_features=bool(means.std() >= deviation),
        makes_the_groups=_makes_the_groups(centred, scores),
        is_signed=bool(floor < 0),
    )


def _mostly(holds: np.ndarray) -> np.ndarray:
    """(d,): the features for which it holds in nine samples of ten, or else the better half."""
    shares = holds.mean(axis=0)
    return shares >= min(0.9, np.median(shares))


def load_makes_the_groups(rows: sparse.csr_array) -> bool:
    """For some rows of a sparse view, whose level is the number of entries, as of mutations."""
    held = (abs(rows[:_ROWS]) > 0).astype(np.float64)
    loads = held.sum(axis=1)
    if len(loads) < _FEWEST_ROWS or not loads.std():
        return False
    lengths = np.sqrt(loads.clip(1))
    cosines = (held @ held.T).toarray() / np.outer(lengths, lengths)
    cosines -= cosines.mean(axis=0)
    cosines -= cosines.mean(axis=1, keepdims=True)
    scores = np.linalg.eigh(cosines)[1][:, -min(_AXES, len(loads) // 4) :]
    levels = np.log1p(loads)
    return _makes_the_groups((levels - levels.mean()) / levels.std(), scores)


def _makes_the_groups(levels: np.ndarray, scores: np.ndarray) -> bool:
    """``levels`` are z-scores, and ``scores`` the samples' places along the axes of the rest."""
    return _falls_into_groups(levels) and not _has_other_groups(scores, levels)


def _falls_into_groups(levels: np.ndarray) -> bool:
    """Whether k runs of these z-scores are tighter than those of an even spread, 1 / k**2.

    No distribution with one peak gives much tighter ones. A few far samples make no group.
    """
    levels = np.sort(levels)
    for count in _GROUP_COUNTS:
        centres = np.quantile(levels, (np.arange(count) + 0.5) / count)
        for _ in range(20):  # k-means on a line
            runs = np.split(levels, np.searchsorted(levels, (centres[1:] + centres[:-1]) / 2))
            if min(map(len, runs)) < max(3, len(levels) / 20):
                break
            centres = np.array([run.mean() for run in runs])
        else:
            within = sum(run.var() * len(run) for run in runs) / len(levels)
            if within * count**2 < 1 - count / (2 * len(levels) ** 0.5):
                return True
    return False


def _has_other_groups(scores: np.ndarray, levels: np.ndarray) -> bool:
    """Whether the rest has groups that each span the levels, as classes span two runs' depths."""
    from sklearn.mixture import GaussianMixture  # slow to load, and seldom needed

    n = len(levels)
    points = (scores - np.outer(levels, levels @ scores / n)) * n**0.5
    one = GaussianMixture(covariance_type="tied").fit(points).bic(points)
    for count in _GROUP_COUNTS:
        model = GaussianMixture(count, covariance_type="tied", n_init=4, random_state=0).fit(points)
        groups, sure = model.predict(points), model.predict_proba(points).max(axis=1).mean()
        large = [groups == k for k in range(count) if (groups == k).mean() >= 0.1]
        # Low levels are noisier, and a mixture gives their tails groups, which span no levels.
        spanning = sum(levels[own].var() > 0.6 for own in large)
        if model.bic(points) < one - _CLEAR_BIC and sure > 0.9 and spanning > 1:
            return True
    return False
