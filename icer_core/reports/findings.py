"""All that a report shows."""

from typing import Literal

from typing_extensions import TypedDict

from icer_core.reports.annotations import Association
from icer_core.reports.clusters import Ablation, AlternativeSummary, Cluster, Scores
from icer_core.reports.cohorts import Reproduction
from icer_core.reports.counts import Candidate, Consensus, CountChoice, NoiseCheck, Resolution
from icer_core.reports.edits import Step
from icer_core.reports.features import HeatMap, Marker
from icer_core.reports.jobs import HistoryPoint
from icer_core.reports.manifest import Manifest
from icer_core.reports.options import FitOptions
from icer_core.reports.survival import Survival, SurvivalColumns
from icer_core.reports.views import (
    ConfoundedBatch,
    DatasetSummary,
    ImputationError,
    ViewContribution,
)

FINDINGS_VERSION = 3
# What the release that made a fit lacked, or did in a way that a reader must be told of
Outdated = Literal[
    "verdict",
    "alternatives",
    "ablation",
    "outliers",
    "heat_map",
    "map",
    "intervals",
    "codes",
    "stability",
    "survival",
    "batch",
]


class Scatter(TypedDict):
    """A random part of the samples on the two-dimensional map, each with its own shares.

    ``missing`` has the numbers of the views that each sample lacks, if the fit recorded them.
    ``unlabelled`` has the IDs of some samples that have no view, and ``dropped`` of some that an
    edit dropped. Neither have a place on the map.
    """

    sample_ids: list[str]
    x: list[float]
    y: list[float]
    labels: list[int]
    confidence: list[float]
    shares: list[list[float]]
    missing: list[list[int]] | None
    annotations: dict[str, list[float | None] | list[str | None]]
    unlabelled: list[str]
    dropped: list[str]


class Findings(TypedDict):
    """All that a report shows. ``version``, ``device`` and ``options`` reproduce it.

    ``structure`` is false where noise would give clusters as clear. ``ablation`` is empty until
    it has been asked for. ``corrected_for`` lists the annotations that ``batch_from`` and
    ``covariates_from`` name, and ``n_known`` counts the known labels. ``survival_hint`` has columns
    that look like survival, where none were named.
    ``name`` is that of a job on a service.

    ``edits`` are the steps that led from a fit to this result, and ``parent`` is the job or the
    folder that the last was made on. ``n_dropped`` counts the samples that they dropped.
    ``reproduction`` is empty unless a model was applied to these samples, with no training.

    ``noise_check`` has the figures, where a comparison with noise found no structure.
    ``format_version`` is the format that they were stored in. ``needs_new_fit`` is empty unless an
    earlier release made the fit, and what that release did not record is None.
    """

    format_version: int
    version: str
    device: str
    options: FitOptions
    dataset: DatasetSummary
    n_clusters: int
    candidates: list[Candidate]
    clusters: list[Cluster]
    contributions: list[ViewContribution]
    imbalance: float
    history: list[HistoryPoint]
    markers: list[Marker]
    associations: list[Association]
    imputation_errors: list[ImputationError]
    scatter: Scatter
    scores: Scores | None
    warnings: list[str]
    verdict: str | None
    structure: bool | None
    noise_check: NoiseCheck | None
    confounded_batches: list[ConfoundedBatch]
    count_choice: CountChoice | None
    alternatives: list[AlternativeSummary] | None
    ablation: list[Ablation]
    cluster_names: list[str | None] | None
    batch_from: str | None
    covariates_from: str | None
    corrected_for: list[str]
    known_labels_from: str | None
    n_known: int
    heat_map: HeatMap | None
    survival: Survival | None
    survival_hint: SurvivalColumns | None
    name: str | None
    needs_new_fit: list[Outdated]
    resolution_tree: list[Resolution]
    consensus: Consensus | None
    edits: list[Step]
    parent: str | None
    n_dropped: int
    reproduction: list[Reproduction]
    manifest: Manifest
