"""What is reported about the views."""

from typing import Literal

from typing_extensions import TypedDict

from icer_core.options import DepthRule, GapRule, Kind, Transform

Check = Literal["related", "unrelated", "unchecked"]


class Recipe(TypedDict):
    """What is done to a view's values before they are clustered, and the same in ``words``.

    ``gap_mark`` is a number that stands for a gap. ``gap_share`` counts those and the empty cells.
    """

    kind: Kind
    transform: Transform
    depth: DepthRule
    gaps: GapRule
    gap_mark: float | None
    gap_share: float
    words: str


class ViewContribution(TypedDict):
    """One view's Shapley value phi and share psi, with what is needed to judge them.

    ``standard_error`` is that of phi over samples, and ``interval`` is where psi would lie in 95%
    of the fits with another seed. ``recipe`` is None where ICER 0.1 or 0.2 made the fit.
    """

    name: str
    shapley: float
    share: float
    standard_error: float
    interval: list[float]
    cluster_shares: list[float]
    observed_fraction: float
    kind: Kind
    recipe: Recipe | None
    check: Check


class ConfoundedBatch(TypedDict):
    """A batch whose effect cannot be told from a class, as it shares no two groups with the others.

    ``shift`` is how far the correction moved it, in standard deviations of the samples. Where
    its ``column`` is a ``covariate``, the ``batch`` is the samples with ``low`` or ``high`` values.
    """

    column: str
    covariate: bool
    batch: str
    size: int
    shift: float


class ImputationError(TypedDict):
    """Root mean squared errors on held-out rows: ours, the column mean's and ten neighbours'.

    They are None where no held-out sample has both this view and another.
    """

    view: str
    n_rows: int
    error: float | None
    mean_error: float | None
    neighbours_error: float | None


class ViewSummary(TypedDict):
    name: str
    n_features: int
    n_observed: int


class DatasetSummary(TypedDict):
    n_samples: int
    views: list[ViewSummary]
