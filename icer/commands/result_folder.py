"""The folder of results, which is the same from ``icer fit`` as from a service."""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icer.commands.failures import warn
from icer_core import InputError
from icer_core.export.declarations import (
    ABLATION,
    LABELS,
    TABLES,
    alternative_heading,
    survival_rows,
)
from icer_core.reports import Findings

if TYPE_CHECKING:
    import pandas as pd

MODEL, LABELS_FILE, FINDINGS_FILE = "model.safetensors", "labels.csv", "findings.json"
_ALTERNATIVES, _SURVIVAL = "alternatives.csv", "survival.csv"
_TABLES = {f"{table.name}.csv": table for table in TABLES if table.in_result_folder}
# Not every run writes these, so a user's own file may have such a name. Ours start like this.
_ON_OCCASION = {
    _ALTERNATIVES: b"sample_id,alternative_",
    "ablation.csv": b"view,changed,changed_",
    _SURVIVAL: b"cluster,n_samples,n_events,median,median_low,",
}
FILES = (LABELS_FILE, *(_TABLES.keys() - _ON_OCCASION), FINDINGS_FILE, "report.html", MODEL)


@dataclass(frozen=True)
class ResultFolder:
    path: Path

    def check(self, inputs: Iterable[Path] = ()) -> None:
        """Refuse before a fit what would go wrong after it."""
        refuse_overwriting([self.path / name for name in FILES], inputs)
        path = self.path.absolute()
        nearest = next(folder for folder in (path, *path.parents) if folder.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise InputError(f"Cannot write the results in {nearest}. Choose another --out.")

    def write(
        self,
        labels: "pd.DataFrame",
        alternatives: Sequence[Mapping[str, Any]],
        findings: Findings,
        save_model: Callable[[Path], None],
    ) -> list[str]:
        """The names of the files."""
        from icer_core.export.frames import as_payload, with_names
        from icer_core.export.report import render_report
        from icer_core.export.writers import csv_text, write_payload

        records: Mapping[str, Any] = findings
        names = findings.get("cluster_names")
        texts = {
            name: csv_text(table.rows(records[table.name], names))
            for name, table in _TABLES.items()
            if table is not ABLATION or records.get(table.name)
        }
        if survival := findings.get("survival"):
            texts[_SURVIVAL] = csv_text(survival_rows(survival, names))
        if alternatives:
            rows = zip(labels.index.astype(str), *(a["labels"] for a in alternatives), strict=True)
            headings = ["sample_id", *map(alternative_heading, alternatives)]
            texts[_ALTERNATIVES] = csv_text([headings]) + csv_text(rows)
        texts |= {FINDINGS_FILE: json.dumps(findings), "report.html": render_report(findings)}
        self.path.mkdir(parents=True, exist_ok=True)
        save_model(self.path / MODEL)
        with (self.path / LABELS_FILE).open("wb") as file:
            write_payload(as_payload(LABELS, with_names(labels, names)), "csv", file)
        for name, start in _ON_OCCASION.items():
            if not self._clear(name, start) and name in texts:
                del texts[name]
                warn(f"{self.path / name} was not written, since a file of yours has that name.")
        for name, text in texts.items():
            (self.path / name).write_bytes(text.encode())
        return [LABELS_FILE, *texts, MODEL]

    def _clear(self, name: str, start: bytes) -> bool:
        """Remove what an earlier run left under this name. False if something else is there."""
        path = self.path / name
        if path.is_file():
            with path.open("rb") as file:
                if file.read(len(start)) == start:
                    path.unlink()
        return not path.exists()


def refuse_overwriting(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    for given in inputs:
        if any(output.exists() and output.samefile(given) for output in outputs):
            raise InputError(f"The results would overwrite {given}. Choose another --out.")
