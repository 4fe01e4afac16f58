"""From uploaded files to a stored data set, by way of a bounded pool of helper processes."""

import asyncio
import multiprocessing
import os
import shutil
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Self
from uuid import uuid4

from pebble import ProcessExpired, ProcessPool
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from app.ingest import ingest, prepare_helper
from app.settings import Settings
from app.store.blobs import Blobs
from app.store.jobs import StoredDataset
from icer_core.errors import InputError, LimitError
from icer_core.options import Options
from icer_core.reports import DatasetSummary


class Uploads:
    """A file that crashes its reader, or makes it swell or hang, costs a helper and no more."""

    def __init__(self, blobs: Blobs, settings: Settings) -> None:
        self._blobs = blobs
        self._settings = settings
        self._n_pending = 0  # touched only on the event loop

    def __enter__(self) -> Self:
        self._start_pool()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_pool()

    async def store(self, files: list[UploadFile], options: Options) -> StoredDataset:
        """Store the files' data set durably, or raise and leave nothing behind."""
        if self._n_pending >= self._settings.helper_backlog:
            raise HTTPException(
                429,
                f"{self._n_pending} upload(s) are waiting to be read, which is the limit. Try "
                "again shortly, or raise ICER_HELPER_BACKLOG or ICER_HELPER_PROCESSES.",
                {"Retry-After": "5"},
            )
        scratch = self._blobs.scratch()
        self._n_pending += 1
        try:
            paths = await run_in_threadpool(_copy_files, files, scratch)
            summary, warnings = await self._ingest(paths, options, scratch / "canonical")
            dataset_id = uuid4()
            blob = f"datasets/{dataset_id}.safetensors"
            await run_in_threadpool(self._blobs.put, blob, scratch / "canonical")
            return StoredDataset(dataset_id, blob, summary, warnings)
        finally:
            self._n_pending -= 1
            await run_in_threadpool(shutil.rmtree, scratch)

    async def _ingest(
        self, paths: list[Path], options: Options, canonical: Path
    ) -> tuple[DatasetSummary, list[str]]:
        settings = self._settings
        if not self._pool.active:  # pebble gives up on a pool once an idle helper is killed
            self._stop_pool()
            self._start_pool()
        arguments = (paths, options, int(settings.max_decoded_bytes), canonical)
        task = self._pool.schedule(ingest, arguments, timeout=settings.helper_seconds)
        try:
            return await asyncio.wrap_future(task)
        except LimitError as error:
            raise LimitError(f"{error} The limit is ICER_MAX_DECODED_BYTES.") from None
        except MemoryError:
            raise LimitError(
                f"Reading the file takes more than {settings.helper_memory_bytes:,} bytes of "
                "memory. Send fewer samples or features, or raise ICER_HELPER_MEMORY_BYTES."
            ) from None
        except TimeoutError:
            raise LimitError(
                f"Reading the file takes more than {settings.helper_seconds:g} seconds. Send "
                "fewer samples or features, or raise ICER_HELPER_SECONDS."
            ) from None
        except ProcessExpired:
            raise InputError(
                "The process that read the file died. Either the file is damaged: save it again. "
                "Or it is too large for the server's memory: send fewer samples or features."
            ) from None
        except BrokenProcessPool:
            raise HTTPException(
                503,
                "The processes that read files are restarting. Try again.",
                {"Retry-After": "1"},
            ) from None

    def _start_pool(self) -> None:
        # A spawned interpreter would otherwise import from the current folder first.
        os.environ["PYTHONSAFEPATH"] = "1"
        self._pool = ProcessPool(
            self._settings.helper_processes,
            initializer=prepare_helper,
            initargs=(int(self._settings.helper_memory_bytes),),
            context=multiprocessing.get_context("spawn"),
        )
        self._pool.schedule(os.getpid)  # the helpers start with the first task

    def _stop_pool(self) -> None:
        self._pool.stop()
        self._pool.join()


def _copy_files(files: list[UploadFile], folder: Path) -> list[Path]:
    """The client's file names are not used, so they cannot steer a path."""
    paths = [folder / f"upload-{i}" for i in range(len(files))]
    for upload, path in zip(files, paths, strict=True):
        with path.open("wb") as copy:
            shutil.copyfileobj(upload.file, copy, 2**20)
    return paths
