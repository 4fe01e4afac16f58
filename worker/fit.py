"""From a stored data set to a job's result. This loads torch, so only the child imports it."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icer_core import ICER, IcerError, IcerWarning
from icer_core.canonical import load_dataset
from icer_core.options import Options
from icer_core.reports import HistoryPoint, Progress
from icer_core.scores import score_labels

if TYPE_CHECKING:
    from app.store.results import Result


def fit_job(
    path: str,
    options: dict[str, Any],
    device: str,
    callback: Callable[[Progress, HistoryPoint | None], None],
) -> "Result":
    try:
        dataset = load_dataset(Path(path))
    except FileNotFoundError:
        raise IcerError(
            "The worker cannot find the job's data set. Give the gateway and every worker the "
            "same folder as ICER_DATA_DIR, then submit the job again."
        ) from None
    model = ICER.from_options(Options.parse(options), device)
    with warnings.catch_warnings(action="ignore", category=IcerWarning):  # the job carries them
        model.fit(dataset, callback=callback)
    return {
        "sample_ids": dataset.sample_ids or [str(i) for i in range(dataset.n_samples)],
        "labels": model.labels_.tolist(),
        "confidence": model.confidence_.astype(float).round(6).tolist(),
        "contributions": model.view_contributions_,
        "imbalance": model.imbalance_,
        "scores": score_labels(dataset.labels, model.labels_),
        "warnings": model.warnings_,
    }
