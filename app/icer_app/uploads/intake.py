"""From a form to committed rows. The file is stored first, so no row ever lacks its file."""

import filecmp
import hashlib
import json
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import Row
from starlette.datastructures import UploadFile

from icer_app.helper_pool import HelperPool
from icer_app.settings import Settings
from icer_app.store import children, datasets, groups, jobs
from icer_app.store.blobs import Blobs
from icer_app.store.checksums import checksum
from icer_app.store.database import Database
from icer_app.store.datasets import StoredDataset
from icer_app.store.erasure import discard_dataset_file
from icer_app.store.errors import is_disk_full
from icer_app.store.installation import renew_token
from icer_app.store.keys import dataset_key
from icer_app.uploads.grid import Grid, naming_combination
from icer_app.uploads.ingest import check_cohort, check_stored, ingest
from icer_app.uploads.limits import check_options, check_shape, check_steps
from icer_app.uploads.submission import Submission
from icer_core.errors import IcerError, InputError
from icer_core.options import Options
from icer_core.reading.file import File, results_among

_MAX_NAME_BYTES, _MAX_DEPTH = 240, 8


@dataclass(frozen=True)
class Intake:
    """Its methods block, and are run through ``HelperPool.admit``."""

    settings: Settings
    database: Database
    blobs: Blobs
    helpers: HelperPool

    def add_dataset(self, owner: str, submission: Submission, is_draft: bool) -> Row:
        with self._stored(submission, None) as dataset:
            quota = self.settings.max_stored_bytes
            row = datasets.add_dataset(
                self.database, owner, dataset, submission.name, quota, is_draft=is_draft
            )
        renew_token(self.database, self.blobs)
        return row

    def add_job(self, owner: str, submission: Submission, key: str | None) -> Row:
        idempotency = idempotency_of(submission, key)
        if idempotency and (job := jobs.replay(self.database, owner, idempotency)):
            return job
        options = submission.options
        check_options(options, self.settings)
        add = partial(
            jobs.add_job,
            self.database,
            owner,
            options=options,
            max_queued=self.settings.max_queued_jobs,
            max_stored=self.settings.max_stored_bytes,
            name=submission.name,
            idempotency=idempotency,
            tags=submission.tags,
        )
        if dataset_id := submission.dataset_id:
            self._check_stored(owner, dataset_id, {"": options})
            job = add(dataset_id)
        else:
            with self._stored(submission, options) as dataset:
                check_steps(options, dataset.inspection["n_samples"], self.settings)
                job = add(dataset)
            if job.dataset_id != dataset.id:  # a request with the same key got there first
                discard_dataset_file(self.blobs, dataset.id)
        renew_token(self.database, self.blobs)
        return job

    def add_group(self, owner: str, grid: Grid, key: str | None) -> Row:
        idempotency = jobs.Idempotency(key, _hashed(grid.fields)) if key else None
        if idempotency and (group := groups.replay(self.database, owner, idempotency)):
            return group
        max_queued, max_stored = self.settings.max_queued_jobs, self.settings.max_stored_bytes
        if (n_jobs := len(grid.combinations)) > max_queued:  # so no wait would make room
            raise InputError(
                f"The grid makes {n_jobs:,} jobs, and you may queue only {max_queued:,}. List "
                "fewer values, or raise ICER_MAX_QUEUED_JOBS."
            )
        self._check_stored(owner, grid.dataset_id, grid.combinations)
        terms = jobs.Admission(owner, max_queued, max_stored, grid.name, idempotency, grid.tags)
        group = groups.add_group(self.database, terms, grid.dataset_id, grid.axes, grid.fits)
        renew_token(self.database, self.blobs)
        return group

    def add_applied(
        self, admission: jobs.Admission, submission: Submission, parent: Row, layout: dict[str, Any]
    ) -> Row:
        """A job that applies the ``parent``'s model, whose ``layout`` this is, to the samples."""
        fitted, given = Options.parse(parent.options), submission.cohort_options
        add = partial(children.add_applied, self.database, admission, parent.id)
        if dataset_id := submission.dataset_id:
            stored = datasets.fetch_dataset(self.database, self.blobs, admission.owner, dataset_id)
            with stored as canonical:
                checked = self.helpers.call(check_cohort, canonical, layout, fitted, given)
            job = add(dataset_id, *checked)
        else:
            with self._stored(submission, None, layout) as dataset:
                with self.blobs.fetch(dataset_key(dataset.id)) as canonical:
                    checked = self.helpers.call(check_cohort, canonical, layout, fitted, given)
                job = add(dataset, *checked)
            if job.dataset_id != dataset.id:  # a request with the same key got there first
                discard_dataset_file(self.blobs, dataset.id)
        renew_token(self.database, self.blobs)
        return job

    def _check_stored(self, owner: str, dataset_id: UUID, combinations: dict[str, Options]) -> None:
        inspection = datasets.get_dataset(self.database, owner, dataset_id).inspection
        for words, options in combinations.items():
            with naming_combination(words):
                check_options(options, self.settings)
                check_steps(options, inspection["n_samples"], self.settings)
        with datasets.fetch_dataset(self.database, self.blobs, owner, dataset_id) as canonical:
            self.helpers.call(check_stored, canonical, combinations)

    @contextmanager
    def _stored(
        self, submission: Submission, options: Options | None, layout: dict[str, Any] | None = None
    ) -> Iterator[StoredDataset]:
        """The files' data set, stored durably for a block that commits its row."""
        with self.blobs.scratch() as folder:
            views, reading = copy_for_reading(submission, folder)
            max_bytes, canonical = int(self.settings.max_decoded_bytes), folder / "canonical"
            inspection = self.helpers.call(
                ingest, views, reading, options, max_bytes, canonical, layout
            )
            check_shape(inspection, self.settings)
            dataset = StoredDataset(
                uuid4(), inspection, canonical.stat().st_size, checksum(canonical)
            )
            self.blobs.put(dataset_key(dataset.id), canonical)
        try:
            yield dataset
        except Exception as error:
            # After any other error the commit may have gone through, so the sweep decides.
            if isinstance(error, IcerError) or is_disk_full(error):
                discard_dataset_file(self.blobs, dataset.id)
            raise


