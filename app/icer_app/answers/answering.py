"""From a question about samples to a file with the answer, by way of a helper. No worker helps."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar
from uuid import UUID

import numpy as np
from sqlalchemy import Row

from icer_app.answers.inference import (
    ModelNeededError,
    Question,
    Upload,
    describe_layout,
    find_features,
    map_feature,
    with_model,
    write_answer,
    write_stored,
)
from icer_app.helper_pool import HelperPool
from icer_app.settings import Settings
from icer_app.store.blobs import Blobs
from icer_app.store.database import Database
from icer_app.store.datasets import fetch_dataset
from icer_app.store.errors import StateError
from icer_app.store.keys import result_key, stem_of
from icer_app.store.result_files import fetch_result
from icer_app.store.results import read_column
from icer_app.uploads.intake import copy_for_reading
from icer_app.uploads.submission import Submission
from icer_core.reports.figures import FeatureOnMap, FoundFeatures
from icer_core.reports.findings import Scatter

T = TypeVar("T")


class Answer(NamedTuple):
    """``file`` is open and has no name, so nothing is left once it is closed."""

    file: BinaryIO
    warnings: list[str]


@dataclass(frozen=True)
class Answering:
    """Its methods block, and are run through ``helpers.admit``."""

    settings: Settings
    database: Database
    blobs: Blobs
    helpers: HelperPool

    def for_new_samples(self, job: Row, question: Question, submission: Submission) -> Answer:
        if submission.dataset_id:
            return self._for_dataset(job, question, submission.dataset_id)
        with self.blobs.scratch() as folder:
            return self._ask(job, question, Upload(*copy_for_reading(submission, folder)))

    def for_training_samples(self, job: Row, question: Question) -> Answer:
        remedy = "POST the samples to this route as files."
        if job.kind != "fit":  # a cohort may have its batches under another name than the model
            question = replace(question, batch_from=job.options.get("batch_from"))
        return self._for_dataset(job, question, dataset_of(job, remedy))

    def from_storage(self, job: Row, question: Question) -> Answer:
        stored = fetch_result(self.blobs, job, "embedding.safetensors")
        with stored as path, self.blobs.scratch() as folder:
            self.helpers.call(write_stored, question, path, folder / "answer")
            return Answer((folder / "answer").open("rb"), [])

    def layout(self, job: Row) -> dict[str, Any]:
        return self._with_model(job, describe_layout)

    def search_features(self, job: Row, text: str, limit: int) -> FoundFeatures:
        return self._with_model(job, find_features, text, limit)

    def feature_on_map(self, job: Row, name: str, scatter: Scatter) -> FeatureOnMap:
        labels = np.array(read_column(self.database, job, "label"))
        dataset_id = dataset_of(job, "The features' values went with it.")
        with fetch_dataset(self.database, self.blobs, job.owner, dataset_id) as canonical:
            return self._with_model(job, map_feature, canonical, labels, name, scatter)

    def _ask(self, job: Row, question: Question, samples: Upload | Path) -> Answer:
        with self.blobs.scratch() as folder:
            out = folder / "answer"
            warnings = self._with_model(job, write_answer, question, samples, self.settings, out)
            return Answer(out.open("rb"), warnings)

    def _with_model(self, job: Row, function: Callable[..., T], *arguments: object) -> T:
        """``function(model, *arguments)`` in a helper. The file is fetched only if it lacks it."""
        key = result_key(stem_of(job), "model.safetensors")
        with suppress(ModelNeededError):
            return self.helpers.call(with_model, key, None, function, *arguments)
        with fetch_result(self.blobs, job, "model.safetensors") as path:
            return self.helpers.call(with_model, key, path, function, *arguments)

    def _for_dataset(self, job: Row, question: Question, dataset_id: UUID) -> Answer:
        with fetch_dataset(self.database, self.blobs, job.owner, dataset_id) as canonical:
            return self._ask(job, question, canonical)


def dataset_of(job: Row, remedy: str) -> UUID:
    if job.dataset_id is None:
        raise StateError(f"The job's data set has been deleted. {remedy}")
    return job.dataset_id
