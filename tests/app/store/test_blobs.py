from uuid import uuid4

import pytest

from icer_app.store.blobs import FolderBlobs
from icer_app.store.bucket import BucketBlobs
from icer_app.store.errors import StorageError


@pytest.fixture(params=["folder", "bucket"])
def blobs(request, tmp_path):
    if request.param == "folder":
        return FolderBlobs(tmp_path)
    request.getfixturevalue("s3")
    return BucketBlobs(tmp_path, f"s3://icer/{uuid4()}/")


@pytest.mark.parametrize("size", [10, 9 * 2**20], ids=["small", "in parts"])
def test_a_file_is_stored_found_fetched_and_deleted(blobs, tmp_path, size):
    content = bytes(range(10)) * (size // 10)
    blobs.check()
    with blobs.scratch() as folder:
        (folder / "new").write_bytes(content)
        blobs.put("datasets/ab", folder / "new")
    [(key, age)] = blobs.find("datasets/a")
    assert key == "datasets/ab"
    assert -2 < age < 120
    assert list(blobs.find("datasets/b")) == []
    with blobs.fetch(key) as path:
        assert path.read_bytes() == content == blobs.read(key)
    blobs.delete(key)
    blobs.delete(key)
    with pytest.raises(FileNotFoundError):
        blobs.read(key)
    with pytest.raises(FileNotFoundError), blobs.fetch(key):
        pass
    assert list((tmp_path / "incoming").iterdir()) == []


@pytest.mark.usefixtures("s3")
def test_a_wrong_bucket_or_secret_is_explained(tmp_path, monkeypatch):
    with pytest.raises(StorageError, match=r"NoSuchBucket.*ICER_STORAGE_URL"):
        BucketBlobs(tmp_path, "s3://absent").check()
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    with pytest.raises(StorageError, match="AWS_") as raised:
        BucketBlobs(tmp_path, "s3://icer").check()
    assert "hunter2" not in str(raised.value)
