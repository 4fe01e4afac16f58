"""The folder of results, which is the same from ``icer fit`` as from a service."""

import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import click

from icer.commands.failures import warn
from icer.terminal.printable import printable
from icer_core import InputError
from icer_core.export.characteristics import characteristics
from icer_core.export.declarations import (
    ABLATION,
    LABELS,
    REPRODUCTION,
    TABLES,
    alternative_heading,
    resolution_heading,
    survival_rows,
)
from icer_core.export.outputs import can_write_in, move_aside, refuse_inputs
from icer_core.reading.run_files import (
    BESIDE,
    FINDINGS_FILE,
    LABELS_FILE,
    MODEL_FILE,
    OF_EVERY_RUN,
    REPORT_FILE,
    run_files,
)
from icer_core.reports.findings import Findings

if TYPE_CHECKING:
    import pandas as pd

    from icer_core.result.base import Result


@dataclass(frozen=True)
class Run:
    """What is written of a result."""

    labels: "pd.DataFrame"
    alternatives: Sequence[Mapping[str, Any]]
    findings: Findings
    save_model: Callable[[Path], None]
    resolutions: "pd.DataFrame | None" = None

    @classmethod
    def of(cls, result: "Result") -> Self:
        findings = result.findings()
        alternatives = result.alternatives() if findings["alternatives"] else []
        resolutions = result.resolutions() if findings["resolution_tree"] else None
        return cls(result.labels(), alternatives, findings, result.save_model, resolutions)


@dataclass
class ResultFolder:
    """``earlier`` is where an earlier run was moved to. ``with_samples`` is for the report."""

    path: Path
    with_samples: bool = False
    earlier: Path | None = None
    _written: set[tuple[int, int]] = field(default_factory=set)

    def check(self, inputs: Iterable[Path] = ()) -> None:
        """Refuse before a fit what would go wrong after it."""
        earlier, paths = run_files(self.path), [self.path / name for name in OF_EVERY_RUN]
        refuse_inputs([*paths, *earlier], inputs, is_run=True)
        path = self.path.absolute()
        nearest = next(folder for folder in (path, *path.parents) if os.path.lexists(folder))
        if not can_write_in(nearest):
            raise InputError(f"Cannot write the results in {nearest}. Choose another --out.")
        for path in paths:
            if os.path.lexists(path) and path not in earlier:
                raise InputError(
                    f"{path} exists, and is not of an earlier run, so it is not replaced. Move it, "
                    "or choose another --out."
                )

    def write(self, run: Run) -> list[str]:
        """The names of the files. Nothing in the folder changes until all of them are whole."""
        self.path.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=".icer-", dir=self.path))
        try:
            return self._put_in_place(draft, self._write_draft(draft, run))
        finally:
            if any(draft.iterdir()):
                warn(f"The results that could be written are kept in {draft}.")
            else:
                draft.rmdir()

    def _write_draft(self, draft: Path, run: Run) -> list[str]:
        from icer_core.export.frames import as_payload
        from icer_core.export.writers import write_payload

        run.save_model(draft / MODEL_FILE)
        with (draft / LABELS_FILE).open("wb") as file:
            write_payload(as_payload(LABELS, run.labels), "csv", file)
        names = []
        for name, text in _texts(run, self.with_samples):
            (draft / name).write_bytes(text.encode())
            names.append(name)
        return [LABELS_FILE, *names, MODEL_FILE]

    def _put_in_place(self, draft: Path, names: list[str]) -> list[str]:
        self.check()  # a file may have come during the fit
        earlier = run_files(self.path)
        final = {name: self._free_name(name, earlier) for name in names}
        if earlier and set(map(_identity, earlier)) != self._written:
            self.earlier = move_aside(earlier)
            click.echo(printable(f"Moved the earlier run to {self.earlier}"), err=True)
        for name in reversed(names):  # the model first, by which the others are known as a run's
            (draft / name).replace(self.path / final[name])
        # A run is written again once it has its ablation, and is then no earlier run.
        self._written = set(map(_identity, run_files(self.path)))
        return list(final.values())

    def _free_name(self, name: str, earlier: list[Path]) -> str:
        """Not every run writes survival.csv, say, so a user's own of that name is no refusal."""
        for choice in (name, BESIDE + name):
            if self.path / choice in earlier or not os.path.lexists(self.path / choice):
                if choice != name:
                    warn(f"{self.path / name} is a file of yours, so ICER's is called {choice}.")
                return choice
        raise InputError(f"{self.path} has files of yours called {name} and {BESIDE}{name}.")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns


def _texts(run: Run, with_samples: bool) -> Iterator[tuple[str, str]]:
    """The name and the text of each file but the labels and the model."""
    from icer_core.export.report import render_report
    from icer_core.export.writers import csv_text

    records: Mapping[str, Any] = run.findings
    names = run.findings["cluster_names"]
    for table in TABLES:
        if table.in_result_folder and (
            table not in (ABLATION, REPRODUCTION) or records[table.name]
        ):
            yield f"{table.name}.csv", csv_text(table.rows(records[table.name], names))
    if survival := run.findings["survival"]:
        yield "survival.csv", csv_text(survival_rows(survival, names))
    if run.alternatives:
        columns = (alternative["labels"] for alternative in run.alternatives)
        headings = ["sample_id", *map(alternative_heading, run.alternatives)]
        rows = zip(run.labels.index.astype(str), *columns, strict=True)
        yield "alternatives.csv", csv_text([headings, *rows])
    if (labels := run.resolutions) is not None:
        headings = ["sample_id", *map(resolution_heading, labels.columns)]
        rows = zip(labels.index.astype(str), *(labels[k] for k in labels.columns), strict=True)
        yield "resolutions.csv", csv_text([headings, *rows])
    if associations := run.findings["associations"]:
        yield "characteristics.csv", csv_text(characteristics(associations, names))
    yield FINDINGS_FILE, json.dumps(run.findings)
    yield REPORT_FILE, render_report(run.findings, with_samples)
