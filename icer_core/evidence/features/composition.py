"""The shift that taking out depth or loading leaves between two clusters.

A sample's level cannot be told from its features alone. Where a fifth of them rise in a cluster,
its level seems higher, and all the other features seem to fall. The clusters' means are precise
enough to show that: most features then differ by the same amount, which is taken for no difference,
as in TMM (Robinson and Oshlack, 2010).
"""

import numpy as np

_FEWEST_FEATURES = 20  # of fewer, most may well be real markers
_STEPS = 30
_SPREAD = 0.3  # of the features' median distance from their median: the kernel's least width


def find_common_shift(shifts: np.ndarray, errors: np.ndarray) -> tuple[float, np.ndarray] | None:
    """The commonest of the features' ``shifts``, and the weights whose mean it is.

    It is the mode of a kernel density, found from the median, where each feature's kernel is a
    little wider than its standard error. None if no more features lie there than at 0.
    """
    if len(shifts) < _FEWEST_FEATURES:
        return None
    mode = float(np.median(shifts))
    variances = 2 * errors**2 + (_SPREAD * np.median(abs(shifts - mode))) ** 2

    def nearness(centre: float) -> np.ndarray:
        return np.exp(-((shifts - centre) ** 2) / (2 * variances))

    for _ in range(_STEPS):
        weights = nearness(mode) / variances + 1e-300
        mode = float(np.average(shifts, weights=weights))
    return (mode, weights) if nearness(mode).sum() > nearness(0).sum() else None
