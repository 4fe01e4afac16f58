"""A job on a service, and its results as data frames."""

import io
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Self, cast
from urllib.parse import quote

import numpy as np
import pandas as pd

from icer.arguments import idempotent, without_absent
from icer.connection import Connection
from icer.errors import JobError
from icer.events import follow
from icer.terminal.progress import showing_progress
from icer.uploads import as_new_samples, stored_id
from icer_core.errors import InputError, warn_each
from icer_core.export import declarations as declared
from icer_core.export.annotated import (
    check_annotated_path,
    check_extension,
    writing_annotated,
)
from icer_core.export.figures import FigureName, figure_format
from icer_core.export.frames import as_frames, by_sample
from icer_core.export.outputs import AnyPath
from icer_core.export.stored_findings import upgrade_findings
from icer_core.reports.clusters import Comparison
from icer_core.reports.edits import Edit, Step
from icer_core.reports.features import Signature
from icer_core.reports.figures import FeatureOnMap
from icer_core.reports.findings import Findings
from icer_core.reports.jobs import UNFINISHED
from icer_core.reports.manifest import Manifest
from icer_core.reports.survival import Survival
from icer_core.result.base import Result


class Job(Result):
    """Comes from ``Client.submit``, ``Client.job`` or ``Client.jobs``.

    ``info`` is the job as the service last described it; ``refresh`` and ``wait`` renew it. Methods
    that take ``data`` take any of the job's views, in the forms that ``Client.submit`` does, and
    for files also reading options. A stored data set may come as ``data`` or by its ``dataset_id``.
    The tables, figures and files are those of any ``Result``.
    """

    info: dict[str, Any]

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

    @property
    def tags(self) -> list[str]:
        return self.info["tags"]

    @property
    def parent(self) -> str | None:
        """The ID of the job that this one was made from, which may have been deleted since."""
        return self.info.get("parent")

    @property
    def edits(self) -> list[Step]:
        """The steps that led to it from a fit, oldest first."""
        return self.info.get("edits", [])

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

    def events(self, timeout: float | None = None) -> Iterator[dict[str, Any]]:
        """Each ``point`` of the history, the ``progress`` as it changes, and at last the ``end``.

        The key ``event`` says which. A lost connection is made again, and no point comes twice.
        """
        with closing(follow(self._connection, f"{self._address}/events", {}, timeout)) as events:
            for name, data, _ in events:
                if name == "end":
                    self.info = data
                yield {"event": name, **data}
                if name == "end":
                    return

    def cancel(self) -> Self:
        """Stop the job. It keeps its history, and has no result."""
        self.info = self._connection.json("POST", f"{self._address}/cancel")
        return self

    def delete(self) -> None:
        """Stop the job if need be, and erase it, its results and the data that came with it."""
        self._connection.request("DELETE", self._address)

    def labels(self) -> pd.DataFrame:
        return as_frames(declared.LABELS, **self._get("/labels"))

    def history(self) -> pd.DataFrame:
        """I_psi as ``imbalance`` and each view's ``share_NAME`` so far, by epoch."""
        history = self._get("/history")
        rows = [[p["epoch"], p["imbalance"], *p["shares"]] for p in history["points"]]
        columns = ["epoch", "imbalance", *(f"share_{name}" for name in history["views"])]
        return pd.DataFrame(rows, columns=columns).set_index("epoch")

    def alternatives(self) -> list[dict[str, Any]]:
        answer = self._get("/alternatives")
        ids = pd.Index(answer["sample_ids"], name="sample_id")
        return [
            a
            | {key: np.array(a[key]) for key in ("shares", "cross_table")}
            | {"labels": pd.Series(a["labels"], ids, name="label")}
            for a in answer["alternatives"]
        ]

    def compare(self, other: Result | str) -> Comparison:
        """The labels beside those of another result, or of the job with this ID."""
        if isinstance(other, Job):
            other = other.id
        if hasattr(other, "labelling"):
            return super().compare(cast(Result, other))
        return self._get(f"/compare/{quote(str(other), safe='')}")

    def verdict(self) -> str:
        return self._get("/verdict")["verdict"]

    def findings(self) -> Findings:
        return upgrade_findings(self._get("/findings"))

    def records(self, table: declared.Table) -> tuple[list[Any], declared.Names]:
        if not table.route:
            return super().records(table)
        found = self._get(f"/{table.route}")
        return found[table.json_key], found.get("cluster_names")

    def resolutions(self) -> pd.DataFrame:
        answer = self._get("/resolutions")
        labels = {own["n_clusters"]: own["labels"] for own in answer["resolutions"]}
        return by_sample(answer["sample_ids"], labels)

    def cluster_names(self) -> list[str | None] | None:
        return self._get("/clusters").get("cluster_names")

    def edit(
        self,
        *,
        resolution: int | None = None,
        alternative: int | None = None,
        merge: Sequence[Sequence[int]] | None = None,
        split: Mapping[int, int | str] | None = None,
        drop: Sequence[int] | None = None,
        names: Mapping[int, str | None] | None = None,
        name: str | None = None,
    ) -> "Job":
        """Queue a new job with these changes, as in ``ICER.edit``. This one stays as it is.

        With names alone the new job has succeeded at once. ``name`` is the job's own.
        """
        changes = {"merge": merge, "split": split, "drop": drop, "names": names}
        edit = Edit.parse({"resolution": resolution, "alternative": alternative, **changes})
        return self.edit_by(edit, name)

    def edit_by(self, edit: Edit, name: str | None = None) -> "Job":
        body = edit.model_dump(mode="json") | without_absent({"name": name})
        address = f"{self._address}/edits"
        info = self._connection.json("POST", address, json=body, headers=idempotent())
        return Job(self._connection, info)

    def apply(
        self,
        data: Any = None,
        *,
        mask: Any = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> "Job":
        """Queue a job that applies this one's model to another cohort, with no training.

        ``options`` are those of ``Client.submit`` that describe samples, ``name`` and ``tags``.
        """
        headers = idempotent(idempotency_key)
        given = options | {"model_from": self.id}
        with as_new_samples(data, mask, given, self._get) as (files, fields):
            info = self._connection.json("POST", "/jobs", files, data=fields, headers=headers)
        return Job(self._connection, info)

    def predict(
        self,
        data: Any = None,
        *,
        mask: Any = None,
        signature: Signature | None = None,
        **reading: Any,
    ) -> pd.DataFrame:
        if signature is None:
            return self.ask(declared.PREDICTION, data, mask, reading)
        if stored_id(data, reading.pop("dataset_id", None)):
            raise InputError(
                "A signature is applied here, not on the service. Give the data itself."
            )
        return super().predict(data, mask=mask, signature=signature, **reading)

    def impute(
        self, data: Any = None, *, mask: Any = None, view: str | None = None, **reading: Any
    ) -> dict[str, pd.DataFrame]:
        return self.ask(declared.IMPUTATION, data, mask, reading, view)

    def manifest(self) -> Manifest:
        return self._get("/manifest")

    def family(self) -> list["Job"]:
        """The fit that it comes from and every edit of that, newest first, as far as they exist."""
        found = self._connection.pages(f"{self._address}/family", "jobs")
        return [Job(self._connection, info) for info in found]

    def analyse(self, analysis: str, **question: Any) -> Any:
        address, query = f"{self._address}/{analysis}", without_absent(question)
        if analysis == "differential":  # it may have millions of rows
            body = self._connection.request("GET", address, params=query | {"format": "parquet"})
            table = pd.read_parquet(io.BytesIO(body))
            return table, table.attrs["notes"]
        answer = self._connection.json("GET", address, params=query)
        return answer["ablation"] if analysis == "ablation" else answer

    def feature_on_map(self, name: str) -> FeatureOnMap:
        return self._get("/feature-on-map", params={"name": name})

    def save_model(self, path: AnyPath) -> None:
        Path(path).write_bytes(self._connection.request("GET", f"{self._address}/model"))

    def save_annotated(
        self, path: AnyPath, data: Any = None, *, key: str = "icer", **reading: Any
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
            annotate_copy(cells, self.placed(), None, draft, key)

    def save_figure(self, name: FigureName, path: AnyPath, colour_by: str | None = None) -> None:
        """Have the service draw the figure of this name, as .svg, .png or .pdf."""
        query = {"format": figure_format(path)} | ({"colour_by": colour_by} if colour_by else {})
        address = f"{self._address}/figures/{quote(name, safe='')}"
        Path(path).write_bytes(self._connection.request("GET", address, params=query))

    def ask(
        self,
        answer: declared.SampleAnswer,
        data: Any = None,
        mask: Any = None,
        reading: Mapping[str, Any] = {},
        view: str | None = None,
    ) -> Any:
        address = f"{self._address}/{answer.name}?format=npz"
        address += "" if view is None else f"&view={quote(view, safe='')}"
        if data is not None or "dataset_id" in reading or not answer.for_training:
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

    def _survival(
        self,
        time: str | list[str] | None,
        event: str | None,
        covariates: list[str],
        reference: int | None,
    ) -> Survival:
        question = {"time": time, "event": event, "covariate": covariates, "reference": reference}
        return self._get("/survival", params=without_absent(question))

    def _get(self, route: str, **arguments: Any) -> Any:
        return self._connection.json("GET", self._address + route, **arguments)