def copy_for_reading(submission: Submission, folder: Path) -> tuple[list[File], dict[str, Any]]:
    """The copies of the views, and the reader's keywords, among which are the other files."""
    files = copy_uploads(submission.files, folder)
    return _data_among(files.pop("file", [])), {**submission.reading, **files}


def _data_among(files: list[File]) -> list[File]:
    """A folder is sent with all that it holds, and is read as it would be on a disk."""
    results = results_among(files)
    in_folders = [file for file in files if file.folders]
    skipped = results | {file for file in in_folders if file.is_clutter or file.is_prose}
    return [file for file in files if file not in skipped] or files


def copy_uploads(uploads: list[tuple[str, UploadFile]], folder: Path) -> dict[str, list[File]]:
    """The copies by field. A file that came twice has one path, as it had for the client.

    By that the reader knows a table of labels that was also sent among the views.
    """
    files: dict[str, list[File]] = defaultdict(list)
    first_by_name: dict[tuple[str, ...], File] = {}
    for i, (field, upload) in enumerate(uploads):
        *folders, name = _names(upload)
        file = File(_copy(upload, folder / str(i)), name, tuple(folders))
        first = first_by_name.setdefault((*folders, name), file)
        files[field].append(first if first is file or filecmp.cmp(first, file, False) else file)
    return files


def _copy(upload: UploadFile, folder: Path) -> Path:
    folder.mkdir()
    path = folder / _names(upload)[-1]
    with upload.file as spooled, path.open("wb") as copy:
        spooled.seek(0)
        shutil.copyfileobj(spooled, copy, 2**20)
    return path


def _names(upload: UploadFile) -> list[str]:
    """The client's folders and name for a file. They name its view, but steer no path."""
    path = (upload.filename or "").replace("%22", '"')  # as HTML forms write a quotation mark
    parts = re.split(r"[/\\]", re.sub(r"[\0-\x1f]", "_", path))[-_MAX_DEPTH:]
    *folders, name = (
        p.encode(errors="replace")[-_MAX_NAME_BYTES:].decode(errors="ignore") for p in parts
    )
    return [*(f for f in folders if f.strip(".")), name if name.strip(".") else "upload"]


def idempotency_of(submission: Submission, key: str | None) -> jobs.Idempotency | None:
    return jobs.Idempotency(key, _digest(submission)) if key else None


def _digest(submission: Submission) -> str:
    """The same for a retry, whatever its multipart boundary and the order of its text fields."""
    uploads = sorted(submission.files, key=lambda part: part[0])
    names = [_names(upload) for _, upload in uploads]
    # Folders count only where they tell files apart, as only there they change what is read.
    depth = 1 if len({own[-1] for own in names}) == len(set(map(tuple, names))) else _MAX_DEPTH
    files = [
        (field, "/".join(own[-depth:]), hashlib.file_digest(upload.file, "sha256").hexdigest())  # type: ignore[call-overload]
        for (field, upload), own in zip(uploads, names, strict=True)
    ]
    return _hashed([files, submission.fields])


def _hashed(request: object) -> str:
    return f"1:{hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()}"
