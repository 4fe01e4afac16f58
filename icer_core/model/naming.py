"""The known classes after a fit: which cluster is which."""

import numpy as np

from icer_core.data.groups import Groups
from icer_core.search.guidance import cluster_classes


def name_clusters(labels: np.ndarray, known: Groups, k: int) -> list[str | float | None]:
    """Classes that were given as numbers stay numbers."""
    classes = [_number(name) if known.numbered else name for name in known.names]
    return [None if c is None else classes[c] for c in cluster_classes(labels, known.codes, k)]


def _number(text: str) -> float:
    return int(text) if text.lstrip("-").isdecimal() else float(text)
