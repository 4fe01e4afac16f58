"""What is reported about the features."""

from collections.abc import Sequence
from numbers import Integral
from typing import Literal

from typing_extensions import TypedDict

from icer_core.errors import InputError
from icer_core.reports.figures import Dots

HEAT_LIMIT = 2.5  # the largest z-score that the heat map tells apart
PANEL_SIZE, LARGEST_PANEL = 20, 500


class Marker(TypedDict):
    """A feature's mean in a cluster and in the rest, and the numbers of values behind them.

    ``effect`` is their gap in standard deviations, less what few values could give by chance.
    The numbers of values are None where the fit did not record them.
    """

    cluster: int
    view: str
    feature: str
    effect: float
    mean: float
    others_mean: float
    n_values: int | None
    others_n_values: int | None


class DifferentialRow(TypedDict):
    """One feature in a ``cluster``, beside the cluster ``against`` or else all the others.

    ``effect`` and the means are in the view's own units, with depth and batches allowed for.
    ``detected`` is the share of the samples whose value is neither 0 nor a gap. ``statistic`` is t
    on these very clusters, which serves to rank the features and is no test.

    ``p_value`` holds after clustering: it also takes a refit that never saw the view, on
    ``n_tested`` samples. ``refit_agreement`` is the correlation between the two sides here and
    their counterparts there. ``q_value`` is Benjamini and Hochberg's, within a cluster and a view.
    ``note`` says why there is no p-value, or that the refit does not clearly find the contrast.
    """

    cluster: int
    against: int | None
    view: str
    feature: str
    effect: float | None
    effect_kind: Literal["difference", "log2 fold change"]
    mean: float | None
    others_mean: float | None
    detected: float | None
    others_detected: float | None
    n_values: int
    others_n_values: int
    statistic: float | None
    p_value: float | None
    q_value: float | None
    n_tested: int
    refit_agreement: float | None
    note: str | None


class PanelSize(TypedDict):
    """How often a panel of this size gives a held-out sample the full model's label.

    ``low`` and ``high`` are Wilson's 95% interval. ``balanced_accuracy`` counts each cluster alike.
    """

    n_features: int
    accuracy: float
    low: float
    high: float
    balanced_accuracy: float


class PanelRule(TypedDict):
    """A linear classifier on a panel's values as they were measured.

    A value among ``gap_marks`` is a gap. With a ``log_unit``, x becomes log(1 + x / log_unit).
    If the rule ``ignores_level``, a sample is first scaled, or with no logs shifted, so that this
    gives the mean of ``typical``. A gap then becomes ``fill``. Each of ``clusters`` has an
    intercept and a row of ``weights``, and the highest score wins.
    """

    gap_marks: list[float]
    log_unit: float | None
    ignores_level: bool
    typical: list[float]
    fill: list[float]
    clusters: list[int]
    intercepts: list[float]
    weights: list[list[float]]


class Signature(TypedDict):
    """A panel of one view's ``features``, in the order in which they were chosen, with its rule.

    ``accuracy`` is that of the last of ``sizes``, on ``n_samples``. ``baseline`` is what always
    naming the largest cluster gets. ``classifier`` says in words what the figures are for.
    """

    view: str
    features: list[str]
    accuracy: float
    baseline: float
    n_samples: int
    sizes: list[PanelSize]
    classifier: str
    rule: PanelRule
    notes: list[str]


class HeatMapView(TypedDict):
    """``values`` has a row of z-scores for each feature, with None for a gap."""

    name: str
    features: list[str]
    values: list[list[float | None]]
    dots: Dots | None


class HeatMap(TypedDict):
    """A column for each of ``labels``: all or a random part of the ``n_samples``, by cluster."""

    n_samples: int
    n_clusters: int
    labels: list[int]
    views: list[HeatMapView]
    annotations: dict[str, list[float | None] | list[str | None]]


def check_contrast(cluster: object, against: object, n_clusters: int) -> None:
    """The arguments of a differential table."""
    for name, number in (("cluster", cluster), ("against", against)):
        if number is not None and not (_is_whole(number) and number in range(n_clusters)):
            raise InputError(
                f"{name} is {number!r:.80}, but must be a cluster's number, from 0 to "
                f"{n_clusters - 1}."
            )
    if against is not None and against == cluster:
        raise InputError(
            f"cluster and against are both {cluster}. Leave against out to compare the cluster "
            "with all the others."
        )


def check_signature(view_names: Sequence[str], view: object, n_features: object) -> None:
    """The arguments of a signature. A view with fewer features gives those that it has."""
    if view not in view_names:
        listed = ", ".join(f"{name!r:.80}" for name in view_names)
        raise InputError(f"view is {view!r:.80}, but the views are {listed}.")
    if not (_is_whole(n_features) and n_features in range(1, LARGEST_PANEL + 1)):
        raise InputError(
            f"n_features is {n_features!r:.80}, but must be a whole number from 1 to "
            f"{LARGEST_PANEL}."
        )


def _is_whole(number: object) -> bool:
    return isinstance(number, Integral) and not isinstance(number, bool)
