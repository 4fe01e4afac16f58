"""Blobs in S3, where a deleted file may live on in versions, and a killed upload in parts."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from boto3.s3.transfer import TransferConfig
from botocore.exceptions import ClientError

from icer_app.store.blobs import Blobs
from icer_app.store.errors import CredentialsError, RefusedError, UnerasableError
from icer_app.store.keys import FOLDERS, MARKER, id_in
from icer_app.store.s3 import S3

log = logging.getLogger("icer.store")

_TRANSFER = TransferConfig(max_concurrency=4)  # each thread holds a part in memory
_PROBE = "write-probe"


class BucketBlobs(Blobs):
    """Any deletion shows whether the bucket has versions, as that of ``check`` does at the start.

    So a bucket that has none needs no permission for them.
    """

    def __init__(self, data_dir: Path, url: str) -> None:
        super().__init__(data_dir, url)
        self._bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix.strip('/')}/".removeprefix("/")
        self._s3 = S3(self._bucket)
        self._versioned = False

    def put(self, key: str, source: Path) -> None:
        name = self._prefix + key
        self._s3.run(
            lambda client: client.upload_file(source, self._bucket, name, Config=_TRANSFER)
        )

    @contextmanager
    def fetch(self, key: str) -> Iterator[Path]:
        name = self._prefix + key

        def download(client: Any) -> None:
            try:
                client.download_file(self._bucket, name, folder / "copy", Config=_TRANSFER)
            except ClientError as error:
                if error.response["Error"]["Code"] in ("400", "403"):
                    # It begins with a HEAD, whose answer has no body to name the cause.
                    client.get_object(Bucket=self._bucket, Key=name)["Body"].close()
                raise

        with self.scratch() as folder:
            self._s3.run(download)
            yield folder / "copy"

    def read(self, key: str) -> bytes:
        """With no local copy, which a full disk would prevent."""
        where = {"Bucket": self._bucket, "Key": self._prefix + key}
        return self._s3.run(lambda client: client.get_object(**where)["Body"].read())

    def delete(self, key: str) -> None:
        """With all its versions, also if versioning is suspended."""
        name = self._prefix + key
        with suppress(FileNotFoundError):
            if self._s3.request("delete_object", Key=name).get("DeleteMarker"):
                self._versioned = True
                self._delete_versions(name)

    def size(self, key: str) -> int:
        name = self._prefix + key
        return next((entry["Size"] for entry in self._objects(name) if entry["Key"] == name), 0)

    def find(self, prefix: str) -> Iterator[tuple[str, float]]:
        for entry in self._objects(self._prefix + prefix):
            yield entry["Key"].removeprefix(self._prefix), _age(entry["LastModified"])

    def find_with_deleted(self, prefix: str) -> Iterator[tuple[str, float]]:
        if not self._versioned:
            return self.find(prefix)
        by_time = sorted(self._versions(self._prefix + prefix), key=lambda v: v["LastModified"])
        ages = {v["Key"].removeprefix(self._prefix): _age(v["LastModified"]) for v in by_time}
        return iter(ages.items())

    def check(self) -> None:
        super().check()
        self._s3.request("list_objects_v2", Prefix=self._prefix, MaxKeys=1)
        self._s3.request("put_object", Key=self._prefix + _PROBE, Body=b"\0")
        self.delete(_PROBE)

    def sweep_remains(self, min_age_seconds: float) -> Iterator[None]:
        try:
            yield from self._abort_uploads(min_age_seconds)
        except RefusedError as error:
            log.warning(
                "The parts of killed uploads are not swept. Allow s3:ListBucketMultipartUploads, "
                "s3:ListMultipartUploadParts and s3:AbortMultipartUpload. %s",
                error,
            )
        marker = self._prefix + MARKER  # each job writes it anew
        for version in self._versions(marker) if self._versioned else ():
            if version["Key"] == marker and not version["IsLatest"]:
                self._delete_version(version)
                yield

    def _abort_uploads(self, min_age_seconds: float) -> Iterator[None]:
        """Those of our files that have had no new part for that long."""
        uploads = [
            upload
            for folder in FOLDERS
            for upload in self._s3.entries(
                "list_multipart_uploads", "Uploads", Prefix=self._prefix + folder
            )
            if id_in(upload["Key"].removeprefix(self._prefix))
        ]
        for upload in uploads:
            which = {"Key": upload["Key"], "UploadId": upload["UploadId"]}
            times = [p["LastModified"] for p in self._s3.entries("list_parts", "Parts", **which)]
            if "Initiated" in upload:  # SeaweedFS leaves it out
                times.append(upload["Initiated"])
            if times and _age(max(times)) > min_age_seconds:
                self._s3.request("abort_multipart_upload", **which)
                log.info("Removed the parts of an abandoned upload of %s", upload["Key"])
            yield

    def _objects(self, prefix: str) -> Iterator[dict[str, Any]]:
        return self._s3.entries("list_objects_v2", "Contents", Prefix=prefix)

    def _versions(self, prefix: str) -> list[dict[str, Any]]:
        """The delete markers, which have no size, come last: a file whose last goes is back."""
        found = self._s3.entries("list_object_versions", "Versions", "DeleteMarkers", Prefix=prefix)
        return sorted(found, key=lambda version: "Size" not in version)

    def _delete_versions(self, name: str) -> None:
        try:
            for version in self._versions(name):
                if version["Key"] == name:
                    self._delete_version(version)
        except CredentialsError:
            raise
        except RefusedError as error:
            raise UnerasableError(
                f"The bucket {self._bucket} keeps versions, and those of {name} cannot be deleted, "
                "so erased data would stay. Allow s3:ListBucketVersions and "
                "s3:DeleteObjectVersion, with no Object Lock retention or hold and no MFA Delete, "
                f"or use a bucket that never had versioning. {error}"
            ) from None

    def _delete_version(self, version: dict[str, Any]) -> None:
        with suppress(FileNotFoundError):  # another process came first
            self._s3.request("delete_object", Key=version["Key"], VersionId=version["VersionId"])


def _age(moment: datetime) -> float:
    return time.time() - moment.timestamp()
