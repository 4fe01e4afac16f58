"""Which workers there are, by their heartbeats."""

from collections.abc import Sequence

from sqlalchemy import Row, delete, exists, select

from icer_app.store.clock import now
from icer_app.store.database import Database, upsert
from icer_app.store.tables import jobs, workers
from icer_core import __version__

_REMEMBERED_SECONDS = 3600

_alive = workers.c.alive_until > now()
any_worker_alive = exists().where(_alive)


def record_heartbeat(database: Database, name: str, device: str, lease_seconds: float) -> None:
    times = {"heartbeat_at": now(), "alive_until": now(lease_seconds)}
    row = {"name": name, "device": device, "version": __version__, "started_at": now(), **times}
    with database.write() as connection:
        upsert(connection, workers, row, times)


def remove_worker(database: Database, name: str) -> None:
    with database.write() as connection:
        connection.execute(delete(workers).where(workers.c.name == name))


def forget_dead_workers(database: Database) -> None:
    with database.write() as connection:
        connection.execute(delete(workers).where(workers.c.alive_until < now(-_REMEMBERED_SECONDS)))


def list_workers(database: Database) -> Sequence[Row]:
    """Each worker, whether it is ``alive``, and the ``job_id`` and ``owner`` of its job."""
    # A worker that could not record how an attempt ended leaves a second running job behind.
    other = jobs.alias("other")
    held = select(other.c.seq).where(other.c.status == "running", other.c.worker == workers.c.name)
    latest = held.order_by(other.c.started_at.desc()).limit(1).correlate(workers)
    query = select(workers, _alive.label("alive"), jobs.c.id.label("job_id"), jobs.c.owner)
    with_job = query.outerjoin_from(workers, jobs, jobs.c.seq == latest.scalar_subquery())
    return database.rows(with_job.order_by(workers.c.name))
