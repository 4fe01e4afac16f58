"""From a question about samples to a file with the answer, by way of a helper. No worker helps."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO
from uuid import UUID

from sqlalchemy import Row

from app.answers.inference import Question, StoredModel, Upload, ablate, write_answer, write_stored
from app.helper_pool import HelperPool
from app.settings import Settings
from app.store.blobs import Blobs
from app.store.database import Database
from app.store.datasets import fetch_dataset
from app.store.errors import StateError
from app.store.keys import result_key, stem_of
from app.store.result_files import fetch_result, store_ablation
from app.uploads.intake import copy_for_reading
from app.uploads.submission import Submission
from icer_core.errors import LimitError


@dataclass(frozen=True)
class Answering:
    """Its methods block, and are run through ``helpers.admit``.

    An answer about samples is an open file with no name, so nothing is left once it is closed.
    """

    settings: Settings
    database: Database
    blobs: Blobs
    helpers: HelperPool

    def for_new_samples(self, job: Row, question: Question, submission: Submission) -> BinaryIO:
        if submission.dataset_id:
            return self._for_dataset(job, question, submission.dataset_id)
        with self.blobs.scratch() as folder:
            return self._ask(job, question, Upload(*copy_for_reading(submission, folder)))

    def for_training_samples(self, job: Row, question: Question) -> BinaryIO:
        remedy = "POST the samples to this route as files."
        return self._for_dataset(job, question, dataset_of(job, remedy))

    def ablate(self, job: Row) -> None:
        """Refit without each view, and store what that shows."""
        remedy = "Download the model, and give it and the files to icer ablation."
        with (
            fetch_dataset(self.database, self.blobs, job.owner, dataset_of(job, remedy)) as data,
            fetch_result(self.blobs, job, "model.safetensors") as model,
        ):
            try:
                store_ablation(self.blobs, job, self.helpers.call(ablate, model, data))
            except LimitError:
                raise LimitError(
                    "The ablation takes more than ICER_HELPER_SECONDS or ICER_HELPER_MEMORY_BYTES "
                    f"allows. {remedy}"
                ) from None

    def from_storage(self, job: Row, question: Question) -> BinaryIO:
        stored = fetch_result(self.blobs, job, "embedding.safetensors")
        with stored as path, self.blobs.scratch() as folder:
            self.helpers.call(write_stored, question, path, folder / "answer")
            return (folder / "answer").open("rb")

    def _ask(self, job: Row, question: Question, samples: Upload | Path) -> BinaryIO:
        n_features = sum(view["n_features"] for view in job.dataset["views"])
        model = StoredModel(result_key(stem_of(job), "model.safetensors"), n_features)
        with self.blobs.scratch() as folder:
            out = folder / "answer"
            if not self.helpers.call(write_answer, question, samples, model, self.settings, out):
                with fetch_result(self.blobs, job, "model.safetensors") as path:
                    model = replace(model, path=path)
                    self.helpers.call(write_answer, question, samples, model, self.settings, out)
            return out.open("rb")

    def _for_dataset(self, job: Row, question: Question, dataset_id: UUID) -> BinaryIO:
        with fetch_dataset(self.database, self.blobs, job.owner, dataset_id) as canonical:
            return self._ask(job, question, canonical)


def dataset_of(job: Row, remedy: str) -> UUID:
    if job.dataset_id is None:
        raise StateError(f"The job's data set has been deleted. {remedy}")
    return job.dataset_id
