"""What a worker does for each kind of job. This loads torch, so only the child imports it."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from icer_app.store.attempts import Attempt
from icer_app.store.blobs import Blobs
from icer_app.store.keys import ResultFile
from icer_app.store.result_files import Writers, save_ablation, save_embedding, save_refits
from icer_app.store.results import Result, StoredFiles
from icer_core.evidence.ablation import shares_refits
from icer_core.evidence.features.differential import Differential
from icer_core.model.model_file import load_model
from icer_core.options import Options
from icer_core.progress import Callback
from icer_core.reports.edits import Edit
from icer_core.reports.jobs import ANALYSES, HistoryPoint, Progress
from icer_core.result.applied import apply_model, reopen_applied
from icer_core.result.in_memory import MemoryResult, fit_result, reopen
from icer_worker.files import AttemptFiles, Send, StoredCheckpoints


def do_job(
    attempt: Attempt, device: str, blobs: Blobs, checkpoint_seconds: float, send: Send
) -> Result | StoredFiles:
    """Store the job's files, and give what the supervisor is to commit."""
    files = AttemptFiles(attempt, blobs, send)

    def report(progress: Progress, point: HistoryPoint | None) -> None:
        """Only a fit's points are the job's history. Those of a refit are not."""
        send("progress", progress=progress, point=point if attempt.kind == "fit" else None)

    if attempt.kind == "fit":
        options = Options.parse(attempt.options)
        checkpoints = StoredCheckpoints(attempt, blobs, checkpoint_seconds, send)
        return _store_result(
            fit_result(files.dataset(), options, device, report, checkpoints), files
        )
    if attempt.kind == "apply":
        with files.parent_model() as path:
            model = load_model(path)
        return _store_child(
            apply_model(model, files.dataset(), Options.parse(attempt.options)), files
        )
    parent, question = _reopen_parent(files, device, report), attempt.question or {}
    if attempt.kind in ANALYSES:
        return files.store(_analyse(parent, attempt.kind, question, files))
    return _store_child(parent.edit_by(Edit.parse(question)), files)


def _store_child(child: MemoryResult, files: AttemptFiles) -> Result:
    stored, findings = _store_result(child, files), child.findings()
    return {**stored, "history": findings["history"], "edits": findings["edits"]}


def _reopen_parent(files: AttemptFiles, device: str, report: Callback) -> MemoryResult:
    findings, labels, alternatives = files.parent_answers()
    dataset = files.dataset()
    with files.parent_model() as model:
        if findings["reproduction"]:
            return reopen_applied(model, dataset, findings, labels)
        return reopen(model, dataset, findings, labels, device, report, alternatives)


def _store_result(result: MemoryResult, files: AttemptFiles) -> Result:
    findings = result.findings()
    writers: Writers = {
        "model.safetensors": result.save_model,
        "embedding.safetensors": partial(save_embedding, result.sample_ids, result.per_sample()),
        "findings.json": partial(_save_json, findings),
    }
    return {
        **files.store(writers),
        "sample_ids": result.sample_ids,
        "labels": result.fit.labels.tolist(),
        "confidence": result.fit.confidence.astype(float).round(6).tolist(),
        "n_clusters": findings["n_clusters"],
        "stabilities": [c["stability"] for c in findings["clusters"] if c["stability"] is not None],
        "contributions": findings["contributions"],
        "imbalance": findings["imbalance"],
        "scores": findings["scores"],
        "warnings": findings["warnings"],
    }


def _analyse(
    parent: MemoryResult, kind: str, question: dict[str, Any], files: AttemptFiles
) -> Writers:
    if kind == "signature":
        return {"signature.json": partial(_save_json, parent.analyse(kind, **question))}
    if refits := files.earlier_refits():
        parent.labels_without = refits
    found = parent.analyse(kind, **question)
    writers: dict[ResultFile, Callable[[Path], None]] = {}
    if kind == "ablation":
        writers["ablation.json"] = partial(save_ablation, found)
    else:
        writers["differential.parquet"] = partial(_save_differential, found)
    if kind == "differential" or shares_refits(parent.model):
        writers["refits.safetensors"] = partial(save_refits, parent.labels_without)
    return writers


def _save_json(answer: object, path: Path) -> None:
    path.write_text(json.dumps(answer, allow_nan=False))


def _save_differential(found: Differential, path: Path) -> None:
    found.table.attrs["notes"] = found.notes
    found.table.to_parquet(path, index=False)
