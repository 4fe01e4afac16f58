"""What runs in a helper process that has torch: a job's model answers for some samples."""

import warnings
from collections import OrderedDict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

import icer_core
from app.settings import Settings
from app.store.embedding_file import load_embedding
from app.uploads.ingest import read_upload
from app.uploads.limits import check_shape
from icer_core.errors import IcerWarning, InputError, LimitError
from icer_core.export.answer_formats import Answer, Format, write_answer

if TYPE_CHECKING:
    from icer_core import ICER, Dataset

Topic = Literal["predict", "impute", "embedding", "projection", "sample-contributions"]

_MODELS_KEPT = 4
_models: "OrderedDict[str, ICER]" = OrderedDict()


@dataclass(frozen=True)
class Question:
    """``view`` narrows an imputation to one view, and ``sample_ids`` narrow the samples."""

    topic: Topic
    format: Format
    view: str | None = None
    sample_ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class Upload:
    files: list[Path]
    reading: dict[str, Any]


@dataclass(frozen=True)
class StoredModel:
    """A key's file never changes. With no ``path``, only a helper that has the model answers."""

    key: str
    n_features: int
    path: Path | None = None


def answer(
    question: Question, samples: Upload | Path, stored: StoredModel, settings: Settings, out: Path
) -> bool:
    """Write the answer for an upload or a canonical file. False asks for the model's path."""
    try:
        if (model := _model(stored)) is None:
            return False
        dataset = _read(samples, question.sample_ids, settings)
        if question.topic == "impute":
            _check_room(4 * dataset.n_samples * stored.n_features, settings)
        with warnings.catch_warnings(record=True, action="always", category=IcerWarning) as caught:
            found = _ask(model, dataset, question)
    except RuntimeError as error:  # torch's allocator has no exception class of its own
        if "allocate memory" not in str(error):
            raise
        raise MemoryError from None
    cautions = [str(w.message) for w in caught if issubclass(w.category, IcerWarning)]
    write_answer(found, question.format, cautions, out)
    return True


def recall(part: Literal["embedding", "projection"], format: Format, path: Path, out: Path) -> None:
    """Write what the worker stored for the training samples. It needs no torch."""
    write_answer(_coordinates(part, *load_embedding(path, part)), format, [], out)


def _model(stored: StoredModel) -> "ICER | None":
    if stored.key not in _models:
        if stored.path is None:
            return None
        while len(_models) >= _MODELS_KEPT:
            _models.popitem(last=False)
        _models[stored.key] = icer_core.ICER.load(stored.path)
    _models.move_to_end(stored.key)
    return _models[stored.key]


def _read(samples: Upload | Path, wanted: tuple[str, ...], settings: Settings) -> "Dataset":
    from icer_core.data.canonical import load_dataset

    if isinstance(samples, Upload):
        limit = int(settings.max_decoded_bytes)
        dataset = read_upload(samples.files, samples.reading, limit, to_fit=False)
        check_shape(dataset.summary(), settings)
    else:
        dataset = load_dataset(samples)
    ids = dataset.sample_ids or list(map(str, range(dataset.n_samples)))
    dataset = replace(dataset, sample_ids=ids)
    if not wanted:
        return dataset
    rows = {name: row for row, name in enumerate(ids)}
    if unknown := [name for name in wanted if name not in rows]:
        raise InputError(
            f"The job has no sample {unknown[0]!r:.80}. Its first is {ids[0]!r:.80}, and /labels "
            "lists them all."
        )
    return dataset.take(np.array([rows[name] for name in dict.fromkeys(wanted)]))


def _check_room(n_bytes: int, settings: Settings) -> None:
    if n_bytes > settings.max_decoded_bytes:
        raise LimitError(
            f"With every view filled in, the samples take {n_bytes:,} bytes, and the limit is "
            f"{settings.max_decoded_bytes:,}. Send fewer at once, or raise ICER_MAX_DECODED_BYTES."
        )


def _ask(model: "ICER", dataset: "Dataset", question: Question) -> Answer:
    ids = dataset.sample_ids or []
    match question.topic:
        case "predict":
            frame = model.predict_frame(dataset)
            labels, confidence = frame["label"].to_numpy(), frame["confidence"].to_numpy(float)
            tree = {"labels": labels, "confidence": confidence.round(6)}
            return Answer(ids, tree, ["label", "confidence"], [*tree.values()])
        case "embedding":
            return _coordinates("embedding", ids, model.transform(dataset))
        case "projection":
            return _coordinates("projection", ids, model.project(dataset).to_numpy())
        case "sample-contributions":
            names, shares = model.view_names_, model.sample_contributions(dataset).to_numpy()
            return Answer(ids, {"views": names, "shares": shares}, names, [shares])
        case "impute":
            return _imputation(model, dataset, question.view)


def _coordinates(part: str, sample_ids: list[str], values: np.ndarray) -> Answer:
    columns = ["x", "y"] if part == "projection" else [f"z{j}" for j in range(values.shape[1])]
    return Answer(sample_ids, {part: values}, columns, [values])


def _imputation(model: "ICER", dataset: "Dataset", only: str | None) -> Answer:
    frames = model.impute(dataset)
    features = model.feature_names_ or [None] * len(frames)
    views: list[dict[str, Any]] = [
        {"name": name, "feature_names": own, "values": frame.to_numpy(), "held_out": errors}
        for (name, frame), own, errors in zip(
            frames.items(), features, model.imputation_errors_, strict=True
        )
        if only in (None, name)
    ]
    # A view's name is the user's text, and must not become a path inside the archive.
    arrays: dict[str, Any] = {"view_names": [view["name"] for view in views]}
    for v, view in enumerate(views):
        arrays[f"view_{v}"] = view["values"]
        if view["feature_names"]:
            arrays[f"feature_names_{v}"] = view["feature_names"]
    columns = list(map(str, frames[views[0]["name"]].columns))
    return Answer(dataset.sample_ids or [], {"views": views}, columns, [views[0]["values"]], arrays)
