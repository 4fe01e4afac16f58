"""How a data set was read and where its gaps are, as a dict that passes through JSON unchanged.

The gateway imports these types, and has no need of NumPy.
"""

from typing import NotRequired

from typing_extensions import TypedDict

from icer_core.options import Kind
from icer_core.reports.plans import Axis, Plan
from icer_core.reports.views import DatasetSummary, Recipe

MAX_PATTERNS, MAX_SET_ASIDE = 20, 200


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


class Origin(TypedDict):
    """Where a view was read from. ``part_of`` names the file of cells that it was split off."""

    file: str | None
    axis: Axis | None
    part_of: str | None


class Preview(TypedDict):
    """A view's top left corner as it was read, with null for a gap, and the range and the kind of
    all its values. ``file`` is what an option calls its file, and ``axis`` where the samples lay
    there, if they could lie either way."""

    name: str
    file: str | None
    axis: Axis | None
    sample_ids: list[str]
    feature_names: list[str]
    values: list[list[float | None]]
    low: float | None
    high: float | None
    kind: Kind
    recipe: NotRequired[Recipe]


class SetAside(TypedDict):
    """What was not read as data, and why. ``axis`` says whether it was one of the rows or one of
    the columns of its file. The option ``keep=FILE=NAME`` restores it."""

    file: str
    name: str
    axis: Axis | None
    reason: str


class Inspection(DatasetSummary, Missingness):
    """How a data set was read. The first IDs and names are empty lists where it has none, and
    ``n_classes`` is null without labels. ``notes`` say what was transposed, taken as labels or
    mask, or ignored, and ``warnings`` what needs a look. ``set_aside`` lists at most 200
    entries. Data sets that 0.1.0 stored have neither it nor ``previews``, and ``plan`` is null
    unless the data came from files that were read since 0.3.0."""

    first_sample_ids: list[str]
    first_feature_names: list[list[str]]
    n_classes: int | None
    annotations: list[str]
    notes: list[str]
    warnings: list[str]
    previews: NotRequired[list[Preview]]
    set_aside: NotRequired[list[SetAside]]
    plan: NotRequired[Plan | None]
