"""The folder or the bucket that the settings name."""

from icer_app.settings import Settings
from icer_app.store.blobs import Blobs, FolderBlobs


def open_blobs(settings: Settings) -> Blobs:
    if settings.storage_url is None:
        return FolderBlobs(settings.data_dir)
    from icer_app.store.bucket import BucketBlobs  # boto3 is slow to load

    return BucketBlobs(settings.data_dir, settings.storage_url)
