"""All that it takes to repeat a run. What an earlier release did not record is None."""

from typing import Literal

from typing_extensions import TypedDict

from icer_core.reports.edits import Step
from icer_core.reports.options import CohortRoles, FitOptions
from icer_core.reports.plans import Plan
from icer_core.reports.survival import SurvivalColumns
from icer_core.reports.views import Recipe

Role = Literal["data", "labels", "annotations", "sample_map"]


class FileRecord(TypedDict):
    """``name`` has folders only where they tell files apart. An archive counts as one file."""

    name: str
    role: Role
    n_bytes: int
    sha256: str


class ViewRecord(TypedDict):
    """``sha256`` is that of the values as they were read, and of which samples have them."""

    name: str
    n_features: int
    n_observed: int | None
    sha256: str | None


class RunRecord(TypedDict):
    """Some samples, and the software that they went through.

    ``files`` is empty, and ``plan`` is None, for data that was given in memory.
    """

    versions: dict[str, str]
    n_samples: int
    views: list[ViewRecord]
    files: list[FileRecord]
    plan: Plan | None
    batch_from: list[str]
    covariates_from: list[str]


class Cohort(RunRecord):
    """The samples that the model was applied to.

    ``options`` name their annotations' roles, and ``n_lacking`` counts by view the features that
    they lack. ``as_new_batch`` is true where the model has batches and they named none. ``tested``
    says whether any cluster's reproduction could be tested.
    """

    options: CohortRoles
    n_lacking: dict[str, int]
    as_new_batch: bool
    tested: bool


class ViewPreparation(TypedDict):
    """``used`` is false for a view that the fit left out."""

    view: str
    recipe: Recipe | None
    used: bool | None


class Manifest(TypedDict):
    """The fit, the ``edits`` that followed, and any ``cohort`` that the model was then applied to.

    ``n_clusters`` is that of the fit. ``survival`` and ``labels_sha256`` are those of the result
    itself, and a model that was loaded from a file has neither. ``methods`` says it all in prose.
    """

    format: Literal["icer-manifest"]
    version: Literal[1]
    methods: str
    versions: dict[str, str]
    device: str | None
    options: FitOptions
    seed: int
    n_samples: int | None
    views: list[ViewRecord]
    files: list[FileRecord]
    plan: Plan | None
    batch_from: list[str]
    covariates_from: list[str]
    n_known: int | None
    preparation: list[ViewPreparation]
    n_clusters: int | None
    edits: list[Step]
    cohort: Cohort | None
    survival: SurvivalColumns | None
    labels_sha256: str | None
