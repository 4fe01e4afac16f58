"""How fast the gateway answers ``GET /jobs/{id}``, beside a route that does nothing."""

import re
import shutil
import subprocess
from functools import partial
from statistics import median
from uuid import UUID, uuid4

import click
from sqlalchemy import insert, select

from benchmarks.service.measuring import in_each_mode, size_bytes, verdict
from harness.servers import NotInstalledError
from harness.stack import Stack, throwaway_stack
from harness.workload import submit, succeeded
from icer_app.store.database import Database
from icer_app.store.tables import jobs

_RANDOM_PATH = """
local paths = {}
for line in io.lines("paths") do paths[#paths + 1] = line end
request = function() return wrk.format("GET", paths[math.random(#paths)]) end
"""


@in_each_mode
@click.option("--jobs", "n_jobs", default=100_000, show_default=True)
@click.option("--rounds", default=5, show_default=True)
@click.option("--seconds", default=3, show_default=True, help="For each route, in each round.")
@click.option("--connections", default=16, show_default=True)
def main(mode: str, n_jobs: int, rounds: int, seconds: int, connections: int) -> bool:
    """Poll jobs picked at random, and /healthz, in turn, with wrk."""
    if not shutil.which("wrk"):
        raise NotInstalledError("wrk", "apt install wrk, or brew install wrk")
    with throwaway_stack(mode) as (stack, _):
        stack.start_trainer()
        succeeded(stack.http, submit(stack.http))
        size = size_bytes(stack.database)
        paths = [f"/jobs/{job_id}" for job_id in _copy_the_job(stack.database, n_jobs)]
        print(f"  a job's row takes {(size_bytes(stack.database) - size) / n_jobs:,.0f} bytes")
        rate = partial(_per_second, stack, seconds, connections)
        rates = [(rate(paths), rate(["/healthz"])) for _ in range(rounds)]
    polls, empties = zip(*rates, strict=True)
    ratios = [poll / empty for poll, empty in rates]
    print(
        f"  {median(polls):,.0f} polls/s among {n_jobs:,} jobs, {median(empties):,.0f}/s for "
        f"/healthz; ratio {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    )
    return verdict(median(ratios) >= 1 / 3, "at least a third of the empty route")


def _copy_the_job(database: Database, n_jobs: int) -> list[UUID]:
    [job] = database.rows(select(*(column for column in jobs.c if column.name != "seq")))
    ids, row = [uuid4() for _ in range(n_jobs - 1)], job._asdict()
    for start in range(0, len(ids), 5000):
        with database.write() as connection:
            connection.execute(insert(jobs), [row | {"id": i} for i in ids[start : start + 5000]])
    return [job.id, *ids]


def _per_second(stack: Stack, seconds: int, connections: int, paths: list[str]) -> float:
    folder = stack.log.parent
    (folder / "paths").write_text("\n".join(paths))
    (folder / "paths.lua").write_text(_RANDOM_PATH)
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", "paths.lua", stack.url]
    report = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in report, report
    return float(re.findall(r"Requests/sec:\s*([\d.]+)", report)[0])


if __name__ == "__main__":
    main()
