"""How a data set was read and where its gaps are, as a dict that passes through JSON unchanged.

The gateway imports these types, and has no need of NumPy.
"""

from typing_extensions import TypedDict

from icer_core.reports import DatasetSummary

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
