"""The known classes after a fit: which cluster is which, and which labels it did not believe."""

import numpy as np

from icer_core.data.groups import Groups
from icer_core.data.parts import quoted
from icer_core.search.guidance import cluster_classes


def name_clusters(labels: np.ndarray, known: Groups, k: int) -> list[str | float | None]:
    """Classes that were given as numbers stay numbers."""
    classes = [_number(name) if known.numbered else name for name in known.names]
    return [None if c is None else classes[c] for c in cluster_classes(labels, known.codes, k)]


def about_known(known: Groups, labels: np.ndarray, names: list[str | None]) -> list[str]:
    messages, rows = known.about_spelling("known labels"), (known.codes >= 0) & (labels >= 0)
    if not rows.any():
        return ["No sample has both a known label and a view, so the fit was not guided."]
    given, found = np.array(known.names, object)[known.codes[rows]], np.array(names)[labels[rows]]
    if n_other := int((given != found).sum()):
        messages.append(
            f"{n_other} of the {rows.sum()} samples with a known label lie in a cluster of another "
            "class, or of none. Their views place them there, so check those labels."
        )
    if unplaced := [name for name in known.names if name not in names]:
        messages.append(f"No cluster is mostly of the known class {quoted(unplaced)}.")
    return messages


def _number(text: str) -> float:
    return int(text) if text.lstrip("-").isdecimal() else float(text)
