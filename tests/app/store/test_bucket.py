import time
from uuid import uuid4

import pytest

from icer_app.settings import Settings, SetupError
from icer_app.store import erasure
from icer_app.store.bucket import BucketBlobs
from icer_app.store.errors import CredentialsError, StorageError, is_worth_waiting
from icer_app.store.installation import bind, renew_token
from icer_app.store.keys import MARKER, dataset_key
from icer_app.store.s3 import S3
from icer_app.sweeper import sweep
from icer_worker.files import _with_retries
from tests.support.faulty_s3 import faulty_s3
from tests.support.installations import EAGER, put, train
from tests.support.jobs import queue_job
from tests.support.servers import on_sqlite


@pytest.fixture
def proxy(s3, seaweedfs, monkeypatch):
    with faulty_s3(seaweedfs.env["AWS_ENDPOINT_URL"]) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield proxy


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that botocore and the worker would have slept."""
    monkeypatch.setattr(time, "sleep", (asked := []).append)
    return asked


@pytest.fixture
def bucket(seaweedfs):
    seaweedfs.client.create_bucket(Bucket=(name := uuid4().hex))
    yield name
    seaweedfs.client.delete_bucket(Bucket=name)  # each takes 7 of the server's 50 volumes


@pytest.fixture
def stored(proxy, tmp_path):
    return BucketBlobs(tmp_path, f"s3://icer/{uuid4()}")


def set_versioning(seaweedfs, bucket, status):
    seaweedfs.client.put_bucket_versioning(
        Bucket=bucket, VersioningConfiguration={"Status": status}
    )


def versions(seaweedfs, bucket):
    """The key of each version and each delete marker."""
    listing = seaweedfs.client.list_object_versions(Bucket=bucket)
    return sorted(v["Key"] for kind in ("Versions", "DeleteMarkers") for v in listing.get(kind, ()))


def fetched(blobs, key):
    with blobs.fetch(key) as path:
        return path.read_bytes()


def test_only_an_error_that_may_pass_is_waited_out(proxy, stored, pauses):
    for status, code, passes in [
        (400, "ExpiredToken", False),
        (400, "AuthorizationHeaderMalformed", False),
        (400, "KMS.DisabledException", False),
        (403, "RequestTimeTooSkewed", False),
        (404, "NoSuchBucket", False),
        (501, "NotImplemented", False),
        (400, "RequestTimeout", True),
        (409, "OperationAborted", True),
        (500, "InternalError", True),
        (503, "SlowDown", True),
    ]:
        proxy.answer(status, code)
        with pytest.raises(StorageError, match=code) as raised:
            put(stored, "datasets/a")
        assert is_worth_waiting(raised.value) == passes, code


def test_a_job_whose_credentials_have_expired_soon_fails_with_the_cause(proxy, stored, pauses):
    proxy.answer(400, "ExpiredToken")
    with pytest.raises(CredentialsError, match=r"ExpiredToken.*Renew"):
        _with_retries(lambda *_, **__: None, fetched, stored, "datasets/a")
    assert sum(pauses) < 15


def test_credentials_are_read_again_when_they_expire(proxy, pauses, tmp_path, monkeypatch):
    def write_credentials(name):
        file.write_text(
            f"[default]\naws_access_key_id={name}\naws_secret_access_key=storage-secret"
        )

    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(file := tmp_path / "credentials"))
    write_credentials("reader")
    blobs = BucketBlobs(tmp_path, f"s3://icer/{uuid4()}")
    assert list(blobs.find("")) == []
    proxy.answer(400, "ExpiredToken", to="Credential=reader/")
    write_credentials("icer")
    assert fetched(blobs, put(blobs, "datasets/a")) == b"content"
    assert "Credential=reader/" in proxy.requests[0]


def test_variables_past_their_stated_expiry_are_explained(proxy, monkeypatch):
    monkeypatch.setenv("AWS_CREDENTIAL_EXPIRATION", "2020-01-01T00:00:00Z")
    with pytest.raises(CredentialsError, match="expired"):
        S3("icer").request("list_objects_v2")


def test_a_worker_that_is_told_to_slow_down_waits_ever_longer(proxy, stored, pauses):
    def note_stall(*_, **__):
        stalls.append(len(pauses))  # the next pause is the worker's own

    stalls = []
    proxy.fault = lambda request: (503, "SlowDown") if len(stalls) < 7 else None
    assert stored.read(_with_retries(note_stall, put, stored, "datasets/a")) == b"content"
    waits, bounds = [pauses[n] for n in stalls], [2, 4, 8, 16, 30, 30, 30]
    assert all(bound / 2 <= wait <= bound for wait, bound in zip(waits, bounds, strict=True))
    assert len(set(waits)) == len(waits)


@on_sqlite
@pytest.mark.slow
def test_the_sweep_aborts_only_our_own_abandoned_uploads(
    database, proxy, seaweedfs, tmp_path, caplog
):
    def under_way():
        listing = seaweedfs.client.list_multipart_uploads(Bucket="icer", Prefix=prefix)
        return {upload["Key"] for upload in listing.get("Uploads", ())}

    prefix, key = str(uuid4()), dataset_key(uuid4())
    ours = f"{prefix}/{key}"
    others = {f"{prefix}2/{key}", f"{prefix}/datasets/{key}", f"{prefix}/datasets/notes.zip"}
    for name in (ours, *others):
        upload = seaweedfs.client.create_multipart_upload(Bucket="icer", Key=name)["UploadId"]
        seaweedfs.client.upload_part(
            Bucket="icer", Key=name, UploadId=upload, PartNumber=1, Body=b"part"
        )
    blobs = BucketBlobs(tmp_path, f"s3://icer/{prefix}")
    list(sweep(database, blobs, Settings()))
    assert under_way() == {ours, *others}

    proxy.answer(403, "AccessDenied", to="?uploads")
    put(blobs, orphan := dataset_key(uuid4()))
    list(sweep(database, blobs, EAGER))
    assert "Allow s3:ListBucketMultipartUploads" in caplog.text
    assert blobs.size(orphan) == 0

    proxy.fault = lambda request: None
    list(sweep(database, blobs, EAGER))
    assert under_way() == others


@on_sqlite
@pytest.mark.parametrize("status", ["Enabled", "Suspended"])
@pytest.mark.slow
def test_erasing_a_job_leaves_no_version(database, proxy, seaweedfs, bucket, tmp_path, status):
    blobs = BucketBlobs(tmp_path, f"s3://{bucket}")
    bind(database, blobs)
    job = queue_job(database, blobs)()
    set_versioning(seaweedfs, bucket, "Enabled")
    put(blobs, key := dataset_key(job["dataset_id"]))
    put(blobs, neighbour := f"{key}.bak")
    train(database, blobs)
    set_versioning(seaweedfs, bucket, status)
    erasure.erase_job(database, blobs, "", job["id"])
    assert set(versions(seaweedfs, bucket)) == {neighbour, MARKER}


@on_sqlite
@pytest.mark.slow
def test_the_sweep_removes_the_versions_of_files_that_were_erased_before(
    database, proxy, seaweedfs, bucket, tmp_path, caplog
):
    set_versioning(seaweedfs, bucket, "Enabled")
    bind(database, blobs := BucketBlobs(tmp_path, f"s3://{bucket}"))
    deleted_by_mistake = dataset_key(queue_job(database, blobs)()["dataset_id"])
    renew_token(database, blobs)
    held, *erased = (put(blobs, dataset_key(uuid4())) for _ in range(4))
    foreign = put(blobs, "datasets/notes.txt")
    for key in (deleted_by_mistake, held, foreign, *erased):
        seaweedfs.client.delete_object(Bucket=bucket, Key=key)
    blobs.check_erasable()
    proxy.answer(403, "AccessDenied", to=f"{held}?versionId")
    list(sweep(database, blobs, EAGER))
    left = versions(seaweedfs, bucket)
    assert set(left) == {deleted_by_mistake, held, foreign, MARKER}
    assert (left.count(MARKER), left.count(deleted_by_mistake)) == (1, 2)
    assert f"those of {held} cannot be deleted" in caplog.text
    assert bind(database, blobs)


@pytest.mark.parametrize("refused", ["?versions", "?versionId"])
@pytest.mark.slow
def test_only_a_versioned_bucket_needs_the_permissions_for_versions(
    proxy, seaweedfs, bucket, tmp_path, refused
):
    blobs = BucketBlobs(tmp_path, f"s3://{bucket}")
    proxy.answer(403, "AccessDenied", to=refused)
    blobs.check()
    assert list(blobs.find_with_deleted("")) == []
    set_versioning(seaweedfs, bucket, "Enabled")
    with pytest.raises(SetupError, match="s3:ListBucketVersions and s3:DeleteObjectVersion"):
        blobs.check_erasable()
    assert list(blobs.find("")) == []


@pytest.mark.slow
def test_a_bucket_that_locks_its_objects_is_refused(s3, seaweedfs, tmp_path):
    seaweedfs.client.create_bucket(Bucket="locked", ObjectLockEnabledForBucket=True)
    (blobs := BucketBlobs(tmp_path, "s3://locked")).check_erasable()
    rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}
    seaweedfs.client.put_object_lock_configuration(
        Bucket="locked", ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule}
    )
    with pytest.raises(SetupError, match="Object Lock"):
        blobs.check_erasable()


@pytest.mark.slow
def test_listings_go_on_past_their_first_page(s3, seaweedfs, bucket):
    set_versioning(seaweedfs, bucket, "Enabled")
    for key in "aaabc":
        seaweedfs.client.put_object(Bucket=bucket, Key=key, Body=b"0")
    client = S3(bucket)
    objects = client.entries("list_objects_v2", "Contents", MaxKeys=2)
    assert [entry["Key"] for entry in objects] == [*"abc"]
    every = client.entries("list_object_versions", "Versions", MaxKeys=2)
    assert [entry["Key"] for entry in every] == [*"aaabc"]
