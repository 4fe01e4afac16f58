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
from uuid import uuid4

from sqlalchemy import Row
from starlette.datastructures import UploadFile

from app.helper_pool import HelperPool
from app.settings import Settings
from app.store import datasets, jobs
from app.store.blobs import Blobs
from app.store.database import Database
from app.store.datasets import StoredDataset
from app.store.erasure import discard_dataset_file
from app.store.errors import is_disk_full
from app.store.installation import renew_token
from app.store.keys import dataset_key
from app.uploads.ingest import check_stored, ingest
from app.uploads.limits import check_options, check_shape
from app.uploads.submission import Submission
from icer_core.errors import IcerError
from icer_core.options import Options

_MAX_NAME_BYTES = 240


@dataclass(frozen=True)
class Intake:
    """Its methods block, and are run through ``HelperPool.admit``."""

    settings: Settings
    database: Database
    blobs: Blobs
    helpers: HelperPool

    def add_dataset(self, owner: str, submission: Submission) -> Row:
        with self._stored(submission, None) as dataset:
            row = datasets.add_dataset(self.database, owner, dataset, submission.name)
        renew_token(self.database, self.blobs)
        return row

    def add_job(self, owner: str, submission: Submission, key: str | None) -> Row:
        idempotency = jobs.Idempotency(key, _digest(submission)) if key else None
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
            name=submission.name,
            idempotency=idempotency,
        )
        if dataset_id := submission.dataset_id:
            with datasets.fetch_dataset(self.database, self.blobs, owner, dataset_id) as canonical:
                self.helpers.call(check_stored, canonical, options)
            job = add(dataset_id)
        else:
            with self._stored(submission, options) as dataset:
                job = add(dataset)
            if job.dataset_id != dataset.id:  # a request with the same key got there first
                discard_dataset_file(self.blobs, dataset.id)
        renew_token(self.database, self.blobs)
        return job

    @contextmanager
    def _stored(self, submission: Submission, options: Options | None) -> Iterator[StoredDataset]:
        """The files' data set, stored durably for a block that commits its row."""
        with self.blobs.scratch() as folder:
            paths = copy_uploads(submission.files, folder)
            views, labels = paths["file"], next(iter(paths["labels"]), None)
            reading = {**submission.reading, "labels": labels, "annotations": paths["annotations"]}
            max_bytes, canonical = int(self.settings.max_decoded_bytes), folder / "canonical"
            inspection = self.helpers.call(ingest, views, reading, options, max_bytes, canonical)
            check_shape(inspection, self.settings)
            dataset = StoredDataset(uuid4(), inspection)
            self.blobs.put(dataset_key(dataset.id), canonical)
        try:
            yield dataset
        except Exception as error:
            # After any other error the commit may have gone through, so the sweep decides.
            if isinstance(error, IcerError) or is_disk_full(error):
                discard_dataset_file(self.blobs, dataset.id)
            raise


def copy_uploads(files: list[tuple[str, UploadFile]], folder: Path) -> dict[str, list[Path]]:
    """The copies by field. A file that came twice has one path, as it had for the client.

    By that the reader knows a table of labels that was also sent among the views.
    """
    paths: dict[str, list[Path]] = defaultdict(list)
    first_by_name: dict[str, Path] = {}
    for i, (field, upload) in enumerate(files):
        path = _copy(upload, folder / str(i))
        first = first_by_name.setdefault(path.name, path)
        paths[field].append(first if first == path or filecmp.cmp(first, path, False) else path)
    return paths


def _copy(upload: UploadFile, folder: Path) -> Path:
    folder.mkdir()
    path = folder / _base_name(upload)
    with upload.file as spooled, path.open("wb") as copy:
        spooled.seek(0)
        shutil.copyfileobj(spooled, copy, 2**20)
    return path


def _base_name(upload: UploadFile) -> str:
    """The client's name for a file, which gives a view's name and format, but steers no path."""
    name = re.sub(r"[\0-\x1f]", "_", re.split(r"[/\\]", upload.filename or "")[-1])
    name = name.encode(errors="replace")[-_MAX_NAME_BYTES:].decode(errors="ignore")
    return name if name.strip(".") else "upload"


def _digest(submission: Submission) -> str:
    """The same for a retry, whatever its multipart boundary and the order of its text fields."""
    files = [
        (field, _base_name(upload), hashlib.file_digest(upload.file, "sha256").hexdigest())  # type: ignore[call-overload]
        for field, upload in sorted(submission.files, key=lambda part: part[0])
    ]
    request = json.dumps([files, submission.texts], sort_keys=True)
    return f"1:{hashlib.sha256(request.encode()).hexdigest()}"
