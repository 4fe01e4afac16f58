"""A result in a folder of ``icer fit``, of any release. It loads torch only when it must."""

import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from icer_core.data.dataset import Dataset
from icer_core.data.parts import quoted
from icer_core.errors import InputError, warn_each
from icer_core.export import declarations as declared
from icer_core.export.annotated import check_annotated_path
from icer_core.export.frames import as_frames
from icer_core.export.outputs import AnyPath
from icer_core.export.stored_findings import upgrade_findings
from icer_core.export.writers import unescaped
from icer_core.model.container import rename_model_file
from icer_core.progress import Callback
from icer_core.reading.run_files import BESIDE, FINDINGS_FILE, LABELS_FILE, MODEL_FILE, run_files
from icer_core.reports.edits import Edit
from icer_core.reports.figures import FeatureOnMap
from icer_core.reports.findings import Findings
from icer_core.reports.manifest import Manifest
from icer_core.reports.survival import AskedColumns, Survival
from icer_core.result.base import Result
from icer_core.result.renaming import rename_findings

if TYPE_CHECKING:
    from icer_core.model.fitted import Model
    from icer_core.result.in_memory import MemoryResult

_REMEDY = "Fit again, or fetch the job's results again."


@dataclass(eq=False)
class FolderResult(Result):
    """``path`` is the folder, or a model's file alone, which answers only about given samples.

    A folder keeps no samples, so what needs them takes ``files`` with their ``reading`` options.
    ``device`` is for refits, whose progress goes to ``callback``.
    """

    path: Path
    files: Sequence[Path] = ()
    reading: Mapping[str, Any] = field(default_factory=dict)
    device: str = "auto"
    callback: Callback | None = None

    def labels(self) -> pd.DataFrame:
        table = self._read_table(self._file(LABELS_FILE), {"label": int, "confidence": float})
        members = {column.key: table[column.heading].to_numpy() for column in declared.LABELS}
        if self.findings()["n_dropped"]:
            members[declared.DROPPED] = declared.is_dropped(**members)
        names = self.cluster_names()
        return as_frames(declared.LABELS, [*table.index], **members, cluster_names=names)

    def findings(self) -> Findings:
        return self._findings

    def alternatives(self) -> list[dict[str, Any]]:
        if not (summaries := self.findings()["alternatives"]):
            return []
        headings = [declared.alternative_heading(summary) for summary in summaries]
        table = self._read_table(self._occasional("alternatives.csv"), dict.fromkeys(headings, int))
        return [
            {**summary, "labels": table[heading].rename("label")}
            for summary, heading in zip(summaries, headings, strict=True)
        ]

    def resolutions(self) -> pd.DataFrame:
        numbers = [resolution["n_clusters"] for resolution in self.findings()["resolution_tree"]]
        if not numbers:
            return self.labels()[[]]
        headings = {declared.resolution_heading(k): k for k in numbers}
        table = self._read_table(self._occasional("resolutions.csv"), dict.fromkeys(headings, int))
        return table.rename(columns=headings)

    def cluster_names(self) -> list[str | None] | None:
        return super().cluster_names() if self.path.is_dir() else self._model.cluster_names

    def edit_by(self, edit: Edit) -> Result:
        findings = self.findings()
        edit.check_findings(findings)
        if edit.only_names:
            return _Renamed(self.path, naming=edit)
        self._check_files()
        from icer_core.result.in_memory import MemoryResult
        from icer_core.result.recalling import (
            as_stored,
            check_same_data,
            guided,
            in_order,
            stored_rows,
        )

        given, stored = self._for_files, self.labelling()
        rows = stored_rows(given.labelling(), stored)
        check_same_data(given.fit)
        warn_each(_about_lost(findings, given.dataset))
        fit = as_stored(guided(given.fit), stored.labels[rows], in_order(self.alternatives(), rows))
        child = MemoryResult.of(fit, findings, self.callback).edit_by(edit)
        child.parts.parent = self._name
        return child

    def apply(self, data: Any, *, mask: Any = None, **options: Any) -> Result:
        """A result of its own for another cohort, with the labels of ``predict`` and no training.

        ``options`` are the fields of ``CohortOptions``, and for files the reader's keywords.
        """
        from icer_core.result.applied import apply_to_data

        applied = apply_to_data(self._model, data, mask, options)
        applied.parts.parent = self._name
        return applied

    def manifest(self) -> Manifest:
        if self.path.is_dir():
            return super().manifest()
        from icer_core.result.manifest import manifest_of

        return manifest_of(self._model)

    def records(self, table: declared.Table) -> tuple[list[Any], declared.Names]:
        if table is declared.IMPUTATION_ERRORS:  # a model's file alone has these too
            return self._model.imputation_errors, None
        return super().records(table)

    def analyse(self, analysis: str, **question: Any) -> Any:
        self._check_files()
        from icer_core.result.applied import as_cohort
        from icer_core.result.in_memory import MemoryResult
        from icer_core.result.recalling import guided

        if self._is_applied:
            return as_cohort(self._for_files).analyse(analysis, **question)
        fit = self._for_files.fit
        fit = fit if analysis == "signature" else guided(fit)  # a signature takes no refit
        return MemoryResult.of(fit, callback=self.callback).analyse(analysis, **question)

    def ask(
        self,
        answer: declared.SampleAnswer,
        data: Any = None,
        mask: Any = None,
        reading: Mapping[str, Any] = {},
        view: str | None = None,
    ) -> Any:
        from icer_core.result.in_memory import result_for_data

        if data is None:
            return self._for_files.ask(answer, view=view)
        return result_for_data(self._model, data, mask, reading).ask(answer, view=view)

    def feature_on_map(self, name: str) -> FeatureOnMap:
        from icer_core.evidence.feature_search import rows_on_map

        scatter = self.findings()["scatter"]
        if not self.files:
            choices = quoted(
                ["cluster", "confidence", "missing views", *scatter["annotations"]], 20
            )
            raise InputError(
                f"The map cannot be coloured by {name!r:.80}. Choose from {choices}, or for a "
                "feature give the files that were fitted."
            )
        return self._for_files.feature_on_map(name, rows_on_map(self._for_files.dataset, scatter))

    def save_model(self, path: AnyPath) -> None:
        shutil.copyfile(self._model_file, path)

    def save_annotated(
        self, path: AnyPath, data: Any = None, *, key: str = "icer", **reading: Any
    ) -> None:
        from icer_core.export.cell_files import given_paths
        from icer_core.result.in_memory import result_for_data

        check_annotated_path(path, given_paths(data, reading), key)
        if data is None:
            raise InputError("Give the files of the samples too. Only a job keeps its own.")
        result = result_for_data(self._model, data, None, reading)
        result.save_annotated(path, data, key=key, **reading)

    def _survival(
        self,
        time: str | list[str] | None,
        event: str | None,
        covariates: list[str],
        reference: int | None,
    ) -> Survival:
        """Here the ``files`` are clinical tables.

        The labels stand in for a view, so that the tables are read and joined as for a fit.
        """
        stored = self.findings()["survival"]
        if stored and not (time or event or covariates or self.files) and reference is None:
            return stored
        if not (self.files and time and event):
            raise InputError(
                "Give the clinical table, and name its columns with --time and --event."
            )

        from icer_core.evidence.survival import survival_in  # statsmodels takes a second to load
        from icer_core.reading.reader import read_dataset

        ids, labels, _ = self.labelling()
        tables = [*self.files, *self.reading.get("annotations", ())]
        with tempfile.TemporaryDirectory() as folder:
            view = Path(folder, "results.npz")
            np.savez(view, view_0=labels.astype(float)[:, None], sample_ids=np.array(ids, str))
            dataset = read_dataset(view, **{**self.reading, "annotations": tables})
        own = np.full(dataset.n_samples, -1)
        own[dataset.mask[:, 0]] = dataset.observed[0][:, 0]
        columns = AskedColumns(time=time, event=event, covariates=covariates)
        return survival_in(dataset, columns, own, reference)

    @cached_property
    def _findings(self) -> Findings:
        path = self._file(FINDINGS_FILE)
        try:
            return upgrade_findings(json.loads(path.read_bytes()))
        except InputError:
            raise
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{path} is not as ICER wrote it. {_REMEDY}") from None

    @property
    def _model_file(self) -> Path:
        return self._file(MODEL_FILE) if self.path.is_dir() else self.path

    @cached_property
    def _model(self) -> "Model":
        from icer_core.model.model_file import load_model

        return load_model(self._model_file)

    @cached_property
    def _for_files(self) -> "MemoryResult":
        """The model's result for the ``files``."""
        self._check_files()
        from icer_core.result.in_memory import result_for_data

        reading = dict(self.reading)
        if self._is_applied:  # its batches may be in another column than the model's
            reading["batch_from"] = (
                reading.get("batch_from") or self.findings()["options"]["batch_from"]
            )
        return result_for_data(self._model, self.files, None, reading, self.device)

    @property
    def _is_applied(self) -> bool:
        return (self.path / FINDINGS_FILE).is_file() and bool(self.findings()["reproduction"])

    @property
    def _name(self) -> str:
        return self.path.resolve().name

    def _check_files(self) -> None:
        """Before torch loads, which takes seconds."""
        if not self.files:
            raise InputError("Give the files that were fitted too. Only a job keeps its own.")

    def _file(self, name: str) -> Path:
        if self.path.is_file():
            raise InputError(f"{self.path} is a file. Give the folder of results, or a job's ID.")
        if not (path := self.path / name).is_file():
            raise InputError(
                f"There is no file {str(path)!r}. Give a folder of results or a job's ID."
            )
        return path

    def _occasional(self, name: str) -> Path:
        """Where the user has a file of that name, the run's lies beside it."""
        beside = self.path / f"{BESIDE}{name}"
        return beside if beside in run_files(self.path) else self._file(name)

    def _read_table(self, path: Path, types: Mapping[str, type]) -> pd.DataFrame:
        """These columns, by sample ID."""
        types = {"sample_id": str, **types}
        try:
            table = pd.read_csv(path, usecols=[*types], dtype=types, na_filter=False)
        except ValueError as error:
            raise InputError(f"{path} is not as ICER wrote it ({error!s:.80}). {_REMEDY}") from None
        return table.set_index(table.pop("sample_id").map(unescaped))


@dataclass(eq=False, kw_only=True)
class _Renamed(FolderResult):
    """The folder's files as they are under other names, until it is written to one of its own."""

    naming: Edit

    def findings(self) -> Findings:
        return {**rename_findings(self._findings, self.naming), "parent": self._name}

    def save_model(self, path: AnyPath) -> None:
        rename_model_file(self._model_file, Path(path), self.naming)


def _about_lost(findings: Findings, given: Dataset) -> Iterator[str]:
    """A folder keeps nothing that describes its samples, so the files must come again."""
    names = [association["annotation"] for association in findings["associations"]]
    if lacking := [name for name in names if name not in given.annotations]:
        yield (
            f"The fit had the annotations {quoted(lacking, 5)}, and the edited result will lack "
            "them. To keep them, give --annotations again."
        )
    if findings["scores"] and given.labels is None:
        yield (
            "The fit was scored on true labels, and the edited result will not be. To score it, "
            "give --labels again."
        )
