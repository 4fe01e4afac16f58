"""What runs in a helper process that has torch: a job's model answers for some samples."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

import icer_core
from icer_app.settings import Settings
from icer_app.store.result_files import load_embedding
from icer_app.uploads.ingest import read_upload
from icer_app.uploads.limits import check_shape
from icer_core.errors import InputError, LimitError, collect_warnings
from icer_core.export.declarations import ByView, SampleAnswer
from icer_core.export.writers import Format, write_payload
from icer_core.reading.file import File
from icer_core.reports.figures import FeatureOnMap, FoundFeatures
from icer_core.reports.findings import Scatter

if TYPE_CHECKING:
    from icer_core.data.matching import Layout
    from icer_core.model.fitted import Model

T = TypeVar("T")

_MODELS_KEPT = 4
_models: "OrderedDict[str, Model]" = OrderedDict()


@dataclass(frozen=True)
class Question:
    """``view`` narrows an imputation to one view, and ``sample_ids`` narrow the samples.
    ``batch_from`` names the annotation that holds the batches of new samples.
    """

    answer: SampleAnswer
    format: Format
    view: str | None = None
    sample_ids: tuple[str, ...] = ()
    batch_from: str | list[str] | None = None


@dataclass(frozen=True)
class Upload:
    files: list[File]
    reading: dict[str, Any]


class ModelNeededError(Exception):
    """This helper does not have the model, and must be given its file."""


def with_model(key: str, path: Path | None, function: Callable[..., T], *arguments: object) -> T:
    """``function(model, *arguments)``. A key's file never changes, so the last few are kept."""
    from icer_core.model.model_file import load_model  # the gateway has no need of torch

    try:
        if key not in _models:
            if path is None:
                raise ModelNeededError
            while len(_models) >= _MODELS_KEPT:
                _models.popitem(last=False)
            _models[key] = load_model(path)
        _models.move_to_end(key)
        return function(_models[key], *arguments)
    except RuntimeError as error:  # torch's allocator has no exception class of its own
        if "allocate memory" not in str(error):
            raise
        raise MemoryError from None


def write_answer(
    model: "Model", question: Question, samples: Upload | Path, settings: Settings, out: Path
) -> list[str]:
    """Write the answer for an upload or a canonical file, and give its warnings."""
    from icer_core.export.frames import as_payload
    from icer_core.result.in_memory import result_for

    shape = question.answer.shape
    dataset = _read(samples, question, model.layout, settings)
    if isinstance(shape, ByView):
        widths = dict(zip(model.view_names, model.layout.widths, strict=True))
        n_features = widths[question.view] if question.view else sum(widths.values())
        _check_imputed_size(4 * dataset.n_samples * n_features, settings)
    with collect_warnings() as warnings:
        result = result_for(model, dataset)
        found = result.ask(question.answer, view=question.view)
    warnings = [*result.notices, *warnings]
    payload = as_payload(shape, found, warnings, question.view, model.imputation_errors)
    with out.open("wb") as file:
        write_payload(payload, question.format, file)
    return warnings


def describe_layout(model: "Model") -> dict[str, Any]:
    return model.layout.as_json()


def find_features(model: "Model", text: str, limit: int) -> FoundFeatures:
    from icer_core.evidence.feature_search import search_features

    return search_features(model.layout, text, limit)


def map_feature(
    model: "Model", canonical: Path, labels: np.ndarray, name: str, scatter: Scatter
) -> FeatureOnMap:
    from icer_core.data.canonical import load_dataset
    from icer_core.data.matching import match_views
    from icer_core.evidence.feature_search import feature_on_map, rows_on_map
    from icer_core.evidence.features.values import Measured

    dataset = match_views(load_dataset(canonical), False, model.layout)
    measured = Measured(dataset, model.preparations)
    return feature_on_map(measured, labels, name, rows_on_map(dataset, scatter))


def write_stored(question: Question, path: Path, out: Path) -> None:
    """Write what the worker stored for the training samples, under the answer's name."""
    from icer_core.export.frames import as_frames, as_payload

    name, shape = question.answer.name, question.answer.shape
    sample_ids, values = load_embedding(path, name)
    payload = as_payload(shape, as_frames(shape, sample_ids, **{name: values}))
    with out.open("wb") as file:
        write_payload(payload, question.format, file)


def _read(
    samples: Upload | Path, question: Question, fitted: "Layout", settings: Settings
) -> "icer_core.Dataset":
    from icer_core.data.canonical import load_dataset
    from icer_core.reading.reader import with_batches

    if isinstance(samples, Upload):
        limit = int(settings.max_decoded_bytes)
        dataset = read_upload(samples.files, samples.reading, limit, fitted)
        check_shape(dataset.summary(), settings)
    else:
        dataset = load_dataset(samples)
    ids = dataset.sample_ids or list(map(str, range(dataset.n_samples)))
    dataset = with_batches(replace(dataset, sample_ids=ids), question.batch_from, fitted)
    if not (wanted := question.sample_ids):
        return dataset
    rows = {name: row for row, name in enumerate(ids)}
    if unknown := [name for name in wanted if name not in rows]:
        raise InputError(
            f"The job has no sample {unknown[0]!r:.80}. Its first is {ids[0]!r:.80}, and /labels "
            "lists them all."
        )
    return dataset.take(np.array([rows[name] for name in dict.fromkeys(wanted)]))


def _check_imputed_size(n_bytes: int, settings: Settings) -> None:
    if n_bytes > settings.max_decoded_bytes:
        raise LimitError(
            f"With their gaps filled in, the samples take {n_bytes:,} bytes, and the limit is "
            f"{settings.max_decoded_bytes:,}. Send fewer or ask for one view, or raise "
            "ICER_MAX_DECODED_BYTES."
        )
