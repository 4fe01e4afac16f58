"""Requests to S3: renewing the credentials, and telling an outage from a refusal.

boto3 takes the address and the credentials from the usual ``AWS_*`` places.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import boto3
from boto3.exceptions import Boto3Error, RetriesExceededError, S3UploadFailedError
from botocore import exceptions
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from icer_app.store.errors import CredentialsError, RefusedError, StorageError

T = TypeVar("T")

# Between the tries botocore waits for a random time, whose bound doubles.
_CLIENT = Config(
    connect_timeout=5, read_timeout=30, retries={"mode": "standard", "total_max_attempts": 3}
)
_ABSENT = ("404", "NoSuchKey", "NoSuchVersion")
_STALE = (
    "ExpiredToken",
    "ExpiredTokenException",
    "InvalidAccessKeyId",
    "InvalidToken",
    "SignatureDoesNotMatch",
    "TokenRefreshRequired",
)
_PASSING_STATUSES = (307, 408, 429, 500, 502, 503, 504, 507)
# These may pass too, although their status blames the request.
_PASSING_CODES = (
    "BadDigest",
    "ConditionalRequestConflict",
    "IDPCommunicationError",
    "IncompleteBody",
    "KMS.ThrottlingException",
    "NoSuchUpload",
    "OperationAborted",
    "RequestTimeout",
    "SlowDown",
    "Throttling",
    "ThrottlingException",
)
_NETWORK_FAULTS = (
    exceptions.ConnectionError,
    exceptions.FlexibleChecksumError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    RetriesExceededError,
)
_NO_CREDENTIALS = (
    exceptions.CredentialRetrievalError,
    exceptions.NoCredentialsError,
    exceptions.PartialCredentialsError,
    exceptions.SSOError,
    exceptions.TokenRetrievalError,
)


class S3:
    """One bucket. Raises ``FileNotFoundError``, or the kind of ``StorageError`` that fits."""

    def __init__(self, bucket: str) -> None:
        self.bucket = bucket
        self._client = _explained(_new_client)

    def run(self, work: Callable[[Any], T]) -> T:
        """Call ``work`` with a boto3 client, and once more if its credentials were stale.

        botocore renews those of a role by itself, but reads a credentials file only once.
        """
        try:
            return _explained(work, self._client)
        except CredentialsError:
            self._client = _explained(_new_client)
        return _explained(work, self._client)

    def request(self, operation: str, **parameters: Any) -> dict[str, Any]:
        return self.run(lambda client: getattr(client, operation)(Bucket=self.bucket, **parameters))

    def entries(self, operation: str, *lists: str, **parameters: Any) -> Iterator[dict[str, Any]]:
        """Those in the ``lists`` of every page. A paginator could not change its client midway."""
        while True:
            page = self.request(operation, **parameters)
            for name in lists:
                yield from page.get(name, ())
            if not page.get("IsTruncated"):
                return
            parameters |= {key[4:]: value for key, value in page.items() if key.startswith("Next")}


def _new_client() -> Any:
    try:
        return boto3.Session().client("s3", config=_CLIENT)
    except ValueError as error:  # for an address that is no URL
        raise _failure(RefusedError, error) from None


def _explained(work: Callable[..., T], *arguments: object) -> T:
    try:
        return work(*arguments)
    except S3UploadFailedError as error:
        raise _translated(error.__context__ or error) from None
    except (Boto3Error, BotoCoreError, ClientError) as error:
        raise _translated(error) from None
    except RuntimeError as error:  # botocore has no class for credentials that it cannot renew
        if "still expired" not in str(error):
            raise
        raise _failure(CredentialsError, error) from None


def _translated(error: BaseException) -> Exception:
    if isinstance(error, _NETWORK_FAULTS):
        return _failure(StorageError, error)
    if isinstance(error, _NO_CREDENTIALS):
        return _failure(CredentialsError, error)
    if isinstance(error, ClientError):
        code = error.response.get("Error", {}).get("Code")
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        if code in _ABSENT:
            return FileNotFoundError(str(error))
        if code in _STALE:
            return _failure(CredentialsError, error)
        if code in _PASSING_CODES or status in _PASSING_STATUSES:
            return _failure(StorageError, error)
    return _failure(RefusedError, error)


def _failure(kind: type[StorageError], error: BaseException) -> StorageError:
    advice = "Check ICER_STORAGE_URL and AWS_*."
    if kind is CredentialsError:
        advice = (
            "The credentials are missing, wrong or expired, and no newer ones were found. Renew "
            "the credentials file, or restart with new AWS_* variables."
        )
    return kind(f"Cannot use the object storage: {str(error).rstrip('.')}. {advice}")
