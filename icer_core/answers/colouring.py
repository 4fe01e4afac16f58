"""Annotations as the figures of a report carry them."""

import math
from collections import Counter

import numpy as np

from icer_core.data.dataset import Annotation

RARER, FEWEST_ALIKE = "(rarer values)", 3
_COLOURS = 11


def for_colouring(annotation: Annotation, rows: np.ndarray) -> list:
    """No more than a colour can show, so that a report passes on no name or record number."""
    if isinstance(annotation, np.ndarray):
        digits = _digits(annotation[np.isfinite(annotation)])
        return [float(f"{x:.{digits}g}") if math.isfinite(x) else None for x in annotation[rows]]
    values = [annotation[row] for row in rows]
    counts = Counter(filter(None, values)).most_common(_COLOURS)
    kept = {None, *(level for level, count in counts if count >= FEWEST_ALIKE)}
    return [value if value in kept else RARER for value in values]


def _digits(numbers: np.ndarray) -> int:
    """Four, or for close fractions such as 2015.2 and 2015.7, those of a hundredth of the range."""
    if not (numbers % 1).any() or not np.ptp(numbers):
        return 4
    return max(4, math.ceil(math.log10(abs(numbers).max() / np.ptp(numbers))) + 2)
