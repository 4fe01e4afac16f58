"""Kill and pause the parts at random under three owners' jobs, then audit every job."""

import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from statistics import median
from typing import Any
from uuid import UUID

import click
import httpx
import numpy as np
from sqlalchemy import Table, func, select
from sqlalchemy.exc import OperationalError

from benchmarks.service.measuring import verdict
from harness.flooding import send_only
from harness.generated import three_blobs
from harness.programs import Program
from harness.servers import Redis, paused, wait_for
from harness.stack import QUICK_TO_RECOVER, SHORT_LEASE_SECONDS, Stack, throwaway_stack
from harness.workload import QUICK, npz, outcome, post_job, submit
from icer_app.store import tables
from icer_app.store.attempts import MAX_CRASHES
from icer_app.store.durations import read_durations
from icer_app.store.jobs import backlog
from icer_core.reports.jobs import UNFINISHED

_N_SAMPLES, _N_VIEWS, _N_SEEDS = 45, 2, 5
_DATA = npz(three_blobs(_N_SAMPLES))  # a slip would show in the digits of its history
_MOST_QUEUED = 40  # which keeps submissions coming for as long as the kills do
_OWNERS = ("ann", "bob", *["mal"] * 8)  # by a job's number. The last also floods the gateway
_LARGE = npz({key: np.tile(x.T, 500).T for key, x in three_blobs(_N_SAMPLES).items()})
_SETTINGS = {"ICER_API_KEYS": "ann:ann,bob:bob,mal:mal,olga:olga", "ICER_OPERATORS": "olga"}


@dataclass
class Drill:
    stack: Stack
    redis: Redis
    workers: list[Program]
    accepted: list[UUID] = field(default_factory=list)
    victims: Counter[str] = field(default_factory=Counter)
    interrupted: set[tuple[UUID, int]] = field(default_factory=set)  # job and attempt
    n_questions: int = 0

    def submit_all(self, n_jobs: int) -> None:
        for number in range(n_jobs):
            wait_for(self._has_room, "room")
            self.accepted.append(wait_for(lambda n=number: self._post(n), "a 202"))  # type: ignore[misc]

    def kill_at_random(self, n_kills: int, n_jobs: int, rng: random.Random) -> None:
        for n_accepted in sorted(rng.choices(range(1, n_jobs), k=n_kills)):
            while len(self.accepted) < n_accepted:
                self._wait_for_a_submission()
            time.sleep(rng.random())
            victim = rng.choice(["gateway", "redis", *["worker"] * len(self.workers)])
            if rng.random() < 0.5:
                self._pause(rng)
                continue
            self.victims[f"{victim} killed"] += 1
            if victim == "gateway":
                self.stack.gateway.restart()
            elif victim == "redis":
                with self.redis.stopped():
                    time.sleep(2 * rng.random())
            else:
                self._kill_a_worker(rng)

    def flood(self, address: str, done: threading.Event) -> None:
        """Large questions that are hung up on, and streams that are never read."""
        http, mal = self.stack.http, {"headers": _bearer("mal")}
        while not done.wait(20):
            with ExitStack() as open_requests, suppress(OSError):
                for _ in range(10):
                    files = {"file": ("new.npz", _LARGE)}
                    stream = f"/jobs/{self.accepted[-1]}/events"
                    open_requests.enter_context(
                        send_only(http, "POST", f"{address}/predict", files=files, **mal)
                    )
                    open_requests.enter_context(send_only(http, "GET", stream, **mal))
                    self.n_questions += 1
                done.wait(1)

    def audit(self, undisturbed: list[dict[str, Any]]) -> dict[str, int]:
        """How many jobs break each part of the promise."""
        database = self.stack.database
        rows = {row.id: row for row in database.rows(select(tables.jobs))}
        found = [(n, rows[job_id]) for n, job_id in enumerate(self.accepted) if job_id in rows]
        done = [(n, job) for n, job in found if job.status == "succeeded"]
        kills = Counter(job_id for job_id, _ in self.interrupted)
        labels, views = self._rows_by_job(tables.labels), self._rows_by_job(tables.contributions)
        # Each commit of a final state adds one to this count, in the same transaction.
        n_endings = sum(row.n for row in read_durations(database) if row.event == "job")
        waits = {
            owner: median(
                (j.started_at - j.created_at).total_seconds() for _, j in done if j.owner == owner
            )
            for owner in dict.fromkeys(_OWNERS)
        }
        print(
            f"  {len(done)} of {len(self.accepted)} jobs succeeded. Faults: {dict(self.victims)}. "
            f"{sum(job.attempt > 1 for _, job in found)} jobs needed another attempt. "
            f"{self.n_questions} questions were hung up on. Median seconds in the queue: {waits}."
        )
        return {
            "lost": len(self.accepted) - len(found),
            "made twice": len(rows) - len(undisturbed) - len(found),
            "stuck": sum(job.status in UNFINISHED for _, job in found),
            "ended twice": n_endings - sum(job.finished_at is not None for job in rows.values()),
            "with too many or too few rows": sum(
                (labels[job.seq], views[job.seq])
                != ((_N_SAMPLES, _N_VIEWS) if job.status == "succeeded" else (0, 0))
                for _, job in found
            ),
            "failed without three kills": sum(
                job.status == "failed" and kills[job.id] < MAX_CRASHES for _, job in found
            ),
            "unlike the undisturbed run": sum(
                outcome(self.stack.http, f"/jobs/{job.id}") != undisturbed[n % _N_SEEDS]
                for n, job in done
            ),
        }

    def _wait_for_a_submission(self) -> None:
        n_before = len(self.accepted)
        wait_for(lambda: len(self.accepted) > n_before, "the next submission")

    def _post(self, number: int) -> UUID | None:
        """Try once. The key makes it safe to try again when the answer is lost."""
        with suppress(httpx.TransportError):
            headers = {"Idempotency-Key": str(number)} | _bearer(_OWNERS[number % len(_OWNERS)])
            answer = post_job(self.stack.http, _DATA, _fields(number), headers)
            if answer.status_code != 503:
                return UUID(answer.raise_for_status().json()["id"])
        return None

    def _pause(self, rng: random.Random) -> None:
        """For up to two leases, so that some pauses cost a worker its job and some do not."""
        assert self.stack.postgres is not None
        worker = rng.choice(self.workers)
        victim, pause = rng.choice(
            [
                ("worker", paused(worker.process.pid)),
                ("gateway", paused(self.stack.gateway.process.pid)),
                ("redis", self.redis.paused()),
                ("postgres", self.stack.postgres.paused()),
            ]
        )
        self.victims[f"{victim} paused"] += 1
        with pause:
            self.interrupted |= self._held_by(worker) if victim == "worker" else set()
            time.sleep(2 * SHORT_LEASE_SECONDS * rng.random())

    def _has_room(self) -> bool:
        with suppress(OperationalError):
            return backlog(self.stack.database).queued < _MOST_QUEUED
        return False

    def _kill_a_worker(self, rng: random.Random) -> None:
        """A busy one, if there is one, since it has more to lose."""
        worker = rng.choice([w for w in self.workers if self._held_by(w)] or self.workers)
        worker.kill()
        self.interrupted |= self._held_by(worker)
        worker.restart()

    def _held_by(self, worker: Program) -> set[tuple[UUID, int]]:
        jobs = tables.jobs.c
        its = jobs.status == "running", jobs.worker.startswith(f"icer-{worker.process.pid}-")
        wait_for(self._database_answers, "Postgres")
        rows = self.stack.database.rows(select(jobs.id, jobs.attempt).where(*its))
        return {(row.id, row.attempt) for row in rows}

    def _database_answers(self) -> bool:
        with suppress(OperationalError):
            return bool(backlog(self.stack.database))
        return False

    def _rows_by_job(self, table: Table) -> Counter[int]:
        query = select(table.c.job_seq, func.count().label("n")).group_by(table.c.job_seq)
        return Counter({row.job_seq: row.n for row in self.stack.database.rows(query)})


