"""Annotations as the figures of a report carry them."""

import math
from collections import Counter

import numpy as np

from icer_core.data.dataset import Annotation

RARER, FEWEST_ALIKE = "(rarer values)", 3
MOST_LEVELS = 48  # as many as a legend can list beside the map
_FEW_LEVELS = 20  # among more, a level that one or two samples have is mostly a name


def for_colouring(annotation: Annotation, rows: np.ndarray) -> list:
    """Codes stay as they are. Measurements are rounded, and names become ``RARER``."""
    if isinstance(annotation, np.ndarray):
        digits = _digits(np.unique(annotation[np.isfinite(annotation)]))
        return [float(f"{x:.{digits}g}") if math.isfinite(x) else None for x in annotation[rows]]
    counts = Counter(filter(None, annotation))
    fewest = 1 if len(counts) <= _FEW_LEVELS else FEWEST_ALIKE
    kept = {None, *(level for level, count in counts.items() if count >= fewest)}
    return [annotation[row] if annotation[row] in kept else RARER for row in rows]


def _digits(distinct: np.ndarray) -> int:
    """All 17 of a float for what may be codes: whole numbers, or few numbers.

    Others keep four, or more for their whole part and a tenth, or for a hundredth of their range.
    """
    if len(distinct) <= MOST_LEVELS or not (distinct % 1).any():
        return 17
    size = abs(distinct).max()
    return max(
        4, math.ceil(math.log10(size)) + 1, math.ceil(math.log10(size / np.ptp(distinct))) + 2
    )
