"""The folder of results, which is the same from ``icer fit`` as from a service."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icer_core import InputError

if TYPE_CHECKING:
    import pandas as pd

    from icer_core.reports import Findings

MODEL = "model.safetensors"
FILES = ("labels.csv", "contributions.csv", "markers.csv", "findings.json", "report.html", MODEL)


@dataclass(frozen=True)
class ResultFolder:
    path: Path

    def check(self, inputs: Iterable[Path] = ()) -> None:
        """Refuse before a fit what would go wrong after it."""
        refuse_overwriting([self.path / name for name in FILES], inputs)
        nearest = next(
            p for p in (self.path.absolute(), *self.path.absolute().parents) if p.exists()
        )
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise InputError(f"Cannot write the results in {nearest}. Choose another --out.")

    def write(
        self, labels: "pd.DataFrame", findings: "Findings", save_model: Callable[[Path], None]
    ) -> None:
        from icer_core.export.csv_text import contribution_rows, csv_text, records_csv
        from icer_core.export.report import render_report
        from icer_core.reports import Marker

        texts = {
            "labels.csv": csv_text(label_rows(labels)),
            "contributions.csv": csv_text(contribution_rows(findings["contributions"])),
            "markers.csv": records_csv(findings["markers"], Marker),
            "findings.json": json.dumps(findings),
            "report.html": render_report(findings),
        }
        self.path.mkdir(parents=True, exist_ok=True)
        save_model(self.path / MODEL)
        for name, text in texts.items():
            (self.path / name).write_bytes(text.encode())


def refuse_overwriting(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    for given in inputs:
        if any(output.exists() and output.samefile(given) for output in outputs):
            raise InputError(f"The results would overwrite {given}. Choose another --out.")


def label_rows(labels: "pd.DataFrame") -> list[Sequence[Any]]:
    """A header, and a row per sample."""
    confidence = labels["confidence"].astype(float).round(6).tolist()
    rows = zip(map(str, labels.index), labels["label"].tolist(), confidence, strict=True)
    return [("sample_id", "label", "confidence"), *rows]
