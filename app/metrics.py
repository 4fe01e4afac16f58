"""The Prometheus metrics. They come from the database, so every gateway gives the same figures."""

from collections.abc import Iterator, Sequence

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString
from sqlalchemy import Row

from app.store.database import Database
from app.store.durations import BOUNDS, read_durations
from app.store.jobs import backlog
from app.store.workers import list_workers
from icer_core.reports import FINISHED


class Metrics(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        jobs, counts = backlog(self._database), read_durations(self._database)
        waited = (jobs.now - (jobs.queued_at or jobs.now)).total_seconds()
        n_alive = sum(worker.alive for worker in list_workers(self._database))
        yield GaugeMetricFamily("icer_queue_depth", "Jobs that wait for a worker.", jobs.queued)
        yield GaugeMetricFamily("icer_queue_oldest_seconds", "The longest present wait.", waited)
        yield GaugeMetricFamily("icer_jobs_running", "Jobs that a worker holds.", jobs.running)
        yield GaugeMetricFamily("icer_workers_alive", "Workers with a recent heartbeat.", n_alive)

        waits = HistogramMetricFamily("icer_queue_wait_seconds", "From queued to claimed.")
        waits.add_metric([], *_histogram(counts, "wait", "claimed"))
        attempts = HistogramMetricFamily(
            "icer_attempt_duration_seconds", "From a claim to its end.", labels=["outcome"]
        )
        for outcome in (*FINISHED, "crashed", "handed_back"):
            attempts.add_metric([outcome], *_histogram(counts, "attempt", outcome))
        durations = HistogramMetricFamily(
            "icer_job_duration_seconds", "From submission to the final state.", labels=["status"]
        )
        finished = CounterMetricFamily("icer_jobs_finished", "Jobs that ended.", labels=["status"])
        for status in FINISHED:
            buckets, seconds = _histogram(counts, "job", status)
            durations.add_metric([status], buckets, seconds)
            finished.add_metric([status], buckets[-1][1])
        yield from (waits, attempts, durations, finished)


def _histogram(
    counts: Sequence[Row], event: str, outcome: str
) -> tuple[list[tuple[str, float]], float]:
    """Cumulative counts by upper bound, and the sum of the durations."""
    rows = [row for row in counts if (row.event, row.outcome) == (event, outcome)]
    buckets = [
        (floatToGoString(bound), sum(row.n for row in rows if row.up_to_seconds <= bound))
        for bound in BOUNDS
    ]
    return buckets, sum(row.seconds for row in rows)
