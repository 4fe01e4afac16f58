"""How a data set was read and where its gaps are, as a dict that passes through JSON unchanged."""

from typing import TYPE_CHECKING

from typing_extensions import TypedDict

from icer_core.reports import DatasetSummary

if TYPE_CHECKING:  # the gateway imports these types, and has no need of NumPy
    import numpy as np

MAX_PATTERNS = 20


class Pattern(TypedDict):
    """The number of samples that have exactly these views."""

    views: list[str]
    n_samples: int


class Missingness(TypedDict):
    """``overlap[u][v]`` samples have both view u and view v. ``patterns`` holds the commonest 20
    of the ``n_patterns`` patterns of missingness, the commonest first."""

    overlap: list[list[int]]
    patterns: list[Pattern]
    n_patterns: int


class Inspection(DatasetSummary, Missingness):
    """How a data set was read. The first IDs and names are empty lists where it has none, and
    ``n_classes`` is null without labels. ``notes`` say what was transposed, taken as labels or
    mask, or ignored, and ``warnings`` what needs a look."""

    first_sample_ids: list[str]
    first_feature_names: list[list[str]]
    n_classes: int | None
    annotations: list[str]
    notes: list[str]
    warnings: list[str]


def describe_missingness(mask: "np.ndarray", view_names: list[str]) -> Missingness:
    import numpy as np

    codes = np.zeros(len(mask), np.int64)
    for v in range(len(view_names)):
        codes[mask[:, v]] |= 1 << v
    _, examples, counts = np.unique(codes, return_index=True, return_counts=True)
    patterns = mask[examples]  # (P, V)
    commonest = np.lexsort((examples, -counts))[:MAX_PATTERNS]
    return {
        "overlap": ((patterns.T * counts.astype(float)) @ patterns).astype(int).tolist(),
        "patterns": [
            {
                "views": [view_names[v] for v in np.flatnonzero(patterns[p])],
                "n_samples": int(counts[p]),
            }
            for p in commonest
        ],
        "n_patterns": len(counts),
    }
