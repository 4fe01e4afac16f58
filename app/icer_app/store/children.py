"""Adding the jobs that start from another job's result: edits, cohorts and analyses."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any
from uuid import UUID

import numpy as np
from sqlalchemy import Connection, Row, select

from icer_app.store.blobs import Blobs
from icer_app.store.clock import now
from icer_app.store.database import Database
from icer_app.store.datasets import StoredDataset
from icer_app.store.erasure import release_source
from icer_app.store.errors import DamageError, NotFoundError, StateError
from icer_app.store.jobs import (
    Admission,
    admit_dataset,
    begin_adding,
    check_queue_limit,
    insert_job,
    no_job,
)
from icer_app.store.keys import result_key, stem_of
from icer_app.store.result_files import labels_in, save_labels
from icer_app.store.results import StoredFiles, copy_result, read_column
from icer_app.store.sources import source_of
from icer_app.store.tables import jobs
from icer_app.store.usage import check_storage_quota
from icer_core.options import Options
from icer_core.reports.edits import Edit, Step
from icer_core.reports.jobs import ANALYSES, UNFINISHED, Kind
from icer_core.reports.views import DatasetSummary

_SAME_AFTER_NAMING = ("progress", "scores", "n_clusters", "imbalance", "device")


@contextmanager
def labels_kept(database: Database, blobs: Blobs, parent: Row) -> Iterator[None]:
    """Queue a child in this block. It needs the parent's labels, whose rows go with the parent."""
    stem = stem_of(parent)
    try:
        labels_in(blobs, stem)
    except (DamageError, NotFoundError):
        labels = np.array(read_column(database, parent, "label"))
        blobs.write(result_key(stem, "labels.safetensors"), partial(save_labels, labels))
    try:
        yield
    except NotFoundError:  # the parent was erased meanwhile, perhaps before that file came
        release_source(database, blobs, parent.id, source_of(parent))
        raise


def add_edit(database: Database, admission: Admission, parent_id: UUID, edit: Edit) -> Row:
    """Commit a queued edit. If the owner has used the idempotency key, give the job that has it."""
    with database.write() as connection:
        if job := begin_adding(connection, admission):
            return job
        parent = _parent(connection, admission.owner, parent_id)
        _check_dataset(parent, "Every edit but naming needs it")
        check_queue_limit(connection, admission.owner, admission.max_queued)
        check_storage_quota(connection, admission.owner, 0, admission.max_stored)
        return insert_job(
            connection,
            admission,
            **_as_edit(parent, admission, edit, edit.step()),
            source=source_of(parent),
        )


def add_applied(
    database: Database,
    admission: Admission,
    parent_id: UUID,
    dataset: StoredDataset | UUID,
    options: Options,
    summary: DatasetSummary,
) -> Row:
    """Commit a queued job that applies the parent's model. It founds a family of its own."""
    with database.write() as connection:
        if job := begin_adding(connection, admission):
            return job
        parent = _parent(connection, admission.owner, parent_id)
        return insert_job(
            connection,
            admission,
            kind="apply",
            parent_id=parent.id,
            source=source_of(parent),
            edits=parent.edits,
            dataset_id=admit_dataset(connection, admission, dataset).id,
            dataset=summary,
            options=options.model_dump(mode="json"),
        )


def add_named(
    database: Database,
    admission: Admission,
    parent_id: UUID,
    step: Step,
    before_commit: Callable[[Connection], None],
    *,
    job_id: UUID,
    stem: str,
    files: StoredFiles,
    warnings: list[str],
) -> Row:
    """Commit an edit that only names clusters, as succeeded. Its ``files`` are stored already."""
    with database.write() as connection:
        if job := begin_adding(connection, admission):
            return job
        parent = _parent(connection, admission.owner, parent_id)
        check_storage_quota(connection, admission.owner, files["n_bytes"], admission.max_stored)
        job = insert_job(
            connection,
            admission,
            **_as_edit(parent, admission, Edit.from_step(step), step),
            **{column: getattr(parent, column) for column in _SAME_AFTER_NAMING},
            **files,
            id=job_id,
            file_stem=stem,
            status="succeeded",
            warnings=warnings,
            started_at=now(),
            finished_at=now(),
        )
        copy_result(connection, parent.seq, job.seq)
        before_commit(connection)
        return job


def find_analysis(
    database: Database, parent_id: UUID, kind: Kind, question: Mapping[str, Any]
) -> Row | None:
    """The job that has answered this question or still may. This writes nothing."""
    with database.read() as connection:
        return _answering(_analyses(connection, parent_id), kind, question)


def ensure_analysis(
    database: Database,
    admission: Admission,
    parent_id: UUID,
    kind: Kind,
    question: Mapping[str, Any],
) -> Row:
    """The job that answers this question, which is queued now unless there is one."""
    with database.write() as connection:
        begin_adding(connection, admission)
        parent = _parent(connection, admission.owner, parent_id)
        earlier = _analyses(connection, parent_id)
        if job := _answering(earlier, kind, question):
            return job
        _check_dataset(parent, f"The {kind} needs it")
        check_queue_limit(connection, admission.owner, admission.max_queued)
        check_storage_quota(connection, admission.owner, 0, admission.max_stored)
        source = source_of(parent)
        if refitted := [job for job in earlier if "refits.safetensors" in (job.checksums or {})]:
            source["earlier"] = source_of(refitted[0])
        columns = _as_child(parent, admission)
        return insert_job(
            connection, admission, **columns, kind=kind, question=question, source=source
        )


def _parent(connection: Connection, owner: str, parent_id: UUID) -> Row:
    """As it is now that nothing can erase it or its data set."""
    query = select(jobs).where(jobs.c.owner == owner, jobs.c.id == parent_id)
    if (parent := connection.execute(query).one_or_none()) is None:
        raise no_job(parent_id)
    return parent


def _analyses(connection: Connection, parent_id: UUID) -> list[Row]:
    """Those that have answered or still may, oldest first."""
    about_it = select(jobs).where(jobs.c.parent_id == parent_id, jobs.c.kind.in_(ANALYSES))
    alive = about_it.where(jobs.c.status.in_([*UNFINISHED, "succeeded"]))
    return list(connection.execute(alive.order_by(jobs.c.seq)))


def _answering(analyses: list[Row], kind: Kind, question: Mapping[str, Any]) -> Row | None:
    return next((job for job in analyses if (job.kind, job.question) == (kind, question)), None)


def _check_dataset(parent: Row, need: str) -> None:
    if parent.dataset_id is None:
        raise StateError(
            f"The job's data set has been deleted. {need}. Submit the data again, or download the "
            "model and use it with your own files."
        )


def _as_child(parent: Row, admission: Admission) -> dict[str, Any]:
    return {
        "parent_id": parent.id,
        "name": admission.name or parent.name,
        "tags": parent.tags,
        "family_id": parent.family_id,
        "edits": parent.edits,
        "dataset_id": parent.dataset_id,
        "dataset": parent.dataset,
        "options": parent.options,
    }


def _as_edit(parent: Row, admission: Admission, edit: Edit, step: Step) -> dict[str, Any]:
    return _as_child(parent, admission) | {
        "kind": "edit",
        "edits": [*parent.edits, step],
        "question": edit.model_dump(mode="json"),
    }
