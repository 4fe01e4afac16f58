"""Blobs in S3. boto3 takes the address and the credentials from the usual ``AWS_*`` places."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import boto3
from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from icer_app.store.blobs import Blobs
from icer_app.store.errors import RefusedError, StorageError

_CLIENT = Config(
    connect_timeout=5, read_timeout=30, retries={"mode": "standard", "max_attempts": 1}
)
_TRANSFER = TransferConfig(max_concurrency=4)  # each thread holds a part in memory
_NO_SUCH_KEY = ("404", "NoSuchKey")
_REFUSALS = (401, 403)
_PROBE = "write-probe"


class BucketBlobs(Blobs):
    def __init__(self, data_dir: Path, url: str) -> None:
        super().__init__(data_dir, url)
        self._bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix.strip('/')}/".removeprefix("/")
        with _explaining_errors():
            self._s3 = boto3.Session().client("s3", config=_CLIENT)

    def put(self, key: str, source: Path) -> None:
        with _explaining_errors():
            self._s3.upload_file(source, self._bucket, self._prefix + key, Config=_TRANSFER)

    @contextmanager
    def fetch(self, key: str) -> Iterator[Path]:
        with self.scratch() as folder:
            copy = folder / "copy"
            with _explaining_errors():
                self._s3.download_file(self._bucket, self._prefix + key, copy, Config=_TRANSFER)
            yield copy

    def read(self, key: str) -> bytes:
        with _explaining_errors():  # with no local copy, which a full disk would prevent
            return self._s3.get_object(Bucket=self._bucket, Key=self._prefix + key)["Body"].read()

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError), _explaining_errors():
            self._s3.delete_object(Bucket=self._bucket, Key=self._prefix + key)

    def size(self, key: str) -> int:
        with suppress(FileNotFoundError), _explaining_errors():
            return self._s3.head_object(Bucket=self._bucket, Key=self._prefix + key)[
                "ContentLength"
            ]
        return 0

    def find(self, prefix: str) -> Iterator[tuple[str, float]]:
        pages = self._s3.get_paginator("list_objects_v2")
        with _explaining_errors():
            for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix + prefix):
                for entry in page.get("Contents", ()):
                    age = time.time() - entry["LastModified"].timestamp()
                    yield entry["Key"].removeprefix(self._prefix), age

    def check(self) -> None:
        super().check()
        with _explaining_errors():
            self._s3.list_objects_v2(Bucket=self._bucket, Prefix=self._prefix, MaxKeys=1)
            self._s3.put_object(Bucket=self._bucket, Key=self._prefix + _PROBE, Body=b"\0")
        self.delete(_PROBE)


@contextmanager
def _explaining_errors() -> Iterator[None]:
    try:
        yield
    except (Boto3Error, BotoCoreError, ClientError) as error:
        if isinstance(error, ClientError) and error.response["Error"]["Code"] in _NO_SUCH_KEY:
            raise FileNotFoundError(str(error)) from None
        cause = error.__context__ if isinstance(error, Boto3Error) else error  # as of an upload
        answer = (
            cause.response.get("ResponseMetadata", {}) if isinstance(cause, ClientError) else {}
        )
        raise (RefusedError if answer.get("HTTPStatusCode") in _REFUSALS else StorageError)(
            f"Cannot use the object storage: {error}. Check ICER_STORAGE_URL and AWS_*."
        ) from None
