"""Each answer, declared once. Routes, schemas, downloads, data frames and commands follow from it.

A new answer about samples needs a function in ``result/sample_answers.py``, and an entry in
``SAMPLE_ANSWERS``. A new table needs a key in the findings, and an entry in ``TABLES``. Either also
gets a one-line method of ``Result``, which holds its documentation and its types.

``icer --help`` imports this module, so it must not import NumPy or pandas.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Literal, get_args, get_type_hints

from icer_core.errors import InputError
from icer_core.reports.findings import Findings
from icer_core.reports.survival import Survival

Names = Sequence[str | None] | None
NAME = "name"  # the heading of the clusters' names, if they have any
DROPPED = "dropped"  # the key and the heading that mark the samples which an edit dropped


@dataclass(frozen=True)
class Column:
    """One value for each sample: under ``key`` in JSON and npz, and ``heading`` in a table.

    If ``optional``, it is missing for a sample with no view.
    """

    key: str
    heading: str
    type: type
    description: str | None = None
    decimals: int | None = None
    optional: bool = False


@dataclass(frozen=True)
class Matrix:
    """A row of numbers for each sample, under ``key`` in JSON and npz.

    A table's ``headings`` are fixed, or are a ``prefix`` and the column's number, or depend on the
    model and are sent under ``headings_key``.
    """

    key: str
    description: str | None = None
    headings: tuple[str, ...] = ()
    prefix: str = ""
    headings_key: str | None = None


@dataclass(frozen=True)
class ByView:
    """A matrix for each view, with its error on held-out rows. A caller may ask for one view."""


Shape = tuple[Column, ...] | Matrix | ByView


@dataclass(frozen=True)
class SampleAnswer:
    """An answer with a row for each sample, which ``ICER`` gives by its ``method``.

    ``name`` is its route and its command, and with underscores its method of ``icer.Job``.
    ``openapi`` names its POST operation and its schema. ``for_training`` adds a GET for the
    training samples, which reads the worker's stored file or computes from the job's data set.
    """

    name: str
    summary: str
    method: str
    shape: Shape
    openapi: tuple[str, str]
    for_training: Literal["stored", "computed"] | None = None

    @property
    def python_name(self) -> str:
        return self.name.replace("-", "_")


@dataclass(frozen=True)
class Table:
    """The list of records under ``name`` in the findings.

    ``name`` is also its method of ``icer.Job`` and its CSV file. With no ``route``, it is served
    only in the whole findings. The route's JSON has it under ``key``, which defaults to ``name``,
    beside the ``extras`` from the findings. ``columns`` take each heading's value from a record,
    and default to its fields. ``index`` is the column that indexes its data frame.
    """

    name: str
    summary: str = ""
    route: str | None = None
    key: str | None = None
    extras: tuple[str, ...] = ()
    columns: Mapping[str, Callable[[Any], Any]] | None = None
    index: str | None = None
    has_csv: bool = True
    in_result_folder: bool = False

    @property
    def json_key(self) -> str:
        return self.key or self.name

    @property
    def record(self) -> type:
        """The records' ``TypedDict``."""
        return get_args(get_type_hints(Findings)[self.name])[0]

    def rows(self, records: Sequence[Mapping[str, Any]], names: Names = None) -> list[list[Any]]:
        """The headings, and then a row for each record.

        Clusters that have ``names`` get a last column for them.
        """
        fields = self.record.__annotations__
        columns: dict[str, Callable[[Any], Any]]
        columns = dict(self.columns or {field: itemgetter(field) for field in fields})
        if names and "cluster" in columns:
            columns[NAME] = lambda record: names[record["cluster"]]
        return [[*columns], *([take(record) for take in columns.values()] for record in records)]


LABELS = (
    Column("labels", "label", int, "The cluster, from 0; -1 for no view, or if dropped."),
    Column("confidence", "confidence", float, decimals=6),
)

PREDICTION = SampleAnswer(
    "predict",
    "Give new samples their cluster.",
    method="predict_frame",
    shape=LABELS,
    openapi=("predict", "Prediction"),
)
IMPUTATION = SampleAnswer(
    "impute",
    "Estimate a missing view, in its own units.",
    method="impute",
    shape=ByView(),
    openapi=("impute", "Imputation"),
)
EMBEDDING = SampleAnswer(
    "embedding",
    "Place samples in the space that all views share.",
    method="transform",
    shape=Matrix("embedding", prefix="z"),
    openapi=("embed", "Embedding"),
    for_training="stored",
)
PROJECTION = SampleAnswer(
    "projection",
    "Place samples on the two-dimensional map.",
    method="project",
    shape=Matrix("projection", "x and y.", headings=("x", "y")),
    openapi=("project", "Projection"),
    for_training="stored",
)
SAMPLE_CONTRIBUTIONS = SampleAnswer(
    "sample-contributions",
    "Show each view's share in each sample's label.",
    method="sample_contributions",
    shape=Matrix("shares", "In the order of views. A row sums to 1.", headings_key="views"),
    openapi=("explain_samples", "SampleContributions"),
    for_training="computed",
)
OUTLIERS = SampleAnswer(
    "outliers",
    "Flag the samples that lie outside every cluster.",
    method="outliers",
    shape=(
        Column("outliers", "outlier", bool),
        Column("distances", "distance", float, "Over 1 is outside.", decimals=4, optional=True),
    ),
    openapi=("find_outliers", "Outliers"),
    for_training="computed",
)
SAMPLE_ANSWERS = (PREDICTION, OUTLIERS, IMPUTATION, EMBEDDING, PROJECTION, SAMPLE_CONTRIBUTIONS)

