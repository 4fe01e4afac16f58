"""The Prometheus metrics: the jobs', from the database, and this gateway's requests."""

import math
from collections.abc import Iterator, Sequence
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import Row

from icer_app.store.database import Database
from icer_app.store.durations import BOUNDS, read_durations
from icer_app.store.jobs import backlog
from icer_app.store.workers import list_workers
from icer_core.reports.jobs import FINISHED


class HttpMetrics:
    def __init__(self) -> None:
        self.registry, labels = CollectorRegistry(), ["method", "route", "status"]
        self._requests = Counter("icer_http_requests", "Answers.", labels, registry=self.registry)
        self._seconds = Histogram(
            "icer_http_request_duration_seconds",
            "From a request's head to that of its answer.",
            labels[:2],
            registry=self.registry,
            buckets=(0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300),
        )

    def record(self, method: str, route: str | None, status: int, seconds: float) -> None:
        """No label comes from the client, who could make any number of them."""
        labels = method if method in HTTPMethod.__members__ else "other", route or "other"
        self._requests.labels(*labels, status).inc()
        self._seconds.labels(*labels).observe(seconds)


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
    buckets = []
    for bound in BOUNDS:
        label = "+Inf" if math.isinf(bound) else str(float(bound))
        buckets.append((label, sum(row.n for row in rows if row.up_to_seconds <= bound)))
    return buckets, sum(row.seconds for row in rows)
