"""A job's survival, figures, report and annotated files. A helper with no torch makes them."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from sqlalchemy import Row

from icer_app.answers.answering import dataset_of
from icer_app.helper_pool import HelperPool
from icer_app.store.blobs import Blobs
from icer_app.store.database import Database
from icer_app.store.datasets import fetch_dataset
from icer_app.store.result_files import fetch_result, load_embedding, load_part, read_cluster_names
from icer_app.store.results import read_column
from icer_core.export.figures import FigureName, draw_figure
from icer_core.export.outputs import save_figure
from icer_core.reports.figures import FeatureOnMap
from icer_core.reports.findings import Findings
from icer_core.reports.survival import AskedColumns, Survival

Colouring = str | FeatureOnMap | None


@dataclass(frozen=True)
class SurvivalQuestion:
    columns: AskedColumns
    reference: int | None


@dataclass(frozen=True)
class Exporting:
    """Its methods block, and are run through ``helpers.admit``. Its files have no name."""

    database: Database
    blobs: Blobs
    helpers: HelperPool

    def survival(self, job: Row, question: SurvivalQuestion) -> Survival:
        remedy = "Fetch the job's results, and give them and the clinical table to icer survival."
        with fetch_dataset(self.database, self.blobs, job.owner, dataset_of(job, remedy)) as data:
            return self.helpers.call(_survival, data, self._column(job, "label"), question)

    def figure(
        self, name: FigureName, findings: Findings, colour_by: Colouring, format: str
    ) -> BinaryIO:
        with self.blobs.scratch() as folder:
            out = folder / f"figure.{format}"
            self.helpers.call(_write_figure, name, findings, colour_by, out)
            return out.open("rb")

    def report(self, findings: Findings, with_samples: bool) -> str:
        return self.helpers.call(_report, findings, with_samples)

    def annotated(self, job: Row, format: str) -> BinaryIO:
        labelled = self._column(job, "label"), self._column(job, "confidence")
        names = read_cluster_names(self.blobs, job)
        with ExitStack() as stack:
            data = job.dataset_id and stack.enter_context(
                fetch_dataset(self.database, self.blobs, job.owner, job.dataset_id)
            )
            stored = stack.enter_context(fetch_result(self.blobs, job, "embedding.safetensors"))
            out = stack.enter_context(self.blobs.scratch()) / f"annotated.{format}"
            self.helpers.call(_write_annotated, stored, *labelled, names, data, out)
            return out.open("rb")

    def _column(self, job: Row, name: str) -> np.ndarray:
        return np.array(read_column(self.database, job, name))


# The rest runs in a helper, and only there loads SciPy, statsmodels, matplotlib and anndata.


def _survival(canonical: Path, labels: np.ndarray, question: SurvivalQuestion) -> Survival:
    from icer_core.data.canonical import load_dataset
    from icer_core.evidence.survival import survival_in

    return survival_in(load_dataset(canonical), question.columns, labels, question.reference)


def _report(findings: Findings, with_samples: bool) -> str:
    from icer_core.export.report import render_report

    return render_report(findings, with_samples)


def _write_figure(name: FigureName, findings: Findings, colour_by: Colouring, out: Path) -> None:
    save_figure(draw_figure(name, findings, colour_by), out)


def _write_annotated(
    stored: Path,
    labels: np.ndarray,
    confidence: np.ndarray,
    names: list[str | None] | None,
    canonical: Path | None,
    out: Path,
) -> None:
    from icer_core.data.canonical import load_dataset
    from icer_core.export.annotated import Placed, write_annotated

    ids, embedding = load_embedding(stored, "embedding")
    placed = Placed(ids, labels, confidence, embedding, load_part(stored, "projection"), names)
    write_annotated(placed, load_dataset(canonical) if canonical else None, out)