CONTRIBUTIONS = Table(
    "contributions",
    "Each view's Shapley value phi and share psi. `imbalance` is I_psi: 0 for equal shares.",
    route="contributions",
    key="views",
    extras=("imbalance",),
    columns={
        "view": itemgetter("name"),
        "shapley": itemgetter("shapley"),
        "share": itemgetter("share"),
        "share_low": lambda view: view["interval"][0],
        "share_high": lambda view: view["interval"][1],
        "observed_fraction": itemgetter("observed_fraction"),
        "check": itemgetter("check"),
    },
    index="view",
    in_result_folder=True,
)
CLUSTERS = Table(
    "clusters",
    "Each cluster's size, mean confidence and stability under resampling.",
    route="clusters",
    extras=("cluster_names",),
    index="cluster",
)
CANDIDATES = Table(
    "candidates",
    "`n_clusters` as given or chosen, and if the job asked for auto, the evidence for each number.",
    route="candidates",
    extras=("n_clusters", "count_choice"),
    index="n_clusters",
)
MARKERS = Table(
    "markers",
    "The features that mark each cluster in each view, the strongest first.",
    route="features",
    extras=("cluster_names",),
    in_result_folder=True,
)
ASSOCIATIONS = Table(
    "associations",
    "How strongly the clusters follow each annotation, such as a batch, the strongest first.",
    route="associations",
    has_csv=False,
)
IMPUTATION_ERRORS = Table("imputation_errors", index="view")
ABLATION = Table(
    "ablation",
    "How many samples change cluster in a refit without each view. The first request makes those "
    "refits. From then on the findings, their verdict and the report include them.",
    route="ablation",
    index="view",
    in_result_folder=True,
)
REPRODUCTION = Table(
    "reproduction",
    "For a job with `model_from`, whether each cluster is found again among its samples.",
    route="reproduction",
    extras=("cluster_names",),
    index="cluster",
    in_result_folder=True,
)
TABLES = (
    CONTRIBUTIONS,
    CLUSTERS,
    CANDIDATES,
    MARKERS,
    ASSOCIATIONS,
    IMPUTATION_ERRORS,
    ABLATION,
    REPRODUCTION,
)


def survival_rows(survival: Survival, names: Names = None) -> list[list[Any]]:
    """The headings, and then each cluster's median and its hazard over the reference's."""
    ratios: dict[int | None, Mapping[str, Any]] = {survival["reference"]: {"hazard_ratio": 1.0}}
    ratios |= {ratio["cluster"]: ratio for ratio in survival["hazard_ratios"]}
    rows: list[list[Any]] = [
        [
            *("cluster", "n_samples", "n_events", "median", "median_low", "median_high"),
            *("hazard_ratio", "hazard_ratio_low", "hazard_ratio_high", "p_value"),
            *("reference", "log_rank_p_value", "too_few"),
        ]
    ]
    if names:
        rows[0].append(NAME)
    rows[0].append("proportional_p_value")
    for curve in survival["curves"]:
        ratio = ratios.get(k := curve["cluster"], {})
        row: list[Any] = [k, curve["n_samples"], curve["n_events"], curve["median"]]
        row += curve["median_interval"]
        row += map(ratio.get, ("hazard_ratio", "low", "high", "p_value"))
        row += [survival["reference"], survival["p_value"], ratio.get("too_few", False)]
        if names:
            row.append(names[k])
        rows.append([*row, ratio.get("proportional_p_value")])
    return rows


def alternative_heading(alternative: Mapping[str, Any]) -> str:
    """Of the column that holds its labels."""
    return f"alternative_{alternative['number']}"


def resolution_heading(n_clusters: int) -> str:
    """Of the column that holds its labels."""
    return str(n_clusters)


def is_dropped(labels: Any, confidence: Any) -> Any:
    """A sample with no view has label -1 too, but a confidence of 0. These may be arrays."""
    return (labels < 0) & (confidence > 0)


def check_view(view: str | None, names: list[str], for_csv: bool, option: str) -> None:
    """Check the choice of a view for a ``ByView`` answer. ``option`` is how the user sets it."""
    if view not in names and (view is not None or for_csv):
        fault = "A CSV holds one view" if view is None else f"The model has no view {view!r:.80}"
        raise InputError(f"{fault}. Set {option} to one of {', '.join(map(repr, names))}.")
