"""What a model expects of new samples."""

from typing_extensions import TypedDict

from icer_core.reports.manifest import FileRecord
from icer_core.reports.plans import Plan


class ReadWith(TypedDict, total=False):
    """What carries over from the reading of a model's files.

    ``layers`` are by view. ``batches`` names the run of each stacked file, and ``stacked_as`` the
    annotation that holds those names. A model of 0.2.0 has ``options`` in place of a ``plan``.
    """

    reader: int
    options: dict[str, dict[str, str | int | list[str]]]
    layers: dict[str, str]
    batches: dict[str, str]
    stacked_as: str | None
    plan: Plan
    files: list[FileRecord]
    batch_from: list[str]
    covariates_from: list[str]


class Layout(TypedDict):
    """``widths`` and ``feature_names`` are in the order of ``view_names``.

    ``levels`` has, by view and column, the categories of a table that mixes them with numbers.
    ``batch_from`` is the first of the batch columns, which ``read_with`` lists.
    """

    view_names: list[str]
    widths: list[int]
    feature_names: list[list[str] | None] | None
    levels: dict[str, dict[str, list[str]]]
    batch_from: str | None
    read_with: ReadWith