def _bearer(owner: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {owner}"}


def _fields(number: int) -> dict[str, int]:
    return QUICK | {"seed": number % _N_SEEDS}


@click.command()
@click.option("--jobs", "n_jobs", default=1000, show_default=True)
@click.option("--workers", "n_workers", default=3, show_default=True)
@click.option("--kills", "n_kills", default=60, show_default=True, help="Half are pauses.")
@click.option("--seed", default=0, show_default=True, help="Of the kills' times and victims.")
def main(n_jobs: int, n_workers: int, n_kills: int, seed: int) -> None:
    """A kill is a SIGKILL, and Redis comes back empty. A pause is a SIGSTOP."""
    with throwaway_stack("distributed", **QUICK_TO_RECOVER | _SETTINGS) as (stack, redis):
        assert redis is not None
        stack.http.headers.update(_bearer("mal"))
        drill = Drill(stack, redis, [stack.add_worker() for _ in range(n_workers)])
        stack.wait_until_up(*drill.workers)
        addresses = [submit(stack.http, _DATA, _fields(n)) for n in range(_N_SEEDS)]
        undisturbed = [outcome(stack.http, address) for address in addresses]

        stack.http.headers.update(_bearer("olga"))

        started, done = time.monotonic(), threading.Event()
        with ThreadPoolExecutor() as pool:
            killing = pool.submit(drill.kill_at_random, n_kills, n_jobs, random.Random(seed))
            flooding = pool.submit(drill.flood, addresses[0], done)
            try:
                drill.submit_all(n_jobs)
            finally:
                done.set()
            killing.result()
            flooding.result()
        stack.wait_until_up()
        time.sleep(2)  # after a pause, the database's clients hold off for this long
        with suppress(AssertionError):  # the audit counts them as stuck
            wait_for(lambda: backlog(stack.database)[:2] == (0, 0), "the jobs to end")
        print(f"distributed: {n_workers} workers, {time.monotonic() - started:.0f} s")
        faults = drill.audit(undisturbed)
    print("  " + ", ".join(f"{n} {fault}" for fault, n in faults.items()))
    sys.exit(0 if verdict(not any(faults.values()), "none of each") else 1)


if __name__ == "__main__":
    main()
