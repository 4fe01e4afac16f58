"""What only a figure shows."""

from typing import Literal

from typing_extensions import TypedDict


class Dots(TypedDict):
    """A row for each marker, and a column for each of ``clusters``.

    ``means`` are of the z-scores. ``fractions`` are those of the samples whose value is ``above``
    zero, in a view where zero means not detected, or else above the feature's mean. Both are None
    where a cluster has fewer than three values.
    """

    clusters: list[int]
    above: Literal["zero", "mean"]
    means: list[list[float | None]]
    fractions: list[list[float | None]]


class Feature(TypedDict):
    view: str
    feature: str


class FoundFeatures(TypedDict):
    """``more`` says whether more features match than the limit."""

    features: list[Feature]
    more: bool


class FeatureOnMap(Feature):
    """A value for each sample on the map, as the markers compare them, and None for a gap.

    ``is_logged`` says that they are the logs of the view's own values, as for counts.
    """

    is_logged: bool
    values: list[float | None]
