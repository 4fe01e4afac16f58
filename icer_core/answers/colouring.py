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
        return [four_digits(x) if math.isfinite(x) else None for x in annotation[rows]]
    values = [annotation[row] for row in rows]
    counts = Counter(filter(None, values)).most_common(_COLOURS)
    kept = {None, *(level for level, count in counts if count >= FEWEST_ALIKE)}
    return [value if value in kept else RARER for value in values]


def four_digits(number: float) -> float:
    return float(f"{number:.4g}")
