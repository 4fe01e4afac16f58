"""Small jobs and results, put straight in the store."""

from uuid import uuid4

from harness.generated import three_blobs
from harness.workload import QUICK
from icer_app.store import attempts
from icer_app.store.datasets import StoredDataset
from icer_app.store.jobs import add_job, get_job, no_progress
from icer_app.store.keys import checkpoint_key, dataset_key
from icer_core.data.canonical import save_dataset
from icer_core.data.validation import build_dataset
from icer_core.options import Options
from icer_core.preparation.inspection import inspect_dataset

LONG = {**QUICK, "preset": "paper", "epochs": 100}  # long enough to be paused midway
ENDLESS = {**LONG, "epochs": 100_000}  # runs until the test ends it
PROGRESS = {**no_progress("training"), "epoch": 3, "epochs": 12, "fraction": 0.25}


def as_flags(options):
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def store_dataset(blobs):
    """``three_blobs`` as a canonical file with no row."""
    arrays = three_blobs()
    views = [arrays["view_0"], arrays["view_1"]]
    dataset = build_dataset(views, arrays["mask"], labels=arrays["labels"])
    stored = StoredDataset(uuid4(), inspect_dataset(dataset))
    with blobs.scratch() as folder:
        save_dataset(dataset, folder / "canonical")
        blobs.put(dataset_key(stored.id), folder / "canonical")
    return stored


def queue_job(database, blobs, owner="", options=QUICK, dataset_id=None):
    """Queue a job on ``three_blobs``, and return a function that reads its row."""
    dataset = dataset_id or store_dataset(blobs)
    job_id = add_job(database, owner, dataset, Options.parse(options), max_queued=1000).id
    return lambda: get_job(database, owner, job_id)._mapping


def claim(database, lease_seconds=600):
    return attempts.claim(database, "worker", "cpu", lease_seconds)


def store_checkpoint(blobs, attempt, number):
    key = checkpoint_key(attempt.stem, number)
    with blobs.scratch() as folder:
        (folder / "state").write_bytes(b"state")
        blobs.put(key, folder / "state")
    return key


def stored_files(data_dir):
    """All but the database."""
    return sorted(path.relative_to(data_dir).as_posix() for path in data_dir.glob("*/*"))


def point(epoch):
    return {
        "epoch": epoch,
        "imbalance": 0.5 / epoch,
        "shares": [0.75, 0.25],
        "curriculum": [1.0, 1.5],
        "losses": {"total": 2.0},
    }


def result(sample_ids=("a", "b", "c")):
    """What a worker might commit for these samples."""
    views = [
        {
            "name": name,
            "shapley": 2 * share,
            "share": share,
            "standard_error": 0.01,
            "interval": [share - 0.1, share + 0.1],
            "cluster_shares": [share] * 3,
            "observed_fraction": 0.9,
            "kind": "continuous",
            "check": "related",
        }
        for name, share in (("view_0", 0.75), ("view_1", 0.25))
    ]
    return {
        "sample_ids": list(sample_ids),
        "labels": [i % 3 for i in range(len(sample_ids))],
        "confidence": [(i % 4) / 4 for i in range(len(sample_ids))],
        "n_clusters": 3,
        "contributions": views,
        "imbalance": 0.5,
        "scores": {"acc": 1.0, "nmi": 0.5, "ari": 0.25},
        "warnings": ["A warning."],
    }
