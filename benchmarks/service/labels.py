"""How long it takes to store and to fetch the labels of very many samples."""

import csv
import io
import json
import time
from uuid import uuid4

import click
import numpy as np
from sqlalchemy import insert, select

from benchmarks.service.measuring import MIB, in_each_mode, size_bytes, verdict, watching
from harness.stack import throwaway_stack
from harness.workload import submit, succeeded
from icer_app.store import attempts
from icer_app.store.clock import now
from icer_app.store.database import Database
from icer_app.store.results import Result, read_contributions
from icer_app.store.tables import jobs

_LABELS_IN = {
    "json": lambda body: json.loads(body)["labels"],
    "csv": lambda body: [int(row["label"]) for row in csv.DictReader(io.StringIO(body.decode()))],
    "npz": lambda body: np.load(io.BytesIO(body))["labels"].tolist(),
}


@in_each_mode
@click.option("--samples", default=1_000_000, show_default=True)
def main(mode: str, samples: int) -> bool:
    """Commit random labels as a worker does, and fetch them over HTTP in each format."""
    with throwaway_stack(mode) as (stack, _):
        stack.start_trainer()
        succeeded(stack.http, submit(stack.http))
        attempt, result = _finished_fit(stack.database, samples)
        size, started = size_bytes(stack.database), time.perf_counter()
        assert attempts.succeed(stack.database, attempt, attempts.PendingUpdate(), result)
        print(f"  {samples:,} labels stored in {time.perf_counter() - started:.1f} s")
        print(f"  each takes {(size_bytes(stack.database) - size) / samples:.0f} bytes")

        address = f"/jobs/{attempt.job_id}"
        with watching(stack, address) as strain:
            bodies = {}
            for name in _LABELS_IN:
                started = time.perf_counter()
                bodies[name] = stack.http.get(f"{address}/labels?format={name}").content
                seconds = time.perf_counter() - started
                print(f"  {name}: {len(bodies[name]) / MIB:.0f} MiB fetched in {seconds:.1f} s")
    for name, body in bodies.items():
        assert _LABELS_IN[name](body) == result["labels"], f"The {name} has other labels"
    print(f"  the gateway grew by {strain.growth_bytes / MIB:.0f} MiB")
    return verdict(strain.growth_bytes < 30 * MIB, "streamed, with growth under 30 MiB")


def _finished_fit(database: Database, n_samples: int) -> tuple[attempts.Attempt, Result]:
    """A running copy of the one stored job, but with more samples, and a result for it."""
    [job] = database.rows(select(jobs))
    attempt = attempts.Attempt(
        job.seq + 1, uuid4(), job.attempt, job.file_stem, {}, job.dataset_id, None
    )
    row = job._asdict() | {
        "seq": attempt.job_seq,
        "id": attempt.job_id,
        "status": "running",
        "lease_expires_at": now(3600),
        "dataset": job.dataset | {"n_samples": n_samples},
    }
    with database.write() as connection:
        connection.execute(insert(jobs).values(row))
    rng = np.random.default_rng(0)
    result: Result = {
        "sample_ids": [f"sample-{i:09d}" for i in range(n_samples)],
        "labels": rng.integers(10, size=n_samples).tolist(),
        "confidence": rng.random(n_samples).round(6).tolist(),
        "n_clusters": 10,
        "contributions": read_contributions(database, job.seq),  # type: ignore[typeddict-item]
        "imbalance": job.imbalance,
        "scores": None,
        "warnings": [],
    }
    return attempt, result


if __name__ == "__main__":
    main()
