"""What is reported about the features."""

from typing_extensions import TypedDict

HEAT_LIMIT = 2.5  # the largest z-score that the heat map tells apart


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


class HeatMapView(TypedDict):
    """``values`` has a row of z-scores for each feature, with None for a gap."""

    name: str
    features: list[str]
    values: list[list[float | None]]


class HeatMap(TypedDict):
    """A column for each of ``labels``: all or a random part of the ``n_samples``, by cluster."""

    n_samples: int
    n_clusters: int
    labels: list[int]
    views: list[HeatMapView]
    annotations: dict[str, list[float | None] | list[str | None]]
