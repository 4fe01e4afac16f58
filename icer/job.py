"""A job on a service, and its results as data frames."""

import io
import math
import time
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

import numpy as np
import pandas as pd

from icer.connection import Connection
from icer.errors import JobError
from icer.terminal.progress import showing_progress
from icer.uploads import as_new_samples
from icer_core.errors import InputError, warn_each
from icer_core.export import declarations as declared
from icer_core.export.annotated import (
    Placed,
    annotate,
    check_annotatable,
    check_annotated_path,
    check_extension,
    writing_annotated,
)
from icer_core.export.figures import FigureName, draw_figure, figure_format
from icer_core.export.frames import as_frames, table_frame
from icer_core.export.report import render_report
from icer_core.export.stored_findings import upgrade_findings
from icer_core.reports.clusters import Comparison
from icer_core.reports.findings import Findings
from icer_core.reports.jobs import UNFINISHED
from icer_core.reports.survival import Survival

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Job:
    """Comes from ``Client.submit``, ``Client.job`` or ``Client.jobs``.

    ``info`` is the job as the service last described it; ``refresh`` and ``wait`` renew it. Methods
    that take ``data`` take any of the job's views, in the forms that ``Client.submit`` does, and
    for files also reading options.
    """

    def __init__(self, connection: Connection, info: dict[str, Any]) -> None:
        self._connection, self._address = connection, f"/jobs/{info['id']}"
        self.info = info

    def __repr__(self) -> str:
        return f"<Job {self.id} {self.status}>"

    @property
    def id(self) -> str:
        return self.info["id"]

    @property
    def status(self) -> str:
        """queued, running, succeeded, failed or cancelled."""
        return self.info["status"]

    @property
    def n_clusters(self) -> int | None:
        """K as given or as ``"auto"`` chose it, once the job has succeeded."""
        return self.info["n_clusters"]

    @property
    def imbalance(self) -> float | None:
        """The latest I_psi."""
        return self.info["progress"]["imbalance"]

    def refresh(self) -> Self:
        self.info = self._get("")
        return self

    def wait(self, timeout: float | None = None, *, progress: bool = True) -> Self:
        """Show the progress on stderr until the job succeeds, and pass on its warnings.

        Raises ``JobError`` if it fails or is cancelled, and ``TimeoutError`` after ``timeout``
        seconds, in which case the job goes on.
        """
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        warned: set[str] = set()
        with showing_progress(progress and self.status in UNFINISHED) as show:
            while self.status in UNFINISHED:
                show(self.info["progress"])
                warn_each(message for message in self.info["warnings"] if message not in warned)
                warned.update(self.info["warnings"])
                if time.monotonic() >= deadline:
                    raise TimeoutError(f"Job {self.id} is still {self.status} after {timeout:g} s.")
                self.info = self._get("", headers={"Prefer": "wait=1"})
            if self.status != "succeeded":
                raise JobError(self)
            show(self.info["progress"])
        warn_each(message for message in self.info["warnings"] if message not in warned)
        return self

    def cancel(self) -> Self:
        """Stop the job. It keeps its history, and has no result."""
        self.info = self._connection.json("POST", f"{self._address}/cancel")
        return self

    def delete(self) -> None:
        """Stop the job if need be, and erase it, its results and the data that came with it."""
        self._connection.request("DELETE", self._address)

    def labels(self) -> pd.DataFrame:
        """Each training sample's ``label`` and ``confidence``, by sample ID."""
        return as_frames(declared.LABELS, **self._get("/labels"))

    def contributions(self) -> pd.DataFrame:
        """Each view's Shapley value and its share, with the share's interval, by view."""
        return self._table(declared.CONTRIBUTIONS)

    def history(self) -> pd.DataFrame:
        """I_psi as ``imbalance`` and each view's ``share_NAME`` so far, by epoch."""
        history = self._get("/history")
        rows = [[p["epoch"], p["imbalance"], *p["shares"]] for p in history["points"]]
        columns = ["epoch", "imbalance", *(f"share_{name}" for name in history["views"])]
        return pd.DataFrame(rows, columns=columns).set_index("epoch")

    def clusters(self) -> pd.DataFrame:
        """Each cluster's ``size``, ``stability`` and mean ``confidence``."""
        return self._table(declared.CLUSTERS)

    def candidates(self) -> pd.DataFrame:
        """The evidence for each number of clusters that ``"auto"`` considered."""
        return self._table(declared.CANDIDATES)

    def markers(self) -> pd.DataFrame:
        """The features that set each cluster apart in each view, with their effect sizes."""
        return self._table(declared.MARKERS)

    def associations(self) -> pd.DataFrame:
        """How strongly the clusters follow each annotation."""
        return self._table(declared.ASSOCIATIONS)

    def imputation_errors(self) -> pd.DataFrame:
        """The error of ``impute`` on held-out rows, beside the mean's and the neighbours'."""
        return self._table(declared.IMPUTATION_ERRORS)

    def ablation(self) -> pd.DataFrame:
        """By view, the fraction of the samples that change cluster in a refit without it.

        The first call makes those refits, which takes about as long as a fit for each view.
        """
        return self._table(declared.ABLATION)

    def alternatives(self) -> list[dict[str, Any]]:
        """Other clusterings, as in ``ICER.alternatives_``, with ``labels`` by sample ID."""
        answer = self._get("/alternatives")
        ids = pd.Index(answer["sample_ids"], name="sample_id")
        return [
            a
            | {key: np.array(a[key]) for key in ("shares", "cross_table")}
            | {"labels": pd.Series(a["labels"], ids, name="label")}
            for a in answer["alternatives"]
        ]

    def compare(self, other: "Job | str") -> Comparison:
        """The labels beside those of another job, given as a ``Job`` or by its ID."""
        other_id = other.id if isinstance(other, Job) else str(other)
        return self._get(f"/compare/{quote(other_id, safe='')}")

    def verdict(self) -> str:
        """Which clusters hold, which view they depend on and what to check next."""
        return self._get("/verdict")["verdict"]

    def findings(self) -> Findings:
        """All that the report shows, as plain dicts and lists."""
        return upgrade_findings(self._get("/findings"))

    def survival(
        self,
        time: str | Sequence[str] | None = None,
        event: str | None = None,
        covariates: str | Sequence[str] = (),
        *,
        reference: int | None = None,
    ) -> Survival:
        """The log-rank test, the curves and the hazard ratios, as from ``ICER.survival``.

        The arguments name annotations of the job's data set. They default to the job's options.
        ``time`` may be a pair: the time of the event, and that of the last follow-up.
        """
        if isinstance(time, list | tuple) and all(isinstance(name, str) for name in time):
            time = ",".join(time)
        named = [covariates] if isinstance(covariates, str) else [*covariates]
        given = {"time": time, "event": event, "covariate": named, "reference": reference}
        if not all(isinstance(name, str | None) for name in (time, event, *named)):
            raise InputError("Give the names of the job's annotations, and not their values.")
        return self._get("/survival", params={k: v for k, v in given.items() if v is not None})

    def plot_survival(
        self, time: str | Sequence[str] | None = None, event: str | None = None
    ) -> "Figure":
        """The curves of ``survival`` as a matplotlib figure, with the numbers at risk."""
        return draw_figure("survival", {**self.findings(), "survival": self.survival(time, event)})

    def plot_heat_map(self) -> "Figure":
        """Each view's markers as a matplotlib figure, with the samples ordered by cluster."""
        return draw_figure("heat-map", self.findings())

    def plot_map(self, colour_by: str | None = None) -> "Figure":
        """The map as a matplotlib figure, by cluster, confidence, missing views or annotation."""
        return draw_figure("map", self.findings(), colour_by)

    def plot_shares(self) -> "Figure":
        """Each view's share with its interval, as a matplotlib figure."""
        return draw_figure("shares", self.findings())

    def annotate(self, data: Any, *, key: str = "icer") -> Any:
        """Write the training samples' answers into an AnnData or a MuData, as ``ICER.annotate``."""
        check_annotatable(data)
        return annotate(data, self._placed(), key)

    def predict(self, data: Any, *, mask: Any = None, **reading: Any) -> pd.DataFrame:
        """Each new sample's ``label`` and ``confidence``, by sample ID."""
        return self._ask(declared.PREDICTION, data, mask, reading)

    def outliers(self, data: Any = None, *, mask: Any = None, **reading: Any) -> pd.DataFrame:
        """Whether each training sample, or each of these new ones, lies outside every cluster."""
        return self._ask(declared.OUTLIERS, data, mask, reading)

    def impute(
        self, data: Any, *, mask: Any = None, view: str | None = None, **reading: Any
    ) -> dict[str, pd.DataFrame]:
        """Every view of these samples, or one, in its own units, with estimates for the gaps."""
        return self._ask(declared.IMPUTATION, data, mask, reading, view)

    def embedding(self, data: Any = None, *, mask: Any = None, **reading: Any) -> pd.DataFrame:
        """The training samples, or these new ones, in one space."""
        return self._ask(declared.EMBEDDING, data, mask, reading)

    def projection(self, data: Any = None, *, mask: Any = None, **reading: Any) -> pd.DataFrame:
        """The ``x`` and ``y`` of the training samples, or of these new ones, on one map."""
        return self._ask(declared.PROJECTION, data, mask, reading)

    def sample_contributions(
        self, data: Any = None, *, mask: Any = None, **reading: Any
    ) -> pd.DataFrame:
        """Each view's share in the label of each training sample, or of these new ones."""
        return self._ask(declared.SAMPLE_CONTRIBUTIONS, data, mask, reading)

    def save_model(self, path: str | PathLike[str]) -> None:
        """Write the file that ``ICER.load`` and ``icer predict`` take."""
        Path(path).write_bytes(self._connection.request("GET", f"{self._address}/model"))

    def save_report(self, path: str | PathLike[str], with_samples: bool = False) -> None:
        """Write the report, one HTML file that needs no server.

        It holds the samples' IDs and single samples' annotations only ``with_samples``.
        """
        report = render_report(self.findings(), with_samples)  # an older service's has the IDs
        Path(path).write_bytes(report.encode())

    def save_annotated(
        self, path: str | PathLike[str], data: Any = None, *, key: str = "icer", **reading: Any
    ) -> None:
        """Write an .h5ad or .h5mu file with the training samples' answers.

        ``data`` is your AnnData or MuData, or their files, which are copied whole. Without it, the
        file holds the job's data set, if that still exists. For the rest, see ``ICER``'s method.
        """
        from icer_core.export.cell_files import annotate_copy, given_paths, opened_cells

        check_annotated_path(path, given_paths(data, reading), key)
        if data is None:
            if reading or key != "icer":
                raise InputError(
                    "Reading options and another key are for your own files. Add them."
                )
            address = f"{self._address}/annotated?format={check_extension(path)}"
            with writing_annotated(path) as draft:
                draft.write_bytes(self._connection.request("GET", address))
            return
        with opened_cells(data, reading) as cells, writing_annotated(path) as draft:
            if not cells.files:
                raise InputError("Give a job alone, or with AnnData, MuData or their files.")
            annotate_copy(cells, self._placed(), None, draft, key)

    def save_figure(
        self, name: FigureName, path: str | PathLike[str], colour_by: str | None = None
    ) -> None:
        """Have the service draw heat-map, survival, map or shares, as .svg, .png or .pdf."""
        query = {"format": figure_format(path)} | ({"colour_by": colour_by} if colour_by else {})
        address = f"{self._address}/figures/{quote(name, safe='')}"
        Path(path).write_bytes(self._connection.request("GET", address, params=query))

    def _get(self, route: str, **arguments: Any) -> Any:
        return self._connection.json("GET", self._address + route, **arguments)

    def _placed(self) -> Placed:
        found = self._get("/labels")
        labels, confidence = np.array(found["labels"]), np.array(found["confidence"])
        points = self.embedding().to_numpy(), self.projection().to_numpy()
        return Placed(found["sample_ids"], labels, confidence, *points, found.get("cluster_names"))

    def _table(self, table: declared.Table) -> pd.DataFrame:
        found: Any = self._get(f"/{table.route}") if table.route else self.findings()
        return table_frame(table, found[table.json_key], found.get("cluster_names"))

    def _ask(
        self,
        answer: declared.SampleAnswer,
        data: Any,
        mask: Any,
        reading: dict[str, Any],
        view: str | None = None,
    ) -> Any:
        address = f"{self._address}/{answer.name}?format=npz"
        address += "" if view is None else f"&view={quote(view, safe='')}"
        if data is not None:
            with as_new_samples(data, mask, reading, self._get) as (files, fields):
                body = self._connection.request("POST", address, files, data=fields)
        elif mask is None and not reading:
            body = self._connection.request("GET", address)
        else:
            raise InputError("A mask and reading options describe new samples. Give those too.")
        with np.load(io.BytesIO(body), allow_pickle=False) as members:
            found = {key: x.tolist() if x.dtype.kind == "U" else x for key, x in members.items()}
        warn_each(found["warnings"], depth=1)
        return as_frames(answer.shape, **found)
